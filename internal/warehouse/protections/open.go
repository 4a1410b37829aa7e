package protections

import (
	"context"
	"slices"
	"strconv"

	"github.com/govd/govd/audit"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/privacy/requests/store"
)

// Reconcile compares the metastore with the record. Call it once every package has migrated.
//
// If the metastore is older than the record, however it was restored, the record is replayed into it; if the record
// is incomplete, the metastore is closed instead. A record that is lost or older is rebuilt, unless restored says
// that the metastore is from a backup, which is then closed. The warnings name what could not be restored as it was.
func (rec *Recorder) Reconcile(ctx context.Context, restored bool) (warnings []string, err error) {
	// The head is read before the metastore's state, since another process may be advancing both.
	head, unusable := rec.read(ctx, headFile)
	if unusable != nil && !fault.Is(unusable, fault.Corrupt) {
		return nil, unusable
	}
	s, err := readState(ctx, rec.DB)
	if err != nil || s.closed != "" {
		return nil, err
	}
	if unusable == nil && head.Revision < s.written && restored {
		unusable = fault.New(fault.Corrupt, "the record of protections at %s is older than the backup", rec.Store.Location())
	} else if unusable == nil && head.Revision < s.written {
		if head, unusable = rec.read(ctx, headFile); unusable == nil && head.Revision < s.written {
			return nil, rec.rebuild(ctx, nil)
		}
		return nil, nil // the head was being written, or is checked at the next start
	}
	switch {
	case unusable != nil && restored:
		return nil, rec.close(ctx, unusable)
	case unusable != nil && s.revision == 0 && rec.hasForeignHead(ctx):
		// A new installation must not wipe the record that a restore of the old one needs.
		return nil, fault.New(fault.Conflict, "%w; restore that installation's backup, or move the record away", unusable)
	case unusable != nil:
		return nil, rec.rebuild(ctx, nil)
	case head.Revision <= s.revision:
		return nil, nil
	}
	files, err := rec.readAll(ctx, head)
	if fault.Is(err, fault.Corrupt) {
		return nil, rec.close(ctx, err)
	} else if err != nil {
		return nil, err
	}
	err = rec.DB.Update(ctx, func(tx *metastore.Tx) error {
		if now, err := readState(ctx, tx); err != nil || now.revision != s.revision {
			return err // another replica has replayed it
		}
		r := &replay{tx: tx, ring: rec.Ring, layout: rec.Layout}
		if err := r.all(ctx, s, files); err != nil {
			return err
		}
		warnings = r.warnings
		return rec.record(ctx, tx, "replayProtections", map[string]string{"entities": strconv.Itoa(len(r.later))})
	})
	return warnings, err
}

func (rec *Recorder) hasForeignHead(ctx context.Context) bool {
	if _, err := rec.Store.Stat(ctx, headFile); err != nil {
		return false
	}
	_, err := rec.read(ctx, headFile) // another process may just have written the first head
	return err != nil
}

func (rec *Recorder) close(ctx context.Context, cause error) error {
	return rec.DB.Update(ctx, func(tx *metastore.Tx) error {
		if _, err := tx.Exec(ctx, "UPDATE protection_state SET closed = ?", fault.From(cause).Error()); err != nil {
			return err
		}
		return rec.record(ctx, tx, "close", nil)
	})
}

// Reopen accepts a closed metastore's current state as correct, opens it, and rebuilds the record from it.
func (rec *Recorder) Reopen(ctx context.Context) error {
	if s, err := readState(ctx, rec.DB); err != nil {
		return err
	} else if s.closed == "" {
		return fault.New(fault.Invalid, "govd is not closed")
	}
	return rec.rebuild(ctx, func(tx *metastore.Tx) error {
		_, err := tx.Exec(ctx, "UPDATE protection_state SET closed = ''")
		return err
	})
}

// rebuild has every entity of the metastore written to the record again, and removes the files of unknown entities.
func (rec *Recorder) rebuild(ctx context.Context, also func(*metastore.Tx) error) error {
	present, err := rec.list(ctx)
	if err != nil {
		return err
	}
	known, err := everything(ctx, rec.DB)
	if err != nil {
		return err
	}
	if err := rec.Store.Delete(ctx, slices.DeleteFunc(present, func(entity string) bool { return known[entity] })...); err != nil {
		return err
	}
	return rec.DB.Update(ctx, func(tx *metastore.Tx) error {
		known, err := everything(ctx, tx)
		for entity := range known {
			tx.Touch(split(entity))
		}
		if err == nil {
			_, err = tx.Exec(ctx, "DELETE FROM protection_revisions")
		}
		if err == nil {
			_, err = tx.Exec(ctx, "UPDATE protection_state SET total = 0")
		}
		if err == nil && also != nil {
			err = also(tx)
		}
		return err
	})
}

// everything names the entities that a metastore has.
func everything(ctx context.Context, q metastore.Querier) (map[string]bool, error) {
	all := map[string]bool{metastore.Securable.Name(catalog.Root().ID): true, metastore.RevokedTokens.Name(metastore.Revoked): true}
	for _, kind := range []metastore.Entity{metastore.Securable, metastore.Principal,
		metastore.Hold, metastore.Succession, metastore.Secret, metastore.AccessRequest} {
		ids, err := metastore.Column[string](ctx, q, "SELECT "+parts[kind][0].column+" FROM "+parts[kind][0].table)
		if err != nil {
			return nil, err
		}
		for _, id := range ids {
			all[kind.Name(id)] = true
		}
	}
	requests, err := store.All(ctx, q)
	for _, r := range requests {
		if r.Protects() {
			all[metastore.Request.Name(r.ID)] = true
		}
	}
	return all, err
}

func (rec *Recorder) record(ctx context.Context, tx *metastore.Tx, action string, params map[string]string) error {
	return rec.Audit.RecordIn(ctx, tx, audit.Event{Service: "metastore", Action: action, ActorName: "govd", Params: params})
}
