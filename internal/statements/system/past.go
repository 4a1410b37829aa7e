package system

import (
	"context"
	"strings"
	"time"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/dynamicviews"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/internal/statements"
	"github.com/govd/govd/internal/statements/system/pastaccess"
)

// PastReaders gives the table that says, with TIMESTAMP AS OF, who could read what.
func PastReaders(g *gate.Gate) Table { return pastReaders(g, func(_, _ string) bool { return true }) }

func pastReaders(g *gate.Gate, wanted func(id, name string) bool) Table {
	return Table{
		Schema: "access", Name: "table_readers", Comment: "Who can read each table, and through what; for the past, add TIMESTAMP AS OF",
		Columns: "table_name STRING, principal STRING, through STRING, " +
			"through_groups STRING, through_view STRING, table_id STRING, principal_id STRING",
		RowsAt: func(ctx context.Context, at time.Time) (rows [][]any, _ error) {
			facts, err := g.Audit.FactsAt(ctx, at)
			if err != nil {
				return nil, err
			}
			rules, err := g.Policy.Current(ctx)
			if err != nil {
				return nil, err
			}
			readers, err := pastaccess.Readers(ctx, facts, rules, at, wanted)
			for _, r := range readers {
				rows = append(rows, []any{r.Table, r.Principal, r.Through, statements.OrNull(strings.Join(r.Groups, " > ")),
					statements.OrNull(r.View), r.TableID, r.PrincipalID})
			}
			return rows, err
		},
	}
}

// ReadersAt is the table function readers_at(table, time). It computes the rows of table_readers for just one table,
// given by its id or by its full name at that time.
func ReadersAt(g *gate.Gate) gate.TableFunction {
	return func(ctx context.Context, r *gate.Request, in *dynamicviews.Resolver, args bind.Arguments) (*bind.Relation, error) {
		o, err := in.Authorize(ctx, acl.Select, acl.Table, syntax.Name{catalog.SystemCatalog, "access", "table_readers"})
		if err != nil {
			return nil, err
		}
		var table string
		var at time.Time
		ok := len(args.Positional) == 2 && len(args.Named) == 0
		if ok {
			table, _ = args.Positional[0].Value.(string)
			if at, ok = args.Positional[1].Value.(time.Time); !ok {
				text, _ := args.Positional[1].Value.(string)
				at, ok = types.ParseTimestamp(text, true)
			}
		}
		if !ok || table == "" {
			return nil, fault.New(fault.Invalid, "readers_at takes a table's full name or id, and a time")
		}
		found := false
		rows, err := pastReaders(g, func(id, name string) bool {
			wanted := id == table || strings.EqualFold(name, table)
			found = found || wanted
			return wanted
		}).compute(ctx, r, o, &bind.AsOf{Timestamp: &at})
		if err != nil {
			return nil, err
		}
		if !found {
			return nil, fault.New(fault.NotFound, "no table had that full name (catalog.schema.table) or id at that time")
		}
		relation, _, err := in.Protect(ctx, o, rows)
		return relation, err
	}
}
