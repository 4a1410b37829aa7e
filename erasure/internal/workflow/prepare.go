package workflow

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/govd/govd/audit"
	"github.com/govd/govd/erasure/internal/deletion"
	"github.com/govd/govd/erasure/internal/purge"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/privacy/findings"
	"github.com/govd/govd/internal/privacy/report"
	"github.com/govd/govd/internal/privacy/requests/store"
	"github.com/govd/govd/internal/privacy/subjects"
)

// recordHits adds what a search found in a table to the subject records.
func (p *Pass) recordHits(ctx context.Context, f *subjects.Folder) error {
	for _, file := range f.Files {
		counts := map[int]report.Rows{}
		for _, h := range file.Hits {
			for _, v := range h.Verdicts {
				if !v.Changes() {
					continue
				}
				rows, record := counts[v.Person], p.cases[v.Person].Record
				rows.Add(count(h, v))
				counts[v.Person] = rows
				for _, place := range f.Personal {
					if v.Deletes() || slices.Contains(v.Null, place) {
						values := file.Values(h, place)
						record.Personal = record.Personal.Add(values...)
						record.Table(f.ID).Remember(values...)
						for _, value := range values {
							if len(p.graph.Vaults) > 0 && !subjects.Unmistakable(value) {
								record.Table(f.ID).AddShort(place, value)
							}
						}
					}
				}
			}
		}
		for person, rows := range counts {
			t := p.cases[person].Record.Table(f.ID)
			if _, known := t.Files[file.Name]; !known {
				t.Files[file.Name] = rows
			}
			if t.History.Mode == "" {
				t.History.Mode = purge.ModeOf(f)
			}
			if deletion.AppendOnly(f) {
				t.History.Note("the table is append-only; that is lifted for the erasure's own commit, and then restored")
			}
		}
		err := file.Texts(ctx, func(h *subjects.Hit) bool { deleted, _ := h.Edit(); return deleted }, func(h *subjects.Hit, text string) {
			for _, v := range h.Verdicts {
				if v.Deletes() && text != "" {
					t := p.cases[v.Person].Record.Table(f.ID)
					t.Remember(text)
				}
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func count(h *subjects.Hit, v subjects.Verdict) report.Rows {
	switch {
	case !h.Live:
		return report.Rows{Old: 1}
	case v.Deletes():
		return report.Rows{Deleted: 1}
	case v.Relation == subjects.Theirs:
		return report.Rows{Redacted: 1}
	case v.Relation == subjects.Shared:
		return report.Rows{Shared: 1}
	case v.Relation == subjects.Mentioning:
		return report.Rows{Edited: 1}
	}
	return report.Rows{Unlinked: 1}
}

// prepare saves the subject records, starts the pending requests and begins to suppress their people in new writes. It
// returns false if any request was cancelled, is held or needs approval; the other requests are then left
// unchanged.
func (p *Pass) prepare(ctx context.Context) (proceed bool, err error) {
	var starting []*Case
	var extents []store.Extent
	halted := map[*Case]string{}
	for i, c := range p.cases {
		if c.Status != store.Pending {
			continue
		}
		if starting = append(starting, c); extents == nil {
			extents = findings.Extents(&p.search, p.folders)
		}
		if reason := findings.Approval(c.Request, extents[i], p.question(i)); reason != "" {
			halted[c] = reason
		}
	}
	if len(halted) > 0 {
		return false, p.awaitApproval(ctx, halted)
	}
	if held, err := p.endHeldCases(ctx); held {
		return false, err
	}
	fingerprints, err := p.fingerprints(ctx)
	if err != nil {
		return false, err
	}
	err = p.save(ctx, func(tx *metastore.Tx) error {
		for _, c := range starting {
			if latest, err := store.Get(ctx, tx, c.ID); err != nil {
				return err
			} else if latest.Status != store.Pending {
				return errCancelled
			}
		}
		for _, c := range starting {
			c.Status = store.InProgress
			if err := p.Gate.Audit.RecordIn(ctx, tx, event(c, "prepare")); err != nil {
				return err
			}
		}
		return p.Fingerprints.Add(ctx, tx, fingerprints)
	})
	if errors.Is(err, errCancelled) {
		return false, nil
	}
	return err == nil, err
}

var errCancelled = errors.New("a request was cancelled")

func event(c *Case, step string) audit.Event {
	return audit.Event{Service: "erasure", Action: "erasure." + step, ActorName: "govd", Params: map[string]string{"requests": c.ID}}
}

// awaitApproval leaves requests waiting for approval, each with its plan.
func (p *Pass) awaitApproval(ctx context.Context, halted map[*Case]string) error {
	for c, reason := range halted {
		// Plan from the subject record as it was filed, since nothing has been acted on yet.
		record, err := p.Requests.SubjectRecord(ctx, p.Gate.DB, c.ID)
		if err != nil {
			return err
		}
		if _, err := NewInquiry(p.Env, p.raw, &Case{Request: c.Request, Record: record}).Plan(ctx); err != nil {
			return err
		}
		err = p.Gate.DB.Update(ctx, func(tx *metastore.Tx) error {
			latest, err := store.Get(ctx, tx, c.ID)
			if err != nil || latest.Status != store.Pending || latest.ApprovedBy != c.ApprovedBy {
				return err
			}
			c.Report.Approval = reason
			latest.Step, latest.Report, latest.Planned, latest.ApprovedBy = store.AwaitingApproval, c.Report, c.Planned, ""
			if err := p.Requests.Save(ctx, tx, latest, nil); err != nil {
				return err
			}
			return p.Gate.Audit.RecordIn(ctx, tx, event(c, "awaitApproval"))
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// question says why the search may have found more than one person, or "".
func (p *Pass) question(person int) string {
	if p.expires() {
		return ""
	}
	text := p.search.Question(person).Text
	for _, f := range p.folders {
		if p.matched[f] == nil {
			p.matched[f] = f.Matched()
		}
		for kind, people := range p.matched[f][person] {
			if people > p.ApprovalAbove {
				text = fmt.Sprintf("the %s matches %d people in %s, more than %d", kind, people, f.FullName(), p.ApprovalAbove)
			}
		}
	}
	if p.cases[person].Record.Person.NamedIn(text) {
		return "the identities may match someone else, in " + report.Withheld
	}
	return text
}
