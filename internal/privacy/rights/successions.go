package rights

import (
	"context"
	"fmt"
	"slices"

	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/privacy/requests/store"
	"github.com/govd/govd/internal/privacy/subjects"
	"github.com/govd/govd/pii/identifier"
)

// recordSuccessions keeps the link from a corrected identity to those that it replaces, which old versions go on holding.
func (j *job) recordSuccessions(ctx context.Context, tx *metastore.Tx, c *store.Correction, replaced []*string) error {
	for _, kind := range j.subjectTypes(c) {
		for _, old := range replaced {
			if c.Value == nil || old == nil || !identifier.Identifies(kind, *old) || identifier.Same(kind, *old, *c.Value) {
				continue
			}
			s := subjects.Succession{Type: kind, Old: subjects.Key(*old), New: subjects.Key(*c.Value), Place: placeOf(c),
				Left: j.search.Holding(0, kind, *old)}
			for _, copied := range j.copies(c) {
				if _, holds := s.Left[copied.Object]; holds && !copied.computed {
					s.Left[copied.Object] = 0 // about to be corrected
				}
			}
			if err := j.requests.Store.AddSuccession(ctx, tx, s); err != nil {
				return err
			}
		}
	}
	return nil
}

// earlierSuccessions lists the successions, except those that this request records: the request already knows whose
// its new values are.
func (j *job) earlierSuccessions(ctx context.Context) ([]subjects.Succession, error) {
	all, err := j.requests.Store.Successions(ctx)
	return slices.DeleteFunc(all, func(s subjects.Succession) bool {
		return slices.ContainsFunc(j.Record.Corrections, func(c store.Correction) bool {
			return c.Value != nil && *c.Value == string(s.New)
		})
	}), err
}

// questionNewIdentities says why a pending rectification must be approved for what it would write, or "".
// An identity that other rows already hold makes those rows the person's in every later request.
func (j *job) questionNewIdentities(ctx context.Context) (reason string, err error) {
	if j.Status != store.Pending {
		return "", nil
	}
	holders := subjects.NewPerson()
	for i := range j.Record.Corrections {
		c := &j.Record.Corrections[i]
		for _, kind := range j.subjectTypes(c) {
			if c.Value != nil && identifier.Identifies(kind, *c.Value) {
				holders.Identify(kind, *c.Value)
			}
		}
	}
	if holders.Identifiers == nil {
		return "", nil
	}
	err = j.step(ctx, "search", func(ctx context.Context, p *gate.Permit) error {
		folders, err := j.newSearch(holders).Run(ctx, p.Raw(), j.graph)
		for _, f := range folders {
			mine := j.folder(f.ID)
			if mine == nil || reason != "" {
				continue
			}
			unknown := theirRows(f)
			for at := range theirRows(mine) {
				delete(unknown, at)
			}
			if len(unknown) > 0 {
				reason = fmt.Sprintf("the new value already leads to %d rows of %s that are not known to be the "+
					"person's, and would make them theirs", len(unknown), f.Label())
			}
		}
		return err
	})
	return reason, err
}
