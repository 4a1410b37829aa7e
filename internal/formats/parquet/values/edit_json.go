package values

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/govd/govd/internal/sql/types"
)

// inJSON edits what is at a path in a JSON value, and keeps every other byte. Text that is not JSON is
// unchanged. A dropped value that is not inside an array becomes null, and dropped is then set.
func (e Edit) inJSON(text []byte, path []string) (edited []byte, dropped bool) {
	if len(path) == 0 && e.Null {
		return []byte("null"), false
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	first, err := decoder.Token()
	switch {
	case err != nil:
		return text, false
	case first == json.Delim('['):
		return e.inArray(decoder, text, path), false
	case first != json.Delim('{'):
	case len(path) == 0 && e.Correct != nil:
		return text, false
	default:
		return e.inObject(decoder, text, path)
	}
	value, isString := first.(string)
	if first == nil && len(path) == 0 && e.Correct != nil {
		if right, changed := e.Correct(nil); changed && right != nil {
			return types.AppendQuoted(nil, *right), false
		}
	}
	if first == nil || !isString && len(path) > 0 {
		return text, false
	} else if !isString {
		value = fmt.Sprint(first)
	}
	switch edited, dropped = e.text([]byte(value), path); {
	case edited == nil:
		return []byte("null"), dropped
	case string(edited) == value:
		return text, false
	case !isString && e.Correct != nil && isNumberOrBoolean(edited):
		return edited, false
	}
	return e.quote(text, edited), dropped
}

func isNumberOrBoolean(text []byte) bool {
	parsed, _ := types.ParseJSON(string(text))
	return parsed.Kind == types.KindDecimal || parsed.Kind == types.KindBoolean
}

// quote encodes an edited scalar as a JSON string, keeping its original escapes if it can.
func (e Edit) quote(was, edited []byte) []byte {
	if e.Rewrite != nil {
		var decoded string
		if inPlace := e.Rewrite(was); json.Unmarshal(inPlace, &decoded) == nil && decoded == string(edited) {
			return inPlace
		}
	}
	return types.AppendQuoted(nil, string(edited))
}

// nextValue reads a value, and says where it lies in the decoder's text.
func nextValue(decoder *json.Decoder) (start, end int, ok bool) {
	var value json.RawMessage
	ok = decoder.Decode(&value) == nil
	end = int(decoder.InputOffset())
	return end - len(value), end, ok
}

func (e Edit) inArray(decoder *json.Decoder, text []byte, path []string) []byte {
	var out []byte
	copied, kept := 0, 0
	for decoder.More() {
		start, end, ok := nextValue(decoder)
		if !ok {
			return text
		}
		element, dropped := e.inJSON(text[start:end], path)
		// What precedes an element is the opening bracket, or a comma that goes with it.
		if copied == 0 || kept > 0 && !dropped {
			out = append(out, text[copied:start]...)
		}
		if !dropped {
			out, kept = append(out, element...), kept+1
		}
		copied = end
	}
	return append(out, text[copied:]...)
}

func (e Edit) inObject(decoder *json.Decoder, text []byte, path []string) (out []byte, dropped bool) {
	copied := 0
	replace := func(start, end int, with []byte) {
		out, copied = append(append(out, text[copied:start]...), with...), end
	}
	for decoder.More() {
		before := int(decoder.InputOffset())
		name, err := decoder.Token()
		nameEnd := int(decoder.InputOffset())
		start, end, ok := nextValue(decoder)
		if err != nil || !ok {
			return text, false
		}
		if len(path) == 0 && e.Rewrite != nil {
			nameStart := before + slices.Index(text[before:], '"')
			renamed, _ := e.inJSON(text[nameStart:nameEnd], nil)
			replace(nameStart, nameEnd, renamed)
		}
		if rest, inside := enter(path, name.(string)); inside {
			member, gone := e.inJSON(text[start:end], rest)
			replace(start, end, member)
			dropped = dropped || gone
		}
	}
	return append(out, text[copied:]...), dropped
}

// enter reports whether a path includes the member with this name, and returns the rest of the path. An empty
// path includes every member.
func enter(path []string, name string) (rest []string, inside bool) {
	if len(path) == 0 {
		return nil, true
	}
	return path[1:], strings.EqualFold(name, path[0])
}
