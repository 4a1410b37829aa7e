package tables

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/govd/govd/internal/formats/parquet/droprows"
	"github.com/govd/govd/internal/formats/parquet/fileschema"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/lakehouse"
)

// Origin records that a new file is a copy of the old file Name without the rows at the positions in Without.
// The other rows are unchanged and in their original order.
type Origin struct {
	Name    string
	Without []int64
}

// spliceOut removes the changed rows by copying Parquet pages, without the engine, from each file whose
// layout allows that. For each such file it returns, by file index, a small local file of the removed rows,
// and it renumbers a.hits to point into those local files.
func (a *applyState) spliceOut(ctx context.Context, files []oldFile) (map[int]string, error) {
	if !a.Sparse || a.trackingFields() != nil {
		return nil, nil
	}
	addresses, err := a.collect(ctx, inputs{"h": a.hits}, "SELECT %s FROM h ORDER BY 1, 2", columnList("", addressFields))
	if err != nil {
		return nil, err
	}
	rows := map[int][]int64{}
	for _, address := range addresses {
		place := int(address[0].(int64))
		rows[place] = append(rows[place], address[1].(int64))
	}
	copies := make([]*newFile, len(files))
	group, splicing := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, f := range files {
		group.Go(func() (err error) {
			if copies[i], err = a.splice(splicing, f, rows[f.place]); errors.Is(err, droprows.ErrLayout) {
				copies[i], err = nil, nil
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	taken, places := map[int]string{}, []string{"-1"}
	for i, f := range files {
		if copies[i] != nil {
			a.written, a.copied = append(a.written, copies[i]), a.copied+f.rows
			taken[f.place], places = copies[i].local+takenSuffix, append(places, fmt.Sprint(f.place))
		}
	}
	q, err := a.query(ctx, inputs{"h": a.hits}, "SELECT * EXCEPT (%[2]s), if(%[1]s IN (%[3]s), "+
		"row_number() OVER (PARTITION BY %[1]s ORDER BY %[2]s) - 1, %[2]s) AS %[2]s FROM h",
		quote(FileColumn), quote(RowColumn), strings.Join(places, ", "))
	a.hits = &bind.Relation{Plan: q}
	return taken, err
}

const takenSuffix = ".taken"

func (w *Writer) splice(ctx context.Context, f oldFile, rows []int64) (*newFile, error) {
	root, err := w.footerOf(ctx, f.Add)
	if err != nil {
		return nil, missingIsDamage(err)
	}
	// Copying pages would keep hidden rows and dropped columns, which a full rewrite leaves out.
	if f.DeletionVector != nil || f.blanked > 0 || slices.ContainsFunc(root.Fields, w.mayHoldDropped) {
		return nil, droprows.ErrLayout
	}
	name, _ := w.base.Table.FileName(f.Path) // its footer has just been read
	in, err := w.base.Table.Store().Open(ctx, name)
	if err != nil {
		return nil, missingIsDamage(err)
	}
	defer in.Close()
	copied := &newFile{local: filepath.Join(w.dir, fmt.Sprint("spliced-", f.place)), values: f.PartitionValues, spliced: true}
	copied.origin = &Origin{Name: name, Without: rows}
	rest, err := os.Create(copied.local)
	if err != nil {
		return nil, err
	}
	defer rest.Close()
	taken, err := os.Create(copied.local + takenSuffix)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(droprows.Split(ctx, in, in.Info().Size, rows, rest, taken), taken.Close(), rest.Close()); err != nil {
		return nil, err
	}
	if err := w.describe(copied); err != nil {
		return nil, err
	}
	return copied, checkRowCount(copied.rows, f.rows)
}

func (w *Writer) mayHoldDropped(stored *fileschema.Node) bool {
	mapping := w.table.ColumnMapping()
	return !slices.ContainsFunc(w.Schema(), func(f lakehouse.Field) bool {
		return f.Physical == stored.Name && (mapping == "" || !SQLType(f.Type).Contains(types.KindStruct))
	})
}
