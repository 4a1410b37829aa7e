// Package drain moves events from the outbox to the table, exactly once.
//
// The table is written first, and then the metastore: its tree grows and the
// outbox shrinks. If the table is ever ahead, after a crash between the two or a
// restored backup, the metastore catches up from the table's signed batches.
package drain

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/govd/govd/audit/internal/event"
	"github.com/govd/govd/audit/internal/outbox"
	"github.com/govd/govd/audit/internal/table"
	"github.com/govd/govd/audit/internal/tree"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/lakehouse"
)

const (
	batchEvents = 5000
	batchBytes  = 16 << 20
	// storedLevel is the lowest level of the tree that the metastore keeps.
	// Proofs recompute what is below it from the table.
	storedLevel = 8
)

// Drainer is the one writer of new events.
type Drainer struct {
	DB     *metastore.DB
	Table  table.Table
	Signer *tree.Signer
}

// Head is the tree as far as the metastore knows it.
type Head struct {
	tree.Frontier
	// Checkpoint is the latest signed checkpoint, or empty if the tree has no leaves.
	Checkpoint string
}

// Migrate creates or upgrades the tables.
func Migrate(ctx context.Context, db *metastore.DB) error {
	return db.Migrate(ctx, "audit-tree", `
		CREATE TABLE audit_head (size BIGINT NOT NULL, frontier TEXT NOT NULL, checkpoint TEXT NOT NULL);
		INSERT INTO audit_head VALUES (0, '[]', '');
		CREATE TABLE audit_nodes (level BIGINT NOT NULL, n BIGINT NOT NULL, hash BLOB NOT NULL, PRIMARY KEY (level, n));`)
}

// Head reads the tree's state.
func (d Drainer) Head(ctx context.Context) (Head, error) {
	var h Head
	var frontier []byte
	err := d.DB.QueryRowContext(ctx, "SELECT size, frontier, checkpoint FROM audit_head").Scan(&h.Size, &frontier, &h.Checkpoint)
	if err == nil {
		err = json.Unmarshal(frontier, &h.Hashes)
	}
	return h, err
}

// Step moves one batch of events from the outbox to the table or, if the table is ahead, catches the metastore up
// by one batch. A drainer that has lost its lease does no harm: its commit or its update of the head conflicts.
func (d Drainer) Step(ctx context.Context) error {
	head, err := d.Head(ctx)
	if err != nil {
		return err
	}
	s, err := d.Table.Latest(ctx)
	if errors.Is(err, lakehouse.ErrNoTable) {
		return fault.New(fault.Corrupt, "the audit table is gone from %s; restore it, and the waiting events will follow",
			d.Table.Store().Location())
	} else if err != nil {
		return err
	}
	if table.Written(s) > head.Size {
		return d.catchUp(ctx, s, head)
	}
	rows, place, err := outbox.Peek(ctx, d.DB, batchEvents, batchBytes)
	if err != nil || len(rows) == 0 {
		return err
	}
	next := growth{Head: head, from: head.Size}
	if err := next.seal(rows, d.Signer); err != nil {
		return err
	}
	if err := d.Table.Append(ctx, s, rows); err != nil {
		return err
	}
	return d.store(ctx, next, func(tx *metastore.Tx) error { return outbox.Drop(ctx, tx, place) })
}

// catchUp adopts the next events in the table, if the log's own key signed them.
func (d Drainer) catchUp(ctx context.Context, s *lakehouse.Snapshot, head Head) error {
	rows, err := d.Table.Range(ctx, table.Files(s), head.Size+1, min(head.Size+batchEvents, table.Written(s)))
	if err != nil {
		return err
	}
	for len(rows) > 0 && rows[len(rows)-1].Checkpoint == "" {
		rows = rows[:len(rows)-1]
	}
	next, ids := growth{Head: head, from: head.Size}, make([]string, len(rows))
	for i := range rows {
		next.add(rows[i].Leaf())
		next.Checkpoint, ids[i] = rows[i].Checkpoint, rows[i].ID
	}
	if c, err := d.Signer.Open(next.Checkpoint); len(rows) == 0 || err != nil || c.Size != next.Size || c.Root != next.Root() {
		return fault.New(fault.Corrupt, "the audit table claims events after seq %d that do not continue this log; "+
			"run `govd audit verify`, and restore the table", head.Size)
	}
	return d.store(ctx, next, func(tx *metastore.Tx) error {
		for some := range slices.Chunk(ids, 1000) {
			if err := outbox.Forget(ctx, tx, some); err != nil {
				return err
			}
		}
		return nil
	})
}

// growth is a Head to which a batch is being added. from is its size before the batch.
type growth struct {
	Head
	from  int64
	nodes []tree.Node
}

func (g *growth) add(leaf tlog.Hash) {
	g.Append(leaf, func(n tree.Node) {
		if n.Level >= storedLevel {
			g.nodes = append(g.nodes, n)
		}
	})
}

// seal numbers and hashes a batch, and signs the tree on its last row.
func (g *growth) seal(rows []event.Row, signer *tree.Signer) (err error) {
	leaves := make([]tlog.Hash, len(rows))
	for i := range rows {
		rows[i].Seq = g.Size + 1
		leaves[i] = rows[i].Leaf()
		rows[i].Hash = leaves[i].String()
		g.add(leaves[i])
	}
	g.Checkpoint, err = signer.Seal(tree.Checkpoint{Size: g.Size, Root: g.Root(), Kind: tree.Batch, First: g.from + 1,
		RangeRoot: tree.Root(leaves)})
	rows[len(rows)-1].Checkpoint = g.Checkpoint
	return err
}

// store saves the new head and runs shrink in one transaction. It does not wait for the disk, since catchUp repeats
// whatever a crash loses.
func (d Drainer) store(ctx context.Context, g growth, shrink func(*metastore.Tx) error) error {
	frontier, err := json.Marshal(g.Hashes)
	if err != nil {
		return err
	}
	return d.DB.UpdateUnsynced(ctx, func(tx *metastore.Tx) error {
		n, err := tx.Exec(ctx, "UPDATE audit_head SET size = ?, frontier = ?, checkpoint = ? WHERE size = ?", g.Size,
			string(frontier), g.Checkpoint, g.from)
		if err != nil || n == 0 {
			return err
		}
		for _, node := range g.nodes {
			if _, err := tx.Exec(ctx, "INSERT INTO audit_nodes VALUES (?, ?, ?)", node.Level, node.N, node.Hash[:]); err != nil {
				return err
			}
		}
		return shrink(tx)
	})
}
