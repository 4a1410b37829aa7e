package detect

import (
	"strings"
	"testing"
)

// checkMarked takes texts in which what must be found is between « and ».
func checkMarked(t *testing.T, kind string, marked ...string) {
	t.Helper()
	for _, want := range marked {
		text := strings.NewReplacer("«", "", "»", "").Replace(want)
		got, done := "", 0
		for _, s := range Text(text, nil) {
			if s.Type == kind {
				got, done = got+text[done:s.Start]+"«"+text[s.Start:s.End]+"»", s.End
			}
		}
		if got += text[done:]; got != want {
			t.Errorf("\n got %q\nwant %q", got, want)
		}
	}
}

func TestNames(t *testing.T) {
	checkMarked(t, Name,
		"Spoke with «Priya Raghunathan» about the refund; «Raghunathan» will call back.",
		"Please forward this to Dr. «Oyelaran» and «Anne-Marie O'Neil».",
		"«J. R. Whitfield» signed for «Ludwig van Beethoven»'s parcel",
		"reviewed by «Thomas K». and «Martin Luther King Jr».",
		"hi, my name is «tariq» and i spoke to «maria gonzalez»",
		"PAYMENT FROM «JOHN KOWALSKI» REF 7",
		"Hi «Mark», mark the order as paid. Will you ask «Grace Young»?",
		"Bitte rufen Sie Frau «Lindqvist» wegen der Rechnung an, oder «Klaus Müller».",
		`{"note": "left with «Sofia Rossi»", "name": "Blue Widget"}`,
		"Sanchez Holdings Inc opened an office in Charlotte, near San Diego, in April.",
		"Meine Bestellung ist nicht angekommen, die Lieferung fehlt.",
		"ERROR NullPointerException at com.acme.Parser.read(Parser.java:12)",
		"Stainless Steel Water Bottle, Matte Black",
	)
}

func TestAddresses(t *testing.T) {
	checkMarked(t, Address,
		"ship to «1600 N Lincoln Ave NW, Suite 4B, Springfield, IL 62704» by Friday",
		"I moved to «Flat 2, 14 Mill Lane, Leeds» LS1 4AP last week",
		"it goes to «12 main street» and «350 5th Avenue».",
		"Ich wohne in der «Berliner Straße 5, 10115 Berlin» seit Mai",
		"«Keizersgracht 123»; «Storgatan 7»; «Mannerheimintie 12»; «ul. Długa 4/2»; «Kossuth utca 9.»",
		"en «Avenida de la Constitución 21, 41004 Sevilla, Spain» y «Via Roma 10»",
		"it goes to «4 Rue Cler, 75007 Paris» or «Rua Augusta, 1500, São Paulo, Brazil»",
		"«742 Evergreen Terrace, Springfield, OR 97403, USA». «1 Infinite Loop, Cupertino, CA 95014-2083»",
		"«10 Downing St., London» SW1A 2AA; «Bahnhofstr. 12a, 8001 Zürich»; «Karl-Marx-Allee 90»",
		"«55 W. 46th St #4» and «12/34 George Street, Sydney NSW 2000»; «Calle de Alcalá 42»",
		"write to «PO Box 77» or «PSC 12, Box 345, APO AE 09012»",
		"Address: «Vodičkova 30»",
		"Ann Lee\n«9 Orchard Road»\n«Apt 3»\nDayton, OH «45402»",
		"we drove 20 miles down the road in 2019, via Gate 4, to Room 12",
		"Route Code 2; PL Item 1; Home Street 2; Windows 11, Address Line 2, Chapter 7 and 2 Large Pizzas",
	)
}

// Each of these would take minutes if a rule looked at all the tokens from each one.
func TestLongRunsOfWordsAreRead(t *testing.T) {
	for _, piece := range []string{"Maria ", "A. ", "van ", "Via Roma 1, ", "Qx-", "1 Elm St Apt 1 "} {
		if spans := Text(strings.Repeat(piece, 20_000), nil); len(spans) > 40_000 {
			t.Errorf("%q gives %d spans", piece, len(spans))
		}
	}
}
