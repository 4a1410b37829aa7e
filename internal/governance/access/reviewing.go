package access

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/audit"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/catalog/securable"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/policy"
)

// Limits on reviews.
const (
	maxItems       = 10_000
	maxOpenReviews = 20 // opened by one user
)

var errPartial = fault.New(fault.PermissionDenied, "that takes MANAGE on the review's object, and on each object inside it")

// OpenReview begins a review of the grants in force on an object and on all inside it. The caller must manage them all.
func (s *Service) OpenReview(ctx context.Context, r *gate.Request, on syntax.Securable, reply func(Review) error) (gate.Step, error) {
	o, err := r.Use(ctx, policy.Share, acl.Kind(on.Kind), on.Name)
	if err != nil {
		return gate.Step{}, err
	}
	inside, err := catalog.Descendants(ctx, r.DB(), o)
	if err != nil {
		return gate.Step{}, err
	}
	if managed, err := r.Visible(ctx, policy.Share, inside); err != nil || len(managed) < len(inside) {
		return gate.Step{}, cmp.Or[error](err, errPartial)
	}
	n, v := s.names(r.DB()), &review{securable: o.ID, status: open, openedBy: r.Who().ID, opened: now()}
	if v.items, err = itemsOf(ctx, n, o, inside); err != nil {
		return gate.Step{}, err
	}
	return s.changingWithUsage(v, reply, func(ctx context.Context, tx *metastore.Tx, _ *gate.Permit, usage audit.Usage) (Review, error) {
		others, err := loadReviews(ctx, tx, "opened_by = ? AND status = ?", v.openedBy, open)
		if err != nil {
			return Review{}, err
		}
		if len(others) >= maxOpenReviews {
			return Review{}, fault.New(fault.LimitExceeded, "you have %d open access reviews; close or cancel one", maxOpenReviews)
		}
		if v.id, err = tx.Bump(ctx, "access.reviews"); err != nil {
			return Review{}, err
		}
		r.Note("access_review", v.idText())
		v.usageSince = cmp.Or(instantOf(usage.Since), v.opened)
		v.addUsage(usage)
		if err := s.saveReview(ctx, tx, v); err != nil {
			return Review{}, err
		}
		return v.summary(ctx, s.names(tx), v.items)
	}), nil
}

// changingWithUsage is changing, for a change that needs the uses that a review has not taken in yet. The audit log is
// read before the transaction begins, since that may take long.
func (s *Service) changingWithUsage(v *review, reply func(Review) error,
	change func(context.Context, *metastore.Tx, *gate.Permit, audit.Usage) (Review, error)) gate.Step {
	return gate.Run(func(ctx context.Context, p *gate.Permit) error {
		usage, err := s.gate.Audit.UsageAfter(ctx, v.usageThrough)
		if err != nil {
			return err
		}
		return conclude(ctx, p, reply, func(ctx context.Context, tx *metastore.Tx) (Review, error) { return change(ctx, tx, p, usage) })
	})
}

// itemsOf numbers the grants on an object and inside it, and then those on its containers that reach it.
func itemsOf(ctx context.Context, n *names, o *catalog.Object, inside []*catalog.Object) ([]*item, error) {
	chain, order := o.Chain(), map[string]int{}
	for place, each := range slices.Concat([]*catalog.Object{o}, inside, chain[:len(chain)-1]) {
		order[each.ID] = place
	}
	live, err := grantsInForce(ctx, n, slices.Collect(maps.Keys(order)))
	if err != nil {
		return nil, err
	}
	var items []*item
	for _, i := range live {
		if order[i.securable] > len(inside) {
			i.decision = inherited
		}
		if i.decision != inherited || slices.Contains(o.Kind.Privileges(), i.privilege) {
			items = append(items, i)
		}
	}
	if len(items) > maxItems {
		return nil, fault.New(fault.LimitExceeded, "a review has at most %d grants; review what is inside %v in parts", maxItems, o)
	}
	slices.SortFunc(items, func(a, b *item) int {
		return cmp.Or(order[a.securable]-order[b.securable],
			cmp.Compare(n.principal(ctx, a.principal).Name, n.principal(ctx, b.principal).Name), cmp.Compare(a.privilege, b.privilege))
	})
	for place, i := range items {
		i.number = int64(place + 1)
	}
	return items, n.err
}

// Decision keeps or revokes some of a review's items.
type Decision struct {
	Revoke bool
	// Items has their numbers. Rest stands for all that are undecided, and that the caller manages.
	Items []int64
	Rest  bool
}

// Decide makes all of a decision or none. It takes what REVOKE takes on each item's object, and revokes at once. Until
// the review ends, a kept item can still be revoked.
func (s *Service) Decide(ctx context.Context, r *gate.Request, id int64, d Decision, reply func(Review) error) (gate.Step, error) {
	n := s.names(r.DB())
	v, managed, err := findReview(ctx, r, n, id)
	if err != nil {
		return gate.Step{}, err
	}
	if d.Rest == (len(d.Items) > 0) {
		return gate.Step{}, fault.New(fault.Invalid, "a decision is about either some items or the rest")
	}
	chosen, required := map[int64]bool{}, map[string]bool{}
	for _, number := range d.Items {
		if number < 1 || number > int64(len(v.items)) || !managed[v.guard(v.items[number-1])] {
			return gate.Step{}, fault.New(fault.PermissionDenied, "access review %d has no item %d that you may decide", id, number)
		}
		chosen[number] = true
	}
	for _, i := range v.managedItems(managed) {
		chosen[i.number] = chosen[i.number] || d.Rest && i.decision == undecided
		if guard := v.guard(i); chosen[i.number] && !required[guard] {
			required[guard] = true
			if err := r.Require(ctx, policy.Share, n.object(ctx, guard)); err != nil {
				return gate.Step{}, err
			}
		}
	}
	return changing(reply, func(ctx context.Context, tx *metastore.Tx) (Review, error) {
		n := s.names(tx)
		v, err := stillOpen(ctx, n, id)
		if err != nil {
			return Review{}, err
		}
		for _, i := range v.items {
			if !chosen[i.number] || d.Rest && i.decision != undecided {
				continue
			}
			if err := v.decide(ctx, tx, n, i, d.Revoke, r.Who().ID); err != nil {
				return Review{}, err
			}
			r.Count(i.decision, 1)
		}
		return v.summary(ctx, n, v.managedItems(managed))
	}), nil
}

func (v *review) decide(ctx context.Context, tx *metastore.Tx, n *names, i *item, revoke bool, by string) error {
	o, holder := n.object(ctx, i.securable), n.principal(ctx, i.principal)
	g, err := securable.Granted(ctx, tx, i.securable, i.principal, i.privilege)
	switch {
	case err != nil || n.err != nil:
		return cmp.Or(err, n.err)
	case i.decision == inherited:
		return fault.New(fault.Invalid, "item %d is a grant on %v; decide it in a review of that", i.number, o)
	case i.decision == revoked || i.decision == gone || g.Lapsed(time.Now()):
		return fault.New(fault.Conflict, "the grant of item %d has ended already", i.number)
	}
	if i.decision, i.decidedBy, i.decided, i.until = kept, by, now(), instantOf(g.Until); revoke {
		i.decision, err = revoked, securable.RevokeOne(ctx, tx, o, holder, g)
	}
	if err != nil {
		return err
	}
	return v.saveItems(ctx, tx, i)
}

// wholeReview finds a review of which the caller manages every part.
func (s *Service) wholeReview(ctx context.Context, r *gate.Request, id int64) (*review, error) {
	n := s.names(r.DB())
	v, managed, err := findReview(ctx, r, n, id)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(v.guards(), func(id string) bool { return !managed[id] }) {
		return nil, errPartial
	}
	return v, r.Require(ctx, policy.Share, n.object(ctx, v.securable))
}

// CancelReview ends a review without a record. What it has revoked stays revoked.
func (s *Service) CancelReview(ctx context.Context, r *gate.Request, id int64, reply func(Review) error) (gate.Step, error) {
	_, err := s.wholeReview(ctx, r, id)
	return changing(reply, func(ctx context.Context, tx *metastore.Tx) (Review, error) {
		n := s.names(tx)
		v, err := stillOpen(ctx, n, id)
		if err != nil {
			return Review{}, err
		}
		v.status, v.endedBy, v.ended = cancelled, r.Who().ID, now()
		if err := s.saveReview(ctx, tx, v); err != nil {
			return Review{}, err
		}
		return v.summary(ctx, n, v.items)
	}), err
}

// CloseReview ends a review in which nothing is undecided, and fixes the text of its record.
func (s *Service) CloseReview(ctx context.Context, r *gate.Request, id int64, reply func(Review) error) (gate.Step, error) {
	found, err := s.wholeReview(ctx, r, id)
	return s.changingWithUsage(found, reply, func(ctx context.Context, tx *metastore.Tx, p *gate.Permit, usage audit.Usage) (Review, error) {
		n := s.names(tx)
		v, err := stillOpen(ctx, n, id)
		if err != nil {
			return Review{}, err
		}
		if left := count(v.items).Undecided; left > 0 {
			return Review{}, fault.New(fault.Conflict, "access review %d has %d undecided; keep or revoke each grant first", id, left)
		}
		v.status, v.endedBy, v.ended = closed, r.Who().ID, now()
		v.addUsage(usage)
		body, err := v.inFull(ctx, n, v.items)
		if err == nil {
			err = storeRecord(ctx, tx, p, body)
		}
		if err != nil {
			return Review{}, err
		}
		body.Items = nil
		return body, s.saveReview(ctx, tx, v)
	}), err
}
