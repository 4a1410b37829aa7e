// Package indexer keeps the index of files up to date in the background, and checks it against the files.
package indexer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"net/http"
	"runtime"
	"time"

	"golang.org/x/sync/errgroup"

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
	// restFactor makes rereading, and looking for lost entries, each take at most a hundredth of the time.
	restFactor = 100
	// maxBuilders bounds the entries that are built at once, each of which may take 200 MiB.
	maxBuilders = 4
	// sparkJobs is how many files Spark reads at once.
	sparkJobs = 16
)

// Indexer does the background work of one process. Each of its methods is for one goroutine.
type Indexer struct {
	Gate    *gate.Gate
	Tables  *tables.Tables
	Notices *webhooks.Outbox
	Index   *index.Index
	// Resting says until when Reread does nothing.
	Resting time.Time
	// Trusting says until when Build takes it that the entries which it has seen are still there.
	Trusting time.Time

	// built has, by id, each table as Build last left it.
	built map[string]builtTable
	// unread has the tables that Reread has yet to visit in this round.
	unread []string
}

// builtTable is the state that a table was indexed in, and the names of its entries.
type builtTable struct {
	state   string
	entries []string
}

// tableWork is a table whose files are being indexed.
type tableWork struct {
	*graph.Table
	state string
	// folder is nil until the table has been listed. files are those of its files that are still to do.
	folder *subjects.Folder
	files  []storage.Info
	// onSpark is set if Spark reads the files' text.
	onSpark bool
}

// Build gives an entry to each file that has none, whoever wrote it, and deletes the entries of files that have gone.
func (x *Indexer) Build(ctx context.Context) error {
	g, err := graph.Load(ctx, x.Gate.DB)
	if err != nil {
		return err
	}
	if err := x.noticeLostEntries(ctx); err != nil {
		return err
	}
	built := map[string]builtTable{}
	// unlisted has the tables whose folders this round has not seen. Their entries are left alone.
	unlisted := map[string]bool{}
	var queue []*tableWork
	for _, t := range g.Tables {
		unlisted[t.ID] = true
		if state := x.state(ctx, t); state == x.built[t.ID].state {
			built[t.ID] = x.built[t.ID]
		} else {
			queue = append(queue, &tableWork{Table: t, state: state})
		}
	}
	if len(queue) == 0 && len(built) == len(x.built) {
		return nil
	}
	return jobs.IfFree(ctx, x.Gate.DB, lease, func(ctx context.Context) error {
		listing, keep := x.Index.List(ctx), map[string]bool{}
		// One table that cannot be read must not keep the others from being indexed or pruned.
		failures := x.buildAll(ctx, listing, queue, func(w *tableWork) {
			built[w.ID] = builtTable{w.state, entriesOf(w.folder)}
			delete(unlisted, w.ID)
			maps.Copy(keep, subjects.IndexEntries(w.folder))
		})
		// A failure to prune that may pass has the round made again.
		err := listing.Prune(ctx, keep, unlisted)
		if err == nil || subjects.Lasting(err) {
			x.built = built
		}
		return errors.Join(failures, err)
	})
}

// noticeLostEntries has a table indexed again if one of its entries has been deleted, whether as damaged, as wrong or by
// hand. It lists the index, which may be large, so it rests as Reread does.
func (x *Indexer) noticeLostEntries(ctx context.Context) error {
	began := time.Now()
	if began.Before(x.Trusting) {
		return nil
	}
	defer func() { x.Trusting = time.Now().Add(restFactor * time.Since(began)) }()
	listing := x.Index.List(ctx)
	for id, table := range x.built {
		if lost, err := listing.Lacks(table.entries); err != nil {
			return err
		} else if lost {
			x.built[id] = builtTable{}
		}
	}
	return nil
}

func entriesOf(f *subjects.Folder) (names []string) {
	for _, file := range f.Files {
		if f.Index.Has(file.Info) {
			names = append(names, f.Index.EntryName(file.Info))
		}
	}
	return names
}

// state changes with each commit, and with the tags and keys that lead a search to the table.
func (x *Indexer) state(ctx context.Context, t *graph.Table) string {
	outline, err := x.Tables.Outline(ctx, t.Object)
	state := fmt.Sprint(outline.Version, err == nil)
	for _, a := range t.Anchors {
		state += " " + a.Signature()
	}
	return state
}

// buildAll indexes the tables in steps, and calls done for each that it completes. A step leaves one audit event,
// however many tables it gets through.
func (x *Indexer) buildAll(ctx context.Context, listing *index.Listing, queue []*tableWork, done func(*tableWork)) (failures error) {
	for began := true; began && len(queue) > 0 && ctx.Err() == nil; {
		began = false
		err := x.reading(ctx, "index.build", func(ctx context.Context, p *gate.Permit) (failed error) {
			began = true
			for until := time.Now().Add(stepLength); len(queue) > 0 && time.Now().Before(until) && ctx.Err() == nil; {
				w := queue[0]
				p.Note("table_id", w.ID)
				if err := x.advance(ctx, p, listing, w); err != nil {
					failed, queue = errors.Join(failed, err), queue[1:]
				} else if len(w.files) == 0 {
					done(w)
					w.folder, queue = nil, queue[1:]
				}
			}
			return failed
		})
		failures = errors.Join(failures, err)
	}
	return cmp.Or(ctx.Err(), failures)
}

// advance lists a table's folder or, once that is done, indexes its next few files.
func (x *Indexer) advance(ctx context.Context, p *gate.Permit, listing *index.Listing, w *tableWork) (err error) {
	if w.folder == nil {
		if w.folder, err = subjects.List(ctx, x.Tables, p.Raw(), w.Table); err == nil {
			w.folder.UseIndex(listing)
			for _, file := range w.folder.Files {
				w.files = append(w.files, file.Info)
			}
			w.onSpark = w.folder.Index.WorthSpark(w.files)
		}
		return err
	}
	// Half of the cores are left to queries.
	cores := make(chan struct{}, max(1, min(runtime.GOMAXPROCS(0)/2, maxBuilders)))
	batch := w.files[:min(len(w.files), cap(cores))]
	if w.onSpark {
		batch = w.files[:min(len(w.files), sparkJobs)]
	}
	w.files = w.files[len(batch):]
	var group errgroup.Group
	for _, file := range batch {
		group.Go(func() error { return w.build(ctx, file, cores) })
	}
	return group.Wait()
}

// build indexes one file. It takes a place in cores while govd itself is reading.
func (w *tableWork) build(ctx context.Context, file storage.Info, cores chan struct{}) (err error) {
	var split *index.Split
	if w.onSpark {
		if split, err = w.folder.Index.Split(ctx, file); split != nil {
			defer split.Remove()
		} else if err != nil && ctx.Err() == nil {
			slog.WarnContext(ctx, "govd indexes a file without Spark", "table_id", w.ID, "cause", err)
		}
	}
	cores <- struct{}{}
	defer func() { <-cores }()
	if err = w.folder.Index.BuildWith(ctx, file, split); unindexable(err) {
		return nil
	}
	return err
}

// unindexable reports whether a file has gone, has changed, or is no Parquet file. A search reads what is there.
func unindexable(err error) bool {
	return errors.Is(err, storage.ErrNotFound) || errors.Is(err, index.ErrChanged) || subjects.Lasting(err)
}

// reading runs read under a permit of govd's own.
func (x *Indexer) reading(ctx context.Context, action string, read func(context.Context, *gate.Permit) error) error {
	return x.Gate.Unattended(storage.WithoutCaching(ctx), gate.Call{Service: "privacy", Action: action}, nil, read)
}

// Reread checks some entries of the next indexed table against their files, and rests for long enough that the checks slow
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
	listing := x.Index.List(ctx)
	indexed, err := listing.Tables()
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
		if x.unread = x.unread[1:]; t != nil && indexed[t.ID] {
			return x.reading(ctx, "index.reread", func(ctx context.Context, p *gate.Permit) error {
				p.Note("table_id", t.ID)
				return x.reread(ctx, p, listing, t)
			})
		}
	}
	return nil
}

func (x *Indexer) reread(ctx context.Context, p *gate.Permit, listing *index.Listing, t *graph.Table) error {
	folder, err := subjects.List(ctx, x.Tables, p.Raw(), t)
	if err != nil {
		return err
	}
	folder.UseIndex(listing)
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
