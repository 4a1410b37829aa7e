// Package adopt handles the statements that bring in what other engines have written: SYNC SCHEMA and CONVERT TO DELTA.
package adopt

import (
	"github.com/govd/govd/internal/statements"
	"github.com/govd/govd/internal/statements/tablewrite"
)

type handlers struct {
	runner *statements.Runner
	store  *tablewrite.Store
}

// Register adds the package's handlers.
func Register(r *statements.Runner, store *tablewrite.Store) {
	h := handlers{r, store}
	statements.Handle(r, "syncSchema", h.syncSchema)
	statements.Handle(r, "convertToDelta", convertToDelta)
}
