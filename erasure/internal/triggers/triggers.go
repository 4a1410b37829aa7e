// Package triggers finds people to erase that nobody filed a request for: those
// deleted from an erasure source, and those who are back after an erasure.
package triggers

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/govd/govd/audit"
	"github.com/govd/govd/cdf"
	"github.com/govd/govd/erasure/internal/deletion"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/jobs"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/privacy/requests/store"
	"github.com/govd/govd/internal/privacy/subjects"
	"github.com/govd/govd/internal/privacy/subjects/graph"
	"github.com/govd/govd/internal/tables"
	"github.com/govd/govd/lakehouse"
)

const (
	// SourceProperty marks a table as an erasure source.
	SourceProperty = "govd.erasure.source"
	// offsets is a made-up table id under which each erasure source's offset is stored, as a change feed consumer
	// named by the source's id. No SQL statement can reach consumers stored under it.
	offsets = "govd.erasure.sources"
)

// FoundAgain starts the Origin of someone who was erased before.
const FoundAgain = "an erased person found again in "

// Found is someone to erase.
type Found struct {
	Person *subjects.Person
	// Origin says what led to the person. Approval, if not empty, says why the request must be approved first.
	Origin, Approval string

	// erasedBy has the requests that erased the row to which a child points.
	erasedBy []string
}

// Watcher looks at the tables of one metastore.
type Watcher struct {
	Gate     *gate.Gate
	Tables   *tables.Tables
	Requests store.Store
	// ApprovalAbove is how many people one commit may delete without approval.
	ApprovalAbove int
	// File stores requests.
	File func(context.Context, *metastore.Tx, []Found) error
}

// source is an erasure source with commits yet to be read.
type source struct {
	*catalog.Object
	offset cdf.Consumer
	latest int64
}

func (w Watcher) behind(ctx context.Context) (sources []source, failures error) {
	all, err := cdf.Consumers(ctx, w.Gate.DB, offsets)
	for _, offset := range all {
		s := source{offset: offset}
		if s.Object, err = catalog.ByID(ctx, w.Gate.DB, offset.Name); err != nil {
			return nil, err
		}
		if s.State != catalog.Live {
			continue
		}
		latest, err := w.Tables.Outline(ctx, s.Object)
		if failures = errors.Join(failures, err); err == nil && latest.Version >= offset.Next {
			s.latest = latest.Version
			sources = append(sources, s)
		}
	}
	return sources, errors.Join(failures, err)
}

// Behind reports whether any erasure source has new commits.
func (w Watcher) Behind(ctx context.Context) (bool, error) {
	sources, err := w.behind(ctx)
	return len(sources) > 0, err
}

// Sources reads each erasure source's new commits. Its requests are filed in the
// transaction that moves the offset, so each delete is filed exactly once. retries may be nil.
func (w Watcher) Sources(ctx context.Context, retries *jobs.Retries) error {
	sources, err := w.behind(ctx)
	for _, s := range sources {
		touch := func(r *gate.Request) { r.NoteObject(s.Object) }
		err = errors.Join(err, retries.Try(s.ID, func() error {
			return w.Gate.Unattended(ctx, gate.Call{Service: "erasure", Action: "erasure.readSource"}, touch,
				func(ctx context.Context, p *gate.Permit) error { return w.follow(ctx, p.Raw(), s) })
		}))
	}
	return err
}

func (w Watcher) follow(ctx context.Context, p gate.RawPermit, s source) error {
	o, offset := s.Object, s.offset
	opened, err := w.Tables.Open(p.Access(o))
	for version := offset.Next; err == nil && version <= s.latest; version++ {
		found, failure := w.deletedIn(ctx, p, o, opened.Table, version)
		if failure != nil && !subjects.Lasting(failure) && !fault.Is(failure, fault.NotFound) {
			return failure
		}
		if len(found) == 0 && failure == nil && version < s.latest {
			continue
		}
		err = w.Gate.DB.Update(ctx, func(tx *metastore.Tx) error {
			if failure != nil {
				// The feed has lost the rows, so someone must file these by hand.
				f := fault.From(failure)
				err := w.Gate.Audit.RecordIn(ctx, tx, audit.Event{Service: "erasure", Action: "erasure.sourceGap", ActorName: "govd",
					Objects: []string{o.FullName()}, Params: map[string]string{"version": fmt.Sprint(version)},
					Status: f.Code.HTTPStatus(), Error: f.Error()})
				if err != nil {
					return err
				}
			}
			if err := w.File(ctx, tx, found); err != nil {
				return err
			}
			return offset.Acknowledge(ctx, tx, version)
		})
	}
	return err
}

// deletedIn lists the people whom one commit removed from a table.
func (w Watcher) deletedIn(ctx context.Context, p gate.RawPermit, o *catalog.Object, table *lakehouse.Table,
	version int64) ([]Found, error) {
	history, err := table.History(ctx)
	if err != nil {
		return nil, err
	}
	entry, err := history.Entry(ctx, version)
	removes := slices.ContainsFunc(entry.Actions, func(a lakehouse.Action) bool { return a.Remove != nil && a.Remove.DataChange })
	if err != nil || !removes || entry.Info.Operation == deletion.Operation {
		return nil, err
	}
	feed, err := cdf.Read(ctx, table, cdf.Range{From: cdf.Bound{Version: &version}, Through: cdf.Bound{Version: &version}})
	if err != nil {
		return nil, err
	}
	g, err := graph.Load(ctx, w.Gate.DB)
	if err != nil {
		return nil, err
	}
	folder, err := subjects.List(ctx, w.Tables, p, g.Table(o.ID))
	if err != nil {
		return nil, err
	}
	if !folder.OnePerson() || len(folder.Subjects()) == 0 {
		return nil, fault.New(fault.Invalid, "an erasure source needs a column tagged `subject`, and rows that are each about one person")
	}
	people, err := departed(ctx, folder, feed)
	if err != nil || len(people) == 0 {
		return nil, err
	}
	origin := fmt.Sprintf("version %d of %s", version, o.FullName())
	approval := ""
	switch op := strings.ToUpper(entry.Info.Operation); {
	case op != "DELETE" && op != "MERGE" && op != "UPDATE" || len(feed.Snapshot.Files()) == 0 && len(people) > 1:
		approval = fmt.Sprintf("%s overwrote or emptied the table, which removed %d people", origin, len(people))
	case len(people) > w.ApprovalAbove:
		approval = fmt.Sprintf("%s deleted %d people, more than %d", origin, len(people), w.ApprovalAbove)
	}
	if approval != "" {
		return []Found{{Person: subjects.Merge(people), Origin: origin, Approval: approval}}, nil
	}
	found := make([]Found, len(people))
	for i, p := range people {
		found[i] = Found{Person: p, Origin: origin}
	}
	return found, nil
}

// Mark starts following a table as an erasure source from a version on, or stops following it. Only this record
// makes a table a source. The table property alone does not, since another engine could set it.
func Mark(ctx context.Context, tx *metastore.Tx, table *catalog.Object, on bool, from int64) error {
	offset, err := cdf.Find(ctx, tx, offsets, table.ID)
	switch registered := err == nil; {
	case !registered && !fault.Is(err, fault.NotFound):
		return err
	case on && !registered:
		return cdf.Register(ctx, tx, cdf.Consumer{TableID: offsets, Name: table.ID, Next: from})
	case !on && registered:
		return offset.Drop(ctx, tx)
	}
	return nil
}
