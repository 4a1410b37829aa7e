package gate

import (
	"slices"
	"strings"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/sql/types"
)

// RequireNames refuses to store a column or nested field whose name a query bound so far made from a value, as PIVOT
// does. Names end up in the audit log, lineage and the table's schema, where erasure cannot remove them.
func (r *Request) RequireNames(columns ...types.Field) error {
	for _, c := range columns {
		if slices.Contains(r.valueNames, strings.ToLower(c.Name)) {
			return fault.New(fault.Invalid, "the column %s would be named after a value in the query; give it a name with AS, "+
				"which in a PIVOT goes after the value: IN ('Q1' AS q1)", personal.Of(c.Name))
		}
		inner := slices.Clone(c.Type.Fields)
		for _, part := range []*types.Type{c.Type.Key, c.Type.Elem} {
			if part != nil {
				inner = append(inner, types.Field{Type: *part})
			}
		}
		if err := r.RequireNames(inner...); err != nil {
			return err
		}
	}
	return nil
}
