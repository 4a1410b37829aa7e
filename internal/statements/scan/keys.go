package scan

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/internal/statements"
	"github.com/govd/govd/pii/detect"
)

var keyColumns = statements.Columns(
	"table_name STRING, column_name STRING, parent_table STRING, parent_column STRING, " +
		"confidence DOUBLE, matched BIGINT, checked BIGINT, statement STRING")

// minContained is the share of a column's values that its parent must have.
const minContained = 0.9

// keyed is one column of a table.
type keyed struct {
	statements.Shape
	column int
}

func (k keyed) table() syntax.Name { return k.Path() }
func (k keyed) name() string       { return types.QuoteName(k.Fields[k.column].Name) }

// guess is a key that column names suggest: a primary key or, if parent is set, a foreign key.
type guess struct {
	keyed
	parent *guess
	// check counts the values that satisfy the key, and all values.
	check  gate.Plan
	listed bool
	holds  bool
}

// scanForKeys guesses keys of one column from names, and checks them against every row.
func scanForKeys(ctx context.Context, r *statements.Request, s *syntax.ScanForKeys) (gate.Step, error) {
	named, tables, err := tablesIn(ctx, r, s.Securable)
	around := tables
	if err == nil && named.Kind != acl.Schema && named.Kind != acl.Catalog {
		around, err = tablesUnder(ctx, r, named.Parent)
	}
	if err != nil {
		return gate.Step{}, err
	}
	var shapes []statements.Shape
	var skipped [][]any
	asked := func(o *catalog.Object) bool {
		return slices.ContainsFunc(tables, func(t *catalog.Object) bool { return t.ID == o.ID })
	}
	for _, o := range around {
		shape, err := statements.Shape{}, r.Require(ctx, acl.Select, o)
		if err == nil { // a copy of filtered rows may still refuse
			_, err = r.PlanSQL(ctx, r.Resolver(), "SELECT 1 FROM "+syntax.Name(o.Path()).String())
		}
		if err == nil {
			shape, err = statements.ShapeOf(ctx, r.Request, o)
		}
		if err == nil {
			shapes = append(shapes, shape)
		} else if asked(o) {
			skipped = append(skipped, []any{o.FullName(), nil, nil, nil, nil, nil, nil, "-- " + notScanned(err)})
		}
	}
	guesses := guessKeys(shapes, asked)
	for _, g := range guesses {
		if err := g.prepare(ctx, r); err != nil {
			return gate.Step{}, err
		}
	}
	return gate.Run(func(ctx context.Context, p *gate.Permit) error {
		rows := skipped
		for _, g := range guesses {
			err := p.EachRow(ctx, g.check, func(counts []any) error {
				if g.judge(counts[0].(int64), counts[1].(int64)); g.holds && g.listed {
					rows = append(rows, g.row(counts[0].(int64), counts[1].(int64)))
				}
				return nil
			})
			if err != nil {
				return err
			}
		}
		p.Count("findings", int64(len(rows)-len(skipped)))
		return r.Send(keyColumns, rows...)
	}), nil
}

// guessKeys lists each parent before its children.
func guessKeys(shapes []statements.Shape, asked func(*catalog.Object) bool) (all []*guess) {
	for _, parent := range shapes {
		column := slices.IndexFunc(parent.Fields, func(f types.Field) bool {
			words := detect.Words(f.Name)
			return fits(f) && (slices.Equal(words, []string{"id"}) || refersTo(words, parent.Name, true))
		})
		if column < 0 {
			continue
		}
		group := []*guess{{keyed: keyed{parent, column}, listed: asked(parent.Object)}}
		for _, child := range shapes {
			for i, f := range child.Fields {
				if asked(child.Object) && child.Parent.ID == parent.Parent.ID && (child.ID != parent.ID || i != column) && fits(f) &&
					f.Type.IsNumeric() == parent.Fields[column].Type.IsNumeric() && refersTo(detect.Words(f.Name), parent.Name, false) {
					group = append(group, &guess{keyed: keyed{child, i}, parent: group[0], listed: true})
				}
			}
		}
		if group[0].listed || len(group) > 1 {
			all = append(all, group...)
		}
	}
	return all
}

func fits(f types.Field) bool {
	return f.Type.IsIntegral() || f.Type.Kind == types.KindDecimal || f.Type.Kind == types.KindString
}

// refersTo reports whether a column's name is a table's name plus "id", as customer_id is for customers. Unless whole
// is set, the name may have more words in front, as in billing_customer_id.
func refersTo(words []string, table string, whole bool) bool {
	plural := strings.Join(detect.Words(table), "")
	for i := range words {
		if whole && i > 0 {
			break
		}
		if thing, ok := strings.CutSuffix(strings.Join(words[i:], ""), "id"); ok && thing != "" &&
			slices.Contains([]string{thing, thing + "s", thing + "es", strings.TrimSuffix(thing, "y") + "ies"}, plural) {
			return true
		}
	}
	return false
}

// prepare binds the query that checks the guess. A key that is already declared is left out of the results.
func (g *guess) prepare(ctx context.Context, r *statements.Request) error {
	declared, err := catalog.Keys(ctx, r.DB(), g.ID)
	if err != nil {
		return err
	}
	g.listed = g.listed && !slices.ContainsFunc(declared, func(k catalog.Key) bool {
		return g.parent == nil && k.Parent == "" ||
			g.parent != nil && k.Parent != "" && slices.Equal(k.Columns, g.Keys[g.column:g.column+1])
	})
	sql := fmt.Sprintf("SELECT count(DISTINCT %s), count(*) FROM %s", g.name(), g.table())
	if g.parent != nil {
		sql = fmt.Sprintf("SELECT count(p.k), count(c.%[1]s) FROM %s AS c "+
			"LEFT JOIN (SELECT DISTINCT %s AS k FROM %s) AS p ON c.%[1]s = p.k",
			g.name(), g.table(), g.parent.name(), g.parent.table())
	}
	g.check, err = r.PlanSQL(ctx, r.Resolver(), sql)
	return err
}

func (g *guess) judge(matched, checked int64) {
	if g.holds = checked > 0 && matched == checked; g.parent != nil {
		g.holds = g.parent.holds && checked > 0 && float64(matched) >= minContained*float64(checked)
	}
}

// row returns the result row for a guess. The suggested statement has no ON ERASE, since what must be kept is a legal
// question.
func (g *guess) row(matched, checked int64) []any {
	row := []any{g.FullName(), g.Fields[g.column].Name, nil, nil, math.Floor(100*float64(matched)/float64(checked)) / 100, matched, checked,
		fmt.Sprintf("ALTER TABLE %s ADD PRIMARY KEY (%s)", g.table(), g.name())}
	if p := g.parent; p != nil {
		row[2], row[3] = p.FullName(), p.Fields[p.column].Name
		row[7] = fmt.Sprintf("ALTER TABLE %s ADD FOREIGN KEY (%s) REFERENCES %s (%s)", g.table(), g.name(), p.table(), p.name())
	}
	return row
}
