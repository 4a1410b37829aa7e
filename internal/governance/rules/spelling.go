package rules

import (
	"slices"
	"strings"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/sql/syntax"
)

// spelling writes the parts of a statement. The zero value writes SQL that means the same in any session.
type spelling struct {
	// catalog, if set, is the current catalog, which names leave out.
	catalog string
	// comparing leaves out whatever does not change a rule's meaning, such as the case of names.
	comparing bool
}

// name spells parts joined by dots.
func (s spelling) name(parts ...string) string {
	spelled := make([]string, len(parts))
	for i, part := range parts {
		if s.comparing {
			part = strings.ToLower(part)
		}
		spelled[i] = syntax.SafeName(part)
	}
	return strings.Join(spelled, ".")
}

// names spells a list in parentheses.
func (s spelling) names(names []string) string {
	spelled := make([]string, len(names))
	for i, name := range names {
		spelled[i] = s.name(name)
	}
	return "(" + strings.Join(spelled, ", ") + ")"
}

// path spells an object's name.
func (s spelling) path(o *catalog.Object) string {
	path := o.Path()
	if len(path) > 1 && strings.EqualFold(path[0], s.catalog) {
		path = path[1:]
	}
	return s.name(path...)
}

// object spells an object's kind and name.
func (s spelling) object(o *catalog.Object) string {
	if o.Kind == acl.Metastore {
		return string(o.Kind)
	}
	return string(o.Kind) + " " + s.path(o)
}

// alter begins a statement that alters an object, or a column or field of it.
func (s spelling) alter(o *catalog.Object, column ...string) string {
	if len(column) == 0 {
		return "ALTER " + s.object(o)
	}
	return "ALTER " + s.object(o) + " ALTER COLUMN " + s.name(column...)
}

// sql spells an expression or a query as its author wrote it.
func (s spelling) sql(text string) string {
	if s.comparing {
		return syntax.Normalize(text)
	}
	return text
}

// principals spells a set of principals, by the names that the directory has for them.
func principals(names ...string) string {
	spelled := make([]string, len(names))
	for i, name := range names {
		spelled[i] = syntax.Backticked(name)
	}
	slices.Sort(spelled)
	return strings.Join(slices.Compact(spelled), ", ")
}

// literal spells a string on one line, so that it survives a change of the file's line ends.
func literal(text string) string { return lineEnds.Replace(syntax.QuoteString(text)) }

var lineEnds = strings.NewReplacer("\n", `\n`, "\r", `\r`)

// clause spells a keyword and what follows it, or nothing if nothing does.
func clause(keyword, text string) string {
	if text == "" {
		return ""
	}
	return " " + keyword + " " + text
}

// comment spells a COMMENT clause, or nothing for an empty comment.
func comment(text string) string {
	if text == "" {
		return ""
	}
	return " COMMENT " + literal(text)
}
