// Package archive builds the export that answers an access or portability request: its stored form, and the zip
// file that the person receives.
package archive

import (
	"archive/zip"
	"bytes"
	_ "embed"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"html/template"
	"io"
	"regexp"
	"strings"
	"time"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/formats/spreadsheet"
)

const format = 1

// Archive is the rows of one person.
type Archive struct {
	Format  int       `json:"format"`
	Request string    `json:"subject_request_id"`
	Type    string    `json:"subject_request_type"`
	Made    time.Time `json:"made"`
	// Incomplete is set if some places could not be searched.
	Incomplete bool    `json:"incomplete"`
	Tables     []Table `json:"tables"`
	// HeldBack lists the types of data that are held, and whose values the law keeps out of the archive.
	HeldBack []string `json:"values_withheld_by_law,omitempty"`
	// Gaps are the places that were left out, or could not be searched.
	Gaps []Gap `json:"not_included,omitempty"`
}

// New starts an archive.
func New(request, kind string) *Archive {
	return &Archive{Format: format, Request: request, Type: kind, Made: time.Now().UTC().Truncate(time.Second)}
}

// About is what a person is told of a table. It names no one.
type About struct {
	Controller string   `json:"controller"`
	Purposes   []string `json:"purposes"`
	LegalBasis string   `json:"legal_basis"`
	Categories []string `json:"categories"`
	Sources    []string `json:"sources"`
	Retention  string   `json:"retention"`
	Recipients []string `json:"recipients"`
	Transfers  string   `json:"transfers"`
}

// Table is the person's rows in one table.
type Table struct {
	Name string `json:"table"`
	// File is the name of its files in the zip, without .json or .csv.
	File string `json:"file,omitempty"`
	About
	// Earlier is set for rows that only old versions of the table have. Their values are text.
	Earlier bool     `json:"earlier_versions,omitempty"`
	Columns []Column `json:"columns"`
	// Withheld is set if values were left out for being another person's.
	Withheld bool                `json:"withheld"`
	Count    int                 `json:"row_count"`
	Rows     [][]json.RawMessage `json:"rows,omitempty"`
}

// Column is one of a Table.
type Column struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

//go:embed index.html
var indexText string

var (
	index = template.Must(template.New("").Funcs(template.FuncMap{
		"list": func(items []string) string { return strings.Join(items, ", ") }}).Parse(indexText))
	// unsafe matches what some file system would refuse or misread in a name.
	unsafe = regexp.MustCompile(`[^\pL\pN._-]`)
)

// Zip turns a stored archive into index.html, index.json, and each table's rows
// as JSON and as CSV.
func Zip(stored []byte) ([]byte, error) {
	var a Archive
	if json.Unmarshal(stored, &a) != nil || a.Format != format {
		return nil, fault.New(fault.Corrupt, "the archive is damaged, or from a newer govd")
	}
	var out bytes.Buffer
	var err error
	z, taken := zip.NewWriter(&out), map[string]bool{}
	add := func(name string, write func(io.Writer) error) {
		var w io.Writer
		if err == nil {
			w, err = z.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Deflate, Modified: a.Made})
		}
		if err == nil {
			err = write(w)
		}
	}
	for i := range a.Tables {
		t := &a.Tables[i]
		folder := "data/"
		if t.Earlier {
			folder = "earlier/"
		}
		for t.File = folder + unsafe.ReplaceAllString(t.Name, "_"); taken[strings.ToLower(t.File)]; {
			t.File += "_"
		}
		add(t.File+".json", t.writeJSON)
		add(t.File+".csv", t.writeCSV)
		taken[strings.ToLower(t.File)], t.Count, t.Rows = true, len(t.Rows), nil
	}
	add("index.html", func(w io.Writer) error { return index.Execute(w, a) })
	add("index.json", func(w io.Writer) error {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		return encoder.Encode(a)
	})
	if err == nil {
		err = z.Close()
	}
	return out.Bytes(), err
}

// writeJSON writes an array of objects, whose members keep the columns' order.
func (t *Table) writeJSON(w io.Writer) error {
	lines := make([]string, len(t.Rows))
	for i, row := range t.Rows {
		members := make([]string, len(row))
		for j, value := range row {
			name, _ := json.Marshal(t.Columns[j].Name) // a string cannot fail
			members[j] = fmt.Sprintf("%s: %s", name, value)
		}
		lines[i] = "  {" + strings.Join(members, ", ") + "}"
	}
	_, err := fmt.Fprintf(w, "[\n%s\n]\n", strings.Join(lines, ",\n"))
	return err
}

// writeCSV starts with a byte order mark, without which Excel misreads UTF-8.
func (t *Table) writeCSV(w io.Writer) error {
	records := [][]string{nil}
	for _, c := range t.Columns {
		records[0] = append(records[0], spreadsheet.Inert(c.Name))
	}
	for _, row := range t.Rows {
		record := make([]string, len(row))
		for i, value := range row {
			if json.Unmarshal(value, &record[i]) != nil {
				record[i] = string(value)
			} else if record[i] = spreadsheet.Inert(record[i]); t.Columns[i].Type == "string" && strings.IndexAny(record[i], "+-") == 0 {
				record[i] = "'" + record[i] // or a phone number would be taken for a sum
			}
		}
		records = append(records, record)
	}
	if _, err := io.WriteString(w, "\ufeff"); err != nil {
		return err
	}
	out := csv.NewWriter(w)
	out.UseCRLF = true
	return out.WriteAll(records)
}
