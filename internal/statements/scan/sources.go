package scan

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/formats/encoded"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/internal/statements"
)

const (
	// maxSourceRows is how many rows of a table give values to look for.
	maxSourceRows = 1_000_000
)

// source is a table whose personal values a scan looks for elsewhere. It is read as the caller reads it, behind
// filters and masks, so a match says nothing that the caller could not find out with a join.
type source struct {
	// table is a full name.
	table string
	rows  gate.Plan
	// columns has the key of each column of rows.
	columns []string
	// places says where the values are. Each tag's value is their type.
	places []catalog.Tag
}

// newSource binds the reading of some of a table's columns, which lists them in the audit event. It reads one row
// more than maxSourceRows, so that a reader can tell that there were more.
func newSource(ctx context.Context, r *gate.Request, table statements.Shape, selection string,
	wanted func(column int) bool) (_ *source, err error) {
	s := &source{table: table.FullName()}
	var names []string
	for i, f := range table.Fields {
		if wanted(i) {
			names, s.columns = append(names, types.QuoteName(f.Name)), append(s.columns, table.Keys[i])
		}
	}
	if names == nil {
		return s, nil
	}
	s.rows, err = r.PlanSQL(ctx, r.Resolver(), fmt.Sprintf("%s %s FROM %s LIMIT %d",
		selection, strings.Join(names, ", "), syntax.Name(table.Path()), maxSourceRows+1))
	return s, err
}

// each visits the values at the source's places, and returns the number of rows that it read.
func (s *source) each(ctx context.Context, p *gate.Permit, visit func(kind, value string)) (rows int64, err error) {
	var readers []func(row []any)
	for _, place := range s.places {
		if i := slices.Index(s.columns, place.Column); i >= 0 {
			t, path := s.rows.Fields()[i].Type, strings.FieldsFunc(place.Path, func(r rune) bool { return r == '.' })
			found := func(value string) { visit(place.Value, value) }
			readers = append(readers, func(row []any) { valuesAt(row[i], t, path, found) })
		}
	}
	if readers == nil {
		return 0, nil
	}
	err = p.EachRow(ctx, s.rows, func(row []any) error {
		rows++
		for _, read := range readers {
			read(row)
		}
		return nil
	})
	p.Count("rows_compared", rows)
	return rows, err
}

// valuesAt visits the texts and numbers at or under a tag's path.
func valuesAt(value any, t types.Type, path []string, visit func(string)) {
	switch v := value.(type) {
	case string:
		if j, ok := asJSON(v, t); ok {
			jsonValuesAt(j, path, visit)
		} else if len(path) == 0 {
			visit(v)
		}
	case []byte:
		if encoded.IsText(v) {
			valuesAt(string(v), types.String, path, visit)
		}
	case int64, types.Decimal:
		if t.IsNumeric() && len(path) == 0 {
			visit(types.Text(v, t))
		}
	case []types.Entry:
		for _, e := range v {
			key, _ := e.Key.(string)
			if rest, ok := step(path, key); ok {
				valuesAt(e.Value, *t.Elem, rest, visit)
			}
		}
	case []any:
		for i, item := range v {
			if t.Kind == types.KindArray {
				valuesAt(item, *t.Elem, path, visit)
			} else if rest, ok := step(path, t.Fields[i].Name); ok {
				valuesAt(item, t.Fields[i].Type, rest, visit)
			}
		}
	}
}

func jsonValuesAt(j types.JSON, path []string, visit func(string)) {
	if len(path) == 0 && (j.Kind == types.KindString || j.Kind == types.KindDecimal) {
		visit(j.Text)
	}
	for i, item := range j.Items {
		if j.Kind != types.KindStruct {
			jsonValuesAt(item, path, visit)
		} else if rest, ok := step(path, j.Keys[i]); ok {
			jsonValuesAt(item, rest, visit)
		}
	}
}

// step follows a path into a field. An empty path leads into every field.
func step(path []string, field string) (rest []string, ok bool) {
	if len(path) == 0 {
		return nil, true
	}
	return path[1:], strings.EqualFold(path[0], field)
}

// personalPlaces keeps one `pii` or `subject` tag for each place that has any.
func personalPlaces(tags []catalog.Tag) (places []catalog.Tag) {
	seen := map[catalog.Place]bool{}
	for _, tag := range tags {
		if (tag.Name == catalog.TagPII || tag.Name == catalog.TagSubject) && tag.Column != "" && !seen[tag.Place] {
			seen[tag.Place], places = true, append(places, tag)
		}
	}
	return places
}

// matchingSource authorizes and binds the column that MATCHING names.
func matchingSource(ctx context.Context, r *statements.Request, name syntax.Name) (*source, error) {
	table, err := statements.FindShape(ctx, r, acl.Select, name[:len(name)-1])
	if err != nil {
		return nil, err
	}
	column, err := table.Find(name[len(name)-1])
	if err != nil {
		return nil, err
	}
	tags, err := catalog.Tags(ctx, r.DB(), table.ID)
	if err != nil {
		return nil, err
	}
	field := table.Fields[column]
	places := slices.DeleteFunc(personalPlaces(tags), func(tag catalog.Tag) bool { return tag.Column != table.Keys[column] })
	switch {
	case len(places) == 0:
		return nil, fault.New(fault.Invalid,
			"MATCHING takes a column with a `pii` or `subject` tag, which gives the type of what is found; tag %s first", field.Name)
	case !mayHoldText(field.Type) && !fits(field):
		return nil, fault.New(fault.Invalid, "MATCHING compares texts and whole numbers, and %s is %v", field.Name, field.Type)
	}
	selection := "SELECT"
	if fits(field) {
		selection = "SELECT DISTINCT"
	}
	s, err := newSource(ctx, r.Request, table, selection, func(i int) bool { return i == column })
	s.places = places
	return s, err
}

func fits(f types.Field) bool {
	return f.Type.IsIntegral() || f.Type.Kind == types.KindDecimal || f.Type.Kind == types.KindString
}

func mayHoldText(t types.Type) bool {
	return slices.Contains([]types.Kind{types.KindString, types.KindBinary, types.KindVariant, types.KindArray,
		types.KindMap, types.KindStruct}, t.Kind)
}
