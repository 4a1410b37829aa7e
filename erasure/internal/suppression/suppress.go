package suppression

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/formats/parquet/values"
	"github.com/govd/govd/internal/privacy/subjects/graph"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/internal/tables"
	"github.com/govd/govd/lakehouse"
)

// Filter removes erased people from a query whose first columns are a table's. It drops their rows. A row that is
// also about someone else loses only the erased person's columns, or their element of a list.
type Filter = func(ctx context.Context, rows *plan.Query, schema []lakehouse.Field) (*plan.Query, error)

// Filter returns the filter for a table, or nil if it needs none.
func (r *Registry) Filter(ctx context.Context, table *catalog.Object) (Filter, error) {
	tags, err := catalog.Tags(ctx, r.db, table.ID)
	if !slices.ContainsFunc(tags, suppresses) {
		return nil, err
	}
	known, err := r.load(ctx)
	if len(known.fingerprints) == 0 {
		return nil, err
	}
	var parties *graph.Table
	if mayHaveParties(tags) {
		g, err := graph.Load(ctx, r.db)
		if err != nil {
			return nil, err
		}
		parties = g.Table(table.ID)
	}
	return func(ctx context.Context, rows *plan.Query, schema []lakehouse.Field) (*plan.Query, error) {
		s := &filterBuilder{
			funcs:    &bind.GoFuncs{Inputs: bind.Inputs{"t": tables.Positional(rows)}},
			registry: r, known: known, table: table, parties: parties,
			wholeRows: tables.SuppressesWholeRows(ctx), impossible: map[string]bool{},
		}
		return bind.OwnSQL(ctx, bind.Session{}, s.funcs, s.query(Columns(tags, parties), rows, schema))
	}, nil
}

// mayHaveParties reports whether the tags allow a row to be about several people. Only then must the whole subject
// graph be loaded to find out.
func mayHaveParties(tags []catalog.Tag) bool {
	kinds := map[string]int{}
	return slices.ContainsFunc(tags, func(t catalog.Tag) bool {
		if t.Name == catalog.TagSubject {
			kinds[t.Value]++
		}
		return t.Name == catalog.TagRole || t.Name == catalog.TagSubject && (t.Inherited || kinds[t.Value] > 1)
	})
}

// filterBuilder builds the query that removes erased people from some rows. A Go function maps each row's identities to a
// verdict: NULL to keep the row as it is, or an array of edits, of which dropRow drops it.
type filterBuilder struct {
	funcs     *bind.GoFuncs
	registry  *Registry
	known     snapshot
	table     *catalog.Object
	parties   *graph.Table
	wholeRows bool

	// columns are the identifying columns that the input rows have, and types are their SQL types.
	columns []Column
	types   []types.Type
	// impossible has the edits that the query cannot make.
	impossible map[string]bool
	// layers are the projections that make the edits, each with at most one for a column.
	layers []map[int]string
}

const dropRow = "drop"

func partyEdit(party int) string { return fmt.Sprint("party ", party) }
func listEdit(column int) string { return fmt.Sprint("list ", column, " ") }

// verdictHas returns a SQL condition that is true if the row's verdict contains an edit. edit is a SQL expression for
// the edit's text.
func verdictHas(edit string) string {
	return fmt.Sprintf("coalesce(array_contains(verdict, %s), false)", edit)
}

func (s *filterBuilder) query(columns []Column, rows *plan.Query, schema []lakehouse.Field) string {
	// A stored variant cannot be read here; it was checked when it came in.
	position := func(place catalog.Place) (i int, readable bool) {
		i = slices.IndexFunc(schema, func(f lakehouse.Field) bool { return tables.Key(f) == place.Column })
		return i, i >= 0 && rows.Columns[i].Type.Equal(tables.SQLType(schema[i].Type))
	}
	var texts []string
	var parties []int
	for _, c := range columns {
		i, readable := position(c.Place)
		if !readable {
			continue
		}
		of := rows.Columns[i].Type
		texts = append(texts, values.AsText(fmt.Sprint("c", i), of))
		if !c.Witness && !s.wholeRows {
			s.planUnlisting(i, of, c.Place, listEdit(len(s.columns)))
			parties = append(parties, c.Party)
		}
		s.columns, s.types = append(s.columns, c), append(s.types, of)
	}
	if texts == nil {
		return "SELECT * FROM t"
	}
	slices.Sort(parties)
	if parties = slices.Compact(parties); len(parties) > 1 {
		for _, party := range parties {
			for _, place := range outermost(s.parties.ErasedWith(party)) {
				if i, readable := position(place); readable {
					s.planBlanking(i, tables.SQLFields(schema[i : i+1])[0], place, partyEdit(party))
				} else if i >= 0 {
					s.impossible[partyEdit(party)] = true
				}
			}
		}
	}
	project := func(layer map[int]string) string {
		items := make([]string, len(rows.Columns))
		for i := range items {
			name := fmt.Sprint("c", i)
			items[i] = cmp.Or(layer[i], name) + " AS " + name
		}
		return strings.Join(items, ", ")
	}
	from := fmt.Sprintf("(SELECT *, %s(%s) AS verdict FROM t) t WHERE verdict IS NULL OR NOT %s",
		s.funcs.Add(types.ArrayOf(types.String), s.verdicts), strings.Join(texts, ", "), verdictHas(syntax.QuoteString(dropRow)))
	for _, layer := range s.layers {
		from = fmt.Sprintf("(SELECT %s, verdict FROM %s) t", project(layer), from)
	}
	return fmt.Sprintf("SELECT %s FROM %s", project(nil), from)
}

// verdicts returns the function that gives a row's verdict. Its arguments are the texts of s.columns.
func (s *filterBuilder) verdicts() plan.RowFunc {
	matcher := s.known.matcher(s.registry)
	erased := func(v Value) bool {
		c := &s.columns[v.Column]
		return !c.Witness && matcher.Match(c.Kind, v.Text).Erased()
	}
	var row []Value
	return func(args plan.Args) (any, error) {
		if row = s.appendValues(row[:0], args); !slices.ContainsFunc(row, erased) {
			return nil, nil
		}
		return s.outcome(matcher.Judge(s.columns, row))
	}
}

// withoutNULs removes NULs, since an identity that an export has padded with them is still that identity.
func withoutNULs(text string) string { return strings.ReplaceAll(text, "\x00", "") }

func (s *filterBuilder) appendValues(row []Value, args plan.Args) []Value {
	for i, c := range s.columns {
		text, _ := args.Text(i)
		if text = withoutNULs(text); text == "" {
			continue
		}
		first := len(row)
		values.InText(text, s.types[i], c.Path, func(value string) { // JSON hides NULs in escapes
			row = append(row, Value{Column: i, Text: withoutNULs(value), written: value})
		})
		for j := first; j < len(row); j++ {
			row[j].Listed = !c.OnePerson && (len(row)-first > 1 || throughArray(s.types[i], steps(c.Place)))
		}
	}
	return row
}

func (s *filterBuilder) outcome(v Verdict) (any, error) {
	switch {
	case v.Theirs == nil:
		return nil, nil
	case !v.Shared || s.wholeRows:
		return []any{dropRow}, nil
	}
	var edits []any
	for _, value := range v.Theirs {
		edit, element := listEdit(value.Column), value.written
		if party := s.columns[value.Column].Party; slices.Contains(v.Parties, party) && (!value.Listed || !s.impossible[partyEdit(party)]) {
			edit, element = partyEdit(party), ""
		}
		if s.impossible[edit] {
			return nil, fault.New(fault.Unsupported,
				"a row for %s is both an erased person's and someone else's, and govd cannot take just the one out "+
					"of a map, a variant or a NOT NULL column that is not a string; nothing was written, so leave the "+
					"person out of the input", s.table.FullName())
		}
		edits = append(edits, edit+element)
	}
	return edits, nil
}
