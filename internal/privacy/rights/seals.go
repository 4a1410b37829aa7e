package rights

import (
	"context"
	"strings"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/privacy/requests/store"
	"github.com/govd/govd/internal/tables"
	"github.com/govd/govd/lakehouse"
	"github.com/govd/govd/pii/identifier"
)

// sealCorrections hashes or tokenizes the corrections' values for columns that are hashed or tokenized on write. A
// value that cannot be converted stays in clear, and the table's writer then refuses it.
func (j *job) sealCorrections(ctx context.Context) error {
	for i := range j.Record.Corrections {
		c := &j.Record.Corrections[i]
		f := j.folder(c.Table)
		if c.Seal != "" || f == nil || f.Snapshot.Snapshot == nil || len(theirRows(f)) == 0 {
			continue
		}
		for _, field := range f.Snapshot.Schema() {
			if tables.Key(field) == c.Column && c.Path == "" && field.Text(tables.SealKey) != "" {
				if err := j.seal(ctx, c, field); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (j *job) seal(ctx context.Context, c *store.Correction, field lakehouse.Field) error {
	step, spell := catalog.Steps(field.Text(tables.SealKey)), func(s string) string { return s }
	if kind := tables.SealOf(field).IdentityType; kind != "" {
		spell = func(s string) string { return identifier.Normalize(kind, s) }
	}
	value, err := j.repeat(ctx, step, 0, spell, c.Value, true)
	if err != nil || value == nil && c.Value != nil {
		return err
	}
	old, err := j.repeat(ctx, step, 0, spell, c.Old, false)
	if err != nil {
		return err
	}
	if c.Value, c.Seal = value, string(step); old != nil {
		c.Old = old
	}
	return j.save(ctx, j.Record, "progress")
}

// isSealed reports whether this copy's value has already been through the hash or tokenization that the field
// applies on write.
func (c copyOf) isSealed(correction *store.Correction, field lakehouse.Field) bool {
	steps := strings.Fields(correction.Seal + " " + string(c.steps))
	return len(steps) > 0 && steps[len(steps)-1] == field.Text(tables.SealKey)
}
