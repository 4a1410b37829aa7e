// Package rows reads the individual rows that a search for people has found, under a permit from the
// gate.
package rows

import (
	"context"
	"fmt"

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
	items := ""
	for _, i := range columns {
		items += fmt.Sprint(", c", i)
	}
	q, err := bind.OwnSQL(ctx, bind.Session{}, bind.Inputs{"t": tables.Numbered(relation(adds)), "w": wanted},
		"SELECT w.f, w.r"+items+" FROM t JOIN w ON t.f = w.f AND t.r = w.r ORDER BY 1, 2")
	if err != nil {
		return err
	}
	result, err := p.Raw().Query(ctx, q)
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
