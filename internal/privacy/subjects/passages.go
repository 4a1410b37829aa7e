package subjects

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/formats/parquet/values"
	"github.com/govd/govd/internal/privacy/subjects/graph"
)

// Passage holds the texts that passed a test in one row of one leaf column or partition column.
type Passage struct {
	Row  int64
	Live bool
	// Place is the leaf's own: its column, and the fields that lead to it.
	Place catalog.Place

	file    *File
	leaf    *values.Leaf
	texts   [][]byte
	preview *values.Preview
}

// Passages finds the texts that pass a test in the chosen columns.
func (f *File) Passages(ctx context.Context, chosen func(column string) bool, test func([]byte) bool) (all []*Passage, err error) {
	file, err := f.open(ctx)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	live, err := f.liveness(ctx)
	if err != nil {
		return nil, err
	}
	add := func(leaf *values.Leaf, row int64, text []byte) {
		if last := len(all) - 1; last < 0 || all[last].leaf != leaf || all[last].Row != row {
			all = append(all, &Passage{Row: row, Live: live(row), Place: f.folder.placeOf(leaf), file: f, leaf: leaf})
		}
		all[len(all)-1].texts = append(all[len(all)-1].texts, bytes.Clone(text))
	}
	for _, leaf := range file.Leaves {
		if !leaf.Text || !chosen(leaf.Column) {
			continue
		}
		err := file.Match(ctx, leaf, test, func(row int64, text []byte) {
			if row >= 0 {
				add(leaf, row, text)
			}
		})
		if err != nil {
			return nil, err
		}
	}
	for _, column := range slices.Sorted(maps.Keys(f.partition)) {
		if field, _ := f.folder.Field(column); field.Type.Name == "string" && chosen(column) && test([]byte(f.partition[column])) {
			leaf := &values.Leaf{Column: column, Steps: []values.Step{{Name: column}}, Text: true}
			for row := range f.Rows {
				add(leaf, row, []byte(f.partition[column]))
			}
		}
	}
	return all, f.preview(ctx, file, all)
}

func (f *Folder) placeOf(leaf *values.Leaf) catalog.Place {
	place := catalog.Place{Object: f.ID, Column: leaf.Column}
	for _, step := range leaf.Steps[1:] {
		if strings.Contains(step.Name, ".") {
			break // no path can name it
		}
		place = place.Down(step.Name)
	}
	return place
}

// preview reads the whole column for rows where an edit drops a list element, since the element's other fields are
// dropped with it.
func (f *File) preview(ctx context.Context, file *values.File, all []*Passage) error {
	wanted := map[string][]int64{}
	for _, p := range all {
		if h := f.hitAt(p.Row); h != nil && len(p.leaf.Steps) > 1 && slices.ContainsFunc(h.Edits(), func(e Edit) bool {
			return e.Drop != nil && e.Place.Column == p.Place.Column
		}) {
			wanted[p.Place.Column] = append(wanted[p.Place.Column], p.Row)
		}
	}
	for column, rows := range wanted {
		slices.Sort(rows)
		previews, err := file.Previews(ctx, column, slices.Compact(rows))
		if err != nil {
			return err
		}
		for _, p := range all {
			if p.Place.Column == column {
				p.preview = previews[p.Row]
			}
		}
	}
	return nil
}

// Texts gives the texts as they are stored.
func (p *Passage) Texts() [][]byte { return p.texts }

// Verdict is what the passage's row is to a person, or nil if it is nothing to them.
func (p *Passage) Verdict(person int) *Verdict { return p.file.verdict(p.Row, person) }

// Left gives the texts as a person's erasure would leave them.
func (p *Passage) Left(person int) [][]byte {
	v := p.Verdict(person)
	if v == nil {
		return p.texts
	} else if v.Deletes() || v.About() && v.Fate == Kept && p.file.folder.Declares(p.Place) {
		return nil // a row that stays by ON ERASE KEEP keeps its key and its `pii`, and the report says so
	}
	var nulls, edits []values.Edit
	for _, place := range v.Null {
		if place.Column == p.Place.Column {
			nulls = append(nulls, values.Edit{Path: place.Path, Null: true})
		}
	}
	for _, e := range (&Hit{Verdicts: []Verdict{*v}}).Edits() {
		if e.Place.Column == p.Place.Column {
			edits = append(edits, e.OfValues())
		}
	}
	if p.preview != nil {
		return p.edited(p.preview.Texts(p.leaf, edits), nulls...)
	}
	return p.edited(p.texts, append(nulls, edits...)...)
}

// edited gives what some edits make of texts of the passage's leaf.
func (p *Passage) edited(texts [][]byte, edits ...values.Edit) [][]byte {
	for _, e := range edits {
		if _, reaches := p.leaf.Select(e.Path); !reaches {
			continue
		}
		var left [][]byte
		for _, text := range texts {
			if after, dropped := e.Text(p.leaf, text); after != nil && (!dropped || !p.leaf.InList()) {
				left = append(left, after)
			}
		}
		texts = left
	}
	return texts
}

// Rewrite adds an edit to a person's verdict on the row, and reports whether it did. It refuses an edit that would
// change nothing, that is not idempotent, or that would change a spared place.
func (p *Passage) Rewrite(person int, e Edit, spared []catalog.Place) bool {
	before, equal := p.Left(person), func(a, b [][]byte) bool { return slices.EqualFunc(a, b, bytes.Equal) }
	after := p.edited(before, e.OfValues())
	if equal(before, after) || !equal(after, p.edited(after, e.OfValues())) {
		return false
	}
	for _, place := range spared {
		if graph.Overlap(place, e.Place) && !equal(before, p.edited(before, values.Edit{Path: place.Path, Rewrite: e.Rewrite})) {
			return false
		}
	}
	i, found := p.file.findHit(p.Row)
	if !found {
		p.file.Hits = slices.Insert(p.file.Hits, i, &Hit{Row: p.Row, Live: p.Live})
	}
	if h := p.file.Hits[i]; p.Verdict(person) == nil {
		h.Verdicts = append(h.Verdicts, Verdict{Person: person, Relation: Mentioning})
	}
	v := p.Verdict(person)
	v.Edits = append(v.Edits, e)
	return true
}
