// Package holds stores legal holds, and works out which rows and files must not be destroyed because of a hold or a
// restriction of processing.
package holds

import (
	"context"
	"encoding/json"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/keys"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/privacy/index"
	"github.com/govd/govd/internal/privacy/requests/store"
	"github.com/govd/govd/internal/privacy/subjects"
	"github.com/govd/govd/internal/tables"
	"github.com/govd/govd/pii"
)

const (
	format   = 1
	revision = "holds"
)

// Hold preserves a whole table, or one person's rows in every table. It is encrypted under its own key, which is
// destroyed when the hold is lifted.
type Hold struct {
	Format   int              `json:"format"`
	Name     string           `json:"name"`
	Table    string           `json:"table,omitempty"`
	Person   *subjects.Person `json:"person,omitempty"`
	Reason   string           `json:"reason"`
	PlacedBy string           `json:"placed_by"`
	Placed   time.Time        `json:"placed"`
	// Restriction is set if this is not a legal hold but represents a restriction of processing. Name is then the
	// request's id.
	Restriction bool `json:"-"`
}

// String leaves the reason out: that is for privacy officers, and never reaches a report or a certificate.
func (h *Hold) String() string {
	if h.Restriction {
		return "a restriction of processing"
	}
	return "the legal hold " + h.Name
}

// Store has the holds of one metastore.
type Store struct {
	Requests store.Store
	Tables   *tables.Tables
	PII      *pii.Store
	Gate     *gate.Gate
	Index    *index.Index
}

// Search returns a search for some people, ready to run.
func (s *Store) Search(people ...*subjects.Person) subjects.Search {
	return subjects.Search{People: people, Tables: s.Tables, Index: s.Index, Encoder: subjects.Encoder{Store: s.PII},
		Successions: s.Requests.Successions, Disputes: s.Requests.Disputes}
}

// reading runs a search for held rows. It is govd's own work, with an audit event of its own, since the statement that
// needs the answer may have no right to read those rows.
func (s *Store) reading(ctx context.Context, read func(context.Context, gate.RawPermit) error) error {
	return s.Gate.Unattended(ctx, gate.Call{Service: "privacy", Action: "hold.search"}, nil,
		func(ctx context.Context, p *gate.Permit) error { return read(ctx, p.Raw()) })
}

// Migrate creates or upgrades the package's tables.
func (s *Store) Migrate(ctx context.Context) error {
	return s.Requests.DB.Migrate(ctx, "holds", "CREATE TABLE holds (name_key TEXT PRIMARY KEY, id TEXT NOT NULL, sealed BLOB NOT NULL);")
}

func keyName(id string) string { return metastore.Hold.Name(id) }

// Revision changes whenever a hold is placed or lifted.
func Revision(ctx context.Context, q metastore.Querier) (int64, error) {
	return metastore.Revision(ctx, q, revision)
}

// Place stores a hold.
func (s *Store) Place(ctx context.Context, tx *metastore.Tx, h Hold) error {
	id := uuid.NewString()
	key, err := s.Requests.Ring.Add(ctx, tx, keyName(id), keys.Random())
	if err != nil {
		return err
	}
	tx.Touch(metastore.Hold, id)
	h.Format = format
	plain, err := json.Marshal(h)
	if err == nil {
		_, err = tx.Exec(ctx, "INSERT INTO holds VALUES (?, ?, ?)", strings.ToLower(h.Name), id, key.Seal(plain, id))
	}
	if metastore.IsDuplicate(err) {
		return fault.New(fault.AlreadyExists, "there is a hold named %s already", h.Name)
	} else if err != nil {
		return err
	}
	_, err = tx.Bump(ctx, revision)
	return err
}

// Amend calls change on each person under a hold, and stores the holds for which it returns true.
func (s *Store) Amend(ctx context.Context, tx *metastore.Tx, change func(*subjects.Person) bool) error {
	all, err := s.List(ctx, tx)
	for _, h := range all {
		if err == nil && h.Person != nil && change(h.Person) {
			if err = s.remove(ctx, tx, h.Name); err == nil {
				err = s.Place(ctx, tx, *h)
			}
		}
	}
	return err
}

func (s *Store) remove(ctx context.Context, tx *metastore.Tx, name string) error {
	ids, err := metastore.Column[string](ctx, tx, "SELECT id FROM holds WHERE name_key = ?", strings.ToLower(name))
	if err != nil {
		return err
	} else if len(ids) == 0 {
		return fault.New(fault.NotFound, "there is no hold named %s", personal.Of(name))
	}
	tx.Touch(metastore.Hold, ids[0])
	if _, err := tx.Exec(ctx, "DELETE FROM holds WHERE id = ?", ids[0]); err != nil {
		return err
	}
	return s.Requests.Ring.Destroy(ctx, tx, keyName(ids[0]))
}

// Lift removes a hold, and reopens the erasures that ended partial while holds were in force.
func (s *Store) Lift(ctx context.Context, tx *metastore.Tx, name string) error {
	if err := s.remove(ctx, tx, name); err != nil {
		return err
	}
	if _, err := tx.Bump(ctx, revision); err != nil {
		return err
	}
	open, err := store.Opened(ctx, tx, store.Erasure)
	for _, r := range open {
		if err == nil && r.Held && r.Unfinished() {
			r.Reopen()
			err = s.Requests.Save(ctx, tx, r, nil)
		}
	}
	return err
}

// List gives the holds in force, by name.
func (s *Store) List(ctx context.Context, q metastore.Querier) (all []*Hold, err error) {
	type row struct {
		id     string
		sealed []byte
	}
	rows, err := metastore.Select(ctx, q, func(r *row) []any { return []any{&r.id, &r.sealed} },
		"SELECT id, sealed FROM holds ORDER BY name_key")
	for _, r := range rows {
		key, err := s.Requests.Ring.Current(ctx, q, keyName(r.id))
		if err != nil {
			return nil, err
		}
		plain, err := key.Open(r.sealed, r.id)
		h := &Hold{}
		if err != nil || json.Unmarshal(plain, h) != nil || h.Format != format {
			return nil, fault.New(fault.Corrupt, "the record of a hold is damaged, or from a newer govd")
		}
		all = append(all, h)
	}
	return all, err
}
