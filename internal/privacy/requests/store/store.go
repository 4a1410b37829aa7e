// Package store keeps data subject requests in the metastore. Everything that could identify the person is
// encrypted under a key made for the request, so destroying that key erases it.
package store

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/keys"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/personal"
)

const format = 1

const restrictionsRevision = "restrictions"

// What the worker has left to do for a request.
const (
	idle = iota
	toRun
	toCertify
)

// Store stores requests and their encrypted subject records.
type Store struct {
	DB   *metastore.DB
	Ring *keys.Ring
	// Moved is told of each change of status, before any key is destroyed.
	Moved func(context.Context, *metastore.Tx, *Request) error
}

// Migrate creates or upgrades the package's tables.
func (st Store) Migrate(ctx context.Context) error {
	return st.DB.Migrate(ctx, "requests", `
		CREATE TABLE requests (
			id TEXT PRIMARY KEY, type TEXT NOT NULL, received BIGINT NOT NULL, stage BIGINT NOT NULL, keyed BIGINT NOT NULL,
			state TEXT NOT NULL, request TEXT NOT NULL, paperwork TEXT NOT NULL, trail BLOB, certificate TEXT);
		CREATE INDEX requests_by_stage ON requests (stage);
		CREATE INDEX requests_by_key ON requests (keyed, type);`, `
		CREATE TABLE successions (id TEXT PRIMARY KEY, sealed BLOB NOT NULL);
		CREATE TABLE disputes (request TEXT PRIMARY KEY, sealed BLOB NOT NULL);`)
}

func keyName(id string) string { return metastore.Request.Name(id) }

// Insert stores a new request.
func (st Store) Insert(ctx context.Context, tx *metastore.Tx, r *Request, t *SubjectRecord) error {
	r.Format, r.Status, r.Open = format, Pending, true
	if _, err := tx.Exec(ctx, "INSERT INTO requests VALUES (?, ?, ?, 0, 1, '', '', '', NULL, NULL)", r.ID, r.Type,
		r.Received.UnixMilli()); err != nil {
		return err
	}
	if err := SaveOfficerNotes(ctx, tx, r); err != nil {
		return err
	}
	if _, err := st.Ring.Add(ctx, tx, keyName(r.ID), keys.Random()); err != nil {
		return err
	}
	return st.Save(ctx, tx, r, t)
}

// SaveOfficerNotes stores the part of a request that Save leaves alone.
func SaveOfficerNotes(ctx context.Context, tx *metastore.Tx, r *Request) error {
	if r.Protects() {
		tx.Touch(metastore.Request, r.ID)
	}
	encoded, err := json.Marshal(r.OfficerNotes)
	if err == nil {
		_, err = tx.Exec(ctx, "UPDATE requests SET paperwork = ? WHERE id = ?", string(encoded), r.ID)
	}
	return err
}

// Save stores a request, and its subject record unless that is nil. If the request is no
// longer Open, its key and subject record are destroyed. Any certificate must be made again.
func (st Store) Save(ctx context.Context, tx *metastore.Tx, r *Request, t *SubjectRecord) error {
	encoded, err := encode(r)
	if err != nil {
		return err
	}
	if r.Protects() {
		tx.Touch(metastore.Request, r.ID)
	}
	if r.Restricts() && r.Status != Pending {
		if _, err := tx.Bump(ctx, restrictionsRevision); err != nil {
			return err
		}
	}
	stage := idle
	if (r.Status == Pending || r.Status == InProgress) && r.Step != AwaitingApproval {
		stage = toRun
	} else if r.Status == Completed && r.Purges() && r.Report != nil {
		stage = toCertify
	}
	if _, err := tx.Exec(ctx, "UPDATE requests SET stage = ?, request = ?, certificate = NULL WHERE id = ?", stage,
		string(encoded), r.ID); err != nil {
		return err
	}
	if err := st.move(ctx, tx, r); err != nil {
		return err
	}
	if err := st.saveDisputes(ctx, tx, r, t); err != nil {
		return err
	}
	var sealed []byte
	switch {
	case !r.Open:
		_, err = tx.Exec(ctx, "UPDATE requests SET keyed = 0 WHERE id = ?", r.ID)
		err = cmp.Or(err, st.Ring.Destroy(ctx, tx, keyName(r.ID)))
	case t == nil:
		return nil
	default:
		sealed, err = st.seal(ctx, tx, r.ID, r.ID, t)
	}
	if err == nil {
		_, err = tx.Exec(ctx, "UPDATE requests SET trail = ? WHERE id = ?", sealed, r.ID)
	}
	return err
}

// move calls Moved if the request's state has changed. It passes the request with its OfficerNotes as currently
// stored.
func (st Store) move(ctx context.Context, tx *metastore.Tx, r *Request) error {
	state := fmt.Sprint(r.Status, r.Step == AwaitingApproval, r.InForce())
	moved, err := tx.Exec(ctx, "UPDATE requests SET state = ? WHERE id = ? AND state <> ?", state, r.ID, state)
	if moved == 0 {
		return err
	}
	if r, err = Get(ctx, tx, r.ID); err != nil {
		return err
	}
	return st.Moved(ctx, tx, r)
}

// seal encrypts v, as JSON, under a request's key. Opening it takes the same label.
func (st Store) seal(ctx context.Context, q metastore.Querier, request, label string, v any) ([]byte, error) {
	key, err := st.Ring.Current(ctx, q, keyName(request))
	if err != nil {
		return nil, err
	}
	plain, err := json.Marshal(v)
	return key.Seal(plain, label), err
}

// SubjectRecord opens a request's subject record.
func (st Store) SubjectRecord(ctx context.Context, q metastore.Querier, id string) (*SubjectRecord, error) {
	key, err := st.Ring.Current(ctx, q, keyName(id))
	if err != nil {
		return nil, err
	}
	var sealed []byte
	if err := q.QueryRowContext(ctx, "SELECT trail FROM requests WHERE id = ?", id).Scan(&sealed); err != nil {
		return nil, err
	}
	plain, err := key.Open(sealed, id)
	if err != nil {
		return nil, err
	}
	var t SubjectRecord
	if json.Unmarshal(plain, &t) != nil || t.Format != format {
		return nil, fault.New(fault.Corrupt, "the record of request %s is damaged, or from a newer govd", id)
	}
	return &t, nil
}

// Get finds one request.
func Get(ctx context.Context, q metastore.Querier, id string) (*Request, error) {
	found, err := list(ctx, q, "id = ?", id)
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, fault.New(fault.NotFound, "there is no request with the id %s", personal.Of(id))
	}
	return found[0], nil
}

// All lists every request, oldest first.
func All(ctx context.Context, q metastore.Querier) ([]*Request, error) { return list(ctx, q, "1 = 1") }

// Runnable lists the unfinished requests of some types that wait for no person, oldest first.
func Runnable(ctx context.Context, q metastore.Querier, types ...string) ([]*Request, error) {
	in, args := metastore.In(types)
	return list(ctx, q, "stage = ? AND type IN "+in, append([]any{toRun}, args...)...)
}

// Outstanding reports whether any request of some types is runnable or lacks its certificate. It decodes none.
func Outstanding(ctx context.Context, q metastore.Querier, types ...string) (bool, error) {
	in, args := metastore.In(types)
	ids, err := metastore.Column[string](ctx, q, "SELECT id FROM requests WHERE stage IN (?, ?) AND type IN "+in+" LIMIT 1",
		append([]any{toRun, toCertify}, args...)...)
	return len(ids) > 0, err
}

// Opened lists the requests whose keys have not been destroyed. If types are given, it lists only those types.
func Opened(ctx context.Context, q metastore.Querier, types ...string) ([]*Request, error) {
	if types == nil {
		return list(ctx, q, "keyed = 1")
	}
	in, args := metastore.In(types)
	return list(ctx, q, "keyed = 1 AND type IN "+in, args...)
}

// Latest gives the last request of a type, or nil.
func Latest(ctx context.Context, q metastore.Querier, kind string) (*Request, error) {
	found, err := list(ctx, q, "type = ? AND received = (SELECT max(received) FROM requests WHERE type = ?)", kind, kind)
	if len(found) == 0 {
		return nil, err
	}
	return found[0], nil
}

// RestrictionsRevision changes whenever a restriction or an objection comes into force, changes or ends.
func RestrictionsRevision(ctx context.Context, q metastore.Querier) (int64, error) {
	return metastore.Revision(ctx, q, restrictionsRevision)
}

// Restrictions lists the restrictions and objections in force. q must give a consistent view, such as a
// transaction.
func (st Store) Restrictions(ctx context.Context, q metastore.Querier) (cases []*Case, err error) {
	open, err := Opened(ctx, q, Restriction, Objection)
	for _, r := range open {
		if r.InForce() && err == nil {
			c := &Case{Request: r}
			c.Record, err = st.SubjectRecord(ctx, q, r.ID)
			cases = append(cases, c)
		}
	}
	return cases, err
}

func list(ctx context.Context, q metastore.Querier, where string, args ...any) ([]*Request, error) {
	texts, err := metastore.Select(ctx, q, func(t *[2]string) []any { return []any{&t[0], &t[1]} },
		"SELECT request, paperwork FROM requests WHERE "+where+" ORDER BY received, id", args...)
	requests := make([]*Request, len(texts))
	for i, text := range texts {
		r, err := decode(text[0], text[1])
		if err != nil {
			return nil, err
		}
		requests[i] = r
	}
	return requests, err
}

// Certificate returns a request's signed certificate, or nil if it has none yet.
func Certificate(ctx context.Context, q metastore.Querier, id string) ([]byte, error) {
	var signed []byte
	err := q.QueryRowContext(ctx, "SELECT certificate FROM requests WHERE id = ?", id).Scan(&signed)
	return signed, err
}

// SetCertificate stores a certificate, unless the request has been reopened or run again since.
func SetCertificate(ctx context.Context, tx *metastore.Tx, r *Request, signed []byte) error {
	latest, err := Get(ctx, tx, r.ID)
	if err == nil && latest.Event == r.Event && latest.Status == Completed {
		_, err = tx.Exec(ctx, "UPDATE requests SET certificate = ?, stage = ? WHERE id = ?", string(signed), idle, r.ID)
	}
	return err
}

// Uncertified lists the ids of the completed requests that have no certificate yet, oldest first.
func Uncertified(ctx context.Context, q metastore.Querier) ([]string, error) {
	return metastore.Column[string](ctx, q, "SELECT id FROM requests WHERE stage = ? ORDER BY received, id", toCertify)
}

// StillUncertified returns the requests with the given ids, except any that no longer await a certificate.
func StillUncertified(ctx context.Context, q metastore.Querier, ids []string) ([]*Request, error) {
	in, args := metastore.In(ids)
	// "+ 0" keeps the database from going through every uncertified request by the index of stages.
	return list(ctx, q, "id IN "+in+" AND stage + 0 = ?", append(args, toCertify)...)
}
