// Package infer presents plain files as relations, working out their format
// and the types of their columns. It reads every value before it settles on a
// type, so that none is rounded or misread later.
package infer

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/types"
)

// Reader reads local files that the caller has been allowed to read.
type Reader struct {
	// Scratch is a private folder for copies in the form that the engine reads.
	Scratch string
	// Known are columns whose types are settled, by a table or by earlier files.
	// A value that would change in becoming one of them is an error.
	Known []types.Field
	// Evolve lets the files add columns, and fields to the structs among the Known.
	Evolve bool
	// Complete gives the relation every Known column, even if no file has it.
	Complete bool
	// Protected, if set, picks the columns whose values must never go to the rescued
	// column. It is first asked when rows are read.
	Protected func(column string) bool
}

// Listing is the files that a path or a pattern names.
type Listing struct {
	Pattern string
	// Paths are local.
	Paths []string
	// Origins has each file's path or URL as the caller knows it. An upload has none.
	Origins []string
}

// Rows is the rows of some files.
type Rows struct {
	*bind.Relation
	// Respelled names the columns whose inferred type prints some value differently from the file, such as
	// 1.50 for 1.5.
	Respelled []string
}

// Files is the rows of some files. The names of options are in lower case. Each column has an *Origin.
func (r Reader) Files(ctx context.Context, files Listing, named map[string]bind.Constant) (Rows, error) {
	o, err := parseOptions(named)
	if err != nil {
		return Rows{}, err
	}
	o.know(r.Known, r.Complete)
	rows, err := r.read(ctx, files, o)
	if err == nil {
		r.markOrigins(rows.Relation, o)
	}
	return rows, err
}

func (r Reader) read(ctx context.Context, files Listing, o *options) (_ Rows, err error) {
	var texts []*textFile
	var markup xmlLayout
	for i, path := range files.Paths {
		f := &textFile{filePath: files.filePath(i), options: o}
		if f.format, err = formatOf(path, o); err != nil {
			return Rows{}, err
		}
		if first, _ := formatOf(files.Paths[0], o); (f.format == formatParquet) != (first == formatParquet) {
			return Rows{}, fault.New(fault.Invalid,
				"%s is not in the format of the files before it; narrow the path with a pattern", nameOf(path))
		} else if f.format == formatParquet {
			continue
		}
		if f.size, err = sizeOf(path); err == nil && f.format == formatXML {
			err = f.eachXMLRow(ctx, func(_ int, row *element) error { markup.see(row); return nil })
		}
		if texts = append(texts, f); err != nil {
			return Rows{}, err
		}
	}
	if len(texts) == 0 && len(files.Paths) > 0 {
		relation, err := r.parquetFiles(ctx, files, o)
		return Rows{Relation: relation}, err
	}
	markup.expect(types.StructOf(o.declared()...))
	for _, f := range texts {
		if err := f.survey(ctx, &markup); err != nil {
			return Rows{}, err
		}
	}
	return r.textFiles(ctx, slices.DeleteFunc(texts, func(f *textFile) bool { return f.rows == nil }), o)
}

func (f *textFile) survey(ctx context.Context, markup *xmlLayout) error {
	switch f.format {
	case formatJSON:
		return f.surveyObjects(ctx, f.eachJSONObject)
	case formatXML:
		return f.surveyObjects(ctx, f.xmlObjects(markup))
	case formatExcel:
		return f.surveySheet(ctx)
	case formatText:
		return f.surveyLines(ctx)
	}
	return f.surveyCSV(ctx)
}

type fileFormat int

const (
	formatCSV fileFormat = iota + 1
	formatJSON
	formatXML
	formatExcel
	formatText
	formatParquet
)

// formats maps a value of the option format, or a file extension, to its format.
var formats = map[string]fileFormat{
	"csv": formatCSV, "tsv": formatCSV, "txt": formatCSV, "tab": formatCSV, "psv": formatCSV,
	"json": formatJSON, "jsonl": formatJSON, "ndjson": formatJSON, "xml": formatXML,
	"xlsx": formatExcel, "xlsm": formatExcel, "excel": formatExcel, "text": formatText, "parquet": formatParquet,
}

func formatOf(path string, o *options) (fileFormat, error) {
	name := cmp.Or(o.format, strings.TrimPrefix(filepath.Ext(strings.TrimSuffix(strings.ToLower(path), ".gz")), "."))
	switch {
	case formats[name] != 0:
		return formats[name], nil
	case name == "xls", name == "xlsb", name == "ods", name == "numbers":
		return 0, fault.New(fault.Unsupported, "govd cannot read %s; save it as .xlsx or as CSV", nameOf(path))
	}
	return 0, fault.New(fault.Unsupported,
		"govd cannot tell how to read %s; give the option format, as 'csv', 'json', 'xml', 'excel', 'text' or 'parquet'", nameOf(path))
}

// Part returns a key for the part of each file that the options select, such as a sheet. It is empty if they
// select the whole file.
func Part(named map[string]bind.Constant) string {
	o, err := parseOptions(named)
	if err != nil || o.sheet+o.rowTag == "" {
		return ""
	}
	return "\x00" + strings.ToLower(o.sheet) + "\x00" + o.rowTag
}

func nameOf(path string) personal.Text { return personal.Of(filepath.Base(path)) }

func sizeOf(path string) (int64, error) {
	info, err := os.Stat(path)
	if err != nil {
		return 0, fault.New(fault.Unavailable, "cannot open %s", nameOf(path))
	}
	return info.Size(), nil
}
