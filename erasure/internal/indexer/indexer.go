// Package indexer keeps the index of files up to date in the background, and checks it against the files.
package indexer

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/govd/govd/audit"
	"github.com/govd/govd/erasure/internal/suppression"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/jobs"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/privacy/index"
	"github.com/govd/govd/internal/privacy/subjects"
	"github.com/govd/govd/internal/privacy/subjects/graph"
	"github.com/govd/govd/internal/storage"
	"github.com/govd/govd/internal/tables"
	"github.com/govd/govd/internal/webhooks"
)

const (
	lease = "index"
	// stepLength is about how long building holds one permit. An erasure waits for whatever began before it.
	stepLength = 2 * time.Second
	// restFactor makes rereading take at most a hundredth of the time.
	restFactor = 100
)

// Indexer does the background work of one process. Each of its methods is for one goroutine.
type Indexer struct {
	Gate    *gate.Gate
	Tables  *tables.Tables
	Notices *webhooks.Outbox
	Index   *index.Index
	// Resting says until when Reread does nothing.
	Resting time.Time

	// built has what Build last found of each table, by id.
	built map[string]builtTable
	// unread has the tables that Reread has yet to visit in this round.
	unread []string
}

type builtTable struct {
	// state changes with each commit, and with the tags and keys that lead a search to the table.
	state   string
	entries map[string]bool
}

// Build gives an entry to each file that has none, whoever wrote it, and deletes the entries of files that have gone.
func (x *Indexer) Build(ctx context.Context) error {
	g, err := graph.Load(ctx, x.Gate.DB)
	if err != nil {
		return err
	}
	current, changed := map[string]builtTable{}, map[*graph.Table]string{}
	for _, t := range g.Tables {
		if state := x.state(ctx, t); state == x.built[t.ID].state {
			current[t.ID] = x.built[t.ID]
		} else {
			changed[t] = state
		}
	}
	if len(changed) == 0 && len(current) == len(x.built) {
		return nil
	}
	return jobs.IfFree(ctx, x.Gate.DB, lease, func(ctx context.Context) error {
		listing, keep := x.Index.List(ctx), map[string]bool{}
		// One table that cannot be read must not keep the others from being indexed.
		var failures error
		for t, state := range changed {
			entries, err := x.buildTable(ctx, listing, t)
			if failures = errors.Join(failures, err); err == nil {
				current[t.ID] = builtTable{state, entries}
			}
		}
		if x.built = current; failures != nil {
			return failures
		}
		for _, t := range current {
			maps.Copy(keep, t.entries)
		}
		return listing.Prune(ctx, keep)
	})
}

func (x *Indexer) state(ctx context.Context, t *graph.Table) string {
	outline, err := x.Tables.Outline(ctx, t.Object)
	state := fmt.Sprint(outline.Version, err == nil)
	for _, a := range t.Anchors {
		state += " " + a.Signature()
	}
	return state
}

// buildTable returns the names of the table's entries.
func (x *Indexer) buildTable(ctx context.Context, listing *index.Listing, t *graph.Table) (entries map[string]bool, err error) {
	var folder *subjects.Folder
	var files []*subjects.File
	for err == nil && (folder == nil || len(files) > 0) {
		err = x.reading(ctx, "index.build", t, func(ctx context.Context, p *gate.Permit) (err error) {
			if folder == nil {
				if folder, err = subjects.List(ctx, x.Tables, p.Raw(), t); err != nil {
					return err
				}
				folder.UseIndex(listing)
				files = folder.Files
			}
			for until := time.Now().Add(stepLength); len(files) > 0 && time.Now().Before(until); files = files[1:] {
				if err := folder.Index.Build(ctx, files[0].Info); !unindexable(err) && err != nil {
					return err
				}
			}
			return nil
		})
	}
	if err != nil {
		return nil, err
	}
	return subjects.IndexEntries(folder), nil
}

// unindexable reports whether a file has gone, has changed, or is no Parquet file. A search reads what is there.
func unindexable(err error) bool {
	return errors.Is(err, storage.ErrNotFound) || errors.Is(err, index.ErrChanged) || subjects.Lasting(err)
}

func (x *Indexer) reading(ctx context.Context, action string, t *graph.Table, read func(context.Context, *gate.Permit) error) error {
	return x.Gate.Unattended(storage.WithoutCaching(ctx), gate.Call{Service: "privacy", Action: action},
		func(r *gate.Request) { r.Note("table_id", t.ID) }, read)
}

// Reread checks some entries of the next table against their files, and rests for long enough that the checks slow
// nothing down. The files are picked at random, so that a restart favours none.
func (x *Indexer) Reread(ctx context.Context) error {
	began := time.Now()
	if began.Before(x.Resting) {
		return nil
	}
	defer func() { x.Resting = time.Now().Add(restFactor * time.Since(began)) }()
	g, err := graph.Load(ctx, x.Gate.DB)
	if err != nil {
		return err
	}
	if len(x.unread) == 0 {
		for _, i := range rand.Perm(len(g.Tables)) {
			x.unread = append(x.unread, g.Tables[i].ID)
		}
	}
	for len(x.unread) > 0 {
		t := g.Table(x.unread[0])
		if x.unread = x.unread[1:]; t != nil {
			return x.reading(ctx, "index.reread", t, func(ctx context.Context, p *gate.Permit) error { return x.reread(ctx, p, t) })
		}
	}
	return nil
}

func (x *Indexer) reread(ctx context.Context, p *gate.Permit, t *graph.Table) error {
	folder, err := subjects.List(ctx, x.Tables, p.Raw(), t)
	if err != nil {
		return err
	}
	folder.UseIndex(x.Index.List(ctx))
	until := time.Now().Add(stepLength)
	for _, i := range rand.Perm(len(folder.Files)) {
		if file := folder.Files[i].Info; folder.Index.Has(file) && time.Now().Before(until) {
			p.Count("files", 1)
			if wrong, err := folder.Index.Check(ctx, file); wrong {
				return errors.Join(err, x.report(ctx, t))
			} else if err != nil && !unindexable(err) {
				return err
			}
		}
	}
	return nil
}

// report says that an entry was wrong, and has the erased people looked for again.
func (x *Indexer) report(ctx context.Context, t *graph.Table) error {
	const message = "a file holds something that its entry in the index lacks"
	slog.ErrorContext(ctx, message, "table_id", t.ID)
	return x.Gate.DB.Update(ctx, func(tx *metastore.Tx) error {
		return errors.Join(suppression.SetRecheck(ctx, tx, true),
			x.Gate.Audit.RecordIn(ctx, tx, audit.Event{Service: "privacy", Action: "index.mismatch", ActorName: "govd",
				Objects: []string{t.FullName()}, Status: http.StatusConflict, Error: message}),
			x.Notices.Add(ctx, tx, webhooks.Notice{Event: webhooks.IndexMismatch, Data: map[string]any{"table": t.FullName()}}))
	})
}
