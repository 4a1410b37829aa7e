package values

import (
	"slices"
	"strings"

	"github.com/govd/govd/internal/sql/types"
)

// Value edits a column's value as a query gives it, except that a variant is the
// pair of binaries that is stored. It does not change the value that it is given.
func (e Edit) Value(value any, t types.Type) any {
	edited, _ := e.value(value, t, e.steps())
	return edited
}

func (e Edit) value(value any, t types.Type, path []string) (edited any, dropped bool) {
	if len(path) == 0 && e.Correct != nil && !isDocument(t) {
		return e.correct(value, t), false
	}
	if value == nil || len(path) == 0 && e.Null {
		return nil, false
	}
	switch t.Kind {
	case types.KindArray:
		kept := []any{}
		for _, element := range value.([]any) {
			if element, gone := e.value(element, *t.Elem, path); !gone {
				kept = append(kept, element)
			}
		}
		return kept, false
	case types.KindMap:
		return e.entries(value.([]types.Entry), t, path), false
	case types.KindStruct:
		fields := slices.Clone(value.([]any))
		for i, field := range t.Fields {
			if rest, inside := enter(path, field.Name); inside {
				var gone bool
				fields[i], gone = e.value(fields[i], field.Type, rest)
				dropped = dropped || gone
			}
		}
		return fields, dropped
	case types.KindVariant:
		metadata, _ := value.([]any)[0].([]byte)
		encoded, _ := value.([]any)[1].([]byte)
		metadata, encoded, dropped = e.encodedVariant(metadata, encoded, path)
		return []any{metadata, encoded}, dropped
	case types.KindString:
		text, dropped := e.text([]byte(value.(string)), path)
		if text == nil {
			return nil, dropped
		}
		return string(text), dropped
	case types.KindBinary:
		text, dropped := e.text(append([]byte{}, value.([]byte)...), path)
		if text == nil {
			return nil, dropped
		}
		return text, dropped
	}
	if len(path) == 0 && e.Drop != nil && e.Drop(respell(types.Text(value, t), t)) {
		return nil, true
	}
	return value, false
}

func (e Edit) correct(value any, t types.Type) any {
	var stored *string
	if value != nil {
		stored = new(types.Text(value, t))
	}
	right, changed := e.Correct(stored)
	if changed && right == nil {
		return nil
	} else if changed {
		if cast, err := types.Cast(*right, types.String, t); err == nil {
			return cast
		}
	}
	return value
}

func (e Edit) entries(entries []types.Entry, t types.Type, path []string) []types.Entry {
	kept := []types.Entry{}
	var before, after []string
	for _, entry := range entries {
		edited, keyGone, valueGone := entry, false, false
		if rest, inside := enter(path, "<key>"); inside {
			edited.Key, keyGone = e.value(entry.Key, *t.Key, rest)
		}
		if rest, inside := enter(path, "<value>"); inside {
			edited.Value, valueGone = e.value(entry.Value, *t.Elem, rest)
		}
		if !keyGone && !valueGone && edited.Key != nil {
			kept = append(kept, edited)
			before, after = append(before, keyText(entry.Key)), append(after, keyText(edited.Key))
		}
	}
	for i, key := range distinctKeys(before, after) {
		if key != before[i] && t.Key.Kind == types.KindString {
			kept[i].Key = key
		} else if key != before[i] {
			kept[i].Key = []byte(key)
		}
	}
	return kept
}

// keyText is a map's key if that is a string or a binary, and else "".
func keyText(key any) string {
	if binary, ok := key.([]byte); ok {
		return string(binary)
	}
	text, _ := key.(string)
	return text
}

// HasPath reports whether a value of a type can hold anything at a path.
func HasPath(t types.Type, path string) bool {
	_, ok := TypeAt(t, path)
	return ok
}

// TypeAt returns the type at a path, following structs, lists and maps. It stops early at a string, binary or
// variant, where the path continues inside JSON. If the path ends at a list, it returns the element type.
func TypeAt(t types.Type, path string) (_ types.Type, ok bool) {
	for steps := (Edit{Path: path}).steps(); ; steps = steps[1:] {
		for t.Kind == types.KindArray {
			t = *t.Elem
		}
		if len(steps) == 0 || t.Kind == types.KindString || t.Kind == types.KindBinary || t.Kind == types.KindVariant {
			return t, true
		}
		parts := t.Fields
		if t.Kind == types.KindMap {
			parts = []types.Field{{Name: "<key>", Type: *t.Key}, {Name: "<value>", Type: *t.Elem}}
		}
		i := slices.IndexFunc(parts, func(part types.Field) bool { return strings.EqualFold(part.Name, steps[0]) })
		if i < 0 {
			return t, false
		}
		t = parts[i].Type
	}
}
