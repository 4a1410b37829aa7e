package rights

import (
	"slices"
	"strings"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/privacy/requests/store"
	"github.com/govd/govd/internal/privacy/subjects"
	"github.com/govd/govd/internal/privacy/subjects/graph"
	"github.com/govd/govd/pii/identifier"
)

// The functions in this file use tags to interpret a corrected value: which spellings are equal, and which other
// columns may hold a copy.

// kindsAt lists the types of personal data that tags give a place.
func kindsAt(t *graph.Table, place catalog.Place) (kinds []string) {
	for _, tagged := range t.Personal {
		if _, inside := place.Within(tagged); inside {
			kinds = append(kinds, strings.Split(t.Holds(tagged), ", ")...)
		}
	}
	slices.Sort(kinds)
	return slices.Compact(kinds)
}

// kinds lists the types of personal data that a correction's own place is tagged with.
func (j *job) kinds(c *store.Correction) []string {
	if t := j.graph.Table(c.Table); t != nil {
		return kindsAt(t, placeOf(c))
	}
	return nil
}

// identifies reports whether a value of some type stands for the person wherever it is. A name
// or a town does not: the same word may be right in another of their columns.
func (j *job) identifies(kind string) bool {
	return graph.IsDistinctive(kind) || kind != "name" && kind != "address" && j.Record.Person.Identities[kind] != nil
}

// mayRepeat reports whether a place that lineage does not lead to may hold a copy of a corrected value.
func (j *job) mayRepeat(c *store.Correction, f *subjects.Folder, place catalog.Place) bool {
	kinds := j.kinds(c)
	shared := slices.DeleteFunc(kindsAt(f.Table, place), func(kind string) bool { return !slices.Contains(kinds, kind) })
	if len(shared) == 0 || slices.ContainsFunc(shared, j.identifies) {
		return len(shared) > 0
	}
	// If the person's first and last name are the same word, only a column's name says which of the two it copies.
	original := j.folder(c.Table)
	return f != original && original != nil && (!j.holdsElsewhere(c, original) || lastName(f, place) == lastName(original, placeOf(c)))
}

// holdsElsewhere reports whether another place of the same type, in the person's rows of the corrected table, holds a wrong value.
func (j *job) holdsElsewhere(c *store.Correction, f *subjects.Folder) bool {
	kinds := j.kinds(c)
	for _, place := range f.Personal {
		if _, own := placeOf(c).Within(place); own ||
			!slices.ContainsFunc(kindsAt(f.Table, place), func(kind string) bool { return slices.Contains(kinds, kind) }) {
			continue
		}
		for file, h := range f.Hits() {
			if h.Live && slices.ContainsFunc(file.Values(h, place), func(value string) bool { return j.isWrong(c, &value) }) {
				return true
			}
		}
	}
	return false
}

// lastName returns the last part of a place's name (its column or innermost field), in lower case and without
// underscores.
func lastName(f *subjects.Folder, place catalog.Place) string {
	name := f.ColumnName(place)
	return strings.ToLower(strings.ReplaceAll(name[strings.LastIndex(name, ".")+1:], "_", ""))
}

// means reports whether two values are the same, or are spellings of one value of a correction's type.
func (j *job) means(c *store.Correction, a, b *string) bool {
	return same(a, b) || a != nil && b != nil && c.Seal == "" &&
		slices.ContainsFunc(j.kinds(c), func(kind string) bool { return identifier.Same(kind, *a, *b) })
}

// isWrong reports whether a value is a spelling of one that a correction has replaced.
func (j *job) isWrong(c *store.Correction, value *string) bool {
	return slices.ContainsFunc(c.Replaced, func(wrong *string) bool { return j.means(c, wrong, value) })
}

// saysNothing reports whether a value is NULL or a placeholder such as "n/a". Two equal placeholders are no
// evidence of a copy.
func saysNothing(value *string) bool {
	return value == nil || slices.Contains([]string{"", "-", "n/a", "na", "none", "null", "unknown"},
		strings.ToLower(strings.TrimSpace(*value)))
}
