package store

import (
	"context"
	"encoding/json"

	"github.com/google/uuid"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/keys"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/privacy/subjects"
)

// storedSuccession records that one identity replaced another. A rectification may remove the only link between a
// person and the rows that hold their earlier address. So each corrected identity is kept, encrypted under its own
// key, until the person is erased.
type storedSuccession struct {
	Format int `json:"format"`
	subjects.Succession
}

func successionKey(id string) string { return metastore.Succession.Name(id) }

// AddSuccession stores that one identity has taken the place of another.
func (st Store) AddSuccession(ctx context.Context, tx *metastore.Tx, s subjects.Succession) error {
	id := uuid.NewString()
	key, err := st.Ring.Add(ctx, tx, successionKey(id), keys.Random())
	if err != nil {
		return err
	}
	tx.Touch(metastore.Succession, id)
	plain, err := json.Marshal(storedSuccession{format, s})
	if err == nil {
		_, err = tx.Exec(ctx, "INSERT INTO successions VALUES (?, ?)", id, key.Seal(plain, id))
	}
	return err
}

// Successions lists every recorded replacement of an identity.
func (st Store) Successions(ctx context.Context) (all []subjects.Succession, err error) {
	err = st.DB.View(ctx, func(q metastore.Querier) error {
		all = nil
		return st.eachSuccession(ctx, q, func(_ string, s subjects.Succession) error {
			all = append(all, s)
			return nil
		})
	})
	return all, err
}

// ForgetSuccessions destroys the successions for which passes returns true.
func (st Store) ForgetSuccessions(ctx context.Context, tx *metastore.Tx, passes func(subjects.Succession) bool) error {
	return st.eachSuccession(ctx, tx, func(id string, s subjects.Succession) error {
		if !passes(s) {
			return nil
		}
		tx.Touch(metastore.Succession, id)
		if _, err := tx.Exec(ctx, "DELETE FROM successions WHERE id = ?", id); err != nil {
			return err
		}
		return st.Ring.Destroy(ctx, tx, successionKey(id))
	})
}

func (st Store) eachSuccession(ctx context.Context, q metastore.Querier, visit func(id string, s subjects.Succession) error) error {
	type row struct {
		id     string
		sealed []byte
	}
	rows, err := metastore.Select(ctx, q, func(r *row) []any { return []any{&r.id, &r.sealed} },
		"SELECT id, sealed FROM successions ORDER BY id")
	for _, r := range rows {
		key, err := st.Ring.Current(ctx, q, successionKey(r.id))
		if err != nil {
			return err
		}
		var s storedSuccession
		if plain, err := key.Open(r.sealed, r.id); err != nil || json.Unmarshal(plain, &s) != nil || s.Format != format {
			return fault.New(fault.Corrupt, "the record of a corrected identity is damaged, or from a newer govd")
		}
		if err := visit(r.id, s.Succession); err != nil {
			return err
		}
	}
	return err
}
