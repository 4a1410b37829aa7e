package workflow

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/govd/govd/cdf"
	"github.com/govd/govd/erasure/internal/deletion"
	"github.com/govd/govd/erasure/internal/purge"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/privacy/report"
	"github.com/govd/govd/internal/privacy/requests/store"
	"github.com/govd/govd/internal/privacy/subjects"
	"github.com/govd/govd/internal/tables"
	"github.com/govd/govd/lakehouse"
)

// maxPurges is how many times one pass may purge one table. Whatever is left after that is reported.
const maxPurges = 6

func (p *Pass) delete(ctx context.Context, permit *gate.Permit) error {
	p.drained = time.Time{}
	d := deletion.Deleter{Permit: permit}
	for _, f := range p.folders {
		if !p.deletable(f) {
			continue
		}
		if slices.ContainsFunc(f.Files, func(file *subjects.File) bool { return file.Stale }) {
			p.refreshes[f.ID]++
		}
		d.Uploaded = func(ctx context.Context, files []tables.Digest) error {
			for _, file := range files {
				if file.Origin != nil {
					p.copies[file.Name] = file
				}
			}
			return p.noteChangeFiles(ctx, f, files)
		}
		err := d.Advance(ctx, f)
		if errors.Is(err, lakehouse.ErrConflict) {
			p.dropRowCounts(f)
			continue
		}
		if err := p.markIfStuck(f, err); err != nil {
			return err
		}
		if p.stuck[f.ID] != nil {
			if err := d.Restore(ctx, f); f.Note(err) != nil {
				return err
			}
		}
	}
	return nil
}

// noteChangeFiles stores the names of the change files that are about to be
// committed, where a search might not recognize their rows.
func (p *Pass) noteChangeFiles(ctx context.Context, f *subjects.Folder, files []tables.Digest) error {
	if !f.LinkedByDroppedColumn() {
		return nil
	}
	for _, c := range p.cases {
		for _, file := range files {
			if t := c.Record.Tables[f.ID]; t != nil && strings.HasPrefix(file.Name, "_change_data/") {
				t.ChangeFiles = append(t.ChangeFiles, file.Name)
			}
		}
	}
	return p.save(ctx, nil)
}

func (p *Pass) claimChangeFiles(ctx context.Context, f *subjects.Folder) error {
	for i, c := range p.cases {
		t := c.Record.Tables[f.ID]
		if t == nil || t.ChangeFiles == nil {
			continue
		}
		for _, file := range f.Files {
			if slices.Contains(t.ChangeFiles, file.Name) {
				if err := file.Claim(ctx, i, t.Values); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// markIfStuck marks a table as stuck if err is a lasting failure, so that the pass goes on without the table. It returns
// any other error.
func (p *Pass) markIfStuck(f *subjects.Folder, err error) error {
	if subjects.Lasting(err) {
		p.stuck[f.ID] = err
		return nil
	}
	return err
}

// dropRowCounts drops the row counts of a table's live files after a commit conflict. The other writer may have moved the
// rows to new files, where the next search would count them twice.
func (p *Pass) dropRowCounts(f *subjects.Folder) {
	for _, c := range p.cases {
		for _, file := range f.Files {
			if t := c.Record.Tables[f.ID]; t != nil && file.Live >= 0 {
				delete(t.Files, file.Name)
			}
		}
	}
}

// plans works out the purges that are not empty.
func (p *Pass) plans(ctx context.Context) (plans []*purge.Plan, err error) {
	for _, f := range p.folders {
		e := purge.Evidence{Identifiers: p.needles.Traces, InRows: p.needles.Data, Uncut: p.needles.Uncut, Editable: editable,
			Mentioning: p.mentioning(f), NoKeeping: p.noKeeping[f.ID]}
		involved := len(e.Mentioning) > 0
		for _, c := range p.cases {
			if t := c.Record.Tables[f.ID]; t != nil {
				e.Values, involved = e.Values.Add(t.Values.List()...), true
			}
		}
		if !involved || p.blocked(f.ID) || f.Snapshot == nil || p.purges[f.ID] >= maxPurges {
			continue
		}
		plan, err := purge.Prepare(ctx, f, e)
		if err == nil {
			err = p.holdIfLastCopy(ctx, plan)
		}
		if err := p.markIfStuck(f, err); err != nil {
			return nil, err
		}
		if !p.blocked(f.ID) && !plan.Empty() {
			plans = append(plans, plan)
		}
	}
	return plans, nil
}

// strayIsYoung reports whether any stray file was first seen after the last drain began. Such a file may still be a
// writer's work in progress.
func (p *Pass) strayIsYoung(plans []*purge.Plan) (young bool) {
	for _, plan := range plans {
		for _, file := range plan.Strays {
			key := [2]string{plan.ID, file.Name}
			if p.strays[key].IsZero() {
				p.strays[key] = time.Now()
			}
			young = young || p.strays[key].After(p.drained)
		}
	}
	return young
}

// drain waits until nothing that could still write the people is running.
func (p *Pass) drain(ctx context.Context, plans []*purge.Plan) error {
	var until time.Time
	p.strayIsYoung(plans)
	for _, plan := range plans {
		for _, file := range plan.Strays {
			if at := file.Modified.Add(p.StrayWait); at.After(until) {
				until = at
			}
		}
	}
	if err := p.announce(ctx, "drain"); err != nil {
		return err
	}
	began := time.Now()
	if err := p.Gate.Drain(ctx, p.StatementWait); err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(min(time.Until(until), p.StrayWait)):
	}
	p.drained, p.refreshed = began, false
	return nil
}

// involved lists the cases that a purge is for.
func (p *Pass) involved(plan *purge.Plan) (cases []*Case) {
	mentioned := map[int]bool{}
	for _, file := range p.swept[plan.ID] {
		for place := range file.Mentions {
			mentioned[place.Owner] = true
		}
	}
	for i, c := range p.cases {
		if c.Record.Tables[plan.ID] != nil || mentioned[i] {
			cases = append(cases, c)
		}
	}
	return cases
}

// Lagging lists a table's outside consumers that have yet to read a version.
func Lagging(ctx context.Context, q metastore.Querier, table string, version int64) ([]cdf.Consumer, error) {
	all, err := cdf.Consumers(ctx, q, table)
	return slices.DeleteFunc(all, func(c cdf.Consumer) bool { return c.Owner == "" || c.Next > version || c.MustResync() }), err
}

// awaitConsumers leaves cases waiting while a consumer has yet to read changes
// that their purge would take, and the grace period lasts.
func (p *Pass) awaitConsumers(ctx context.Context, plans []*purge.Plan) (waiting bool, err error) {
	if waiting, err = p.awaitRecipients(ctx, plans); err != nil {
		return false, err
	}
	for _, plan := range plans {
		for _, c := range p.involved(plan) {
			// Keep waiting for the version first recorded. If later commits moved it, a busy table would never be
			// purged.
			version, marked := c.Awaited[plan.ID]
			if !marked {
				version = plan.Through
			}
			lagging, err := Lagging(ctx, p.Gate.DB, plan.ID, version)
			if err != nil {
				return false, err
			}
			if len(lagging) == 0 {
				continue
			}
			if c.Awaited == nil {
				c.Awaited, c.GraceEnds = map[string]int64{}, time.Now().Add(p.ConsumerGrace).UTC()
			}
			if c.Awaited[plan.ID] = version; time.Now().Before(c.GraceEnds) {
				c.Step, waiting = store.AwaitingConsumers, true
			}
		}
	}
	if !waiting {
		return false, nil
	}
	return true, p.save(ctx, nil)
}

func (p *Pass) noteLosses(plans []*purge.Plan) {
	for _, plan := range plans {
		for _, c := range p.involved(plan) {
			t := c.Record.Table(plan.ID)
			if t.History.Mode != purge.Vacuum {
				t.History.Mode = plan.Mode
			}
			t.History.VersionsLost, t.History.ChangesLost = t.History.VersionsLost.Union(plan.VersionsLost),
				t.History.ChangesLost.Union(plan.ChangesLost)
			t.History.Note(plan.Notes...)
		}
		doomed := map[string]bool{}
		for _, file := range slices.Concat(plan.Holders, plan.Strays) {
			doomed[file.Name] = true
		}
		for _, file := range p.swept[plan.ID] {
			for place := range file.Mentions {
				t := p.cases[place.Owner].Record.Table(plan.ID)
				if _, known := t.Files[file.Name]; !known && doomed[file.Name] {
					t.Files[file.Name] = report.Rows{}
				}
			}
		}
	}
}

func (p *Pass) purge(ctx context.Context, permit *gate.Permit, plans []*purge.Plan) error {
	p.drained = time.Time{}
	p.BeforePurge(ctx)
	p.noteLosses(plans)
	for _, plan := range plans {
		if err := p.abandon(ctx, plan, plan.Through); err != nil {
			return err
		}
	}
	if err := p.save(ctx, nil); err != nil {
		return err
	}
	for _, plan := range plans {
		u := purge.Purger{Permit: permit, Scratch: p.Gate.DB.Scratch(), Copies: p.copies,
			Abandon: func(ctx context.Context, through int64) error { return p.abandon(ctx, plan, through) }}
		err := u.Run(ctx, plan)
		p.purges[plan.ID]++
		delete(p.swept, plan.ID)
		p.sweeper.Forget(plan.ID)
		for _, file := range plan.Holders {
			p.search.Forget(file)
		}
		if errors.Is(err, purge.ErrCannotKeep) {
			p.noKeeping[plan.ID] = true
		} else if err := p.markIfStuck(plan.Folder, err); err != nil && !errors.Is(err, lakehouse.ErrConflict) {
			return err
		}
	}
	return nil
}

// abandon tells the consumers that have not read through a version to resynchronize, and names them in the
// certificates.
func (p *Pass) abandon(ctx context.Context, plan *purge.Plan, through int64) error {
	lagging, err := Lagging(ctx, p.Gate.DB, plan.ID, through)
	if len(lagging) == 0 {
		return err
	}
	return p.save(ctx, func(tx *metastore.Tx) error {
		for _, consumer := range lagging {
			if err := consumer.Abandon(ctx, tx, through); err != nil {
				return err
			}
			finding := report.Finding{
				Place:  fmt.Sprintf("consumer %s of %s", consumer.Name, plan.FullName()),
				Cause:  "it had not read the change feed in time, and was told to resynchronize",
				Remedy: "have it read the table afresh and drop its older copy, which may hold the person",
			}
			for _, c := range p.involved(plan) {
				c.Record.Kept = report.AddOnce(c.Record.Kept, finding)
			}
		}
		return nil
	})
}
