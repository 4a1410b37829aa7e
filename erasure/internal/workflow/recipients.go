package workflow

import (
	"context"
	"time"

	"github.com/govd/govd/erasure/internal/purge"
	"github.com/govd/govd/internal/privacy/recipients"
	"github.com/govd/govd/internal/privacy/report"
	"github.com/govd/govd/internal/privacy/requests/store"
)

// followToRecipients adds the last search to the cases' trails.
func (p *Pass) followToRecipients(ctx context.Context) error {
	if p.expires() {
		return nil
	}
	ledger, err := recipients.Read(ctx, p.Gate.DB)
	if err != nil {
		return err
	}
	return ledger.Follow(ctx, p.folders, func(person int) recipients.Subject { return p.cases[person].Record.Subject() })
}

// awaitRecipients leaves cases waiting while a recipient who follows a change feed has yet to fetch their delete, and
// the grace period lasts. After that it notes who has missed it.
func (p *Pass) awaitRecipients(ctx context.Context, plans []*purge.Plan) (waiting bool, err error) {
	ledger, err := recipients.Read(ctx, p.Gate.DB)
	if err != nil {
		return false, err
	}
	for _, c := range p.cases {
		c.AwaitedFetches = nil
		for _, plan := range plans {
			unfetched, err := ledger.Unfetched(ctx, c.Record.Trail, plan.ID)
			if err != nil {
				return false, err
			}
			if len(unfetched) > 0 && c.GraceEnds.IsZero() {
				c.GraceEnds = time.Now().Add(p.ConsumerGrace).UTC()
			}
			for _, a := range unfetched {
				if time.Now().Before(c.GraceEnds) {
					c.Step, c.AwaitedFetches, waiting = store.AwaitingConsumers, append(c.AwaitedFetches, a), true
					continue
				}
				c.Record.Kept = report.AddOnce(c.Record.Kept, report.Finding{
					Place:  "recipient " + ledger.Label(a.Recipient) + " of " + plan.FullName(),
					Cause:  "it had not fetched the delete in time, and the change feed no longer shows it",
					Remedy: "have it read the table afresh and drop its older copy, which holds the person",
				})
			}
		}
	}
	return waiting, nil
}
