package holds

import (
	"context"
	"slices"
	"strings"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/privacy/subjects"
)

func refusal(what string, o *catalog.Object, h *Hold) error {
	return fault.New(fault.Conflict, "%s %v would destroy what %v keeps; ask a privacy officer", what, o, h)
}

// BeforeReplacing refuses to let a table's rows be replaced wholesale, or lose a
// column, if any of them is held or restricted.
func (s *Store) BeforeReplacing(ctx context.Context, table *catalog.Object) error {
	v := s.Survey(true)
	if err := v.Update(ctx); err != nil {
		return err
	}
	if h := v.Within(table.ID, true); h != nil {
		return refusal("this change to", table, h)
	}
	return nil
}

// BeforeDropping refuses to drop a table that has held or restricted rows, or a vault that is needed to read such
// rows' tokens.
func (s *Store) BeforeDropping(ctx context.Context, doomed []*catalog.Object) error {
	if !slices.ContainsFunc(doomed, func(o *catalog.Object) bool { return o.Kind == acl.Table || o.Kind == acl.Vault }) {
		return nil
	}
	v := s.Survey(true)
	if err := v.Update(ctx); err != nil || !v.Any() {
		return err
	}
	edges, err := catalog.AllLineage(ctx, s.Requests.DB)
	for _, o := range doomed {
		affected := subjects.Strings{}.Add(o.ID)
		for _, e := range edges {
			if o.Kind == acl.Vault && strings.Contains(string(e.Steps), o.ID) {
				affected.Add(e.Target.Object)
			}
		}
		for _, table := range affected.List() {
			if h := v.Within(table, false); h != nil {
				return refusal("dropping", o, h)
			}
		}
	}
	return err
}

// BeforeVacuum picks, from files about to be removed, those that must stay. It
// refuses for a table that is held as a whole.
func (s *Store) BeforeVacuum(ctx context.Context, table *catalog.Object, garbage []string) (map[string]*Hold, error) {
	v := s.Survey(false)
	if err := v.Update(ctx); err != nil {
		return nil, err
	}
	if f := v.folders[table.ID]; v.Table(table.ID) != nil || f != nil && len(f.Problems) > 0 && f.AboutPeople() {
		return nil, refusal("vacuuming", table, v.Within(table.ID, false))
	}
	return v.Irreplaceable(ctx, table.ID, garbage)
}

// KeepsLog reports whether the table at a location has a held row. Its log must then be kept, since reading that
// row may need an old version.
func (s *Store) KeepsLog(ctx context.Context, location string) (bool, error) {
	v := s.Survey(false)
	if err := v.Update(ctx); err != nil || !v.Any() {
		return false, err
	}
	all, err := catalog.OfKind(ctx, s.Requests.DB, acl.Table)
	return slices.ContainsFunc(all, func(t *catalog.Object) bool {
		return t.Location != "" && s.Gate.Layout.Of(t) == location && v.Within(t.ID, false) != nil
	}), err
}
