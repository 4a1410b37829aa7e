package requestfile

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"
	"golang.org/x/text/encoding/unicode"

	"github.com/govd/govd/internal/server/api"
)

const plain = "type,email,phone,received\naccess,zoë@example.org,+1 555 0100,2026-01-31\nerasure,bo@example.org,,2026-02-13\n"

func read(content, encoding string) string {
	lines, err := Read(File{Content: []byte(content), Encoding: encoding}, api.SubjectRequest{}, func() ([]string, error) { return nil, nil })
	if err != nil {
		return err.Error()
	}
	text := ""
	for _, l := range lines {
		text += fmt.Sprintln(l.Type, l.Identities, l.Submitted.Format("2006-01-02"))
	}
	return text
}

func TestAFileSavedInOtherWaysGivesTheSameRequests(t *testing.T) {
	const want = "access [{email zoë@example.org } {phone +1 555 0100 }] 2026-01-31\nerasure [{email bo@example.org }] 2026-02-13\n"
	swap := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(plain) }
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(swap(",", "\t", "\n", "\r\n"))
	for name, content := range map[string]string{
		"plain": plain, "semicolons": swap(",", ";"), "UTF-16 with tabs": utf16, "mark": "\ufeff" + plain, "old Mac": swap("\n", "\r"),
		"hint": "sep=;\n" + swap(",", ";"), "title": "Requests, January 2026;;\n;;\nPrivacy\n" + swap(",", ";"),
		"case":   swap("type,email,phone,received", "Request Type,E-Mail,PHONE,Received", "access", "Access"),
		"spaces": swap(",", " , "), "empty rows": swap("\n", "\n,,,\n"), "trailing": swap("\n", ",,\n"), "quoted": swap("+1 555 0100", `"'+1 555 0100"`),
		"day first": swap("2026-01-31", "31/01/2026", "2026-02-13", "13.02.2026"), "month first": swap("2026-01-31", "1/31/2026", "2026-02-13", "13-Feb-26"),
	} {
		if got := read(content, ""); got != want {
			t.Errorf("%s: %s", name, got)
		}
	}
	if got := read(swap("ë", "\xeb"), "windows-1252"); got != want {
		t.Error(got)
	}
}

func TestABadLineIsNamedWithItsCause(t *testing.T) {
	for content, want := range map[string]string{
		plain + "access,zo\xeb@example.org\n":          "line 4: it is not UTF-8",
		plain + "access,cy@example.org,,02/03/2026\n":  "line 4: the date received could be",
		plain + "access,,5.51239E+11\n":                "line 4: the phone has been rounded by a spreadsheet",
		plain + "access,a@example.org b@example.org\n": "line 4: the email is not",
		plain + "Total: 2\n":                           "line 4: it has no identity",
		plain + "access,\"cy@example.org\n":            "line 4: extraneous or missing",
		plain + "access,cy@example.org,,,something\n":  "line 4: a value has no heading",
		plain + plain:              "line 4: the heading is repeated",
		"cy@example.org\n" + plain: "line 1: it is above the heading",
		"cy@example.org\n":         "line 1: expected a heading",
		"email\n":                  "it names nobody",
	} {
		if got := read(content, ""); !strings.HasPrefix(got, want) || strings.Contains(got, "example.org") {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestPastedAddressesAreTaken(t *testing.T) {
	for _, cell := range []string{"Bo Lee <bo@example.org>", "mailto:bo@example.org", "bo@example.org.", "'bo@example.org'"} {
		if got := read("email\n"+cell+"\n", ""); !strings.Contains(got, "{email "+cell+" }") {
			t.Errorf("%s: %s", cell, got)
		}
	}
}

func TestACaseColumnIsTheReferenceUnlessItIsAnIdentity(t *testing.T) {
	read := func(content string, types ...string) Line {
		lines, err := Read(File{Content: []byte(content)}, api.SubjectRequest{Case: "default"}, func() ([]string, error) { return types, nil })
		if err != nil {
			t.Fatal(err)
		}
		return lines[0]
	}
	for content, want := range map[string]string{
		"email,Case\nal@example.org,#4711": "#4711", "Case Reference;email\nDSR 7;al@example.org": "DSR 7",
		"email=al@example.org,case=7": "7", "email,case\nal@example.org,": "default",
	} {
		if line := read(content, "email"); line.Case != want || len(line.Identities) != 1 {
			t.Errorf("%q gave %+v", content, line)
		}
	}
	if line := read("case,case_reference\nK-17,DSR 7", "email", "case"); line.Case != "DSR 7" || line.Identities[0] != (api.Identity{Type: "case", Value: "K-17"}) {
		t.Errorf("%+v", line)
	}
}

func TestAWorkbookGivesTheSameRequests(t *testing.T) {
	f := excelize.NewFile()
	zeros, _ := f.NewStyle(&excelize.Style{CustomNumFmt: new("000000")})
	saved := func(sheet, cell string, row ...any) []byte {
		_, _ = f.NewSheet(sheet)
		if err := f.SetSheetRow(sheet, cell, &row); err != nil {
			t.Fatal(err)
		}
		content, _ := f.WriteToBuffer()
		return content.Bytes()
	}
	saved("Sheet1", "A1", "Requests")
	saved("Sheet1", "B3", "E-mail", "Customer ID", "Received")
	_ = f.SetCellStyle("Sheet1", "C4", "C4", zeros)
	content := saved("Sheet1", "B4", "łucja@example.pl", 1001, time.Date(2026, 2, 3, 0, 0, 0, 0, time.UTC))
	if got, want := read(string(content), ""), " [{email łucja@example.pl } {customer_id 001001 }] 2026-02-03\n"; got != want {
		t.Error(got)
	}
	if got := read(string(saved("Sheet1", "C5", 4532015112830360)), ""); !strings.HasPrefix(got, "line 5: it has a number too long") {
		t.Error(got)
	}
	content = saved("More", "A1", "email=bo@example.org")
	if got := read(string(content), ""); got != "it has several sheets (Sheet1, More); choose one with --sheet" {
		t.Error(got)
	}
	if lines, err := Read(File{Content: content, Sheet: "more"}, api.SubjectRequest{}, nil); err != nil || lines[0].Identities[0].Value != "bo@example.org" {
		t.Error(lines, err)
	}
}
