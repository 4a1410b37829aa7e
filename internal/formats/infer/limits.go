package infer

import (
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/sql/types"
)

// The engine's work grows faster than a row's width and depth, so both are bounded.
const (
	maxColumns = 2000
	// maxFields counts the columns and all that is nested in them.
	maxFields  = 5000
	maxNesting = 32
)

func tooWide(path string) error {
	return fault.New(fault.LimitExceeded, "%s has more than %d columns, by itself or with the files before it", nameOf(path), maxColumns)
}

func checkSize(columns []types.Field) error {
	total := 0
	for _, c := range columns {
		fields, depth := measure(c.Type)
		if depth > maxNesting {
			return fault.New(fault.LimitExceeded, "the column %s nests more than %d levels deep", personal.Of(c.Name), maxNesting)
		}
		if total += fields; total > maxFields {
			return fault.New(fault.LimitExceeded,
				"the files have more than %d columns and nested fields; in JSON or XML, make the widest STRING with "+
					"the option schemaHints", maxFields)
		}
	}
	return nil
}

// measure counts a type and those inside it, and gives the levels of nesting, which are 0 for a scalar.
func measure(t types.Type) (fields, depth int) {
	add := func(inner *types.Type) {
		if inner != nil {
			n, d := measure(*inner)
			fields, depth = fields+n, max(depth, d+1)
		}
	}
	add(t.Key)
	add(t.Elem)
	for _, f := range t.Fields {
		add(&f.Type)
	}
	return fields + 1, depth
}
