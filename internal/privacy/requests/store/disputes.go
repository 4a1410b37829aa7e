package store

import (
	"context"
	"encoding/json"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/privacy/subjects"
)

// saveDisputes stores an open erasure's shared identities apart from its subject record, encrypted under the same key. Every
// search reads them, and decrypting every whole subject record would cost too much.
func (st Store) saveDisputes(ctx context.Context, tx *metastore.Tx, r *Request, t *SubjectRecord) error {
	if r.Type != Erasure || r.Open && t == nil {
		return nil
	}
	if _, err := tx.Exec(ctx, "DELETE FROM disputes WHERE request = ?", r.ID); err != nil || !r.Open {
		return err
	}
	disputes := t.Person.Disputes()
	if disputes == nil {
		return nil
	}
	sealed, err := st.seal(ctx, tx, r.ID, disputesLabel(r.ID), disputes)
	if err == nil {
		_, err = tx.Exec(ctx, "INSERT INTO disputes VALUES (?, ?)", r.ID, sealed)
	}
	return err
}

func disputesLabel(request string) string { return request + "/disputes" }

// Disputes lists the identities that open erasures have found to be shared.
func (st Store) Disputes(ctx context.Context) (all []subjects.Dispute, err error) {
	type row struct {
		request string
		sealed  []byte
	}
	err = st.DB.View(ctx, func(q metastore.Querier) error {
		all = nil
		rows, err := metastore.Select(ctx, q, func(r *row) []any { return []any{&r.request, &r.sealed} },
			"SELECT d.request, d.sealed FROM disputes d JOIN requests r ON r.id = d.request WHERE r.keyed = 1")
		for _, r := range rows {
			key, err := st.Ring.Current(ctx, q, keyName(r.request))
			if err != nil {
				return err
			}
			var some []subjects.Dispute
			if plain, err := key.Open(r.sealed, disputesLabel(r.request)); err != nil || json.Unmarshal(plain, &some) != nil {
				return fault.New(fault.Corrupt, "the record of request %s is damaged", r.request)
			}
			all = append(all, some...)
		}
		return err
	})
	return all, err
}
