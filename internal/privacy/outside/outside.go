// Package outside finds the places outside the registered tables that may hold a person: the files that tables were
// loaded from, and Delta tables that nobody has registered.
package outside

import (
	"github.com/govd/govd/internal/catalog/location"
	"github.com/govd/govd/internal/privacy/subjects"
)

// explore starts on an external location, and keeps out of the folders that a request reads as tables.
func explore(layout location.Layout, area string, searched []*subjects.Folder) (*location.Explorer, error) {
	closed := make([]string, len(searched))
	for i, f := range searched {
		closed[i] = layout.Of(f.Object)
	}
	return layout.Explore(area, closed)
}
