package scan

import (
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/pii/detect"
)

// Column judges one column, or one field, as a scan does.
type Column interface {
	// Add takes one value.
	Add(value any)
	// Findings lists the kinds of personal data that it seems to hold, the likeliest first for each path.
	Findings() []detect.Finding
}

// NewColumn starts on a column. holder names its table, or the struct that it is a field of.
func NewColumn(holder string, column types.Field, patterns []detect.Pattern) Column {
	return newProfile(holder, column, patterns)
}
