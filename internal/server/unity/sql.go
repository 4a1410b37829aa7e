package unity

import (
	"maps"
	"slices"
	"strings"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/sql/syntax"
)

// quoted spells a name so that no part of it can be taken for a keyword.
func quoted(name syntax.Name) string {
	parts := make([]string, len(name))
	for i, part := range name {
		parts[i] = syntax.Backticked(part)
	}
	return strings.Join(parts, ".")
}

func securable(kind acl.Kind, name syntax.Name) string { return string(kind) + " " + quoted(name) }

// Each clause is empty if it has nothing to say, and otherwise starts with a space.

func commentClause(text string) string {
	if text == "" {
		return ""
	}
	return " COMMENT " + syntax.QuoteString(text)
}

func listClause(keywords string, items []string) string {
	if len(items) == 0 {
		return ""
	}
	return " " + keywords + " (" + strings.Join(items, ", ") + ")"
}

func propertiesClause(keywords string, properties map[string]string) string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(properties)) {
		pairs = append(pairs, syntax.QuoteString(key)+" = "+syntax.QuoteString(properties[key]))
	}
	return listClause(keywords, pairs)
}
