package triggers

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/govd/govd/erasure/internal/suppression"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/jobs"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/privacy/requests/store"
	"github.com/govd/govd/internal/privacy/subjects"
	"github.com/govd/govd/internal/privacy/subjects/graph"
	"github.com/govd/govd/internal/storage"
)

// roundLength is about how long one round of Follow keeps erasures waiting.
const roundLength = 5 * time.Second

// Migrate creates the table that says how far each external table has been searched for erased people.
func Migrate(ctx context.Context, db *metastore.DB) error {
	return db.Migrate(ctx, "erasure.followed",
		"CREATE TABLE erasure_followed (object TEXT PRIMARY KEY, setup TEXT NOT NULL, version BIGINT NOT NULL);")
}

// position is a version of a table. Its setup changes when the table is written anew, and with the tags and keys that
// say whose rows are whose. Every file must then be read again.
type position struct {
	object, setup string
	version       int64
}

// Unread is an external table with files that have not been searched for erased people.
type Unread struct {
	table        *graph.Table
	read, latest position
}

// Unread lists the tables that Follow has to read. It passes over one whose log cannot be read.
func (w Watcher) Unread(ctx context.Context) (_ *graph.Graph, unread []Unread, failures error) {
	g, err := graph.Load(ctx, w.Gate.DB)
	if err != nil {
		return nil, nil, err
	}
	stored, err := metastore.Select(ctx, w.Gate.DB, func(p *position) []any { return []any{&p.object, &p.setup, &p.version} },
		"SELECT object, setup, version FROM erasure_followed")
	if err != nil {
		return nil, nil, err
	}
	read := map[string]position{}
	for _, p := range stored {
		read[p.object] = p
	}
	for _, t := range g.Tables {
		if t.Managed || t.State != catalog.Live || len(t.Anchors) == 0 {
			continue
		}
		outline, err := w.Tables.Outline(ctx, t.Object)
		if err != nil {
			failures = errors.Join(failures, fault.New(fault.From(err).Code, "%v: %w", t.Object, err))
			continue
		}
		setup := []string{outline.ID}
		for _, a := range t.Anchors {
			setup = append(setup, a.Signature())
		}
		slices.Sort(setup)
		latest := position{t.ID, fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", setup))), outline.Version}
		if latest != read[t.ID] {
			unread = append(unread, Unread{t, read[t.ID], latest})
		}
	}
	return g, unread, failures
}

// Follow searches the new files of some tables, and has each erased person who is in them erased again. It leaves
// the tables that it has no time for to the next call. No erasure may run meanwhile, or its person would seem to be back.
func (w Watcher) Follow(ctx context.Context, g *graph.Graph, unread []Unread, registry *suppression.Registry,
	retries *jobs.Retries) error {
	matcher, err := registry.Matcher(ctx)
	if err != nil {
		return err
	}
	r := &round{Watcher: w, matcher: matcher}
	if matcher.Empty() {
		r.done = unread
		return w.Gate.DB.Update(ctx, func(tx *metastore.Tx) error { return r.advance(ctx, tx) })
	}
	unread = slices.DeleteFunc(unread, func(u Unread) bool {
		waiting := retries.Waiting(u.latest.object)
		err = errors.Join(err, waiting)
		return waiting != nil
	})
	if len(unread) == 0 {
		return err
	}
	// In random order, so that a busy table cannot keep the others from ever being read.
	rand.Shuffle(len(unread), func(i, j int) { unread[i], unread[j] = unread[j], unread[i] })
	call := gate.Call{Service: "erasure", Action: "erasure.followCommits"}
	return errors.Join(err, w.Gate.Unattended(storage.WithoutCaching(ctx), call, nil,
		func(ctx context.Context, p *gate.Permit) (failures error) {
			for until := time.Now().Add(roundLength); len(unread) > 0 && time.Now().Before(until); unread = unread[1:] {
				failures = errors.Join(failures, retries.Try(unread[0].latest.object, func() error { return r.read(ctx, p, unread[0]) }))
			}
			return errors.Join(failures, r.conclude(ctx, p, g, registry))
		}))
}

// round is one reading of new files.
type round struct {
	Watcher
	matcher *suppression.Matcher

	done      []Unread
	sightings []sighting
	// references is set if a new row points to the key of an erased row.
	references bool
}

func (r *round) read(ctx context.Context, p *gate.Permit, u Unread) error {
	p.Note("table_id", u.table.ID)
	folder, err := r.newFiles(ctx, p.Raw(), u)
	if err != nil {
		return err
	}
	seen, err := r.Watcher.sightings(ctx, folder, r.matcher)
	if err == nil && !r.references {
		r.references, err = folder.References(ctx, erasedRow(r.matcher))
	}
	if err != nil {
		return err
	}
	if p.Count("files", int64(len(folder.Files))); len(folder.Problems) > 0 {
		p.Count("unreadable", int64(len(folder.Problems)))
		slog.WarnContext(ctx, "part of a table cannot be searched for erased people", "table_id", u.table.ID,
			"cause", fault.From(folder.Problems[0]).Error())
	}
	r.sightings, r.done = append(r.sightings, seen...), append(r.done, u)
	return nil
}

// newFiles gives a folder with the files that the unread commits added, or with every file if those are not known.
func (r *round) newFiles(ctx context.Context, p gate.RawPermit, u Unread) (*subjects.Folder, error) {
	if u.read.setup != u.latest.setup || u.read.version > u.latest.version {
		return subjects.List(ctx, r.Tables, p, u.table)
	}
	snapshot, err := r.Tables.Snapshot(ctx, p.Access(u.table.Object), nil)
	if err != nil {
		return nil, err
	}
	history, err := snapshot.Table.History(ctx)
	if err != nil {
		return nil, err
	}
	if history.Oldest() > u.read.version+1 {
		return subjects.List(ctx, r.Tables, p, u.table)
	}
	folder, seen := &subjects.Folder{Table: u.table, Snapshot: snapshot}, map[string]bool{}
	add := func(path string, partition map[string]string) {
		if name, err := snapshot.Table.FileName(path); err != nil {
			folder.Problems = append(folder.Problems, err)
		} else if !seen[name] {
			seen[name], folder.Files = true, append(folder.Files, folder.FileOf(name, partition))
		}
	}
	for entry, err := range history.Entries(ctx, u.read.version+1, u.latest.version) {
		if err != nil {
			return nil, err
		}
		for _, a := range entry.Actions {
			if a.Add != nil {
				add(a.Add.Path, a.Add.PartitionValues)
			} else if a.ChangeFile != nil {
				add(a.ChangeFile.Path, a.ChangeFile.PartitionValues)
			}
		}
	}
	return folder, nil
}

// conclude files the requests in the transaction that marks the tables as read, so each return is filed once.
func (r *round) conclude(ctx context.Context, p *gate.Permit, g *graph.Graph, registry *suppression.Registry) (err error) {
	var children []Found
	if r.references {
		if children, err = r.children(ctx, p.Raw(), g, r.matcher); err != nil {
			return err
		}
	}
	// An engine that uses a key again may commit the new person's other rows before their own.
	for i := range children {
		children[i].Approval = "only rows that point to an erased person's key are back, and the key may have passed to someone else"
	}
	return r.Gate.DB.Update(ctx, func(tx *metastore.Tx) error {
		// Someone whose suppression was lifted during the round may be back with good reason.
		if current, err := registry.IsCurrent(ctx, tx, r.matcher); !current {
			return err
		}
		found, err := r.reopen(ctx, p, tx, children)
		if err == nil {
			found, err = r.notYetFiled(ctx, tx, found)
		}
		if err != nil {
			return err
		}
		p.Count("filed", int64(len(found)))
		if err := r.File(ctx, tx, found); err != nil {
			return err
		}
		return r.advance(ctx, tx)
	})
}

// reopen runs an erasure that ended partial again, in place of filing another. Otherwise each rewrite of a row that a
// hold keeps would add a request. It returns the people, among those sighted and the children, whom no such erasure
// covers.
func (r *round) reopen(ctx context.Context, p *gate.Permit, tx *metastore.Tx, children []Found) ([]Found, error) {
	open, err := store.Opened(ctx, tx, store.Erasure)
	if err != nil {
		return nil, err
	}
	unfinished := map[string]*store.Request{}
	for _, request := range open {
		if request.Unfinished() {
			unfinished[request.ID] = request
		}
	}
	reopens := func(requests []string) (covered bool) {
		for _, id := range requests {
			if request := unfinished[id]; request != nil {
				if covered = true; request.Unfinished() {
					request.Reopen()
					p.Note("requests", id)
					err = errors.Join(err, r.Requests.Save(ctx, tx, request, nil))
				}
			}
		}
		return covered
	}
	var others []sighting
	for _, s := range r.sightings {
		s.Theirs = slices.DeleteFunc(slices.Clone(s.Theirs), func(v suppression.Value) bool { return reopens(v.Requests) })
		others = append(others, s)
	}
	children = slices.DeleteFunc(slices.Clone(children), func(child Found) bool { return reopens(child.erasedBy) })
	return append(peopleIn(others), children...), err
}

// notYetFiled leaves out the people who were found before, and whose request still awaits approval.
func (r *round) notYetFiled(ctx context.Context, tx *metastore.Tx, found []Found) ([]Found, error) {
	if len(found) == 0 {
		return nil, nil
	}
	open, err := store.Opened(ctx, tx, store.Erasure)
	waiting := subjects.Strings{}
	for _, request := range open {
		if strings.HasPrefix(request.FiledBy, FoundAgain) && (request.Step == store.AwaitingApproval || request.Status == store.Pending) {
			record, err := r.Requests.SubjectRecord(ctx, tx, request.ID)
			if err != nil {
				return nil, err
			}
			waiting.Add(identifiers(record.Person)...)
		}
	}
	return slices.DeleteFunc(found, func(f Found) bool {
		return !slices.ContainsFunc(identifiers(f.Person), func(id string) bool { return !waiting[subjects.Key(id)] })
	}), err
}

// identifiers spells a person's identities and keys.
func identifiers(p *subjects.Person) []string {
	all := p.Marks().List()
	for set, keys := range p.Keys {
		for key := range keys {
			all = append(all, set+"="+string(key))
		}
	}
	return all
}

func (r *round) advance(ctx context.Context, tx *metastore.Tx) error {
	for _, u := range r.done {
		_, err := tx.Exec(ctx, `INSERT INTO erasure_followed VALUES (?, ?, ?)
			ON CONFLICT (object) DO UPDATE SET setup = excluded.setup, version = excluded.version`,
			u.latest.object, u.latest.setup, u.latest.version)
		if err != nil {
			return err
		}
	}
	return nil
}
