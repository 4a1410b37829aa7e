// Package warehousetest runs SQL against a throwaway warehouse, as named users.
package warehousetest

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/metastore/metastoretest"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/internal/statements"
	"github.com/govd/govd/internal/storage"
	"github.com/govd/govd/internal/warehouse"
)

// Warehouse is a fresh warehouse with the test that owns it.
type Warehouse struct {
	*warehouse.Warehouse
	T testing.TB
	// Dir is the state folder, and Landing an empty folder beside it.
	Dir, Landing string
	// TableStores finds the store of each table that is opened for the first time. A test may replace it.
	TableStores storage.Opener
}

// New makes a warehouse that is closed when the test ends. Background jobs do not run.
func New(t testing.TB, configure ...func(*warehouse.Options)) *Warehouse {
	t.Helper()
	options := warehouse.Options{Dir: filepath.Join(t.TempDir(), "state")}
	if metastoretest.OnPostgres() {
		options.MetastoreURL = metastoretest.PostgresURL(t)
	}
	for _, change := range configure {
		change(&options)
	}
	return start(t, warehouse.Init, options, t.TempDir())
}

// Open opens a state folder that exists, as another process or a restart would.
func Open(t testing.TB, options warehouse.Options, landing string) *Warehouse {
	t.Helper()
	return start(t, warehouse.Open, options, landing)
}

func start(t testing.TB, open func(context.Context, warehouse.Options) (*warehouse.Warehouse, error),
	options warehouse.Options, landing string) *Warehouse {
	t.Helper()
	w := &Warehouse{T: t, Dir: options.Dir, Landing: landing}
	options.Wrap.TableStores = func(stores storage.Opener) storage.Opener {
		w.TableStores = stores
		return func(location string) (storage.Store, error) { return w.TableStores(location) }
	}
	var err error
	if w.Warehouse, err = open(t.Context(), options); err != nil {
		t.Fatal(fault.From(err).ForCaller())
	}
	t.Cleanup(func() { _ = w.Close() })
	return w
}

// Result is a statement's whole result.
type Result struct {
	Fields []types.Field
	Rows   [][]any
}

// Columns implements statements.Output.
func (r *Result) Columns(fields []types.Field) error { r.Fields = fields; return nil }

// Row implements statements.Output.
func (r *Result) Row(row []any) error { r.Rows = append(r.Rows, slices.Clone(row)); return nil }

// Lines spells each row, with " | " between its cells.
func (r *Result) Lines() []string {
	lines := make([]string, len(r.Rows))
	for i, row := range r.Rows {
		cells := make([]string, len(row))
		for j, v := range row {
			if cells[j] = "NULL"; v != nil {
				cells[j] = types.Display(v, r.Fields[j].Type)
			}
		}
		lines[i] = strings.Join(cells, " | ")
	}
	return lines
}

// Caller is a user as a front end would present them.
func (w *Warehouse) Caller(user string) gate.Caller {
	w.T.Helper()
	p, err := w.Directory.Lookup(context.Background(), w.DB, user)
	if err != nil {
		w.T.Errorf("user %s: %v", user, err)
	}
	return gate.Caller{ID: p.ID, Address: "127.0.0.1"}
}

// Try runs statements in one session until one fails, and returns the last result.
func (w *Warehouse) Try(user, sql string) (result *Result, err error) {
	w.T.Helper()
	caller, session := w.Caller(user), &statements.Session{}
	for _, piece := range syntax.Split(sql) {
		result = &Result{}
		if err = w.Statements.Execute(w.T.Context(), caller, session, piece.Text, nil, result); err != nil {
			break
		}
	}
	return result, err
}

// Run is Try for statements that must succeed. It returns the last one's lines.
func (w *Warehouse) Run(user, sql string) []string {
	w.T.Helper()
	result, err := w.Try(user, sql)
	if err != nil {
		w.T.Fatalf("%s: %.2000s\n%s: %s", user, sql, fault.From(err).Code, fault.From(err).ForCaller())
	}
	return result.Lines()
}

// Expect fails the test unless a query gives exactly these lines.
func (w *Warehouse) Expect(user, sql string, want ...string) {
	w.T.Helper()
	if got := w.Run(user, sql); !slices.Equal(got, want) {
		w.T.Errorf("%s: %s\n got %q\nwant %q", user, sql, got, want)
	}
}

// Refuses fails the test unless a statement fails with a code, and with a message that contains cause.
func (w *Warehouse) Refuses(user, sql string, code fault.Code, cause string) {
	w.T.Helper()
	if _, err := w.Try(user, sql); !fault.Is(err, code) || !strings.Contains(fault.From(err).ForCaller(), cause) {
		w.T.Errorf("%s: %s\n got %v\nwant %s with %q", user, sql, err, code, cause)
	}
}

// SQL is Run as the administrator.
func (w *Warehouse) SQL(sql string) []string {
	w.T.Helper()
	return w.Run("admin", sql)
}

// ExpectRows is Expect as the administrator.
func (w *Warehouse) ExpectRows(sql string, want ...string) {
	w.T.Helper()
	w.Expect("admin", sql, want...)
}

// Must ends the test if err is not nil.
func (w *Warehouse) Must(err error) {
	w.T.Helper()
	if err != nil {
		w.T.Fatal(fault.From(err).ForCaller())
	}
}
