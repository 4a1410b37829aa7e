package values

import (
	"bytes"
	"encoding/json"
	"strconv"
	"strings"
)

// A path in JSON names members without regard to case, passes through arrays,
// and goes on inside a string that is JSON itself.

// InJSON visits the scalars at and below a path. Text that is no JSON has none.
func InJSON(text []byte, path []string, visit func(string)) {
	if document, ok := decode(text); ok {
		collect(document, path, visit)
	}
}

func decode(text []byte) (document any, ok bool) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	return document, decoder.Decode(&document) == nil
}

func collect(value any, path []string, visit func(string)) {
	switch v := value.(type) {
	case []any:
		for _, item := range v {
			collect(item, path, visit)
		}
	case map[string]any:
		for name, member := range v {
			if len(path) == 0 {
				collect(member, nil, visit)
			} else if strings.EqualFold(name, path[0]) {
				collect(member, path[1:], visit)
			}
		}
	case string:
		if len(path) > 0 {
			InJSON([]byte(v), path, visit)
		} else {
			visit(v)
		}
	case json.Number:
		if len(path) == 0 {
			visit(string(v))
		}
	case bool:
		if len(path) == 0 {
			visit(strconv.FormatBool(v))
		}
	}
}

// NullInJSON replaces what is at a path by null, and keeps every other byte.
func NullInJSON(text []byte, path []string) []byte {
	edited, _ := Edit{Null: true}.inJSON(text, path)
	return edited
}
