package gdpr

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/privacy/holds"
	"github.com/govd/govd/internal/privacy/requests"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/statements"
)

const maxReasonBytes = 1024

var holdName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$`)

func (h Handlers) createHold(ctx context.Context, r *statements.Request, s *syntax.CreateHold) (gate.Step, error) {
	if err := r.Require(ctx, acl.ManagePrivacy, catalog.Root()); err != nil {
		return gate.Step{}, err
	}
	hold := holds.Hold{Name: s.Name, Reason: strings.TrimSpace(s.Reason), PlacedBy: r.Who().Name, Placed: r.Now()}
	if s.Table != nil {
		table, err := requests.Table(ctx, r.Request, s.Table)
		if err != nil {
			return gate.Step{}, err
		}
		hold.Table = table.ID
	} else {
		given, err := identities(ctx, r, s.Identities)
		if err == nil {
			hold.Person, err = (&requests.Intake{Request: r.Request}).Person(ctx, given)
		}
		if err != nil {
			return gate.Step{}, err
		}
	}
	switch {
	case !holdName.MatchString(s.Name) || hold.Person != nil && hold.Person.NamedIn(s.Name):
		return gate.Step{}, fault.New(fault.Invalid,
			"a hold's name has at most 64 letters, digits, - and _; it is kept for good, so it must not identify anyone")
	case hold.Reason == "" || len(hold.Reason) > maxReasonBytes:
		return gate.Step{}, fault.New(fault.Invalid, "a hold's reason has 1 to %d bytes", maxReasonBytes)
	}
	r.Note("hold", s.Name)
	return gate.Run(func(ctx context.Context, p *gate.Permit) error {
		// The hold is stored first, so that it is in force however long counting takes.
		if err := p.Update(ctx, func(ctx context.Context, tx *metastore.Tx) error { return h.Holds.Place(ctx, tx, hold) }); err != nil {
			return err
		}
		covered, err := h.Holds.Cover(ctx, &hold)
		if err != nil {
			return fault.New(fault.From(err).Code, "the hold is in force, but its rows could not be counted: %w", err)
		}
		return r.Send(statements.Columns("name STRING, "+coverageColumns), append([]any{hold.Name}, coverage(&hold, covered[0])...))
	}), nil
}

const coverageColumns = "status STRING, rows_covered BIGINT, older_rows_covered BIGINT, tables_covered BIGINT"

func coverage(hold *holds.Hold, c holds.Coverage) []any {
	row := []any{"in_force", c.Rows, c.Older, c.Tables}
	if hold.Person == nil {
		row[2] = nil // a table hold keeps all old files, without counting their rows
	} else if c.Tables == 0 {
		row[0] = "covers_nobody"
	}
	return row
}

func (h Handlers) dropHold(ctx context.Context, r *statements.Request, s *syntax.DropHold) (gate.Step, error) {
	return gate.Run(func(ctx context.Context, p *gate.Permit) error {
		err := p.Conclude(ctx, func(ctx context.Context, tx *metastore.Tx) error {
			err := h.Holds.Lift(ctx, tx, s.Name)
			if err == nil {
				r.Note("hold", s.Name)
			} else if s.IfExists && fault.Is(err, fault.NotFound) {
				return nil
			}
			return err
		})
		if err != nil {
			return err
		}
		h.Requests.Changed.Send()
		return h.Requests.Gate.DB.Scrub(ctx)
	}), r.Require(ctx, acl.ManagePrivacy, catalog.Root())
}

// HoldColumns declares the columns of HoldRows.
const HoldColumns = "name STRING, table_name STRING, identity_types STRING, " +
	"reason STRING, placed_by STRING, placed_time TIMESTAMP, " + coverageColumns

// HoldRows lists the holds in force. It does not reveal which person a hold is on.
func (h Handlers) HoldRows(ctx context.Context, r *gate.Request) (rows [][]any, err error) {
	all, err := h.Holds.List(ctx, r.DB())
	if err != nil {
		return nil, err
	}
	covered, err := h.Holds.Cover(ctx, all...)
	if err != nil {
		return nil, err
	}
	for i, hold := range all {
		row := []any{hold.Name, nil, nil, hold.Reason, hold.PlacedBy, hold.Placed}
		if hold.Person != nil {
			row[2] = strings.Join(slices.Sorted(maps.Keys(hold.Person.Identities)), ", ")
		} else if table, err := catalog.ByID(ctx, r.DB(), hold.Table); err != nil {
			return nil, err
		} else {
			row[1] = table.FullName()
		}
		rows = append(rows, append(row, coverage(hold, covered[i])...))
	}
	return rows, err
}
