package values

import (
	"encoding/base64"
	"encoding/hex"
	"regexp"
	"slices"
	"strings"

	"github.com/govd/govd/internal/sql/types"
)

// AsText is SQL that makes a string of an expression, for InText to read.
func AsText(expression string, t types.Type) string {
	switch {
	case isDocument(t):
		return "to_json(" + expression + ")"
	case t.Kind == types.KindBinary:
		return "hex(" + expression + ")"
	}
	return "CAST(" + expression + " AS STRING)"
}

func isDocument(t types.Type) bool { return t.IsNested() || t.Kind == types.KindVariant }

// readable matches printable ASCII that is too long to be the chance result of decoding a string that was not
// base64.
var readable = regexp.MustCompile(`^[ -~]{5,}$`)

// InText visits the values at a path in a string that AsText's SQL produced. Each is formatted as it is when
// read from a file, so that a query and a file search agree on whose row it is.
func InText(text string, t types.Type, path string, visit func(string)) {
	steps := strings.FieldsFunc(path, func(r rune) bool { return r == '.' })
	if t.Kind == types.KindBinary {
		raw, _ := hex.DecodeString(text) // AsText made it
		text, t = string(raw), types.String
	}
	if !isDocument(t) && path == "" {
		visit(respell(text, t))
		return
	}
	leaf, inside := typeAt(t, steps)
	if leaf.Kind == types.KindBinary && len(inside) > 0 {
		InJSON([]byte(text), steps[:len(steps)-len(inside)], func(value string) { InJSON([]byte(respell(value, leaf)), inside, visit) })
		return
	}
	InJSON([]byte(text), steps, func(value string) {
		visit(respell(value, leaf))
		// In a variant's JSON, a binary is a string in base64.
		if leaf.Kind == types.KindVariant {
			if raw := respell(value, types.Binary); raw != value && readable.MatchString(raw) {
				visit(raw)
			}
		}
	})
}

// typeAt follows a path as far as a type describes it, and also gives the rest of the path.
func typeAt(t types.Type, path []string) (types.Type, []string) {
	if t.Kind == types.KindArray {
		return typeAt(*t.Elem, path)
	}
	if t.Kind == types.KindMap {
		return typeAt(*t.Elem, path[min(1, len(path)):])
	}
	if i := slices.IndexFunc(t.Fields, func(f types.Field) bool { return len(path) > 0 && strings.EqualFold(f.Name, path[0]) }); i >= 0 {
		return typeAt(t.Fields[i].Type, path[1:])
	}
	return t, path
}

func respell(text string, t types.Type) string {
	switch t.Kind {
	case types.KindDecimal, types.KindFloat, types.KindDouble:
		if d, ok := types.ParseDecimal(text); ok {
			return decimalText(d.Unscaled, d.Scale)
		}
	case types.KindTimestamp, types.KindTimestampNTZ:
		if at, ok := types.ParseTimestamp(text, t.Kind == types.KindTimestamp); ok {
			return at.Format(timeLayout)
		}
	case types.KindBinary:
		if raw, err := base64.StdEncoding.DecodeString(text); err == nil {
			return string(raw)
		}
	}
	return text
}
