package infer

import (
	"context"
	"fmt"
	"strings"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
)

// parquetTyping builds the query that gives Parquet columns the types in schemaHints, and rescues
// the values that do not fit. The engine reads Parquet itself, so it must judge the values too.
type parquetTyping struct {
	reader  Reader
	options *options
	// inside are the columns in the files. With rescuing, the stored relation has one more after
	// them, under the rescued column's name, whose value is that of protection.
	inside []types.Field

	// checks are WHEN clauses that fail the query, and misfits the arguments of a named_struct.
	checks, misfits []string
}

// protection has a digit for each column inside the files: 1 if its values must not be rescued. It reaches
// the query as a value, because Reader.Protected cannot answer while the query is being bound.
func (p *parquetTyping) protection() string {
	flags := make([]byte, len(p.inside))
	for i, f := range p.inside {
		if flags[i] = '0'; p.reader.protects(f.Name) {
			flags[i] = '1'
		}
	}
	return string(flags)
}

func (p *parquetTyping) apply(ctx context.Context, stored *bind.Relation) (_ *bind.Relation, err error) {
	typed, changed := &bind.Relation{}, false
	var items []string
	for i, c := range stored.Columns {
		var item string
		switch {
		case p.options.rescued == "" || i > len(p.inside):
			item, c.Type, err = p.hinted(c)
		case i < len(p.inside):
			item, c.Type, err = p.rescuing(i, c)
		case p.misfits == nil:
			item = "CAST(NULL AS STRING)"
		default:
			item = "nullif(to_json(named_struct(" + strings.Join(p.misfits, ", ") + ")), '{}')"
		}
		if err != nil {
			return nil, err
		}
		if changed = changed || item != columnOfT(c.Name); item != "" {
			typed.Columns, items = append(typed.Columns, c), append(items, item)
		}
	}
	if !changed {
		return stored, nil
	}
	typed.Plan, err = query(ctx, stored, items, where(p.checks))
	return typed, err
}

// hinted gives a column the type that schemaHints names, and fails on a value that would change.
func (p *parquetTyping) hinted(c bind.Column) (item string, t types.Type, err error) {
	value := columnOfT(c.Name)
	t, asked := p.options.asked(c.Name)
	if !asked || t.Equal(c.Type) {
		return value, c.Type, nil
	}
	if t.IsNested() || !types.CanAssign(c.Type, t) {
		return "", t, fault.New(fault.Invalid, "schemaHints cannot change the type of the Parquet column %s in that "+
			"way; cast it in a query", personal.Of(c.Name))
	}
	p.checks = append(p.checks, check(value, c.Name, c.Type, t)...)
	return "CAST(" + value + " AS " + t.String() + ")", t, nil
}

// rescuing gives column i its declared type, and rescues the values that would change.
// The item is empty if the table has no such column.
func (p *parquetTyping) rescuing(i int, c bind.Column) (item string, t types.Type, err error) {
	value, declared := columnOfT(c.Name), types.StructOf(p.options.declared()...)
	misfit, at := value+" IS NOT NULL", declared.FieldIndex(c.Name)
	if at >= 0 {
		t = declared.Fields[at].Type
	}
	switch {
	case at < 0 && p.reader.rescuesNewColumns(p.options):
	case at < 0, t.Equal(c.Type), t.Kind == types.KindString, t.IsNested() && t.Kind == c.Type.Kind:
		return p.hinted(c)
	case !types.CanAssign(c.Type, t):
		item = "CAST(NULL AS " + t.String() + ")"
	default:
		converted := "try_cast(" + value + " AS " + t.String() + ")"
		lost := converted + " IS NULL"
		if altered := changes(value, c.Type, t, 0); altered != "" {
			lost += " OR " + altered
		}
		misfit += " AND (" + lost + ")"
		item = "CASE WHEN NOT (" + misfit + ") THEN " + converted + " END"
	}
	p.misfits = append(p.misfits, syntax.QuoteString(c.Name), "CASE WHEN "+misfit+" THEN "+value+" END")
	p.checks = append(p.checks, fmt.Sprintf("WHEN substr(%s, %d, 1) = '1' AND %s THEN raise_error(%s)",
		columnOfT(p.options.rescued), i+1, misfit, syntax.QuoteString("a value of "+c.Name+" "+notRescued)))
	return item, t, nil
}
