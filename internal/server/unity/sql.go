package unity

import (
	"maps"
	"slices"
	"strings"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/sql/syntax"
)

func securable(kind acl.Kind, name syntax.Name) string { return string(kind) + " " + name.Quoted() }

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
