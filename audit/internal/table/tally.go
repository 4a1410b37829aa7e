package table

import (
	"errors"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go"

	"github.com/govd/govd/audit/internal/event"
)

// tally counts the nested values of decoded rows, to compare with the counts that the file stores. Decoding reads a
// null as false or 0, and merges repeated map keys, where SQL would not. Without this check, a forged file could
// answer queries differently and still hash the same.
type tally struct{ params, changes, commits int64 }

func (t *tally) add(rows []event.Row) {
	for i := range rows {
		t.params += int64(len(rows[i].Params))
		t.changes += int64(len(rows[i].Changes))
		t.commits += int64(len(rows[i].Commits))
	}
}

func (t *tally) check(group parquet.RowGroup) error {
	want := map[string]int64{"request_params.key": t.params, "changes.removed": t.changes, "commits.version": t.commits}
	for i, path := range group.Schema().Columns() {
		column := path[0] + "." + path[len(path)-1]
		if n, counted := want[column]; counted {
			if stored, err := countValues(group.ColumnChunks()[i]); err != nil || stored != n {
				return errors.Join(fmt.Errorf("%s has a null or a repeat that govd did not write", column), err)
			}
			delete(want, column)
		}
	}
	if len(want) > 0 {
		return errors.New("its nested columns are not those of an event")
	}
	return nil
}

func countValues(chunk parquet.ColumnChunk) (n int64, _ error) {
	pages := chunk.Pages()
	defer pages.Close()
	for {
		page, err := pages.ReadPage()
		if errors.Is(err, io.EOF) {
			return n, nil
		} else if err != nil {
			return n, err
		}
		n += page.NumValues() - page.NumNulls()
		parquet.Release(page)
	}
}
