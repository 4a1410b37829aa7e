package tablewrite

import (
	"context"
	"slices"
	"strings"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/internal/statements"
	"github.com/govd/govd/internal/tables"
)

// sealer returns the lookup of a sealed column's hash or tokenize function. It requires the writer's privilege on the
// secret or vault, because whoever can write a value and read the stored result can confirm a guess.
func sealer(r *statements.Request) func(context.Context, plan.Step) (*bind.Keyed, error) {
	return func(ctx context.Context, step plan.Step) (*bind.Keyed, error) {
		key, err := catalog.ByID(ctx, r.DB(), step.Object)
		if fault.Is(err, fault.NotFound) ||
			err == nil && (key.State != catalog.Live || step.Function != "salted_hash" && step.Function != "tokenize") {
			return nil, fault.New(fault.Invalid,
				"a column is hashed or tokenized on write with a secret or vault that is gone; replace the column")
		} else if err != nil {
			return nil, err
		}
		return r.Resolver().Keyed(ctx, bind.KeyedCall{Function: step.Function,
			Object: key.Path(), IdentityType: step.IdentityType, Input: types.String})
	}
}

// Edges is the lineage that the write's commit will record.
func (w *Write) Edges(ctx context.Context, r *statements.Request, writer *tables.Writer) ([]catalog.Edge, error) {
	edges, err := w.edges(ctx, r)
	return w.sealed(edges, writer), err
}

// sealed adds to the lineage edges the hashing or tokenizing that the writer applied to each sealed column.
func (w *Write) sealed(edges []catalog.Edge, writer *tables.Writer) []catalog.Edge {
	edges = slices.Clone(edges)
	for _, f := range writer.Schema() {
		if !slices.Contains(writer.Sealed(), tables.Key(f)) {
			continue
		}
		place, step := catalog.Place{Object: w.Object.ID, Column: tables.Key(f)}, catalog.Steps(f.Text(tables.SealKey))
		function, _, _ := strings.Cut(string(step), ":")
		for i, e := range edges {
			if e.Target == place && e.Source.Object != "" {
				e.Steps, e.Likeness = e.Steps.Then(step), e.Likeness.After(function)
				edges[i].Likeness = "" // the raw value is never stored
				edges = append(edges, e)
			}
		}
		// This edge lets a `subject` tag on the column itself match the hashed or tokenized form.
		edges = append(edges, catalog.Edge{Target: place, Source: place, Relation: catalog.Copied, Steps: step})
	}
	return edges
}
