package drain

import (
	"context"
	"errors"

	"github.com/govd/govd/audit/internal/table"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/lakehouse"
)

// Resume brings the head up to the table, and fails unless the table continues
// the head. It writes nothing to the table.
func (d Drainer) Resume(ctx context.Context) error {
	s, err := d.Table.Latest(ctx)
	if errors.Is(err, lakehouse.ErrNoTable) {
		return fault.New(fault.NotFound, "there is no audit table at %s; put it there first", d.Table.Store().Location())
	} else if err != nil {
		return err
	}
	for {
		head, err := d.Head(ctx)
		switch {
		case err != nil:
			return err
		case head.Size > table.Written(s):
			return fault.New(fault.Invalid,
				"the audit table ends at seq %d, before the backup's %d; put a newer copy of it there",
				table.Written(s), head.Size)
		case head.Size == table.Written(s):
			last, err := d.Table.Range(ctx, table.Files(s), head.Size, head.Size)
			if err == nil && len(last) > 0 && last[0].Checkpoint != head.Checkpoint {
				return fault.New(fault.Invalid, "the audit table is not the one that this backup belongs to")
			}
			return err
		}
		if err := d.catchUp(ctx, s, head); err != nil {
			return err
		}
	}
}
