package store

import (
	"context"
	"encoding/json"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/metastore"
)

// RewriteOfficerNotes passes each text that officers have written, on any request, through a function.
func RewriteOfficerNotes(ctx context.Context, tx *metastore.Tx, rewrite func(request, text string) string) error {
	rows, err := metastore.Select(ctx, tx, func(t *[2]string) []any { return []any{&t[0], &t[1]} }, "SELECT id, paperwork FROM requests")
	if err != nil {
		return err
	}
	for _, row := range rows {
		r := &Request{ID: row[0]}
		if json.Unmarshal([]byte(row[1]), &r.OfficerNotes) != nil {
			return fault.New(fault.Corrupt, "the record of a request is damaged, or from a newer govd")
		}
		texts, changed := []*string{&r.Case}, false
		for _, n := range []*Note{r.IdentityCheck, r.Extension, r.Refusal} {
			if n != nil {
				texts = append(texts, &n.Text)
			}
		}
		for _, text := range texts {
			after := rewrite(r.ID, *text)
			*text, changed = after, changed || after != *text
		}
		if !changed {
			continue
		}
		if err := SaveOfficerNotes(ctx, tx, r); err != nil {
			return err
		}
		if whole, err := Get(ctx, tx, r.ID); err != nil {
			return err
		} else if whole.Protects() {
			tx.Touch(metastore.Request, r.ID)
		}
	}
	return nil
}
