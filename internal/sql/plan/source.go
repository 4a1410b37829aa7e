package plan

import "context"

// Source is where a table's rows come from.
type Source interface {
	// Files is called when the plan runs, once for each scan.
	Files(ctx context.Context, request Request) (*FileSet, error)
}

// Sized is a Source of Parquet files that knows how many bytes a scan would read.
type Sized interface {
	Bytes(conditions []Condition) int64
}

// Request says what a scan needs.
type Request struct {
	// Columns are positions among the columns that the Source was resolved with.
	Columns []int
	// Conditions allow skipping a file in which no row meets them all.
	Conditions []Condition
}

// FileSet is the files of one scan, and where in them each column is.
type FileSet struct {
	Files []File
	// Columns has an entry for each column of the Request.
	Columns []FileColumn
	// ByID finds stored fields by their Parquet field ids, and not by name.
	ByID bool
	// Marks is the path of a Parquet file that lists the rows to skip or keep (see File.Marked). Its two
	// BIGINT columns are "file", an index into Files, and "row", a position from 0.
	Marks string
	// CSV, if set, says that the files are not Parquet.
	CSV *CSV
	// Unchecked says that the caller supplied the files, rather than a table, so that a damaged file is the
	// caller's error.
	Unchecked bool
	// Release, if set, must be called once the files are no longer being read.
	Release func()
}

// File is one file of a scan.
type File struct {
	// Path is a local path, to be taken literally.
	Path string
	// Constants hold for every row of the file.
	Constants []any
	Marked    Marked
}

// Marked says what becomes of a file's rows that are listed in Marks.
type Marked int

// The choices.
const (
	NoMarks Marked = iota
	SkipMarked
	OnlyMarked
)

// FileColumn says where a column's value comes from: the first of these fields that is set and does not give
// NULL.
type FileColumn struct {
	// Constant is an index into each file's Constants.
	Constant *int
	// Stored is read from the file, and is NULL in a file that lacks it.
	Stored *Stored
	// Position is the row's position in its file, from 0.
	Position bool
}

// Stored is how a value, or a part of one, is named in a Parquet file. It may be
// there in a narrower type.
type Stored struct {
	// Name is empty for an element, a key or a value, and for a field that is
	// never stored.
	Name string
	ID   int // zero for none
	// Parts are a struct's fields, an array's element, or a map's key and value.
	Parts []Stored
	// Variant marks a variant. Typed as a struct of two binaries, metadata and
	// value, it keeps its encoding; typed as VARIANT it passes through tagged JSON.
	Variant bool
}

// CSV is the form of files in RFC 4180's quoting. An empty field is NULL, and a
// line that does not fit is an error. Times are in UTC.
type CSV struct {
	Separator rune
	Header    bool
	// QuotedEmpty makes "" an empty string.
	QuotedEmpty bool
	// Width is the number of fields. A column's Stored.ID is its position among them.
	Width int
}
