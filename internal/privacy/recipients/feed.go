package recipients

import (
	"cmp"
	"context"
	"slices"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/privacy/subjects"
)

// A change feed shows an erasure's delete only until the purge. So the purge waits for the recipients who follow the
// feed and have the person, as it does for a consumer.

// Awaited is a change file that a recipient has yet to fetch.
type Awaited struct {
	Table     string `json:"table"`
	Recipient string `json:"recipient"`
	Source    string `json:"source"`
}

func (t *tableTrail) noteChange(file *subjects.File, source string) {
	if file.Named == nil || !file.Named.IsChangeFile || file.Named.Mentioned.From < t.LastVersion {
		return
	}
	if version := file.Named.Mentioned.From; version > t.LastVersion {
		t.LastVersion, t.LastChanges = version, nil
	}
	t.LastChanges = t.LastChanges.Add(source)
}

// Unfetched lists what the readers of a table's feed who have the person lack of the last change to the person's rows.
func (l *Ledger) Unfetched(ctx context.Context, trail Trail, table string) (all []Awaited, err error) {
	t := trail[table]
	if t == nil {
		return nil, nil
	}
	bySource, err := l.fetchesOf(ctx, table)
	for id, r := range t.receipts(bySource) {
		if o := l.recipients[id]; !r.sure || !l.feedReaders[[2]string{table, id}] || o == nil || o.State != catalog.Live {
			continue
		}
		for _, source := range t.LastChanges.List() {
			if !slices.ContainsFunc(bySource[source], func(f fetch) bool { return f.recipient == id }) {
				all = append(all, Awaited{table, id, source})
			}
		}
	}
	slices.SortFunc(all, func(a, b Awaited) int {
		return cmp.Or(cmp.Compare(a.Recipient, b.Recipient), cmp.Compare(a.Source, b.Source))
	})
	return all, err
}

// AllFetched reports whether there is nothing left to wait for.
func AllFetched(ctx context.Context, q metastore.Querier, all []Awaited) (bool, error) {
	for _, a := range all {
		found, err := metastore.Column[string](ctx, q,
			"SELECT digest FROM recipient_fetches WHERE object = ? AND recipient = ? AND source = ? LIMIT 1", a.Table, a.Recipient, a.Source)
		if len(found) == 0 {
			return false, err
		}
	}
	return true, nil
}
