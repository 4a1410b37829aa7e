package textsearch

import (
	"bytes"
	"compress/gzip"
	"errors"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/govd/govd/internal/storage"
)

func TestWholeWordsInAnyEncoding(t *testing.T) {
	s := New()
	for _, needle := range []string{"al@example.com", "Zoë@example.org", "+55 (12) 3923-5555", "10.1.2.3", "Émile Zola"} {
		s.Add(needle, 0)
	}
	s.AddCut("a.very.long.address.that.is.cut@example.com", 0)
	for text, want := range map[string]bool{
		"al@example.com": true, "write to AL@Example.com.": true, "<al@example.com>": true, "请联系al@example.com谢谢": true,
		"email=al%2540example.com/": true, `{\"min\":\"Zo\\u00eb@example.org\"}`: true, "ZOE\u0308@example.org": true,
		`line\nal@example.com`: true, "call +55 (12) 3923-5555 now": true, "from 10.1.2.3:80": true, "by ÉMILE ZOLA": true,
		"a\x00l\x00@\x00e\x00x\x00a\x00m\x00p\x00l\x00e\x00.\x00c\x00o\x00m\x00": true, `"a.very.long.address.that.is.cutA"`: true,

		"sal@example.com": false, "j.al@example.com": false, "al@example.com.br": false, "al@example.community": false,
		"éal@example.com": false, "10.1.2.34": false, "110.1.2.3": false, "10.1.2.3.4": false, "": false,
	} {
		if got := s.Finder().Any([]byte(text)); got != want {
			t.Errorf("%q: got %v", text, got)
		}
	}
}

func TestSourceFilesAreReadOrElseGiveAnError(t *testing.T) {
	s, store := New(), storage.Folder(t.TempDir())
	for _, identifier := range []string{"łucja@example.pl", "o'neil@example.org", "078-05-1120"} {
		s.Add(identifier, 0)
	}
	book := func(fill func(f *excelize.File) error) string {
		f := excelize.NewFile()
		if _, err := f.NewSheet("Other"); err != nil || fill(f) != nil {
			t.Fatal("the workbook cannot be made")
		}
		content, _ := f.WriteToBuffer()
		return content.String()
	}
	for name, c := range map[string]struct {
		content           string
		found, unreadable bool
	}{
		"utf8.csv": {"1,łucja@example.pl", true, false}, "nobody.csv": {"1,zoë@example.pl", false, false},
		"utf16.csv":  {"\xfe\xff\x01B" + strings.Join(strings.Split(" ucja@example.pl", ""), "\x00")[1:], true, false},
		"polish.csv": {"1,\xb3ucja@example.pl", false, true}, "ascii-in-polish.csv": {"\xb3\no'neil@example.org", true, true},
		"japanese.csv": {"1,\x1b$B;3ED\x1b(B", false, true}, "apostrophes.csv": {"1,'o''neil@example.org'", true, false},
		"fixed.txt": {"0001łucja@example.plOslo", false, true}, "_SUCCESS": {"", false, false}, ".part.crc": {"crc\x00\xb3", false, false},
		"entities.xml": {"<a b='&#0000000000322;ucja&#x40;example.pl'/>", true, false}, "nobody.xml": {"<a>zoë</a>", false, false},
		"cut.xml": {"<a>łuc<!-- -->ja<![CDATA[@]]>example.pl</a>", true, false}, "comment.xml": {"<a><!-- łucja@example.pl --></a>", true, false},
		"declared.xml": {`<!DOCTYPE a [<!ENTITY e "łucja">]><a>&e;@example.pl</a>`, false, true},
		"nobody.xlsx":  {book(func(f *excelize.File) error { return f.SetCellValue("Other", "B2", "zoë@example.pl") }), false, false},
		"runs.xlsx": {book(func(f *excelize.File) error {
			return f.SetCellRichText("Other", "B2", []excelize.RichTextRun{{Text: "łucja", Font: &excelize.Font{Bold: true}}, {Text: "@example.pl"}})
		}), true, false},
		"formatted.xlsx": {book(func(f *excelize.File) error {
			style, _ := f.NewStyle(&excelize.Style{CustomNumFmt: new(`000\-00\-0000`)})
			return errors.Join(f.SetCellValue("Other", "A1", 78051120), f.SetCellStyle("Other", "A1", "A1", style))
		}), true, false},
		"comment.xlsx": {book(func(f *excelize.File) error {
			return f.AddComment("Other", excelize.Comment{Cell: "A1", Text: "ask łucja@example.pl"})
		}), true, false},
		"locked.xlsx": {"\xd0\xcf\x11\xe0", false, true},
	} {
		if err := store.Create(t.Context(), name, strings.NewReader(c.content)); err != nil {
			t.Fatal(err)
		}
		result, err := s.InFile(t.Context(), store, storage.Info{Name: name}, Options{Source: true})
		if len(result.Mentions) > 0 != c.found || err != nil != c.unreadable {
			t.Errorf("%s: %v, %v", name, result.Mentions, err)
		}
	}
}

func TestFilesThatAreNotParquet(t *testing.T) {
	s, store := New(), storage.Folder(t.TempDir())
	s.Add("al@example.com", 0)
	var zipped bytes.Buffer
	z := gzip.NewWriter(&zipped)
	_, _ = z.Write([]byte(strings.Repeat(" ", 1<<20-5) + "al@example.com"))
	_ = z.Close()
	for name, c := range map[string]struct {
		content           string
		found, unreadable bool
	}{
		"across-chunks.gz": {zipped.String(), true, false}, "al@example.com.csv": {"", true, false}, "other.csv": {"sal@example.com", false, false},
		"torn.parquet": {"PAR1 al@example.com", true, true}, "archive.zip": {"PK\x03\x04", false, true},
	} {
		if err := store.Create(t.Context(), name, strings.NewReader(c.content)); err != nil {
			t.Fatal(err)
		}
		result, err := s.InFile(t.Context(), store, storage.Info{Name: name}, Options{})
		if len(result.Mentions) > 0 != c.found || err != nil != c.unreadable {
			t.Errorf("%s: %v, %v", name, result.Mentions, err)
		}
	}
}

func TestAFractionOfZeroMakesNoNumberDistinctive(t *testing.T) {
	for value, want := range map[string]bool{"123456": false, "123456.0": false, "1234567": true, "1234567.0": true} {
		if got := Distinctive(value); got != want {
			t.Errorf("Distinctive(%s) = %v", value, got)
		}
	}
}
