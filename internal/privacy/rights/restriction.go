package rights

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/govd/govd/dynamicviews"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/formats/parquet/values"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/privacy/subjects"
	"github.com/govd/govd/internal/privacy/subjects/graph"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
)

// Filter gives the row filter that hides restricted people from a request, or nil.
func (s *Service) Filter(ctx context.Context, r *gate.Request, table *catalog.Object, t *dynamicviews.Table) (*bind.Rule, error) {
	if table.System() {
		return nil, nil
	}
	restrictions, err := s.restrictionsInForce(ctx)
	if err != nil || len(restrictions.purposes) == 0 {
		return nil, err
	}
	g, err := graph.Load(ctx, s.gate.DB)
	if err != nil || g.Table(table.ID) == nil {
		return nil, err
	}
	if g.Table(table.ID).AboutPeople() {
		if err := s.follow(ctx, g); err != nil {
			return nil, err
		}
	}
	purposes, err := bindingPurposes(ctx, r, table, restrictions)
	if len(purposes) == 0 {
		return nil, err
	}
	h, err := s.hiddenIn(ctx, table, purposes)
	if err != nil || h.matcher == nil {
		return nil, err
	}
	r.NoteRestriction(h.fingerprints...)
	// A new tag, or a key that was followed to this table, hides more of the same rows under the same restrictions.
	r.DependsOn(h.matcher.Shape...)
	return hidingRule(h.matcher, t)
}

// hidingRule builds the row filter that hides the rows which m matches, or nil if none can match. Nearly every row
// fails the matcher's probes, so the other columns are turned into text only for the few that pass one.
func hidingRule(m *subjects.Matcher, t *dynamicviews.Table) (*bind.Rule, error) {
	// arguments returns the types of some places' columns, and SQL for their texts. A column that an older version
	// of the table lacks is NULL.
	arguments := func(places []catalog.Place) (of []types.Type, sql string) {
		var texts []string
		for _, place := range places {
			name, columnType := "NULL", types.String
			if i := slices.Index(t.Keys, place.Column); i >= 0 {
				c := t.Relation.Columns[i]
				name, columnType = syntax.Backticked(c.Name), c.Type
			}
			of, texts = append(of, columnType), append(texts, values.AsText(name, columnType))
		}
		return of, strings.Join(texts, ", ")
	}
	var probed []catalog.Place
	for _, probe := range m.Probes {
		probed = append(probed, probe.Place)
	}
	if !slices.ContainsFunc(probed, func(p catalog.Place) bool { return slices.Contains(t.Keys, p.Column) }) {
		return nil, nil
	}
	probedTypes, probedTexts := arguments(probed)
	passesProbe := func(args plan.Args) (any, error) {
		passes := false
		for i, probe := range m.Probes {
			if text, filled := args.Text(i); filled {
				values.InText(text, probedTypes[i], probe.Path, func(value string) { passes = passes || probe.Test(value) })
			}
		}
		return passes, nil
	}
	allTypes, allTexts := arguments(m.Places)
	matches := func(args plan.Args) (any, error) {
		row := map[catalog.Place][]string{}
		for i, place := range m.Places {
			if text, filled := args.Text(i); filled && row[place] == nil {
				values.InText(text, allTypes[i], place.Path, func(value string) { row[place] = append(row[place], value) })
			}
		}
		return m.Matches(row), nil
	}
	funcs := &bind.GoFuncs{}
	expr, err := syntax.ParseExpr(fmt.Sprintf("CASE WHEN %s(%s) THEN NOT %s(%s) ELSE true END",
		funcs.Add(types.Boolean, func() plan.RowFunc { return passesProbe }), probedTexts,
		funcs.Add(types.Boolean, func() plan.RowFunc { return matches }), allTexts))
	return &bind.Rule{Expr: expr, Resolver: funcs}, err
}

// bindingPurposes lists, in order, the purposes of the restrictions that bind a query of a table. A restriction binds
// it if it is for all purposes (""), for the purpose that the query declares, or for one of the table's purposes.
func bindingPurposes(ctx context.Context, r *gate.Request, table *catalog.Object, restrictions *inForce) ([]string, error) {
	tags, err := catalog.Tags(ctx, r.DB(), table.ChainIDs()...)
	if err != nil {
		return nil, err
	}
	purposes := append(purposesOf(table, tags), "", strings.ToLower(strings.TrimSpace(r.Purpose())))
	return slices.DeleteFunc(distinct(purposes), func(purpose string) bool { return !restrictions.purposes[purpose] }), nil
}

// reportUnhidden names the tables in which only a dropped column, which no query
// reads, says that a row is the person's.
func (j *job) reportUnhidden(ctx context.Context) error {
	for _, f := range j.folders {
		if !f.LinkedByDroppedColumn() {
			continue
		}
		m, err := j.newSearch(j.Record.Person).Matcher(ctx, j.graph, f.Table)
		if err != nil {
			return err
		}
		for file, h := range f.Hits() {
			values := map[catalog.Place][]string{}
			for _, place := range m.Places {
				if _, current := f.Field(place.Column); current {
					values[place] = file.Values(h, place)
				}
			}
			if h.Live && slices.ContainsFunc(h.Verdicts, subjects.Verdict.About) && !m.Matches(values) {
				j.obstacle(f.Label(),
					"only a dropped column says which rows are the person's, so they are not hidden",
					"put a row filter on the table, or revoke access to it")
			}
		}
	}
	return nil
}
