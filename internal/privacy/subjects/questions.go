package subjects

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/formats/parquet/values"
	"github.com/govd/govd/internal/storage"
	"github.com/govd/govd/lakehouse"
)

// tellsPeopleApart lists the places whose values differ between two people who share an identity: the table's
// foreign keys to tables of people if it has any, and otherwise its own key and personal columns. If there are
// none, each row may be a different person.
func (t *Table) tellsPeopleApart() (places []catalog.Place) {
	for _, kind := range []anchorKind{byChild, byKey} {
		for _, a := range t.anchors {
			if a.kind == kind && a.owns() {
				places = append(places, a.places...)
			}
		}
		if kind == byChild && places != nil {
			return places
		}
	}
	if places != nil || len(t.Personal) > 1 {
		places = append(places, t.Personal...)
	}
	return places
}

// Others visits the values at some places that pass a test, apart from those that
// the hits' edits remove.
func (f *File) Others(ctx context.Context, places []catalog.Place, test func(string) bool, visit func(catalog.Place, string)) error {
	return f.Each(ctx, places, test, func(row int64, place catalog.Place, text string) {
		if i, found := slices.BinarySearchFunc(f.Hits, row, func(h *Hit, row int64) int { return int(h.Row - row) }); found {
			if deleted, null := f.Hits[i].Edit(); deleted || slices.Contains(null, place) {
				return
			}
		}
		visit(place, text)
	})
}

// Each visits the values at some places that pass a test. A file that has gone has none.
func (f *File) Each(ctx context.Context, places []catalog.Place, test func(string) bool,
	visit func(row int64, place catalog.Place, text string)) error {
	file, err := f.Open(ctx)
	if errors.Is(err, storage.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	constants := &content{partition: f.Partition()}
	for _, place := range places {
		for _, text := range constants.constant(place) {
			for row := int64(0); row < file.Rows() && test(text); row++ {
				visit(row, place, text)
			}
		}
		for _, leaf := range file.Leaves {
			rest, ok := leaf.Select(place.Path)
			if !ok || leaf.Column != place.Column {
				continue
			}
			each := func(text []byte, do func(string)) {
				if len(rest) > 0 {
					values.InJSON(text, rest, do)
				} else {
					do(string(text))
				}
			}
			err := file.Match(ctx, leaf, func(text []byte) (passes bool) {
				each(text, func(v string) { passes = passes || test(v) })
				return passes
			}, func(row int64, text []byte) {
				each(text, func(v string) {
					if row >= 0 && v != "" && test(v) {
						visit(row, place, v)
					}
				})
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// Holds says what kinds of personal data a place is tagged with.
func (t *Table) Holds(place catalog.Place) string {
	var kinds []string
	for _, tag := range t.tags {
		if tag.Place == place && (tag.Name == catalog.TagPII || tag.Name == catalog.TagSubject) && !slices.Contains(kinds, tag.Value) {
			kinds = append(kinds, tag.Value)
		}
	}
	return strings.Join(kinds, ", ")
}

// Subject is a column that was tagged `subject` directly.
type Subject struct {
	catalog.Place
	Identity string
}

// Subjects lists the table's own subject columns.
func (t *Table) Subjects() (all []Subject) {
	for _, tag := range t.tags {
		if tag.Name == catalog.TagSubject && !tag.Inherited {
			all = append(all, Subject{tag.Place, tag.Value})
		}
	}
	return all
}

// KeyColumns is a declared key of a table.
type KeyColumns struct {
	Places []catalog.Place
	set    string
}

// Keys lists the table's declared keys.
func (t *Table) Keys() (all []KeyColumns) {
	for _, set := range t.sets {
		if !set.upward {
			all = append(all, KeyColumns{set.places, set.id})
		}
	}
	return all
}

// Own says that the row with a key is the person's.
func (p *Person) Own(columns KeyColumns, key Key) {
	p.claim(columns.set, key, Claim{Fate: Deleted, Direct: true})
}

// OnePerson reports whether each of the table's rows is about a single person.
func (t *Table) OnePerson() bool {
	people := 0
	for _, r := range t.roles {
		if r.person {
			people++
		}
	}
	return people == 1
}

// FileOf returns a File for a data or change file that a commit names, for reading with Each.
func (f *Folder) FileOf(name string, partition map[string]string) *File {
	return &File{Info: storage.Info{Name: name}, Named: &lakehouse.NamedFile{PartitionValues: partition}, Live: -1,
		folder: f, content: &content{}}
}

// declares reports whether a place is tagged as personal, or is one that ties rows to people.
func (t *Table) declares(place catalog.Place) bool {
	return t.isPersonal(place) || slices.ContainsFunc(t.anchors, func(a *anchor) bool { return slices.Contains(a.places, place) })
}

// Leads reports whether a new row in the table can lead to further rows of a person. It can if the table has a key,
// or has an identity beside another column that says whose the row is.
func (t *Table) Leads() bool {
	links, subject := 0, false
	for _, a := range t.anchors {
		if a.owns() || a.kind == byPersonal && IsDistinctive(a.identity) {
			links, subject = links+1, subject || a.kind == bySubject
		}
	}
	return len(t.sets) > 0 || subject &&
		(links > 1 || slices.ContainsFunc(t.tags, func(tag catalog.Tag) bool { return tag.Name == catalog.TagList }))
}
