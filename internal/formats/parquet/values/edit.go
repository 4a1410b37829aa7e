package values

import (
	"bytes"
	"strconv"
	"strings"
)

// Edit changes the values at and below a path in one column, and leaves the rest.
// It does the same to a value that a query read as to a row of a file. Exactly one
// of Null, Drop, Rewrite and Correct is set. The functions get each value as Read spells it.
type Edit struct {
	// Path is that of a catalog.Place.
	Path string
	// Null empties all that is at the path.
	Null bool
	// Drop picks values to remove. The innermost list element or map entry that
	// holds such a value goes whole. A value that is in no list becomes NULL.
	Drop func(value string) bool
	// Rewrite gives the new text of a string, a binary, a key, or a scalar in JSON.
	Rewrite func(text []byte) []byte
	// Correct may replace each scalar in a value that a query read. It gets the scalar as CAST to STRING
	// formats it, or nil for NULL. In JSON it sees only the value at the path itself, or the elements of a
	// list there. Its result must cast to the value's type.
	Correct func(stored *string) (right *string, changed bool)
}

func (e Edit) steps() []string {
	return strings.FieldsFunc(e.Path, func(r rune) bool { return r == '.' })
}

// Text applies the edit to one value of a leaf for which Leaf.Select accepts the edit's path. It returns nil
// for NULL. If dropped is set, the caller must remove the list element, if any, that holds the value.
func (e Edit) Text(l *Leaf, text []byte) (edited []byte, dropped bool) {
	rest, _ := l.Select(e.Path)
	return e.text(text, rest)
}

// text is Text for a path that goes on inside the text's JSON.
func (e Edit) text(text []byte, path []string) (edited []byte, dropped bool) {
	switch {
	case len(path) > 0:
		return e.inJSON(text, path)
	case e.Null:
		return nil, false
	case e.Rewrite != nil:
		return append([]byte{}, e.Rewrite(text)...), false
	case e.Correct != nil:
		if right, changed := e.Correct(new(string(text))); changed && right == nil {
			return nil, false
		} else if changed {
			return []byte(*right), false
		}
	case e.Drop(string(text)):
		return nil, true
	case bytes.HasPrefix(text, []byte("[")), bytes.HasPrefix(text, []byte("{")):
		return e.inJSON(text, nil)
	}
	return text, false
}

// unchanged reports whether editing a text gave it back.
func unchanged(text, edited []byte) bool { return edited != nil && bytes.Equal(text, edited) }

// distinctKeys gives the keys of a map after an edit. One that has become equal to
// another is numbered, as in "[erased]-2", so that neither entry is lost.
func distinctKeys(before, after []string) []string {
	taken := map[string]bool{}
	for i, key := range after {
		taken[key] = taken[key] || key == before[i]
	}
	for i, key := range after {
		for n := 2; key != before[i] && taken[after[i]]; n++ {
			after[i] = key + "-" + strconv.Itoa(n)
		}
		taken[after[i]] = true
	}
	return after
}
