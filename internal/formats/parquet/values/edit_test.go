package values

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/variant"

	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/internal/storage"
)

func dropping(path string, values ...string) Edit {
	return Edit{Path: path, Drop: func(value string) bool { return strings.Contains(" "+strings.Join(values, " ")+" ", " "+value+" ") }}
}

func replacing(path, old string) Edit {
	return Edit{Path: path, Rewrite: func(text []byte) []byte { return bytes.ReplaceAll(text, []byte(old), []byte("[erased]")) }}
}

func TestEditsOfJSONKeepEveryOtherByte(t *testing.T) {
	for _, c := range []struct {
		edit       Edit
		text, want string
	}{
		{dropping("to", "al"), `{"to": [ "al", "bo" ,"cy" ], "n": 1.50}`, `{"to": [ "bo" ,"cy" ], "n": 1.50}`},
		{dropping("to", "bo"), `{"To": [ "al", "bo" ,"cy" ]}`, `{"To": [ "al" ,"cy" ]}`},
		{dropping("to", "al", "cy"), `{"to":["al","bo","cy"],"cc":["al"]}`, `{"to":["bo"],"cc":["al"]}`},
		{dropping("to", "al"), `{"to":["al","al"]}`, `{"to":[]}`},
		{dropping("to", "al"), `{"to":"al","n":1}`, `{"to":null,"n":1}`},
		{dropping("to.id", "7"), `{"to":[{"id":7,"name":"Al"},{"id":8}]}`, `{"to":[{"id":8}]}`},
		{dropping("body.to", "al"), `{"body":"{\"to\":[\"al\",\"bo\"]}"}`, `{"body":"{\"to\":[\"bo\"]}"}`},
		{dropping("", "al"), `["al", "bo"]`, `["bo"]`},
		{dropping("to", "al"), `{"to":["al",`, `{"to":["al",`},
		{replacing("note", "al"), ` {"note" : "\u00e9\/ al\n", "x": "al"} `, ` {"note" : "\u00e9\/ [erased]\n", "x": "al"} `},
		{replacing("note", "al"), `{"note":"\u0061l"}`, `{"note":"[erased]"}`},
		{replacing("seen", "555"), `{"seen":{ "555" : [555, null, true]}}`, `{"seen":{ "[erased]" : ["[erased]", null, true]}}`},
	} {
		if got := c.edit.Value(c.text, types.String); got != c.want {
			t.Errorf("%s became %s, want %s", c.text, got, c.want)
		}
	}
}

func TestAnEditedVariantKeepsItsOtherTypes(t *testing.T) {
	object := func(key string, to ...variant.Value) variant.Value {
		return variant.MakeObject([]variant.Field{{Name: "day", Value: variant.Date(19000)}, {Name: "price", Value: variant.Decimal4(150, 2)},
			{Name: key, Value: variant.Bool(true)}, {Name: "to", Value: variant.MakeArray(to)}})
	}
	var names variant.MetadataBuilder
	encoded := variant.Encode(&names, object("zed", variant.String("zed"), variant.String("bo")))
	stored := replacing("", "zed").Value(dropping("to", "zed").Value([]any{names.AppendTo(nil), encoded}, types.Variant), types.Variant).([]any)
	metadata, _ := variant.DecodeMetadata(stored[0].([]byte))
	got, err := variant.Decode(metadata, stored[1].([]byte))
	if err != nil || !got.Equal(object("[erased]", variant.String("bo"))) || bytes.Contains(stored[0].([]byte), []byte("zed")) {
		t.Errorf("got %v with the names %q: %v", got.GoValue(), metadata.Strings, err)
	}
}

type recipient struct {
	Email string   `parquet:"email" json:"email"`
	Tags  []string `parquet:"tags,list" json:"tags"`
}

type message struct {
	To     []recipient       `parquet:"to,list" json:"to"`
	Rounds [][]int64         `parquet:"rounds,list" json:"rounds"`
	Seen   map[string]string `parquet:"seen" json:"seen"`
	From   *string           `parquet:"from,optional" json:"from"`
}

func TestAnEditDoesTheSameToAFileAsToAValue(t *testing.T) {
	const original = `{"to":[{"email":"al","tags":["x","y"]},{"email":"bo","tags":[]},{"email":"cy","tags":["al","z"]}],` +
		`"rounds":[[1,2],[2],[],[3,2]],"seen":{"al":"now","bo":"never"},"from":"al"}`
	columns := map[string]string{"to": "ARRAY<STRUCT<email: STRING, tags: ARRAY<STRING>>>", "rounds": "ARRAY<ARRAY<BIGINT>>",
		"seen": "MAP<STRING, STRING>", "from": "STRING"}
	for _, c := range []struct {
		column string
		edits  []Edit
		want   string
	}{
		{"to", []Edit{dropping("email", "al")}, `[{"email":"bo","tags":[]},{"email":"cy","tags":["al","z"]}]`},
		{"to", []Edit{dropping("email", "cy"), dropping("email", "bo")}, `[{"email":"al","tags":["x","y"]}]`},
		{"to", []Edit{dropping("email", "al", "bo", "cy")}, `[]`},
		{"to", []Edit{dropping("", "al")}, `[{"email":"bo","tags":[]},{"email":"cy","tags":["z"]}]`},
		{"to", []Edit{dropping("email", "bo"), replacing("tags", "al")}, `[{"email":"al","tags":["x","y"]},{"email":"cy","tags":["[erased]","z"]}]`},
		{"rounds", []Edit{dropping("", "2")}, `[[1],[],[],[3]]`},
		{"seen", []Edit{dropping("", "al")}, `{"bo":"never"}`},
		{"seen", []Edit{dropping("", "never")}, `{"al":"now"}`},
		{"seen", []Edit{replacing("", "al"), replacing("", "bo")}, `{"[erased]":"now","[erased]-2":"never"}`},
		{"from", []Edit{dropping("", "al")}, `null`},
	} {
		sqlType, err := syntax.ParseType(columns[c.column])
		must(t, err)
		var parts map[string]json.RawMessage
		must(t, json.Unmarshal([]byte(original), &parts))
		document, _ := types.ParseJSON(string(parts[c.column]))
		value, _ := document.As(sqlType, false)
		for _, e := range c.edits {
			value = e.Value(value, sqlType)
		}
		if got := string(types.AppendJSON(nil, value, sqlType)); got != c.want {
			t.Errorf("the value is %s, want %s", got, c.want)
		}

		var before, after message
		parts[c.column] = json.RawMessage(c.want)
		edited, _ := json.Marshal(parts)
		must(t, json.Unmarshal([]byte(original), &before))
		must(t, json.Unmarshal(edited, &after))
		got := rewritten(t, []message{before, before, before}, c.column, c.edits)
		if want := []message{before, after, before}; !reflect.DeepEqual(got, want) {
			t.Errorf("the file has %+v, want %+v", got, want)
		}
	}
}

// rewritten stores some rows in a file, edits the second, and reads them back.
func rewritten(t *testing.T, rows []message, column string, edits []Edit) []message {
	dir := t.TempDir()
	must(t, parquet.WriteFile(filepath.Join(dir, "old"), rows))
	f, err := Open(t.Context(), storage.Folder(dir), "old", nil)
	must(t, err)
	defer f.Close()
	out, err := os.Create(filepath.Join(dir, "new"))
	must(t, err)
	defer out.Close()
	_, err = f.Rewrite(t.Context(), out, "test", map[int64]func(*Row){1: func(r *Row) {
		for _, e := range edits {
			f.Apply(r, column, e)
		}
	}})
	must(t, err)
	rows, err = parquet.ReadFile[message](out.Name())
	must(t, err)
	return rows
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
