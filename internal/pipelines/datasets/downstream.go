package datasets

import (
	"cmp"
	"context"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/metastore"
)

// downstream lists the datasets that are among the given tables or read any of them, at any depth. Each dataset comes
// after those that it reads.
func downstream(ctx context.Context, q metastore.Querier, tables []string) (ordered []*catalog.Object, err error) {
	type edge struct{ dataset, source string }
	edges, err := metastore.Select(ctx, q, func(e *edge) []any { return []any{&e.dataset, &e.source} },
		"SELECT dataset, source FROM dataset_sources ORDER BY dataset")
	readers, seen := map[string][]string{}, map[string]bool{}
	for _, e := range edges {
		readers[e.source] = append(readers[e.source], e.dataset)
	}
	var visit func(id string)
	visit = func(id string) {
		if seen[id] || err != nil {
			return
		}
		seen[id] = true
		for _, reader := range readers[id] {
			visit(reader)
		}
		if o, missing := catalog.ByID(ctx, q, id); missing == nil && o.Dataset != nil && o.State == catalog.Live {
			ordered = append([]*catalog.Object{o}, ordered...)
		} else if missing != nil && !fault.Is(missing, fault.NotFound) {
			err = missing
		}
	}
	for _, id := range tables {
		visit(id)
	}
	return ordered, err
}

// Propagate refreshes every dataset that is derived from the given tables, without loading new files. So streams read
// pending rows before a purge removes them, and aggregates drop the rows that were deleted.
//
// stale has the error of each materialized view that failed. A stream's failure is not reported, since the stream
// recovers at a later refresh.
func (s *Service) Propagate(ctx context.Context, tables []string) (changed bool, stale map[string]error, err error) {
	all, err := downstream(ctx, s.Gate.DB, tables)
	stale = map[string]error{}
	for _, o := range all {
		sources, err := metastore.Column[string](ctx, s.Gate.DB, "SELECT source FROM dataset_sources WHERE dataset = ?", o.ID)
		if err != nil {
			return false, nil, err
		} else if len(sources) == 0 {
			continue
		}
		outcome, err := s.Refresh(ctx, o, Options{tablesOnly: true})
		if changed = changed || outcome.Mode != Unchanged; err != nil && o.Dataset.Materialized {
			stale[o.ID] = err
		}
	}
	return changed, stale, cmp.Or(err, ctx.Err())
}
