// Package shares handles the statements on what a share holds, and on recipients. Both are securables, so package
// objectddl creates and drops them.
package shares

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/statements"
	"github.com/govd/govd/internal/statements/tablewrite"
	"github.com/govd/govd/internal/tables"
	"github.com/govd/govd/policy"
)

const maxShared = 1000

type handlers struct{ store *tablewrite.Store }

// Register adds the package's handlers.
func Register(r *statements.Runner, store *tablewrite.Store) {
	statements.Handle(r, "alterShare", handlers{store}.alter)
	statements.Handle(r, "listShared", showShared)
	statements.Handle(r, "switchRecipient", switchRecipient)
	statements.Handle(r, "describeSharing", describe)
	statements.Handle(r, "showGrants", showGrants)
}

// alter takes the right to grant on the table, since sharing it is a grant to outsiders.
func (h handlers) alter(ctx context.Context, r *statements.Request, s *syntax.AlterShare) (gate.Step, error) {
	share, err := r.Use(ctx, acl.Manage, acl.Share, s.Share)
	if err != nil {
		return gate.Step{}, err
	}
	r.Note("change", strings.ToLower(s.Action))
	if s.Action == "REMOVE" {
		return remove(ctx, r, share, s.Table)
	}
	o, err := r.Use(ctx, policy.Share, acl.Table, s.Table)
	if err == nil {
		err = cmp.Or(r.Require(ctx, acl.Select, o), r.RequireApprovedForRecipients(ctx, o))
	}
	if err != nil {
		return gate.Step{}, err
	}
	entry, err := h.entryOf(ctx, r, o, s)
	return gate.Change(func(ctx context.Context, tx *metastore.Tx) error {
		return edit(ctx, tx, share, func(share *catalog.Object) error { return put(ctx, tx, share, entry, s) })
	}), err
}

func (h handlers) entryOf(ctx context.Context, r *statements.Request, o *catalog.Object, s *syntax.AlterShare) (catalog.Shared, error) {
	name := append(o.Path()[:max(3-len(s.As), 0)], s.As...)
	entry := catalog.Shared{Object: o.ID, Schema: name[1], Name: name[2], Comment: s.Comment, History: s.History}
	unfit := func(r rune) bool { return r <= ' ' || r == '/' || r == '.' || r == 0x7f }
	switch {
	case len(s.As) > 2 || slices.ContainsFunc(name[1:], func(part string) bool {
		return part == "" || len(part) > 255 || strings.ContainsFunc(part, unfit)
	}):
		return entry, fault.New(fault.Invalid, "a shared table is named schema.table, with no space, slash or other dot; give it such a name with AS")
	case o.System():
		return entry, fault.New(fault.Invalid, "%v belongs to govd; share a view of it", o)
	case o.Kind == acl.View && (s.History || s.Partitions != nil):
		return entry, fault.New(fault.Invalid, "%v has neither history nor partitions", o)
	case s.Partitions == nil:
		return entry, nil
	}
	t, err := h.store.Open(ctx, r, o)
	if err != nil {
		return entry, err
	}
	for _, tests := range s.Partitions {
		var stored []catalog.PartitionTest
		for _, test := range tests {
			i, err := tablewrite.Column(t.PartitionFields(), test.Column)
			if err != nil {
				return entry, fault.New(fault.Invalid, "%v is not partitioned by %s; share a view, or set a row filter", o, personal.Of(test.Column))
			}
			stored = append(stored, catalog.PartitionTest{Column: tables.Key(t.PartitionFields()[i]), Like: test.Like,
				Value: test.Value, Property: strings.ToLower(test.Property)})
		}
		entry.Partitions = append(entry.Partitions, stored)
	}
	return entry, nil
}

// edit changes a share as it is stored now.
func edit(ctx context.Context, tx *metastore.Tx, share *catalog.Object, change func(*catalog.Object) error) (refused error) {
	err := catalog.Modify(ctx, tx, share.ID, func(stored *catalog.Object) { refused = change(stored) })
	return cmp.Or(err, refused)
}

func put(ctx context.Context, q metastore.Querier, share *catalog.Object, entry catalog.Shared, s *syntax.AlterShare) error {
	live, err := LiveEntries(ctx, q, share)
	if err != nil {
		return err
	}
	share.Shared = nil
	for _, e := range live {
		share.Shared = append(share.Shared, e.Shared)
	}
	at := slices.IndexFunc(share.Shared, func(e catalog.Shared) bool { return e.Object == entry.Object })
	switch {
	case at >= 0 && s.Action == "ADD":
		return fault.New(fault.AlreadyExists, "%v has that table already; use ALTER SHARE … ALTER TABLE", share)
	case at < 0 && s.Action == "ALTER":
		return fault.New(fault.NotFound, "%v does not have that table", share)
	case at >= 0:
		// What the statement leaves out stays, so that sharing the history cannot share more partitions by accident.
		old := share.Shared[at]
		if entry.Comment = cmp.Or(entry.Comment, old.Comment); s.As == nil {
			entry.Schema, entry.Name = old.Schema, old.Name
		}
		if entry.Partitions == nil {
			entry.Partitions = old.Partitions
		}
		share.Shared = slices.Delete(share.Shared, at, at+1)
	}
	if share.SharedAs(entry.Schema, entry.Name) >= 0 {
		return fault.New(fault.AlreadyExists, "%v has a table named %s.%s; give this one another name with AS", share, entry.Schema, entry.Name)
	} else if len(share.Shared) >= maxShared {
		return fault.New(fault.LimitExceeded, "a share has at most %d tables", maxShared)
	}
	share.Shared = append(share.Shared, entry)
	slices.SortFunc(share.Shared, func(a, b catalog.Shared) int {
		return strings.Compare(strings.ToLower(a.Schema+"."+a.Name), strings.ToLower(b.Schema+"."+b.Name))
	})
	return nil
}

// remove takes the name by which recipients know the table, or else the table's own.
func remove(ctx context.Context, r *statements.Request, share *catalog.Object, name syntax.Name) (gate.Step, error) {
	var id string
	if at := share.SharedAs(name[0], name.Last()); at >= 0 && len(name) == 2 {
		id = share.Shared[at].Object
	} else if o, err := r.Use(ctx, policy.See, acl.Table, name); err == nil {
		id = o.ID
	} else {
		return gate.Step{}, err
	}
	return gate.Change(func(ctx context.Context, tx *metastore.Tx) error {
		return edit(ctx, tx, share, func(share *catalog.Object) error {
			at := slices.IndexFunc(share.Shared, func(e catalog.Shared) bool { return e.Object == id })
			if at < 0 {
				return fault.New(fault.NotFound, "%v does not have that table", share)
			}
			share.Shared = slices.Delete(share.Shared, at, at+1)
			return nil
		})
	}), nil
}

// Entry is a shared table or view that still exists.
type Entry struct {
	catalog.Shared
	Table *catalog.Object
}

// LiveEntries lists what a share holds, by name. It leaves out what has been dropped.
func LiveEntries(ctx context.Context, q metastore.Querier, share *catalog.Object) (live []Entry, err error) {
	for _, e := range share.Shared {
		o, err := catalog.ByID(ctx, q, e.Object)
		if err != nil {
			return nil, err
		}
		if o.State == catalog.Live {
			live = append(live, Entry{e, o})
		}
	}
	return live, nil
}
