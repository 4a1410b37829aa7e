package triggers

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/govd/govd/cdf"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/privacy/subjects"
	"github.com/govd/govd/internal/privacy/subjects/graph"
	"github.com/govd/govd/internal/tables"
	"github.com/govd/govd/pii/identifier"
)

// row is a row's values at the places that identify it.
type row map[catalog.Place][]string

func (r row) key(columns *graph.KeySet) (subjects.Key, bool) {
	parts := make([]string, len(columns.Places))
	for i, place := range columns.Places {
		if len(r[place]) == 0 {
			return "", false
		}
		parts[i] = r[place][0]
	}
	return subjects.Key(strings.Join(parts, "\x00")), true
}

// marks returns the row's keys and identities as strings (marks) that are equal for equal values in any row.
func (r row) marks(f *subjects.Folder, seen identityMarks) (keys, identities []string) {
	for i, columns := range f.Keys() {
		if key, ok := r.key(columns); ok {
			keys = append(keys, string(rune('a'+i))+"\x00"+string(key))
		}
	}
	for _, s := range f.Subjects() {
		for _, value := range r[s.Place] {
			identities = append(identities, seen.of(s.Identity, value))
		}
	}
	return keys, identities
}

func identifying(f *subjects.Folder) (places []catalog.Place) {
	for _, s := range f.Subjects() {
		places = append(places, s.Place)
	}
	for _, columns := range f.Keys() {
		places = append(places, columns.Places...)
	}
	slices.SortFunc(places, func(a, b catalog.Place) int { return strings.Compare(a.Column+"."+a.Path, b.Column+"."+b.Path) })
	return slices.Compact(places)
}

func readRows(ctx context.Context, file *subjects.File, places []catalog.Place, test func(string) bool) (map[int64]row, error) {
	rows := map[int64]row{}
	err := file.Each(ctx, places, test, func(position int64, place catalog.Place, text string) {
		if rows[position] == nil {
			rows[position] = row{}
		}
		rows[position][place] = append(rows[position][place], text)
	})
	return rows, err
}

// departed returns the people whose rows a change feed deletes. It skips a row whose key is still in the table,
// since that row was only rewritten. It also skips an identity that a remaining row holds, since that is someone
// else's too.
func departed(ctx context.Context, f *subjects.Folder, feed *cdf.Feed) ([]*subjects.Person, error) {
	deleted, err := deletedRows(ctx, f, feed)
	if err != nil || len(deleted) == 0 {
		return nil, err
	}
	for _, r := range deleted {
		for _, s := range f.Subjects() {
			// Drop placeholders such as "n/a": erasing one would erase everyone else who has it.
			r[s.Place] = slices.DeleteFunc(r[s.Place], func(value string) bool {
				return !isKey(f, s.Place) && !identifier.Identifies(s.Identity, value)
			})
		}
	}
	seen := identityMarks{}
	remaining, err := stillThere(ctx, f, deleted, seen)
	if err != nil {
		return nil, err
	}
	var people []*subjects.Person
	byMark := map[string]*subjects.Person{}
	for _, r := range deleted {
		keys, identities := r.marks(f, seen)
		left := func(mark string) bool { return remaining[mark] }
		if slices.ContainsFunc(keys, left) ||
			!slices.ContainsFunc(slices.Concat(keys, identities), func(m string) bool { return !left(m) }) {
			continue
		}
		p := subjects.NewPerson()
		if i := slices.IndexFunc(identities, func(m string) bool { return byMark[m] != nil }); i >= 0 {
			p = byMark[identities[i]]
		} else {
			people = append(people, p)
		}
		for _, columns := range f.Keys() {
			if key, ok := r.key(columns); ok {
				p.Own(columns, key)
			}
		}
		for _, s := range f.Subjects() {
			for _, value := range r[s.Place] {
				if mark := seen.of(s.Identity, value); !left(mark) {
					byMark[mark] = p
					p.Identify(s.Identity, value)
				}
			}
		}
	}
	return people, nil
}

func isKey(f *subjects.Folder, place catalog.Place) bool {
	return slices.ContainsFunc(f.Keys(), func(k *graph.KeySet) bool { return slices.Contains(k.Places, place) })
}

func deletedRows(ctx context.Context, f *subjects.Folder, feed *cdf.Feed) (deleted []row, err error) {
	kind := catalog.Place{Object: f.ID, Column: tables.ChangeTypeColumn}
	for _, change := range feed.Files {
		if change.ChangeType == "insert" {
			continue
		}
		name, err := f.Snapshot.Table.FileName(change.Path)
		if err != nil {
			return nil, err
		}
		if _, err := f.Snapshot.Table.Store().Stat(ctx, name); err != nil {
			return nil, err
		}
		positions, only, err := change.Rows(ctx, f.Snapshot.Table)
		if err != nil {
			return nil, err
		}
		rows, err := readRows(ctx, f.FileOf(name, change.PartitionValues), append(identifying(f), kind), func(string) bool { return true })
		if err != nil {
			return nil, err
		}
		for _, position := range slices.Sorted(maps.Keys(rows)) {
			_, listed := slices.BinarySearch(positions, position)
			if listed == only && (change.ChangeType == "delete" || slices.Contains(rows[position][kind], "delete")) {
				deleted = append(deleted, rows[position])
			}
		}
	}
	return deleted, nil
}

// stillThere finds which of the rows' keys and identities are still in the table's latest version, as marks.
func stillThere(ctx context.Context, f *subjects.Folder, rows []row, seen identityMarks) (map[string]bool, error) {
	values, remaining := map[string]bool{}, map[string]bool{}
	for _, r := range rows {
		r.marks(f, seen)
		for _, text := range slices.Concat(slices.Collect(maps.Values(r))...) {
			values[text] = true
		}
	}
	for key := range seen {
		values[key] = true
	}
	columns := f.Subjects()
	wanted := func(text string) bool {
		return values[text] || slices.ContainsFunc(columns, func(s graph.Subject) bool { return values[keyMark(s.Identity, text)] })
	}
	err := eachLive(ctx, f, identifying(f), wanted, func(r row) {
		keys, identities := r.marks(f, seen)
		for _, mark := range slices.Concat(keys, identities) {
			remaining[mark] = true
		}
	})
	return remaining, err
}

// eachLive visits the rows of the latest version that have a wanted value.
func eachLive(ctx context.Context, f *subjects.Folder, places []catalog.Place, wanted func(string) bool, visit func(row)) error {
	if len(f.Problems) > 0 {
		return f.Problems[0]
	}
	for _, file := range f.Files {
		if file.Live < 0 {
			continue
		}
		gone, err := f.Snapshot.Table.DeletedRows(ctx, f.Snapshot.Files()[file.Live].DeletionVector)
		if err != nil {
			return err
		}
		rows, err := readRows(ctx, file, places, wanted)
		if err != nil {
			return err
		}
		for position, r := range rows {
			if _, deleted := slices.BinarySearch(gone, position); !deleted {
				visit(r)
			}
		}
	}
	return nil
}
