package warehouse

import (
	"github.com/govd/govd/erasure"
	"github.com/govd/govd/internal/engine"
	"github.com/govd/govd/internal/statements/tablewrite"
	"github.com/govd/govd/internal/storage"
)

// Wrappers let a test stand between two parts of govd, to inject a fault. Each gets the real part, and returns what
// to use instead. A nil one leaves the part as it is.
type Wrappers struct {
	Engine      func(engine.Writer) engine.Writer
	TableStores func(storage.Opener) storage.Opener
	Suppression func(tablewrite.Suppression) tablewrite.Suppression
	Refresher   func(erasure.Refresher) erasure.Refresher
}

func wrap[T any](part T, wrapper func(T) T) T {
	if wrapper == nil {
		return part
	}
	return wrapper(part)
}
