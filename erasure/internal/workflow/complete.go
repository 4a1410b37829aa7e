package workflow

import (
	"cmp"
	"context"
	"time"

	"github.com/govd/govd/audit"
	"github.com/govd/govd/erasure/internal/certificate"
	"github.com/govd/govd/internal/governance/certify"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/privacy/report"
	"github.com/govd/govd/internal/privacy/subjects"
)

// complete gives each case its outcome.
func (p *Pass) complete(ctx context.Context) error {
	purged, err := p.purgeDerived(ctx)
	if err != nil {
		return err
	}
	if err := p.announce(ctx, "certify"); err != nil {
		return err
	}
	since := p.verified
	if purged {
		since = time.Now()
	}
	// Even if every table is local, a cache may have files that were read from a bucket.
	if err := p.ForgetCopies(ctx, since); err != nil {
		return err
	}
	// Deleted vault entries must be gone from disk before the erasure is reported as complete.
	if err := p.Gate.DB.Scrub(ctx); err != nil {
		return err
	}
	if err := p.report(ctx, false); err != nil {
		return err
	}
	lasting, err := p.lastingRestrictions(ctx)
	if err != nil {
		return err
	}
	err = p.save(ctx, func(tx *metastore.Tx) error {
		if err := p.checkHolds(ctx, tx); err != nil {
			return err
		}
		if err := p.redactOfficerNotes(ctx, tx, lasting); err != nil {
			return err
		}
		for _, c := range p.cases {
			if err := p.conclude(ctx, tx, c); err != nil {
				return err
			}
		}
		var gone []*subjects.Person
		for _, c := range p.cases {
			if !c.Open {
				gone = append(gone, c.Record.Person)
			}
		}
		err := p.Requests.ForgetSuccessions(ctx, tx, func(s subjects.Succession) bool { return s.Concerns(gone) })
		return cmp.Or(err, p.closeRelated(ctx, tx, lasting))
	})
	if err != nil {
		return err
	}
	return p.Gate.DB.Scrub(ctx)
}

// conclude records the outcome that follows from a case's report. A request stays open, and keeps its encryption
// key, only if the outcome is partial. A retention never stays open: the next retention picks up what is left.
func (p *Pass) conclude(ctx context.Context, tx *metastore.Tx, c *Case) error {
	c.Complete(c.Report.Outcome())
	c.Event, c.Open = audit.NewID(), c.Outcome == report.Partial && !p.expires()
	c.Record.Person.Settled = c.Planned.People <= 1
	c.Held = c.Open && p.holds.Any()
	e := event(c, "certify")
	e.ID, e.Params["outcome"], e.Params[certify.DigestParameter] = c.Event, c.Outcome, certificate.BodyOf(c.Request).Digest()
	for _, t := range c.Report.Tables {
		e.Objects = append(e.Objects, t.Name)
	}
	return p.Gate.Audit.RecordIn(ctx, tx, e)
}
