package requests

import (
	"context"
	"slices"
	"strings"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/privacy/requests/store"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
)

// Redact permits replacing the mentions in a column, and reopens and returns the partial erasures that those
// mentions held up. It requires the MANAGE PRIVACY privilege.
func (s *Service) Redact(ctx context.Context, caller gate.Caller, column syntax.Name) ([]Request, error) {
	return s.do(ctx, caller, "redactMentions", func(ctx context.Context, r *gate.Request) (Change, error) {
		return s.PrepareRedaction(ctx, r, column)
	})
}

// PrepareRedaction authorizes and validates Redact, and returns the Change that carries it out.
func (s *Service) PrepareRedaction(ctx context.Context, r *gate.Request, column syntax.Name) (Change, error) {
	place, name, err := redactable(ctx, r, column)
	if err != nil {
		return nil, err
	}
	r.Note("column", name)
	return func(ctx context.Context, tx *metastore.Tx) ([]Request, error) {
		open, err := store.Opened(ctx, tx, store.Erasure)
		if err != nil {
			return nil, err
		}
		reopened := []Request{}
		for _, request := range open {
			if !request.Unfinished() || request.Report == nil || !request.Report.HasMentionsIn(name) {
				continue
			}
			record, err := s.Store.SubjectRecord(ctx, tx, request.ID)
			if err != nil {
				return nil, err
			}
			if !slices.Contains(record.Redact, place) {
				record.Redact = append(record.Redact, place)
			}
			request.Reopen()
			if err := s.Store.Save(ctx, tx, request, record); err != nil {
				return nil, err
			}
			r.Note("requests", request.ID)
			reopened = append(reopened, Describe(request))
		}
		return reopened, nil
	}, nil
}

// redactable finds a column, and gives its full name as an obstacle has it.
func redactable(ctx context.Context, r *gate.Request, column syntax.Name) (place catalog.Place, name string, err error) {
	if err := r.Require(ctx, acl.ManagePrivacy, catalog.Root()); err != nil {
		return place, "", err
	}
	if len(column) < 2 {
		return place, "", fault.New(fault.Invalid, "name a table and its column, as in shop.visits.url")
	}
	table, err := Table(ctx, r, column[:len(column)-1])
	if err != nil {
		return place, "", err
	}
	fields, keys, err := r.Describe(ctx, table)
	if err != nil {
		return place, "", err
	}
	i := slices.IndexFunc(fields, func(f types.Field) bool { return strings.EqualFold(f.Name, column.Last()) })
	if i < 0 {
		return place, "", fault.New(fault.NotFound, "%v has no column %s", table, personal.Of(column.Last()))
	}
	place = catalog.Place{Object: table.ID, Column: keys[i]}
	tags, err := catalog.Tags(ctx, r.DB(), table.ID)
	if slices.ContainsFunc(tags, func(t catalog.Tag) bool { return t.Place == place && t.Name == catalog.TagExempt }) {
		err = fault.New(fault.Conflict, "the column %s is exempt from erasure; unset its tag %s first", fields[i].Name, catalog.TagExempt)
	}
	return place, table.FullName() + "." + fields[i].Name, err
}
