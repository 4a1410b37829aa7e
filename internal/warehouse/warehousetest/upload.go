package warehousetest

import (
	"strings"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/statements/load"
)

// Upload loads a file into a table, as `govd load` does. It must succeed.
func (w *Warehouse) Upload(user, table, file, content string) {
	w.T.Helper()
	upload := load.Upload{Table: table, Name: file, Content: strings.NewReader(content)}
	if err := w.Loader.Upload(w.T.Context(), w.Caller(user), upload, &Result{}); err != nil {
		w.T.Fatalf("uploading %s: %s", file, fault.From(err).ForCaller())
	}
}
