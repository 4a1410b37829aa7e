// Package workbook reads the sheets of an Excel workbook (.xlsx) as rows of text,
// with each number and date spelled in one way. It writes no temporary file, and
// its errors hold no cell's value.
package workbook

import (
	"archive/zip"
	"bytes"
	"encoding/xml"
	"io"
	"path"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/personal"
)

// MaxBytes is the size of the largest workbook, zipped or unzipped.
const MaxBytes = 256 << 20

// maxTags bounds the XML outside the sheets, which is held in memory as objects.
const maxTags = 5_000_000

var errDamaged = fault.New(fault.Data, "it is damaged, or is not an .xlsx workbook")

// Is reports whether a file that starts with these bytes is a zip archive, or has the older container format
// of .xls files and password-protected workbooks. Open reads the first kind, and gives a helpful error for
// the second.
func Is(start []byte) bool {
	return bytes.HasPrefix(start, []byte("PK\x03\x04")) || bytes.HasPrefix(start, []byte(olderContainer))
}

const olderContainer = "\xd0\xcf\x11\xe0"

// Book is an open workbook. It is for one goroutine.
type Book struct {
	// Parts are the files in its zip archive.
	Parts []*zip.File

	file     *excelize.File
	from1904 bool
	formats  map[int]numberFormat
}

// Open reads a workbook into memory.
func Open(content io.Reader) (_ *Book, err error) {
	defer guard(&err)
	packed, err := io.ReadAll(io.LimitReader(content, MaxBytes+1))
	if err != nil {
		return nil, err
	} else if len(packed) > MaxBytes {
		return nil, errTooLarge
	} else if bytes.HasPrefix(packed, []byte(olderContainer)) {
		return nil, fault.New(fault.Unsupported, "it has a password, or is in the older format .xls; "+
			"save it as .xlsx with no password, or as CSV")
	}
	archive, err := zip.NewReader(bytes.NewReader(packed), int64(len(packed)))
	if err != nil {
		return nil, errDamaged
	}
	b := &Book{Parts: archive.File, formats: map[int]numberFormat{}}
	if err := b.checkSize(); err != nil {
		return nil, err
	}
	if b.file, err = excelize.OpenReader(bytes.NewReader(packed),
		excelize.Options{UnzipSizeLimit: MaxBytes, UnzipXMLSizeLimit: MaxBytes}); err != nil {
		return nil, errDamaged
	}
	properties, err := b.file.GetWorkbookProps()
	if err != nil || len(b.Sheets()) == 0 {
		return nil, errDamaged
	}
	b.from1904 = properties.Date1904 != nil && *properties.Date1904
	return b, nil
}

// guard turns a panic of the library on a malformed file into errDamaged.
func guard(err *error) {
	if recover() != nil {
		*err = errDamaged
	}
}

var errTooLarge = fault.New(fault.LimitExceeded, "it unzips to more than %d MiB, or has over a million different "+
	"texts; save it as CSV", MaxBytes>>20)

func (b *Book) checkSize() error {
	left, tags, seen := uint64(MaxBytes), tagCounter(0), map[string]bool{}
	for _, part := range b.Parts {
		// A part that is longer than it says fails when it is read.
		if part.UncompressedSize64 > left {
			return errTooLarge
		} else if seen[part.Name] {
			return errDamaged
		}
		left, seen[part.Name] = left-part.UncompressedSize64, true
	}
	for _, part := range b.Parts {
		if path.Dir(part.Name) == "xl/worksheets" || path.Dir(part.Name) == "xl/media" {
			continue
		}
		content, err := part.Open()
		if err == nil {
			_, err = io.Copy(&tags, content)
		}
		if err != nil {
			return errDamaged
		} else if tags > maxTags {
			return errTooLarge
		}
	}
	return nil
}

type tagCounter int

func (c *tagCounter) Write(p []byte) (int, error) {
	*c += tagCounter(bytes.Count(p, []byte("<")))
	return len(p), nil
}

// Sheets names every sheet, hidden ones too.
func (b *Book) Sheets() []string { return b.file.GetSheetList() }

// Choose finds a sheet by its name or, with no name, the one visible sheet that has any value. option names
// the setting with which the user picks a sheet, for error messages.
func (b *Book) Choose(name, option string) (string, error) {
	var filled []string
	for _, sheet := range b.Sheets() {
		if strings.EqualFold(sheet, name) {
			return sheet, nil
		}
		if visible, _ := b.file.GetSheetVisible(sheet); name != "" || !visible {
			continue
		}
		for _, err := range b.Rows(sheet) {
			if err != nil && !fault.Is(err, fault.Invalid) {
				return "", err
			}
			filled = append(filled, sheet)
			break
		}
	}
	listed := func(sheets []string) personal.Text { return personal.Of(strings.Join(sheets, ", ")) }
	switch {
	case name != "":
		return "", fault.New(fault.NotFound, "it has no sheet %s; it has %s", personal.Of(name), listed(b.Sheets()))
	case len(filled) > 1, len(filled) == 0 && len(b.Sheets()) > 1:
		return "", fault.New(fault.Invalid, "it has several sheets (%s); choose one with %s", listed(b.Sheets()), option)
	}
	return append(filled, b.Sheets()[0])[0], nil
}

// openSheet opens the XML of a sheet, which the workbook's relationships lead to.
func (b *Book) openSheet(name string) (io.Reader, error) {
	var id string
	for _, sheet := range b.file.WorkBook.Sheets.Sheet {
		if sheet.Name == name {
			id = sheet.ID
		}
	}
	for _, part := range b.Parts {
		if path.Base(part.Name) != "workbook.xml.rels" {
			continue
		}
		var list struct {
			Relationship []struct {
				ID     string `xml:"Id,attr"`
				Target string `xml:",attr"`
			}
		}
		if content, err := part.Open(); err != nil || xml.NewDecoder(content).Decode(&list) != nil {
			return nil, errDamaged
		}
		for _, r := range list.Relationship {
			if target, absolute := strings.CutPrefix(r.Target, "/"); r.ID == id && absolute {
				return b.openPart(target)
			} else if r.ID == id {
				return b.openPart(path.Join(path.Dir(part.Name), "..", target))
			}
		}
	}
	return nil, errDamaged
}

func (b *Book) openPart(name string) (io.Reader, error) {
	for _, part := range b.Parts {
		if part.Name == name {
			return part.Open()
		}
	}
	return nil, errDamaged
}
