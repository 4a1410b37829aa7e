package purge

import (
	"context"
	"io"
	"os"
	"slices"
	"time"

	"github.com/govd/govd/internal/formats/parquet/values"
	"github.com/govd/govd/internal/privacy/subjects"
	"github.com/govd/govd/internal/tables"
)

// cannotKeep returns the reason why the Keep mode cannot be used for this plan, or "" if it can.
func (p *Plan) cannotKeep() string {
	if len(p.log.placed) > 0 {
		return "a partition value is the person's"
	}
	for _, file := range p.Holders {
		partition := file.Partition()
		for _, h := range file.Hits {
			deleted, _ := h.Edit()
			edit := editOf(h)
			for _, place := range edit.null {
				if _, partitioned := partition[place.Column]; partitioned {
					return "a partition column must be emptied"
				}
			}
			for column := range partition {
				if edit.changes(column) {
					return "a partition value must be edited"
				}
			}
			if cause := p.cannotWrite(file, edit); cause != "" {
				return cause
			}
			for _, leaf := range file.Leaves() {
				if field, known := p.Field(leaf.Column); deleted && known && !field.Nullable && !leaf.Flat() {
					return "a nested column is NOT NULL"
				}
			}
		}
	}
	return ""
}

func (p *Plan) noteEdited() {
	p.edited = map[string][]string{}
	for _, file := range p.Holders {
		for _, h := range file.Hits {
			for _, e := range h.Edits() {
				if e.Rewrite != nil && !slices.Contains(p.edited[file.Name], e.Place.Column) {
					p.edited[file.Name] = append(p.edited[file.Name], e.Place.Column)
				}
			}
		}
	}
}

// outgrows reports whether editing a file's column may put values outside the min/max statistics in the log. A
// reader would then wrongly skip the file.
func (p *Plan) outgrows(file, column string) bool { return slices.Contains(p.edited[file], column) }

// mayBeNull reports whether the table's schema lets a top-level column be NULL, even if the Parquet file marks it
// required.
func (p *Plan) mayBeNull(leaf *values.Leaf) bool {
	field, known := p.Field(leaf.Column)
	return leaf.Flat() && (!known || field.Nullable) && leaf.Column != tables.ChangeTypeColumn
}

// loosen makes the columns that the table allows to be NULL optional in the file's copy.
func (p *Plan) loosen(f *values.File) {
	for _, leaf := range f.Leaves {
		if p.mayBeNull(leaf) {
			f.Loosen(leaf)
		}
	}
}

// keep overwrites each holder with a copy in which the people's rows are blank and their mentions are edited out.
// It patches the log first: once the files are clean, nothing shows which log entries were the people's.
func (u Purger) keep(ctx context.Context, p *Plan) error {
	if err := u.patchLog(ctx, p, nil); err != nil {
		return err
	}
	blanked, err := tables.Blanked(ctx, p.Snapshot.Table)
	if err != nil {
		return err
	}
	for _, gone := range p.Missing {
		delete(blanked, gone.Name)
	}
	for _, file := range p.Holders {
		for _, h := range file.Hits {
			if deleted, _ := h.Edit(); deleted {
				blanked[file.Name] = append(blanked[file.Name], h.Row)
			}
		}
		if slices.Sort(blanked[file.Name]); blanked[file.Name] != nil {
			blanked[file.Name] = slices.Compact(blanked[file.Name])
		}
	}
	if len(p.Holders) > 0 {
		if err := p.Snapshot.SetBlanked(ctx, u.Permit, blanked); err != nil {
			return err
		}
	}
	for _, file := range p.Holders {
		if err := u.blank(ctx, p, file, blanked[file.Name]); err != nil {
			return err
		}
	}
	return nil
}

func (u Purger) blank(ctx context.Context, p *Plan, file *subjects.File, blankRows []int64) error {
	f, err := file.Open(ctx)
	if err != nil {
		return err
	}
	defer f.Close()
	p.loosen(f)
	edits := map[int64]func(*values.Row){}
	for _, h := range file.Hits {
		edits[h.Row] = editOf(h).inFile(f)
	}
	for _, position := range blankRows {
		edits[position] = func(row *values.Row) {
			for _, leaf := range f.Leaves {
				if field, known := p.Field(leaf.Column); leaf.Column != tables.ChangeTypeColumn {
					row.Blank(leaf, known && !field.Nullable)
				}
			}
		}
	}
	return u.rewrite(ctx, p, f, tables.BlankedBy(len(blankRows)), edits, func(size int64) error {
		// Record the new size in the log first. After a crash the old file is still there, so the work is redone.
		return u.patchLog(ctx, p, map[string]int64{file.Name: size})
	})
}

// rewrite replaces a Parquet file by an edited copy. If the copy's size differs from the file's, rewrite first
// calls grew with the new size, and stops if that fails.
func (u Purger) rewrite(ctx context.Context, p *Plan, f *values.File, writer string, edits map[int64]func(*values.Row),
	grew func(int64) error) error {
	copied, err := os.CreateTemp(u.Scratch, "blank-*.parquet")
	if err != nil {
		return err
	}
	defer os.Remove(copied.Name())
	defer copied.Close()
	info := f.Stored.Info()
	size, err := f.Rewrite(ctx, copied, writer, edits)
	if err == nil && size != info.Size {
		err = grew(size)
	}
	if err != nil {
		return err
	}
	return u.replace(ctx, p, info.Name, copied, info.Modified)
}

// replace overwrites a file atomically. It keeps the modification time, which time travel depends on.
func (u Purger) replace(ctx context.Context, p *Plan, name string, content io.ReadSeeker, modified time.Time) error {
	if err := p.Snapshot.ReplaceFile(ctx, u.Permit, name, content, modified); err != nil {
		return err
	}
	u.Permit.Count("files_replaced", 1)
	return nil
}
