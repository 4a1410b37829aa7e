package rights

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/govd/govd/dynamicviews"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/formats/parquet/values"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/privacy/requests/store"
	"github.com/govd/govd/internal/privacy/subjects"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
)

// Filter gives the row filter that hides restricted people from a request, or nil.
func (s *Service) Filter(ctx context.Context, r *gate.Request, table *catalog.Object, t *dynamicviews.Table) (*bind.Rule, error) {
	if table.System() {
		return nil, nil
	}
	if open, err := store.Opened(ctx, r.DB(), store.Restriction, store.Objection); len(open) == 0 {
		return nil, err
	}
	g, err := subjects.Load(ctx, s.gate.DB)
	if err != nil || g.Table(table.ID) == nil {
		return nil, err
	}
	if g.Table(table.ID).AboutPeople() {
		if err := s.follow(ctx, g); err != nil {
			return nil, err
		}
	}
	people, err := s.hidden(ctx, r, table)
	if len(people) == 0 {
		return nil, err
	}
	m, err := s.newSearch(people...).Matcher(ctx, g, g.Table(table.ID))
	if err != nil {
		return nil, err
	}
	f := &filter{Matcher: m}
	var probes []string
	for _, place := range m.Places {
		// An older version may lack the column.
		if i := slices.Index(t.Keys, place.Column); i >= 0 && f.column(place) < 0 {
			f.columns = append(f.columns, columnOf(place.Column, t.Relation.Columns[i]))
		}
	}
	for n, probe := range m.Probes {
		if i := f.column(probe.Place); i >= 0 {
			probes = append(probes, fmt.Sprintf("salted_hash(%s, 'p%d') IS NULL", f.columns[i].text, n))
		}
	}
	if probes == nil {
		return nil, nil
	}
	texts := make([]string, len(f.columns))
	for i, c := range f.columns {
		texts[i] = c.text
	}
	expr, err := syntax.ParseExpr(fmt.Sprintf("CASE WHEN %s THEN true ELSE salted_hash(to_json(array(%s)), 'whole') IS NULL END",
		strings.Join(probes, " AND "), strings.Join(texts, ", ")))
	return &bind.Rule{Expr: expr, Resolver: f}, err
}

// hidden lists the people whose rows a query of a table must not see. A restriction applies if it is for all
// purposes, for the purpose that the query declares, or for one of the table's purposes.
func (s *Service) hidden(ctx context.Context, r *gate.Request, table *catalog.Object) (people []*subjects.Person, err error) {
	err = s.gate.DB.View(ctx, func(q metastore.Querier) error {
		tags, err := catalog.Tags(ctx, q, table.ChainIDs()...)
		if err != nil {
			return err
		}
		purposes := append(purposesOf(table, tags), "", strings.ToLower(strings.TrimSpace(r.Purpose())))
		cases, err := s.desk.Docket.Restrictions(ctx, q)
		for _, c := range cases {
			if err == nil && slices.Contains(purposes, c.Purpose) {
				people = append(people, c.Trail.Person)
				r.Hides(fmt.Sprint(c.ID, "/", len(c.Trail.Person.Identifiers)))
			}
		}
		return err
	})
	return people, err
}

// filter gives the query engine keyed functions that return NULL for a row that may be shown.
type filter struct {
	bind.Inputs
	*subjects.Matcher
	columns []column
}

type column struct {
	key string
	// text is SQL for its value as a string.
	text string
	of   types.Type
}

func columnOf(key string, c bind.Column) column {
	return column{key, values.AsText("`"+strings.ReplaceAll(c.Name, "`", "``")+"`", c.Type), c.Type}
}

func (c column) each(text string, place catalog.Place, visit func(string)) {
	values.InText(text, c.of, place.Path, visit)
}

func (f *filter) column(place catalog.Place) int {
	return slices.IndexFunc(f.columns, func(c column) bool { return c.key == place.Column })
}

// Keyed implements bind.Resolver.
func (f *filter) Keyed(_ context.Context, call bind.KeyedCall) (*bind.Keyed, error) {
	test := f.judge
	if n, err := strconv.Atoi(strings.TrimPrefix(call.Object.Last(), "p")); err == nil {
		probe, c := f.Probes[n], f.columns[f.column(f.Probes[n].Place)]
		test = func(text string) (passes bool) {
			c.each(text, probe.Place, func(value string) { passes = passes || probe.Test(value) })
			return passes
		}
	}
	return &bind.Keyed{ObjectID: fmt.Sprintf("restriction %p %s", f, call.Object.Last()),
		Apply: func(_ context.Context, values []string, valid []bool) error {
			for i, text := range values {
				values[i], valid[i] = "", valid[i] && test(text)
			}
			return nil
		}}, nil
}

// judge reports whether a row must be hidden. A row that cannot be parsed is hidden.
func (f *filter) judge(row string) bool {
	var texts []string
	if json.Unmarshal([]byte(row), &texts) != nil || len(texts) != len(f.columns) {
		return true
	}
	values := map[catalog.Place][]string{}
	for _, place := range f.Places {
		if i := f.column(place); i >= 0 && values[place] == nil {
			f.columns[i].each(texts[i], place, func(value string) { values[place] = append(values[place], value) })
		}
	}
	return f.Matches(values)
}

// reportUnhidden names the tables in which only a dropped column, which no query
// reads, says that a row is the person's.
func (j *job) reportUnhidden(ctx context.Context) error {
	for _, f := range j.folders {
		if !f.Severed() {
			continue
		}
		m, err := j.newSearch(j.Trail.Person).Matcher(ctx, j.graph, f.Table)
		if err != nil {
			return err
		}
		for _, file := range f.Files {
			for _, h := range file.Hits {
				values := map[catalog.Place][]string{}
				for _, place := range m.Places {
					if _, current := f.Field(place.Column); current {
						values[place] = file.Values(h, place)
					}
				}
				if h.Live && slices.ContainsFunc(h.Verdicts, subjects.Verdict.About) && !m.Matches(values) {
					j.obstacle(j.nameless(f.Label()),
						"only a dropped column says which rows are the person's, so they are not hidden",
						"put a row filter on the table, or revoke access to it")
				}
			}
		}
	}
	return nil
}
