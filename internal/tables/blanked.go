package tables

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/storage"
	"github.com/govd/govd/lakehouse"
)

// BlankedFile lists the rows that erasure has blanked in a table's old files. It
// lives in the table's folder so that it travels with the files. Every scan
// hides those rows.
const BlankedFile = "_govd/blanked.json"

const blankedFormat = 1

type blankedList struct {
	Format int                `json:"format"`
	Rows   map[string][]int64 `json:"rows"`
}

// BlankedBy returns the writer name (created_by) in the Parquet footer of a file in which that many rows have
// been blanked.
func BlankedBy(rows int) string { return fmt.Sprintf("govd version 1.0.0 (build blanked-%d)", rows) }

// Blanked gives the positions of blanked rows, in order, by the name of their file.
func Blanked(ctx context.Context, table *lakehouse.Table) (map[string][]int64, error) {
	content, _, err := storage.ReadAll(ctx, table.Store(), BlankedFile)
	if errors.Is(err, storage.ErrNotFound) {
		return map[string][]int64{}, nil
	} else if err != nil {
		return nil, err
	}
	var list blankedList
	if json.Unmarshal(content, &list) != nil || list.Format != blankedFormat || list.Rows == nil {
		return nil, fault.New(fault.Corrupt, "the table's %s is damaged, or from a newer govd", BlankedFile)
	}
	return list.Rows, nil
}

// SetBlanked replaces the list in BlankedFile. Call it before blanking any newly listed row, so that no scan
// sees a blanked row.
func (s *Snapshot) SetBlanked(ctx context.Context, p *gate.Permit, rows map[string][]int64) error {
	if _, err := p.ForWriting(s.access); err != nil {
		return err
	}
	content, err := json.Marshal(blankedList{blankedFormat, rows})
	if err != nil {
		return err
	}
	return s.Table.Store().Replace(ctx, BlankedFile, bytes.NewReader(content), time.Time{})
}

// hideBlanked makes a scan skip the blanked rows of its files.
func (s *source) hideBlanked(ctx context.Context, files []sourceFile) error {
	if !slices.ContainsFunc(files, func(f sourceFile) bool { return f.local == "" }) {
		return nil
	}
	blanked, err := Blanked(ctx, s.table)
	for i := 0; i < len(files) && len(blanked) > 0; i++ {
		name, _ := s.table.FileName(files[i].uri) // a bad path fails when it is read
		rows, marked := blanked[name], files[i].marked
		if len(rows) == 0 {
			continue
		}
		files[i].marked = func(ctx context.Context) (positions []int64, only bool, err error) {
			if marked != nil {
				positions, only, err = marked(ctx)
			}
			positions = without(positions, rows)
			if !only {
				positions = append(positions, rows...)
			}
			return positions, only, err
		}
	}
	return err
}

// blankedIn counts the blanked rows of a file that its deletion vector has not deleted.
func (w *Writer) blankedIn(ctx context.Context, f *lakehouse.Add) (_ int64, err error) {
	if w.blanked == nil {
		if w.blanked, err = Blanked(ctx, w.base.Table); err != nil {
			return 0, err
		}
	}
	name, err := w.base.Table.FileName(f.Path)
	if err != nil || w.blanked[name] == nil {
		return 0, err
	}
	deleted, err := w.base.Table.DeletedRows(ctx, f.DeletionVector)
	return int64(len(without(w.blanked[name], deleted))), err
}

func without(positions, sorted []int64) []int64 {
	return slices.DeleteFunc(slices.Clone(positions), func(p int64) bool {
		_, found := slices.BinarySearch(sorted, p)
		return found
	})
}

// AnyPurged reports whether any of some files is gone, or has rows that erasure has blanked.
func AnyPurged(ctx context.Context, table *lakehouse.Table, files []*lakehouse.Add) (bool, error) {
	blanked, err := Blanked(ctx, table)
	if err != nil {
		return false, err
	}
	for _, f := range files {
		name, err := table.FileName(f.Path)
		if err == nil {
			_, err = table.Store().Stat(ctx, name)
		}
		if errors.Is(err, storage.ErrNotFound) || blanked[name] != nil {
			return true, nil
		} else if err != nil {
			return false, err
		}
	}
	return false, nil
}
