package governedfiles

import (
	"context"
	"slices"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/internal/tables"
)

// Columns gives the columns and partition columns that a table or view has for the request's caller, who must be
// allowed to describe it. One who cannot read it gets the columns as they would be served under no mask.
func (s *Service) Columns(ctx context.Context, r *gate.Request, o *catalog.Object) (columns []types.Field, partitions []string, _ error) {
	declared, _, err := r.Describe(ctx, o)
	if err != nil {
		return nil, nil, err
	}
	for i, c := range declared {
		c.Type = portable(c.Type)
		declared[i] = tables.Loosened(c)
	}
	if may, err := r.May(ctx, acl.Select, o); !may {
		return declared, nil, err
	}
	d, err := s.read(ctx, r, Target{Name: o.Path(), ID: o.ID}, Span{})
	if fault.Is(err, fault.Internal) || fault.Is(err, fault.Unavailable) {
		return nil, nil, err
	} else if err != nil { // such as a view whose source is gone, which DESCRIBE describes too
		return declared, nil, ctx.Err()
	}
	columns = tables.SQLFields(d.served.Schema())
	for i, c := range columns {
		if at := slices.IndexFunc(declared, func(f types.Field) bool { return f.Name == c.Name }); at >= 0 {
			columns[i].Comment = declared[at].Comment
		}
	}
	return columns, d.served.Metadata().PartitionColumns, nil
}
