package workflow

import (
	"context"
	"maps"
	"slices"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/privacy/report"
	"github.com/govd/govd/internal/privacy/requests/store"
	"github.com/govd/govd/internal/privacy/subjects"
	"github.com/govd/govd/internal/privacy/subjects/graph"
)

// rowAt addresses a stored row.
type rowAt struct {
	table, file string
	row         int64
}

// lastingRestrictions finds the erased people's restrictions of processing that still have rows to hide, and names
// them in the reports. The result is keyed by request id. If a restriction lasts only for rows that ON ERASE KEEP
// leaves, its value is the person reduced to those rows' keys; otherwise its value is nil.
func (p *Pass) lastingRestrictions(ctx context.Context) (map[string]*subjects.Person, error) {
	var all, related []*Case
	err := p.Gate.DB.View(ctx, func(q metastore.Querier) (err error) {
		all, err = p.Requests.Restrictions(ctx, q)
		return err
	})
	if err != nil || len(all) == 0 {
		return nil, err
	}
	var erased []*Case
	search := p.Holds.Search()
	for _, c := range p.cases {
		marks := c.Record.Person.Marks()
		for _, r := range all {
			if c.Report.Outcome() != report.Partial && r.Record.Person.Among(marks) {
				related, erased, search.People = append(related, r), append(erased, c), append(search.People, r.Record.Person.AsGiven())
			}
		}
	}
	if related == nil {
		return nil, nil
	}
	folders, err := search.Run(ctx, p.raw, p.graph)
	lasting, going := map[string]*subjects.Person{}, map[rowAt]bool{}
	eachVerdict(p.folders, func(at rowAt, _ *subjects.Hit, v subjects.Verdict) { going[at] = going[at] || v.Changes() })
	eachVerdict(folders, func(at rowAt, h *subjects.Hit, v subjects.Verdict) {
		if h.Live && v.Identity != "" && !going[at] {
			lasting[related[v.Person].ID] = nil
		}
	})
	for i, r := range related {
		a := reportBuilder{Report: erased[i].Report}
		if _, lasts := lasting[r.ID]; lasts {
			a.keep("request "+r.ID,
				"this "+r.Type+" has other identities, which still lead to rows, so it stays in force and keeps them "+
					"all, encrypted",
				"erase those too, or lift it")
		} else if kept := p.keeping(slices.Index(p.cases, erased[i])); kept != nil {
			lasting[r.ID] = erased[i].Record.Person.KeysAlone(kept)
			a.keep("request "+r.ID,
				"this "+r.Type+" stays in force for the rows that are kept, and knows them by their keys alone",
				"lift it when they may be used")
		}
	}
	return lasting, err
}

// keeping lists the tables that have a row of a person's which their erasure leaves as it is.
func (p *Pass) keeping(person int) (all []*graph.Table) {
	for _, f := range p.folders {
		kept := false
		eachVerdict([]*subjects.Folder{f}, func(_ rowAt, _ *subjects.Hit, v subjects.Verdict) {
			kept = kept || f.State == catalog.Live && v.Person == person && v.About() && v.Fate == subjects.Kept
		})
		if kept {
			all = append(all, f.Table)
		}
	}
	return all
}

func eachVerdict(folders []*subjects.Folder, visit func(rowAt, *subjects.Hit, subjects.Verdict)) {
	for _, f := range folders {
		for file, h := range f.Hits() {
			for _, v := range h.Verdicts {
				visit(rowAt{f.ID, file.Name, h.Row}, h, v)
			}
		}
	}
}

// related lists the open requests that end with the erasures: the people's own requests, and any whose export
// archive mentions them. A restriction does not end while it may still have rows to hide.
func (p *Pass) related(ctx context.Context, q metastore.Querier, lasting map[string]*subjects.Person) (ending []*store.Request, err error) {
	others, err := store.Opened(ctx, q, store.Access, store.Portability, store.Rectification, store.Restriction, store.Objection)
	if len(others) == 0 || p.expires() {
		return nil, err
	}
	everyone, gone := subjects.Strings{}, subjects.Strings{}
	for _, c := range p.cases {
		marks := c.Record.Person.Marks()
		if maps.Copy(everyone, marks); c.Report.Outcome() != report.Partial {
			maps.Copy(gone, marks)
		}
	}
	for _, r := range others {
		record, err := p.Requests.SubjectRecord(ctx, q, r.ID)
		if err != nil {
			return nil, err
		}
		concerned := !r.Restricts() && (record.Person.Among(everyone) || p.needles.Data.Finder().Any(record.Archive))
		if _, lasts := lasting[r.ID]; !lasts && (concerned || record.Person.Among(gone)) {
			ending = append(ending, r)
		}
	}
	return ending, nil
}

// planEndings names in a plan the requests that its erasure would end.
func (p *Pass) planEndings(ctx context.Context, plan *report.Report) error {
	lasting, err := p.lastingRestrictions(ctx)
	if err != nil {
		return err
	}
	return p.Gate.DB.View(ctx, func(q metastore.Querier) error {
		ending, err := p.related(ctx, q, lasting)
		for _, r := range ending {
			plan.Ends = append(plan.Ends, report.Ending{ID: r.ID, Type: r.Type, Archive: r.Exports() && r.Ended()})
		}
		return err
	})
}

// closeRelated destroys what the related requests hold of the people.
func (p *Pass) closeRelated(ctx context.Context, tx *metastore.Tx, lasting map[string]*subjects.Person) error {
	for id, bare := range lasting {
		r, err := store.Get(ctx, tx, id)
		if err == nil && bare != nil && r.Open {
			err = p.Requests.Save(ctx, tx, r, store.NewSubjectRecord(bare))
		}
		if err != nil {
			return err
		}
	}
	ending, err := p.related(ctx, tx, lasting)
	for _, r := range ending {
		if r.Open = false; !r.Ended() {
			r.Status, r.Step, r.Report = store.Cancelled, "", nil
		}
		if err := p.Requests.Save(ctx, tx, r, nil); err != nil {
			return err
		}
		if err := p.Gate.Audit.RecordIn(ctx, tx, event(&Case{Request: r}, "closeRelated")); err != nil {
			return err
		}
	}
	return err
}
