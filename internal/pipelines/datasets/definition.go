package datasets

import (
	"slices"
	"strings"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/sql/syntax"
)

const maxExpectations = 100

// definition is a dataset's statements, parsed.
type definition struct {
	*syntax.CreateDataset
	// flows start with the dataset's own query, if it has one, as a flow without a name.
	flows []*syntax.CreateFlow
	// changes is set if the flows are APPLY CHANGES.
	changes *syntax.Changes
}

func parseDefinition(texts []string) (*definition, error) {
	d := &definition{}
	for _, text := range texts {
		s, err := syntax.Parse(text)
		if err != nil {
			return nil, err
		}
		switch s := s.(type) {
		case *syntax.CreateDataset:
			if d.CreateDataset = s; s.Query != nil {
				d.flows = append(d.flows, &syntax.CreateFlow{Query: s.Query})
			}
		case *syntax.CreateFlow:
			if slices.ContainsFunc(d.flows, func(f *syntax.CreateFlow) bool { return strings.EqualFold(f.Name, s.Name) }) {
				return nil, fault.New(fault.AlreadyExists, "the table already has a flow named %s; "+
					"name another with CREATE FLOW … AS, or drop that one", personal.Of(s.Name))
			}
			d.flows, d.changes = append(d.flows, s), s.Changes
		}
	}
	if d.CreateDataset == nil {
		return nil, fault.New(fault.Corrupt, "the definition of a streaming table or materialized view is damaged")
	}
	return d, d.check()
}

func (d *definition) check() error {
	for _, f := range d.flows {
		switch {
		case d.Materialized && f.Name != "":
			return fault.New(fault.Invalid, "flows go into streaming tables, not into materialized views")
		case (f.Changes == nil) != (d.changes == nil), f.Changes != nil && d.Deduplicate != nil,
			f.Changes != nil && (f.Changes.History != d.changes.History ||
				!slices.EqualFunc(f.Changes.Keys, d.changes.Keys, strings.EqualFold)):
			return fault.New(fault.Invalid, "a table that takes APPLY CHANGES has no query of "+
				"its own and no DEDUPLICATE, and all its flows have the same KEYS and SCD TYPE")
		}
	}
	for i, e := range d.Expectations {
		if i == maxExpectations || slices.ContainsFunc(d.Expectations[:i], func(other syntax.Expectation) bool {
			return strings.EqualFold(e.Name, other.Name)
		}) {
			return fault.New(fault.Invalid, "a table has at most %d expectations, each with a name of its own", maxExpectations)
		}
	}
	return nil
}

func (d *definition) declares(column string) bool {
	return slices.ContainsFunc(d.Columns, func(c syntax.ColumnDefinition) bool { return strings.EqualFold(c.Name, column) })
}

func (d *definition) quarantines() bool {
	return slices.ContainsFunc(d.Expectations, func(e syntax.Expectation) bool { return e.Action == "QUARANTINE" })
}

// distinct reports whether a flow is a SELECT DISTINCT. Its rows are then deduplicated across batches too.
func distinct(f *syntax.CreateFlow) bool {
	s, ok := f.Query.Body.(*syntax.Select)
	return ok && s.Distinct
}

// repeatable reports whether reading a flow's rows again changes nothing.
func (d *definition) repeatable(f *syntax.CreateFlow) bool {
	return !d.quarantines() && (d.changes != nil || d.Deduplicate != nil || distinct(f))
}
