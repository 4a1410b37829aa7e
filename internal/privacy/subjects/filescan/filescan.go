// Package filescan finds the rows of one data file that hold any of some values. It knows nothing of people, tags
// or keys: a Request and a Result are plain data.
package filescan

import (
	"context"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/formats/parquet/values"
	"github.com/govd/govd/internal/storage"
	"github.com/govd/govd/pii/identifier"
)

// Scanner answers Requests. Reader does so by reading the file. Another Scanner may know that a file holds none of
// the values and answer without reading it, and pass the other requests on to a Reader.
type Scanner interface {
	// Scan searches one file of store, which is its table's folder. It may return rows that do not match, since the
	// caller reads each row before it judges it, but must never leave out a row that does.
	//
	// It returns storage.ErrNotFound for a file that has gone, and a fault.Corrupt error for one that is not
	// Parquet. It is called from several goroutines at once.
	Scan(ctx context.Context, store storage.Store, r Request) (Result, error)
}

// Request asks which rows of a file match any of some lookups.
type Request struct {
	// Table is the id of the table, which File.Name is relative to.
	Table string
	// File has the size and time that the file was listed with. An erasure may replace a file under the same name.
	File storage.Info
	// Schema turns the names that the file stores into the table's.
	Schema values.Schema
	// Partition has the values that all of the file's rows share, by column key.
	Partition map[string]string
	Lookups   []Lookup
}

// Lookup matches the rows in which a column, or a field of one, has a wanted value.
type Lookup struct {
	Place catalog.Place
	// Form is how a stored value is normalized before it is looked up.
	Form Form
	// Wanted has the values to find, in that form. It does not change during a Scan.
	Wanted *identifier.Set
	// NoteHashes asks for Result.SawHash.
	NoteHashes bool
}

// Result is what a scan found.
type Result struct {
	// Rows are the positions of the matching rows, from 0, in any order and perhaps repeated. They include rows
	// that a deletion vector hides.
	Rows []int64
	// TotalRows counts all of the file's rows.
	TotalRows int64
	// SawHash is set if a lookup with NoteHashes met a value, wanted or not, whose normal form is as long as a hash.
	SawHash bool
}

// Form is a way to normalize values, so that the spellings of one value compare equal. The zero Form compares bytes.
type Form struct {
	// Identity, if set, is a type of identity such as "email". The normal form is then the value's identifier.Key.
	Identity string
	// Folded ignores letter case and surrounding spaces in a value that is no identity.
	Folded bool
}

// Append appends the normal form of a value to out.
func (f Form) Append(out, value []byte) []byte {
	switch {
	case f.Identity != "":
		return identifier.AppendKey(out, f.Identity, value)
	case f.Folded:
		return identifier.Append(out, "username", value)
	}
	return append(out, value...)
}
