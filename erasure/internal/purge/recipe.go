package purge

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/formats/parquet/values"
	"github.com/govd/govd/internal/privacy/subjects"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/internal/storage"
	"github.com/govd/govd/internal/tables"
)

// recipe says how a holder's stand-ins differ from it. Rows are given by position.
type recipe struct {
	dropped map[int64]bool
	edited  map[int64]rowEdit
}

// rowEdit is what becomes of a row that stays.
type rowEdit struct {
	null  []catalog.Place
	edits []subjects.Edit
}

func editOf(h *subjects.Hit) rowEdit {
	_, null := h.Edit()
	return rowEdit{null, h.Edits()}
}

// touched lists, in order, the rows that are dropped or edited.
func (r *recipe) touched() []int64 {
	rows := slices.AppendSeq(slices.Collect(maps.Keys(r.dropped)), maps.Keys(r.edited))
	slices.Sort(rows)
	return rows
}

// inFile returns a function that applies the edit to a row of f.
func (e rowEdit) inFile(f *values.File) func(*values.Row) {
	return func(row *values.Row) {
		for _, place := range e.null {
			for _, leaf := range f.Leaves {
				if _, ok := leaf.Select(place.Path); ok && leaf.Column == place.Column {
					row.Null(leaf, place.Path)
				}
			}
		}
		for _, edit := range e.edits {
			f.Apply(row, edit.Place.Column, edit.OfValues())
		}
	}
}

// inPartition returns the partition values that the edit changes, with their new values. "" means NULL.
func (e rowEdit) inPartition(partition map[string]string) map[string]string {
	changed := map[string]string{}
	for name, before := range partition {
		var value any = before
		for _, place := range e.null {
			if place.Column == strings.ToLower(name) {
				value = values.Edit{Path: place.Path, Null: true}.Value(value, types.String)
			}
		}
		for _, edit := range e.edits {
			if edit.Place.Column == strings.ToLower(name) {
				value = edit.OfValues().Value(value, types.String)
			}
		}
		if after, _ := value.(string); after != before && before != "" {
			changed[name] = after
		}
	}
	return changed
}

// planStandIns gives each holder a recipe. A holder that cannot have a stand-in is added to p.lost, with a note
// that says why.
func (p *Plan) planStandIns(ctx context.Context, e Evidence) error {
	p.recipes, p.lost = map[*subjects.File]*recipe{}, nil
	if len(p.Holders) == 0 {
		return nil
	}
	blanked, err := tables.Blanked(ctx, p.Snapshot.Table)
	if err != nil {
		return err
	}
	for _, file := range p.Holders {
		if file.Named.Replaced && file.Live < 0 {
			continue // a purge was cut short after it had recorded the stand-ins
		}
		r := &recipe{dropped: map[int64]bool{}, edited: map[int64]rowEdit{}}
		for _, row := range blanked[file.Name] {
			r.dropped[row] = true
		}
		cause := ""
		for _, h := range file.Hits {
			if deleted, _ := h.Edit(); deleted {
				r.dropped[h.Row] = true
			} else if h.Changes() && !r.dropped[h.Row] {
				r.edited[h.Row] = editOf(h)
				if why := p.cannotWrite(file, r.edited[h.Row]); why != "" {
					cause = why
				}
			}
		}
		if cause == "" && e.Mentioning[file.Name] {
			if cause, err = p.addMentions(ctx, file, r, e); err != nil && !subjects.Lasting(err) && !errors.Is(err, storage.ErrNotFound) {
				return err
			} else if err != nil {
				cause = "an old file cannot be read"
			}
		}
		if cause == "" {
			p.recipes[file] = r
			continue
		}
		p.lost = append(p.lost, file)
		p.History.Note("some history cannot be kept: " + cause)
	}
	return nil
}

// cannotWrite says why an edit cannot be made in the columns that a file stores, or "".
func (p *Plan) cannotWrite(file *subjects.File, e rowEdit) string {
	for _, leaf := range file.Leaves() {
		for _, place := range e.null {
			if _, ok := leaf.Select(place.Path); ok && leaf.Column == place.Column && !leaf.Nullable(place.Path) && !p.mayBeNull(leaf) {
				return "an old file cannot hold NULL in a column that must be emptied"
			}
		}
		for _, edit := range e.edits {
			if _, ok := leaf.Select(edit.Place.Path); ok && leaf.Column == edit.Place.Column && !leaf.Editable() {
				return "an old file stores a value that must be edited in a form that govd cannot write"
			}
		}
	}
	return ""
}

// addMentions extends a recipe to the values that mention someone although no tag or key leads to them. If they
// cannot be removed, it returns the cause.
//
// In a table whose tags and keys say whose each row is, such a row is someone else's and loses only the mention. In
// any other table the row may be the person's own, so the whole row is dropped.
func (p *Plan) addMentions(ctx context.Context, file *subjects.File, r *recipe, e Evidence) (cause string, err error) {
	f, err := file.Open(ctx)
	if err != nil {
		return "", err
	}
	defer f.Close()
	spared, searched := map[int64]bool{}, maps.Clone(r.edited)
	for _, h := range file.Hits {
		spared[h.Row] = slices.ContainsFunc(h.Verdicts, func(v subjects.Verdict) bool { return !e.Editable(&v) })
	}
	finder := e.InRows.Finder()
	redact := func(text []byte) []byte { return finder.Redact(text, func(int) bool { return true }) }
	for _, leaf := range f.Leaves {
		place := catalog.Place{Object: p.ID, Column: leaf.Column}
		if !leaf.Text || p.ExemptReason(place) != "" {
			continue
		}
		err := f.Match(ctx, leaf, finder.Any, func(row int64, text []byte) {
			edit := r.edited[row]
			_, found := searched[row]
			switch {
			case row < 0 || r.dropped[row] || spared[row] || searched[row].changes(leaf.Column):
			case !p.AboutPeople() && !found:
				r.dropped[row] = true
				p.History.Note("old rows that mention the person are left out of their versions, since nothing says whose they are")
			case !leaf.Editable() || finder.Any(redact(text)):
				cause = "an old file mentions the person in a form that govd cannot edit"
			case !edit.changes(leaf.Column):
				edit.edits = append(slices.Clip(edit.edits), subjects.Edit{Place: place, Rewrite: redact})
				r.edited[row] = edit
			}
		})
		if err != nil {
			return "", err
		}
	}
	if cause == "" && len(r.dropped)+len(r.edited) == 0 && f.Writer() == standInWriter {
		cause = "an old file still mentions the person after it was written afresh"
	}
	return cause, nil
}

func (e rowEdit) changes(column string) bool {
	return slices.ContainsFunc(e.null, func(p catalog.Place) bool { return p.Column == column }) ||
		slices.ContainsFunc(e.edits, func(edit subjects.Edit) bool { return edit.Place.Column == column })
}
