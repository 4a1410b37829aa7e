package suppression

import (
	"bytes"
	"context"
	"encoding/json"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/metastore"
)

const format = 1

// entry is one line of the ledger.
type entry struct {
	Format       int      `json:"format"`
	Request      string   `json:"request"`
	Fingerprints []string `json:"fingerprints,omitempty"`
	Lifted       bool     `json:"lifted,omitempty"`
}

// append writes entries durably to the ledger before tx commits. The transaction also serializes the writers.
func (r *Registry) append(ctx context.Context, tx *metastore.Tx, entries []entry) error {
	if len(entries) == 0 {
		return nil
	}
	// The blank line ends whatever a crash left unfinished.
	lines := bytes.NewBufferString("\n")
	for _, e := range entries {
		if err := json.NewEncoder(lines).Encode(e); err != nil {
			return err
		}
	}
	var size int64
	err := tx.QueryRowContext(ctx, "UPDATE erasure_ledger SET size = size + ? RETURNING size", lines.Len()).Scan(&size)
	if err != nil {
		return err
	}
	if err := r.ledger.add(ctx, size, lines.Bytes()); err != nil {
		return fault.New(fault.Unavailable, "cannot write the erasure ledger: %w", err)
	}
	_, err = tx.Bump(ctx, revision)
	return err
}

// reconcile gives the metastore what only the ledger has, and the ledger what
// only the metastore has.
func (r *Registry) reconcile(ctx context.Context) error {
	var known int64
	if err := r.db.QueryRowContext(ctx, "SELECT size FROM erasure_ledger").Scan(&known); err != nil {
		return err
	}
	if size, err := r.ledger.size(ctx); err == nil && size == known {
		return nil
	}
	return r.db.Update(ctx, func(tx *metastore.Tx) error {
		content, err := r.ledger.read(ctx)
		if err != nil {
			return fault.New(fault.Unavailable, "cannot read the erasure ledger: %w", err)
		}
		listed, err := replay(ctx, tx, content)
		if err != nil {
			return err
		}
		if _, err := tx.Exec(ctx, "UPDATE erasure_ledger SET size = ?", len(content)); err != nil {
			return err
		}
		if _, err := tx.Bump(ctx, revision); err != nil {
			return err
		}
		rows, err := metastore.Select(ctx, tx, func(r *[2]string) []any { return []any{&r[0], &r[1]} },
			"SELECT request, print FROM erasure_fingerprints")
		if err != nil {
			return err
		}
		var unlisted []entry
		for _, row := range rows {
			if !listed[row[0]][row[1]] {
				unlisted = append(unlisted, entry{Format: format, Request: row[0], Fingerprints: []string{row[1]}})
			}
		}
		return r.append(ctx, tx, unlisted)
	})
}

// replay applies a ledger to the metastore, and returns the ledger's fingerprints by request. If the metastore
// lacked a fingerprint, the tables may also predate that erasure, so replay schedules a recheck.
func replay(ctx context.Context, tx *metastore.Tx, ledger []byte) (map[string]map[string]bool, error) {
	listed := map[string]map[string]bool{}
	for line := range bytes.Lines(ledger) {
		var e entry
		if !json.Valid(line) {
			continue // blank, or cut short by a crash before its transaction
		}
		if json.Unmarshal(line, &e) != nil || e.Format != format {
			return nil, fault.New(fault.Unsupported, "the erasure ledger is damaged, or was written by a newer govd")
		}
		if e.Lifted || listed[e.Request] == nil {
			listed[e.Request] = map[string]bool{}
		}
		for _, p := range e.Fingerprints {
			listed[e.Request][p] = true
		}
	}
	for request, fingerprints := range listed {
		if len(fingerprints) == 0 {
			if err := remove(ctx, tx, request); err != nil {
				return nil, err
			}
		}
		for p := range fingerprints {
			added, err := insert(ctx, tx, p, request)
			if err == nil && added {
				err = SetRecheck(ctx, tx, true)
			}
			if err != nil {
				return nil, err
			}
		}
	}
	return listed, nil
}

// SetRecheck says whether the tables are due to be checked against the fingerprints.
func SetRecheck(ctx context.Context, tx *metastore.Tx, due bool) error {
	_, err := tx.Exec(ctx, "UPDATE erasure_ledger SET recheck = ?", map[bool]int{true: 1}[due])
	return err
}

// RecheckDue reads what SetRecheck wrote.
func RecheckDue(ctx context.Context, q metastore.Querier) (due bool, err error) {
	err = q.QueryRowContext(ctx, "SELECT recheck FROM erasure_ledger").Scan(&due)
	return due, err
}
