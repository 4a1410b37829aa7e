package workflow

import (
	"context"
	"slices"

	"github.com/govd/govd/erasure/internal/purge"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/privacy/holds"
	"github.com/govd/govd/internal/privacy/report"
	"github.com/govd/govd/internal/privacy/requests/store"
	"github.com/govd/govd/internal/privacy/subjects"
)

// errHoldsChanged ends a pass when a legal hold is placed or lifted, so that the next pass starts from the current
// holds.
var errHoldsChanged = fault.New(fault.Conflict, "a hold was placed or lifted meanwhile")

const holdRemedy = "lift the hold when it may go, and the rest is done with no new request"

// expires reports whether the pass is for a retention, which runs alone.
func (p *Pass) expires() bool { return p.cases[0].Type == store.Retention }

// survey finds the rows under legal hold and, for a retention, removes them from the search's hits. It runs after
// the search, so that it sees every file that the search saw.
func (p *Pass) survey(ctx context.Context) error {
	err := p.holds.Update(ctx)
	clear(p.held)
	for _, f := range p.folders {
		if h := p.holds.Table(f.ID); h != nil {
			p.held[f.ID] = h
		}
		for _, file := range f.Files {
			file.Hits = slices.DeleteFunc(file.Hits, func(h *subjects.Hit) bool {
				return p.expires() && p.holds.Row(f.ID, file.Name, h.Row) != nil
			})
		}
	}
	return err
}

func (p *Pass) checkHolds(ctx context.Context, q metastore.Querier) error {
	latest, err := holds.Revision(ctx, q)
	if err == nil && latest != p.holds.Revision {
		return errHoldsChanged
	}
	return err
}

// blocked reports whether a table must be left as it is.
func (p *Pass) blocked(table string) bool { return p.stuck[table] != nil || p.held[table] != nil }

// holdIfLastCopy marks a table as held if its purge would destroy the last copy of a row under legal hold.
func (p *Pass) holdIfLastCopy(ctx context.Context, plan *purge.Plan) error {
	var doomed []string
	for _, file := range slices.Concat(plan.Holders, plan.Strays) {
		if plan.Takes(file, func(row int64) bool { return p.holds.Row(plan.ID, file.Name, row) != nil }) {
			doomed = append(doomed, file.Name)
		}
	}
	for _, file := range plan.Files {
		// Without the log, an old file is there but cannot be queried.
		if plan.CutsLog() && file.Named != nil {
			doomed = append(doomed, file.Name)
		}
	}
	last, err := p.holds.Irreplaceable(ctx, plan.ID, doomed)
	for _, h := range last {
		p.held[plan.ID] = h
	}
	return err
}

// heldReport is the report on a person who is under a hold, or nil for anyone else.
func (p *Pass) heldReport(person int) *report.Report {
	c := p.cases[person]
	h := p.holds.Person(c.Record.Person)
	if h == nil || p.expires() {
		return nil
	}
	a := reportBuilder{Pass: p, Report: report.New()}
	a.obstacle("the person's rows", "they are under "+h.String(), holdRemedy)
	a.IdentitiesFound = c.Record.Person.FoundIdentities()
	for _, f := range p.folders {
		t, found := newTable(f), false
		eachVerdict([]*subjects.Folder{f}, func(_ rowAt, h *subjects.Hit, v subjects.Verdict) {
			if v.Person == person && (v.About() || v.Changes()) {
				if found = true; h.Live {
					t.Held++
				}
			}
		})
		if found {
			a.Tables = append(a.Tables, t)
		}
	}
	a.withhold()
	return a.Report
}

// endHeldCases ends as partial the cases of people under legal hold, and reports whether there were any.
func (p *Pass) endHeldCases(ctx context.Context) (bool, error) {
	var held []*Case
	for i, c := range p.cases {
		if r := p.heldReport(i); r != nil {
			c.Report, held = r, append(held, c)
		}
	}
	if held == nil {
		return false, nil
	}
	return true, p.Gate.DB.Update(ctx, func(tx *metastore.Tx) error {
		for _, c := range held {
			if latest, err := store.Get(ctx, tx, c.ID); err != nil {
				return err
			} else if latest.Ended() {
				continue
			}
			if err := p.conclude(ctx, tx, c); err != nil {
				return err
			}
			// The subject record is not saved: this search's findings can be found again, and what was acted on is already
			// stored.
			if err := p.Requests.Save(ctx, tx, c.Request, nil); err != nil {
				return err
			}
		}
		return p.checkHolds(ctx, tx)
	})
}
