package bind

import (
	"maps"
	"slices"
	"strings"

	"github.com/govd/govd/internal/sql/syntax"
)

// naming separates the column names that the binder made from literal values from the names that a person
// chose. Both sets are in lower case.
type naming struct{ fromValues, chosen map[string]bool }

func (n naming) madeFromValue(name string) { n.fromValues[strings.ToLower(name)] = true }

func (n naming) choose(names ...string) {
	for _, name := range names {
		n.chosen[strings.ToLower(name)] = true
	}
}

// ValueNames lists, in lower case, the column names bound so far that contain a literal value from the
// statement. These are the labels of a PIVOT, and the names of unaliased expressions that contain a literal.
// A name that is also an alias or the name of a stored column is left out.
func (b *Binder) ValueNames() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(b.naming.fromValues)), func(name string) bool { return b.naming.chosen[name] })
}

// holdsValue reports whether some SQL has a literal or a comment in it.
func holdsValue(text string) bool {
	unspaced := func(s string) string { return strings.Join(strings.Fields(s), "") }
	return unspaced(syntax.Redact(text)) != unspaced(text)
}

// nameOf names an item that has no alias.
func (e env) nameOf(item syntax.Item) string {
	name := columnName(item)
	if holdsValue(item.Text) && (name == item.Text || !syntax.HasName(item.Text, name)) {
		e.naming.madeFromValue(name)
	}
	return name
}
