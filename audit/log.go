// Package audit records everything that govd does in a tamper-evident Delta table.
//
// An event first goes to an outbox in the metastore: in the transaction of the change it records, or before a query
// returns its first row. A drainer then numbers the events, adds them to a Merkle tree, and appends them to the
// table exactly once, with a signed checkpoint. Whoever has the table and the public key can tell whether it was
// changed.
package audit

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/govd/govd/audit/internal/drain"
	"github.com/govd/govd/audit/internal/outbox"
	"github.com/govd/govd/audit/internal/table"
	"github.com/govd/govd/audit/internal/tree"
	"github.com/govd/govd/internal/accesshistory"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/keys"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/storage"
	"github.com/govd/govd/lakehouse"
)

// Service is the service_name of events about the log itself.
const Service = "audit"

// DefaultMaxBacklog is the MaxBacklog of Options that set none.
const DefaultMaxBacklog = 1_000_000

// Options says where the log lives, and for how long.
type Options struct {
	// Location is the folder of the Delta table.
	Location string
	// Checkpoints, if set, is a separate location that signed checkpoints are copied to: at most one every
	// CheckpointEvery, and one at Stop.
	Checkpoints     string
	CheckpointEvery time.Duration
	// RetainDays, unless zero, is how many whole days of events are kept.
	RetainDays int
	// MaxBacklog is how many events may wait in the outbox while the table cannot be written. Further events are
	// refused.
	MaxBacklog int64
	// Stores, if set, finds the stores of locations that are not local folders.
	Stores storage.Opener
}

// Log is the audit log of one metastore. Any number of processes may open it.
type Log struct {
	db      *metastore.DB
	options Options
	group   outbox.Group
	table   table.Table
	drainer drain.Drainer
	// draining queues this process's drainers, which would otherwise poll for the lease.
	draining chan struct{}
	// backedUp is set while this process's last attempt to drain failed, and failing while its last attempt to
	// store an event did.
	backedUp, failing atomic.Bool
	// unstored holds, by id, the finished events that could not be stored yet.
	unstored sync.Map
	// verified is the outcome of the verification that this process began last, of those that have ended.
	verified atomic.Pointer[PastVerification]
}

// Open opens the log, creating it if need be.
func Open(ctx context.Context, db *metastore.DB, ring *keys.Ring, options Options) (*Log, error) {
	options.MaxBacklog = cmp.Or(options.MaxBacklog, DefaultMaxBacklog)
	if options.Stores == nil {
		options.Stores = storage.At
	}
	store, err := options.Stores(options.Location)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(outbox.Migrate(ctx, db), drain.Migrate(ctx, db)); err != nil {
		return nil, err
	}
	key, err := ring.Ensure(ctx, "audit-signing")
	if err != nil {
		return nil, err
	}
	signer, err := tree.NewSigner(key.Signer())
	if err != nil {
		return nil, err
	}
	l := &Log{db: db, options: options, group: outbox.Group{DB: db}, table: table.Table{Table: lakehouse.Open(store)},
		draining: make(chan struct{}, 1)}
	l.drainer = drain.Drainer{DB: db, Table: l.table, Signer: signer}
	// A table that has gone missing is never replaced by an empty one.
	head, err := l.drainer.Head(ctx)
	if err == nil && head.Size == 0 {
		err = l.table.Create(ctx)
	}
	return l, err
}

// Record returns once the event is durable. Concurrent callers share a sync.
// A cancelled context does not stop it: a caller cannot escape the record.
func (l *Log) Record(ctx context.Context, e Event) error {
	if err := l.admit(ctx, l.db); err != nil {
		return err
	}
	row := e.row()
	return l.write(outbox.Encode(&row).Queue)
}

// RecordIn records the event as part of a transaction. The event includes the changes to principals, owners and
// grants that the transaction has made so far.
func (l *Log) RecordIn(ctx context.Context, tx *metastore.Tx, e Event) error {
	if err := l.admit(ctx, tx); err != nil {
		return err
	}
	row := e.row()
	row.Changes = accesshistory.Take(tx)
	return outbox.Encode(&row).Queue(ctx, tx)
}

// Ready fails while the log would refuse an event.
func (l *Log) Ready(ctx context.Context) error {
	if err := l.admit(ctx, l.db); err != nil || !l.failing.Load() {
		return err
	}
	// A server that is not ready gets no requests, so only a write of the log's own can show that it has recovered.
	return l.Record(ctx, Event{Service: Service, Action: "resume"})
}

// Backlog is how many events are durable, but not yet in the table.
func (l *Log) Backlog(ctx context.Context) (int64, error) { return backlog(ctx, l.db) }

func backlog(ctx context.Context, q metastore.Querier) (int64, error) {
	first, last, err := outbox.Span(ctx, q)
	if first == 0 {
		return 0, err
	}
	return last - first + 1, err
}

// admit refuses new events while too many wait for the table.
func (l *Log) admit(ctx context.Context, q metastore.Querier) error {
	if !l.backedUp.Load() {
		return nil
	}
	if waiting, err := backlog(context.WithoutCancel(ctx), q); err == nil && waiting < l.options.MaxBacklog {
		return nil
	}
	return fault.New(fault.Unavailable, "the audit table cannot be written and its backlog is full, so requests are refused until it can")
}

// Running lists the events that live processes have begun and not finished.
func (l *Log) Running(ctx context.Context) ([]string, error) {
	l.storeOutcomes()
	running, _, err := outbox.Begun(ctx, l.db)
	return running, err
}

func (l *Log) write(write func(context.Context, *metastore.Tx) error) error {
	err := l.group.Write(write)
	if l.failing.Store(err != nil); err != nil {
		return fault.New(fault.Unavailable, "the audit log cannot store events, so requests are refused until it can: %w", err)
	}
	return nil
}
