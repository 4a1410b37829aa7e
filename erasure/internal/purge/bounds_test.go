package purge

import (
	"testing"

	"github.com/govd/govd/internal/formats/parquet/values"
	"github.com/govd/govd/internal/privacy/subjects"
	"github.com/govd/govd/internal/privacy/subjects/graph"
	"github.com/govd/govd/internal/privacy/textsearch"
	"github.com/govd/govd/internal/storage"
	"github.com/govd/govd/internal/tables"
	"github.com/govd/govd/lakehouse"
)

// "[erased] called" sorts before "apple", so a reader that trusted the minimum would skip the file.
func TestTheBoundsOfAnEditedColumnGo(t *testing.T) {
	folder := &subjects.Folder{Table: &graph.Table{}, Snapshot: &tables.Snapshot{Table: lakehouse.Open(storage.Folder(t.TempDir()))}}
	s := &logResidue{plan: &Plan{Folder: folder, edited: map[string][]string{"a.parquet": {"note"}}},
		bounds: map[string]bool{}, ids: textsearch.New().Finder(), test: newBoundTest(Evidence{})}
	for column, want := range map[string]bool{"note": true, "fruit": false} {
		if got := s.bound(values.Bound{Path: "a.parquet", Column: column, Text: "apple", String: true}, nil, false); got != want {
			t.Errorf("the bound of %s goes: %v, want %v", column, got, want)
		}
	}
}
