package lakehouse

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/google/uuid"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/storage"
	"github.com/govd/govd/lakehouse/internal/action"
	"github.com/govd/govd/lakehouse/internal/logfile"
)

const (
	maxAttempts = 200
	// settleTime limits how long writing a commit and finding out its outcome may take. That work continues
	// even if the caller's context is cancelled.
	settleTime = 30 * time.Second
)

// Commit is a change to a table.
type Commit struct {
	// ID is recorded as the commit's txnId. It must be unique; empty picks one.
	ID        string
	UserName  string
	Operation string // "WRITE", "DELETE", "MERGE", ...
	// Parameters stay in the log for its whole life, so they must not hold
	// predicates or anything else that can carry a value from a row.
	Parameters map[string]string
	Metrics    map[string]int64

	// Redefined, from Define, is the table's new metadata and protocol.
	Redefined *Snapshot
	// Adds may repeat a live file, to replace its statistics.
	Adds        []*Add
	Removes     []*Add
	ChangeFiles []*ChangeFile
	// Restated are live files that are added again with new statistics. Their dataChange is always false.
	Restated []*Add
	// Rearranges says that the rows stay as they are: dataChange is false.
	Rearranges bool
	// KeepsRowIDs says that rewritten rows were given their stable row ids.
	KeepsRowIDs bool
	Txns        []Txn
	Domains     []Domain

	// Reads reports whether the change read a file, or would have read it had it existed. It is used to
	// detect conflicts, and is nil for a change that read no rows of this table.
	Reads func(*Add) bool
	// Before runs ahead of each attempt. Its error abandons the commit.
	Before func(ctx context.Context, version int64) error
}

// Commit makes c the next version after base, which is nil for a new table, and returns that version once it
// is durable. If others have committed since base, c is committed after their commits if the result is
// serializable, and otherwise fails with ErrConflict. Any error but ErrOutcomeUnknown means that nothing was
// committed.
func (t *Table) Commit(ctx context.Context, base *Snapshot, c Commit) (*Snapshot, error) {
	if c.ID == "" {
		c.ID = uuid.NewString()
	}
	if base == nil {
		base = emptySnapshot()
	}
	if err := c.check(base); err != nil {
		return nil, err
	}
	at := base
	for attempt := range maxAttempts {
		var err error
		if at, err = t.catchUp(ctx, at, &c); err != nil {
			return nil, err
		}
		actions, err := t.actions(ctx, base, at, &c)
		if err != nil {
			return nil, err
		}
		next, err := t.try(ctx, at, &c, actions)
		if err == nil {
			t.remember(next)
			if t.committed != nil {
				(*t.committed)(ctx, next.version, &c)
			}
			t.maintain(ctx, next)
			return next, nil
		}
		if !errors.Is(err, errTaken) {
			return nil, err
		}
		time.Sleep(rand.N(time.Duration(min(attempt+1, 20)) * time.Millisecond))
	}
	return nil, conflict("%d commits in a row got in first", maxAttempts)
}

// AfterCommit registers a function to call after each successful commit. Call it before the table is used.
func (t *Table) AfterCommit(tell func(ctx context.Context, version int64, c *Commit)) {
	t.committed = &tell
}

// CommitID returns the Commit.ID that the log now holds for a version. It fails with storage.ErrNotFound if
// the log has no such commit.
func (t *Table) CommitID(ctx context.Context, version int64) (string, error) {
	actions, _, err := t.readJSON(ctx, logfile.CommitName(version))
	return infoOf(actions).ID, err
}

var errTaken = errors.New("the version is taken")

// try makes one attempt to write the commit as version at.version+1. It returns errTaken if another writer
// got there first.
func (t *Table) try(ctx context.Context, at *Snapshot, c *Commit, actions []Action) (*Snapshot, error) {
	version := at.version + 1
	name := logfile.CommitName(version)
	content, err := action.Encode(actions)
	if err != nil {
		return nil, err
	}
	// Decoded again, so that the snapshot shares nothing with the caller.
	if actions, err = action.Decode(content); err != nil {
		return nil, fault.New(fault.Invalid, "the commit is not valid: %w", err)
	}
	next, err := at.after(version, storage.Info{Name: name}, actions)
	if err != nil {
		return nil, err
	}
	if c.Before != nil {
		if err := c.Before(ctx, version); err != nil {
			return nil, err
		}
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), settleTime)
	defer cancel()
	if err := t.put(ctx, name, content); err != nil {
		return nil, err
	}
	if err := t.confirm(ctx, at); err != nil {
		return nil, err
	}
	// If Stat fails, the snapshot is still correct, but its incomplete anchor keeps it from being reused.
	if info, err := t.store.Stat(ctx, name); err == nil {
		next.anchor = info
	}
	return next, nil
}

func outcomeUnknown(name string, cause error) error {
	return fault.New(fault.Unavailable, "%w (%s: %w); read the table's history before repeating it", ErrOutcomeUnknown, name, cause)
}

// put creates a commit file. If the store's reply is lost, put reads the file to see whose commit it is. If
// there is no file, put sends the same bytes again, since the first request may still arrive.
func (t *Table) put(ctx context.Context, name string, content []byte) error {
	var doubt error
	for range 3 {
		err := t.store.Create(ctx, name, bytes.NewReader(content))
		switch {
		case err == nil:
			return nil
		case errors.Is(err, storage.ErrNotDurable):
			return outcomeUnknown(name, err)
		case errors.Is(err, storage.ErrMaybeWritten), errors.Is(err, storage.ErrExists):
			// A store that retries by itself can collide with its own first try.
			doubt = err
		case doubt == nil:
			return err
		}
		if held, _, err := storage.ReadAll(ctx, t.store, name); err == nil {
			if bytes.Equal(held, content) {
				return nil
			}
			return errTaken
		}
	}
	return outcomeUnknown(name, doubt)
}

// confirm checks that the commit just written did not reuse a version whose file log cleanup had deleted
// meanwhile. No reader would ever see such a commit.
func (t *Table) confirm(ctx context.Context, at *Snapshot) error {
	if at.version < 0 {
		return nil
	}
	if ok, _ := t.holds(ctx, at); ok {
		return nil
	}
	name := logfile.CommitName(at.version + 1)
	listing, err := t.list(ctx, at.version+2)
	if err != nil {
		return outcomeUnknown(name, err)
	}
	if len(listing.Checkpoints) > 0 {
		return outcomeUnknown(name, errors.New("the log was cleaned meanwhile"))
	}
	return nil
}

func conflict(format string, args ...any) error {
	return fault.New(fault.Conflict, "%w: "+format+"; run the statement again", append([]any{ErrConflict}, args...)...)
}

// catchUp applies the commits that others made after the snapshot at, and returns the resulting snapshot. It
// fails if any of those commits conflicts with c.
func (t *Table) catchUp(ctx context.Context, at *Snapshot, c *Commit) (*Snapshot, error) {
	if at.version < 0 {
		listing, err := t.list(ctx, 0)
		if err == nil && listing.Latest() >= 0 {
			err = fault.New(fault.AlreadyExists, "there is already a Delta table at %s", personal.Of(t.store.Location()))
		}
		return at, err
	}
	start := at
	var touched map[string]bool
	for {
		winner, info, err := t.readJSON(ctx, logfile.CommitName(at.version+1))
		if errors.Is(err, storage.ErrNotFound) {
			break
		}
		if err != nil {
			return nil, err
		}
		if touched == nil {
			touched = c.paths()
		}
		if why := c.clash(winner, touched, at); why != "" {
			return nil, conflict("version %d %s", at.version+1, why)
		}
		if at, err = at.after(at.version+1, info, winner); err != nil {
			return nil, err
		}
	}
	if start.anchor.Modified.IsZero() {
		_, err := t.store.Stat(ctx, start.anchor.Name)
		return at, err
	}
	ok, err := t.holds(ctx, start)
	if err == nil && !ok {
		err = conflict("its log was cleaned or replaced after version %d was read", start.version)
	}
	return at, err
}
