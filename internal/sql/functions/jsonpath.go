package functions

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/types"
)

// step is a key, an index, or every element of an array.
type step struct {
	key     string
	index   int
	isKey   bool
	dotted  bool
	forEach bool
}

var stepPattern = regexp.MustCompile(`^(?:\.([^.\[]+)|\['([^']*)'\]|\["([^"]*)"\]|\[(\d{1,9})\]|\[(\*)\])`)

func parsePath(path string) ([]step, bool) {
	var steps []step
	path, ok := strings.CutPrefix(path, "$")
	for ok && path != "" {
		m := stepPattern.FindStringSubmatch(path)
		if m == nil {
			return nil, false
		}
		index, _ := strconv.Atoi(m[4])
		steps = append(steps, step{key: m[1] + m[2] + m[3], index: index, isKey: m[4]+m[5] == "", dotted: m[1] != "", forEach: m[5] != ""})
		path = path[len(m[0]):]
	}
	return steps, ok
}

// pathOf parses a constant path once, and records in c the keys that it starts with.
func pathOf(c *plan.Call) func(string) ([]step, bool) {
	path, fixed := ValueOf(c.Args[1]).(string)
	if !fixed {
		return parsePath
	}
	steps, ok := parsePath(path)
	for _, s := range steps {
		if !s.isKey {
			return func(string) ([]step, bool) { return steps, ok }
		}
		c.Path = append(c.Path, s.key)
	}
	c.Flow = plan.Copied
	return func(string) ([]step, bool) { return steps, ok }
}

// follow finds what the steps lead to. With anyCase, dotted keys match in any
// case. With unwrap, a [*] that finds one value gives it bare.
func follow(j types.JSON, steps []step, anyCase, unwrap bool) (types.JSON, bool) {
	for n, s := range steps {
		i := s.index
		switch {
		case s.isKey:
			if i = slices.Index(j.Keys, s.key); i < 0 && anyCase && s.dotted {
				i = slices.IndexFunc(j.Keys, func(key string) bool { return strings.EqualFold(key, s.key) })
			}
		case j.Kind != types.KindArray:
			return j, false
		case s.forEach:
			if slices.ContainsFunc(steps[n+1:], func(s step) bool { return s.forEach }) && unwrap {
				unsupported("a JSON path with [*] twice")
			}
			all := types.JSON{Kind: types.KindArray}
			for _, item := range j.Items {
				if found, ok := follow(item, steps[n+1:], anyCase, false); ok && (found.Kind != types.KindNull || n == len(steps)-1) {
					all.Items = append(all.Items, found)
				}
			}
			if len(all.Items) == 1 && unwrap {
				return types.JSON{Kind: types.KindString, Text: all.Items[0].String()}, true
			}
			return all, len(all.Items) > 0 || !unwrap
		}
		if i < 0 || i >= len(j.Items) {
			return j, false
		}
		j = j.Items[i]
	}
	return j, true
}

var quotedStrings = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'`)

// lenientJSON also reads strings in single quotes, as Spark's JSON functions do.
func lenientJSON(s string) (types.JSON, bool) {
	checkJSON(s, 1)
	if j, ok := types.ParseJSON(s); ok || !strings.Contains(s, "'") {
		return j, ok
	}
	return types.ParseJSON(quotedStrings.ReplaceAllStringFunc(s, func(quoted string) string {
		if quoted[0] == '"' {
			return quoted
		}
		return `"` + strings.NewReplacer(`\\`, `\\`, `\'`, `'`, `\"`, `\"`, `"`, `\"`).Replace(quoted[1:len(quoted)-1]) + `"`
	}))
}

// rewrite returns a copy of j with change applied to every value, innermost first.
func rewrite(j types.JSON, change func(types.JSON) types.JSON) types.JSON {
	j.Items = mapped(j.Items, func(item types.JSON) types.JSON { return rewrite(item, change) })
	return change(j)
}

// plainText is a string without its quotes, and anything else as JSON whose
// fractions have passed through a double.
func plainText(j types.JSON) any {
	switch j.Kind {
	case types.KindNull:
		return nil
	case types.KindString:
		return j.Text
	}
	return rewrite(j, func(j types.JSON) types.JSON {
		if j.Kind == types.KindDecimal && strings.ContainsAny(j.Text, ".eE") {
			j.Text = types.Text(types.TryCast(j.Text, types.String, types.Double), types.Double)
		}
		return j
	}).String()
}
