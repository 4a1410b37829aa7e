package values

import (
	"slices"
	"strings"
	"testing"
)

func TestJSONPaths(t *testing.T) {
	const text = `{"n": 1.50, "User": [ {"email" : "a", "z":1}, {"email": 7} ], "body": "{\"email\":\"b\"}"}`
	for _, c := range []struct {
		path   string
		values []string
		nulled string
	}{
		{"user.email", []string{"a", "7"}, `{"n": 1.50, "User": [ {"email" : null, "z":1}, {"email": null} ], "body": "{\"email\":\"b\"}"}`},
		{"body.email", []string{"b"}, strings.Replace(text, `\"b\"`, "null", 1)},
		{"n.deeper", nil, text},
	} {
		var got []string
		path := strings.Split(c.path, ".")
		InJSON([]byte(text), path, func(v string) { got = append(got, v) })
		if nulled := string(NullInJSON([]byte(text), path)); !slices.Equal(got, c.values) || nulled != c.nulled {
			t.Errorf("%s: got %q and %s", c.path, got, nulled)
		}
	}
}
