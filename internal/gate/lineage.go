package gate

import (
	"regexp"
	"slices"
	"strings"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/dynamicviews"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/sql/plan"
)

// Written is one column that a statement writes, and where its values come
// from. A column may be listed several times, as by the clauses of a MERGE.
type Written struct {
	Key     string
	Origins []plan.Origin
	// Converted is set if storing the values changes them, as from DOUBLE to INT.
	Converted bool
}

var valueLike = regexp.MustCompile(`@|^[^\pL]*\d{5}`)

// Lineage returns the lineage edges of one write, for tables.Options.Lineage.
func (r *Request) Lineage(target *catalog.Object, columns []Written) []catalog.Edge {
	scans := map[string][]int{}
	for _, c := range columns {
		for _, o := range c.Origins {
			if source, ok := o.ID.(dynamicviews.Origin); ok {
				all := append(scans[source.Place.Object], o.Scan)
				slices.Sort(all)
				scans[source.Place.Object] = slices.Compact(all)
			}
		}
	}
	var edges []catalog.Edge
	for _, c := range columns {
		to, before := catalog.Place{Object: target.ID, Column: c.Key}, len(edges)
		for _, o := range c.Origins {
			source, ok := o.ID.(dynamicviews.Origin)
			if !ok || o.InPlace && source.Place == to {
				continue
			}
			// JSON keys are often email addresses or id numbers. Lineage survives an erasure, so the recorded path
			// ends before such a key.
			if i := slices.IndexFunc(o.Path, valueLike.MatchString); i >= 0 {
				o.Path, o.Flow = o.Path[:i], max(o.Flow, plan.Derived)
			}
			e := catalog.Edge{Target: to, Source: source.Place.Down(strings.ToLower(strings.Join(o.Path, "."))),
				Scan: slices.Index(scans[source.Place.Object], o.Scan), Relation: relation(o)}
			for _, step := range o.Steps {
				e.Steps = e.Steps.Then(catalog.Step(step.Function, step.Object))
			}
			if target.Kind == acl.Table {
				e.Copying = catalog.Copying{Likeness: likeness(o, c.Converted), OtherRow: o.OtherRow}
				if o.Altered {
					e.MaskedFor = catalog.MaskedFor(r.who.ID, o.MaskedAt)
				}
			}
			edges = append(edges, e)
		}
		if len(edges) == before {
			edges = append(edges, catalog.Edge{Target: to, Relation: catalog.Derived})
		}
	}
	return edges
}

func likeness(o plan.Origin, converted bool) catalog.Likeness {
	l := catalog.Changed
	switch {
	case o.Summed:
		return ""
	case o.Hashed || o.Flow == plan.Anonymized:
		return catalog.Disguised
	case o.Flow == plan.Copied && !converted:
		l = catalog.Exact
	case o.Flow <= plan.Normalized:
		l = catalog.Respelled
	}
	for _, step := range o.Steps {
		l = l.After(step.Function)
	}
	return l
}

func relation(o plan.Origin) catalog.Relation {
	switch {
	case o.Flow == plan.Anonymized:
		return catalog.Anonymized
	case o.MaskedAt != nil:
		return catalog.Masked
	case o.Flow == plan.Copied:
		return catalog.Copied
	case o.Flow == plan.Normalized:
		return catalog.Normalized
	case o.Masked:
		return catalog.Masked
	}
	return catalog.Derived
}
