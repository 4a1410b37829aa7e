// Package rows reads and changes the individual rows that a search for people has found, under a permit from the
// gate.
package rows

import (
	"context"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/govd/govd/audit"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/privacy/subjects"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/internal/tables"
	"github.com/govd/govd/lakehouse"
)

// Address identifies a live row by its file's index in the snapshot and its own position in that file.
type Address struct{ File, Row int64 }

// Addressed is a relation with the BIGINT columns f and r, and any more.
func Addressed(more ...string) *bind.Relation {
	relation := &bind.Relation{}
	for _, name := range append([]string{"f", "r"}, more...) {
		relation.Columns = append(relation.Columns, bind.Column{Name: name, Type: types.BigInt})
	}
	return relation
}

// Read visits some columns, by their places in the schema, of some rows. visit
// must not keep the slice.
func Read(ctx context.Context, p *gate.Permit, f *subjects.Folder, addresses []Address, columns []int, visit func(Address, []any)) error {
	return read(ctx, p, f, f.Snapshot.FilesRelation, addresses, columns, visit)
}

// ReadStored is Read with each value in its tables.StoredType, so that it can be written back unharmed.
func ReadStored(ctx context.Context, p *gate.Permit, f *subjects.Folder, addresses []Address, columns []int,
	visit func(Address, []any)) error {
	return read(ctx, p, f, f.Snapshot.StoredFilesRelation, addresses, columns, visit)
}

func read(ctx context.Context, p *gate.Permit, f *subjects.Folder, relation func([]*lakehouse.Add) *bind.Relation,
	addresses []Address, columns []int, visit func(Address, []any)) error {
	if len(addresses) == 0 {
		return nil
	}
	wanted, places := Addressed(), map[int64]int64{}
	var adds []*lakehouse.Add
	var files []int64
	for _, a := range addresses {
		if _, known := places[a.File]; !known {
			places[a.File], files, adds = int64(len(adds)), append(files, a.File), append(adds, f.Snapshot.Files()[a.File])
		}
		wanted.Rows = append(wanted.Rows, []any{places[a.File], a.Row})
	}
	table, items := relation(adds), ""
	for i := range table.Columns {
		table.Columns[i].Name, table.Columns[i].Hidden = fmt.Sprint("c", i), false
	}
	for _, i := range columns {
		items += fmt.Sprint(", c", i)
	}
	n := len(f.Snapshot.Schema())
	q, err := bind.OwnSQL(ctx, bind.Session{}, bind.Inputs{"t": table, "w": wanted},
		fmt.Sprintf("SELECT f, r%s FROM t JOIN w ON c%d = f AND c%d = r ORDER BY 1, 2", items, n, n+1))
	if err != nil {
		return err
	}
	result, err := p.Query(ctx, q)
	if err != nil {
		return err
	}
	defer result.Close()
	for result.Next() {
		row := result.Row()
		visit(Address{files[row[0].(int64)], row[1].(int64)}, row[2:])
	}
	return result.Err()
}

// Committer changes tables under one permit.
type Committer struct {
	Tables *tables.Tables
	Permit *gate.Permit
	// Operation names the commits in a table's history.
	Operation string
	// Writing, if set, is told of a commit's new files before it is tried.
	Writing func(context.Context, []tables.Digest) error
}

// Commit makes one commit on top of the version that was searched.
func (c Committer) Commit(ctx context.Context, f *subjects.Folder, location string, write func(*tables.Writer) error) error {
	w := c.Tables.Begin(f.Snapshot, tables.Options{
		Session: bind.Session{User: c.Permit.Actor()},
		Personal: func(key string) bool {
			return slices.ContainsFunc(f.Personal, func(p catalog.Place) bool { return p.Column == key })
		},
		Before: func(ctx context.Context, a tables.Attempt) error {
			if c.Writing != nil {
				if err := c.Writing(ctx, a.Files); err != nil {
					return err
				}
			}
			commit := audit.TableCommit{TableID: f.ID, Name: f.FullName(), Location: location, Version: a.Version, CommitID: a.ID}
			for _, file := range a.Files {
				commit.Files = append(commit.Files, audit.File{Path: file.Name, SHA256: hex.EncodeToString(file.SHA256[:])})
			}
			return c.Permit.WillCommit(ctx, commit, nil)
		},
	})
	defer w.Close()
	if err := write(w); err != nil {
		return fmt.Errorf("%v: %w", f.Object, err)
	}
	_, err := w.Commit(ctx, tables.Operation{Name: c.Operation})
	return err
}
