package rights

import (
	"context"
	"errors"
	"slices"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/privacy/findings"
	"github.com/govd/govd/internal/privacy/recipients"
	"github.com/govd/govd/internal/privacy/requests/store"
	"github.com/govd/govd/internal/privacy/subjects"
	"github.com/govd/govd/internal/privacy/subjects/graph"
)

// maxBatch bounds the restrictions that share one search and one transaction.
const maxBatch = 1000

// nextBatch takes the first of the ready requests and, if that is a restriction or an objection, others of its type. A
// request that has failed runs alone, so that it cannot hold up the others. None overtakes a rectification, which may
// write the very identity that it names.
func nextBatch(ready []*store.Request) (batch []*store.Case, rest []*store.Request) {
	first := ready[0]
	batch = []*store.Case{{Request: first}}
	if !first.Restricts() || first.Failures > 0 {
		return batch, ready[1:]
	}
	for i, r := range ready[1:] {
		switch {
		case r.Type == store.Rectification || len(batch) == maxBatch:
			return batch, append(rest, ready[1+i:]...)
		case r.Type == first.Type && r.Failures == 0:
			batch = append(batch, &store.Case{Request: r})
		default:
			rest = append(rest, r)
		}
	}
	return batch, rest
}

// carryOut runs one batch.
func (s *Service) carryOut(ctx context.Context, batch []*store.Case) (err error) {
	if !batch[0].Restricts() {
		return (&job{Service: s, Case: batch[0]}).run(ctx)
	}
	for len(batch) > 0 && err == nil {
		batch, err = s.restrict(ctx, batch)
	}
	return err
}

// restrict puts restrictions into force, after one search for all their people. If some turn out to need approval, it
// stores only those, and returns the others to be searched for again: a row that two people share must not be hidden
// on account of a request that is not in force.
func (s *Service) restrict(ctx context.Context, batch []*store.Case) (again []*store.Case, err error) {
	search := s.newSearch()
	var all, waiting []*job
	for _, c := range batch {
		if c.Record, err = s.requests.Store.SubjectRecord(ctx, s.gate.DB, c.ID); fault.Is(err, fault.NotFound) {
			continue // withdrawn meanwhile
		} else if err != nil {
			return nil, err
		}
		all = append(all, &job{Service: s, Case: c, search: search, person: len(all)})
		search.People, search.ReadAll = append(search.People, c.Record.Person), search.ReadAll || c.ReadAll
	}
	if len(all) == 0 {
		return nil, nil
	}
	extents, err := s.findTogether(ctx, search, all)
	if err != nil {
		return nil, err
	}
	for _, j := range all {
		if j.awaitsApproval(extents[j.person], "") {
			waiting = append(waiting, j)
		} else {
			again = append(again, j.Case)
		}
	}
	if waiting != nil {
		return again, s.saveEach(ctx, waiting, func(tx *metastore.Tx, j *job) error {
			return j.saveIn(ctx, tx, nil, "awaitApproval")
		})
	}
	search.DropShared()
	return nil, s.saveEach(ctx, all, func(tx *metastore.Tx, j *job) error {
		j.Status = store.InProgress
		if err := j.saveIn(ctx, tx, nil, "prepare"); err != nil {
			return err
		}
		j.conclude()
		return j.saveIn(ctx, tx, j.Record, "complete")
	})
}

// saveEach calls save for each job in one transaction. A request that was withdrawn does not fail the others.
func (s *Service) saveEach(ctx context.Context, all []*job, save func(*metastore.Tx, *job) error) error {
	return s.gate.DB.Update(ctx, func(tx *metastore.Tx) error {
		for _, j := range all {
			if err := save(tx, j); err != nil && !errors.Is(err, errWithdrawn) {
				return err
			}
		}
		return nil
	})
}

// findTogether runs the search that some jobs share, and starts each one's report. It returns their extents.
func (s *Service) findTogether(ctx context.Context, search *subjects.Search, all []*job) ([]store.Extent, error) {
	var g *graph.Graph
	var folders []*subjects.Folder
	var orphans []subjects.Orphans
	err := s.gate.Unattended(ctx, gate.Call{Service: "privacy", Action: all[0].Type + ".search"}, func(r *gate.Request) {
		for _, j := range all {
			r.Note("requests", j.ID)
		}
	}, func(ctx context.Context, p *gate.Permit) (err error) {
		if g, err = graph.Load(ctx, s.gate.DB); err != nil {
			return err
		}
		if folders, err = search.Run(ctx, p.Raw(), g); err == nil {
			orphans, err = search.Orphans(ctx, folders, func(subjects.RowKey) bool { return false })
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	folders = liveFolders(folders)
	unclaimed, err := search.UnclaimedTokens(ctx, folders)
	if err != nil {
		return nil, err
	}
	ledger, err := recipients.Read(ctx, s.gate.DB)
	if err != nil {
		return nil, err
	}
	var divided []dividedFolder
	for _, f := range folders {
		divided = append(divided, divide(f))
	}
	for _, j := range all {
		j.graph, j.orphans = g, orphans
		for _, d := range divided {
			j.folders = append(j.folders, d.of(j.person))
		}
		if err := j.startReport(ctx, unclaimed[j.person], ledger); err != nil {
			return nil, err
		}
		j.folders = nil // or a batch would hold a list of all the lake's files for each request
	}
	return findings.Extents(search, folders), nil
}

// dividedFolder is a folder whose hits are sorted by person.
type dividedFolder struct {
	// bare is the folder without any hits.
	bare subjects.Folder
	// hits are by person, and then by the file's index. Each has only that person's verdict.
	hits map[int]map[int][]*subjects.Hit
}

func divide(f *subjects.Folder) dividedFolder {
	d := dividedFolder{*f, map[int]map[int][]*subjects.Hit{}}
	d.bare.Files = slices.Clone(f.Files)
	for i, file := range f.Files {
		d.bare.Files[i] = withHits(file, nil)
		for _, h := range file.Hits {
			for _, v := range h.Verdicts {
				if d.hits[v.Person] == nil {
					d.hits[v.Person] = map[int][]*subjects.Hit{}
				}
				own := &subjects.Hit{Row: h.Row, Live: h.Live, Verdicts: []subjects.Verdict{v}}
				d.hits[v.Person][i] = append(d.hits[v.Person][i], own)
			}
		}
	}
	return d
}

// of returns the folder with one person's hits.
func (d dividedFolder) of(person int) *subjects.Folder {
	f := d.bare
	if len(d.hits[person]) > 0 {
		f.Files = slices.Clone(f.Files)
	}
	for i, hits := range d.hits[person] {
		f.Files[i] = withHits(f.Files[i], hits)
	}
	return &f
}

func withHits(file *subjects.File, hits []*subjects.Hit) *subjects.File {
	copied := *file
	copied.Hits = hits
	return &copied
}
