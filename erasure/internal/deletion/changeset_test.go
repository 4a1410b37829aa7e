package deletion

import (
	"bytes"
	"reflect"
	"testing"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/privacy/subjects"
	"github.com/govd/govd/lakehouse"
)

func TestOnlyAnEditThatChangesAValueUpdatesItsColumn(t *testing.T) {
	text := lakehouse.Type{Name: "string"}
	schema := []lakehouse.Field{{Name: "to", Physical: "to", Type: lakehouse.Type{Name: "array", Element: &text}}, {Name: "body", Physical: "body", Type: text}}
	stored := map[cell]any{{column: 0}: []any{"al", "bo", "cy"}, {column: 1}: "hello"}
	drop := func(who string) subjects.Edit {
		return subjects.Edit{Place: catalog.Place{Column: "to"}, Drop: func(value string) bool { return value == who }}
	}
	idle := subjects.Edit{Place: catalog.Place{Column: "body"}, Rewrite: bytes.ToLower}

	got := change{edits: []subjects.Edit{drop("al"), idle, drop("cy")}}.newValues(schema, stored)
	if want := map[int]any{0: []any{"bo"}}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if got := (change{edits: []subjects.Edit{drop("dee"), idle}}).newValues(schema, stored); len(got) > 0 {
		t.Errorf("edits that change nothing gave %v", got)
	}
}
