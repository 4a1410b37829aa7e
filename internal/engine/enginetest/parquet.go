package enginetest

import (
	"context"
	"database/sql"
	"path/filepath"
	"sync"
	"testing"

	_ "github.com/duckdb/duckdb-go/v2" // the peer that runs SQL with no govd in between

	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/syntax"
)

// Direct opens a plain DuckDB that closes with the test, and runs statements on it.
func Direct(t testing.TB, statements ...string) *sql.DB {
	t.Helper()
	db, err := sql.Open("duckdb", "?autoinstall_known_extensions=false&autoload_known_extensions=false&temp_directory="+t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	for _, statement := range statements {
		if _, err := db.ExecContext(t.Context(), statement); err != nil {
			t.Fatalf("%s: %v", statement, err)
		}
	}
	return db
}

// File is a plan.Source of one Parquet file, which remembers what it was asked.
type File struct {
	Path    string
	columns []bind.Column

	mu       sync.Mutex
	requests []plan.Request
}

// Parquet writes the result of a query in DuckDB's own dialect to a file whose
// columns are as in schema, such as "id INT, name STRING".
func Parquet(t testing.TB, db *sql.DB, query, schema string) *File {
	t.Helper()
	f := &File{Path: filepath.Join(t.TempDir(), "rows.parquet")}
	if _, err := db.ExecContext(t.Context(), "COPY ("+query+") TO '"+f.Path+"'"); err != nil {
		t.Fatal(err)
	}
	row, err := syntax.ParseSchema(schema)
	if err != nil {
		t.Fatal(err)
	}
	for _, field := range row.Fields {
		f.columns = append(f.columns, bind.Column{Name: field.Name, Type: field.Type, Origin: field.Name})
	}
	return f
}

// Relation is a new table over the file. Each column's origin is its name.
func (f *File) Relation() *bind.Relation {
	return &bind.Relation{Source: f, Columns: append([]bind.Column(nil), f.columns...)}
}

// Files implements plan.Source.
func (f *File) Files(_ context.Context, request plan.Request) (*plan.FileSet, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.requests = append(f.requests, request)
	set := &plan.FileSet{Files: []plan.File{{Path: f.Path}}}
	for _, i := range request.Columns {
		set.Columns = append(set.Columns, plan.FileColumn{Stored: &plan.Stored{Name: f.columns[i].Name}})
	}
	return set, nil
}

// Requests returns, and forgets, what has been asked of the file.
func (f *File) Requests() []plan.Request {
	f.mu.Lock()
	defer f.mu.Unlock()
	requests := f.requests
	f.requests = nil
	return requests
}
