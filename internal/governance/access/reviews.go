package access

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
)

// Review is a review of the grants on an object and on all inside it, as far as the caller manages those.
type Review struct {
	ID         int64     `json:"id"`
	Status     string    `json:"status" enum:"open,closed,cancelled"`
	ObjectType string    `json:"object_type"`
	ObjectName string    `json:"object_name"`
	OpenedBy   string    `json:"opened_by"`
	Opened     time.Time `json:"opened" doc:"The review covers the grants that were in force then"`
	EndedBy    string    `json:"ended_by,omitempty"`
	Ended      time.Time `json:"ended,omitzero"`
	UsageSince time.Time `json:"usage_since" doc:"How far back the audit log went; no earlier use is known"`
	Counts     Counts    `json:"counts"`
	Items      []Item    `json:"items,omitempty"`
}

// Counts counts the grants of a review by what has become of them.
type Counts struct {
	Undecided int64 `json:"undecided"`
	Kept      int64 `json:"kept"`
	Revoked   int64 `json:"revoked"`
	Gone      int64 `json:"gone"`
}

// Item is a grant under review.
type Item struct {
	Item        int64     `json:"item"`
	Principal   string    `json:"principal"`
	PrincipalID string    `json:"principal_id"`
	Privilege   string    `json:"privilege"`
	ObjectType  string    `json:"object_type"`
	ObjectName  string    `json:"object_name"`
	Until       time.Time `json:"until,omitzero"`
	Use         string    `json:"use" enum:"used,unused,unknown"`
	LastUsed    time.Time `json:"last_used,omitzero"`
	Decision    string    `json:"decision" enum:"undecided,kept,revoked,gone,inherited"`
	DecidedBy   string    `json:"decided_by,omitempty"`
	Decided     time.Time `json:"decided,omitzero"`
}

func count(items []*item) Counts {
	n := map[string]int64{}
	for _, i := range items {
		n[i.decision]++
	}
	return Counts{n[undecided], n[kept], n[revoked], n[gone]}
}

func (i *item) use() string {
	switch {
	case i.lastUsed != 0:
		return "used"
	// The audit log does not say which grant let someone see a name or a definition.
	case i.decision == inherited, i.privilege == acl.Browse, i.privilege == acl.ReadMetadata:
		return "unknown"
	}
	return "unused"
}

// summary shows a review with the counts of some of its items.
func (v *review) summary(ctx context.Context, n *names, items []*item) (Review, error) {
	o := n.object(ctx, v.securable)
	shown := Review{ID: v.id, Status: v.status, ObjectType: string(o.Kind), ObjectName: o.FullName(),
		OpenedBy: n.principal(ctx, v.openedBy).Name, Opened: v.opened.time(),
		EndedBy: n.principal(ctx, v.endedBy).Name, Ended: v.ended.time(), UsageSince: v.usageSince.time(), Counts: count(items)}
	return shown, n.err
}

// inFull is summary with those items.
func (v *review) inFull(ctx context.Context, n *names, items []*item) (Review, error) {
	shown, _ := v.summary(ctx, n, items) // n keeps the error
	for _, i := range items {
		o := n.object(ctx, i.securable)
		shown.Items = append(shown.Items, Item{Item: i.number, Principal: n.principal(ctx, i.principal).Name,
			PrincipalID: i.principal, Privilege: string(i.privilege), ObjectType: string(o.Kind), ObjectName: o.FullName(),
			Until: i.until.time(), Use: i.use(), LastUsed: i.lastUsed.time(),
			Decision: i.decision, DecidedBy: n.principal(ctx, i.decidedBy).Name, Decided: i.decided.time()})
	}
	return shown, n.err
}

// managedItems keeps the items that someone may see who manages the objects with the given ids.
func (v *review) managedItems(managed map[string]bool) []*item {
	return slices.DeleteFunc(slices.Clone(v.items), func(i *item) bool { return !managed[v.guard(i)] })
}

// Reviews lists, newest first, the reviews of which the caller manages some part.
func (s *Service) Reviews(ctx context.Context, r *gate.Request, reply func([]Review) error) (gate.Step, error) {
	r.OpenToAll() // there may be none to ask about
	all, err := loadReviews(ctx, r.DB(), "1 = 1")
	n, listed := s.names(r.DB()), []Review{}
	for _, v := range all {
		managed, err := v.loadFor(ctx, r, n)
		if err != nil {
			return gate.Step{}, err
		}
		if len(managed) > 0 {
			shown, _ := v.summary(ctx, n, v.managedItems(managed)) // n keeps the error
			listed = append(listed, shown)
		}
	}
	r.Count("rows", int64(len(listed)))
	return replying(reply, listed), cmp.Or(err, n.err)
}

// Review gives one of those, with the items that the caller manages. While it is open, their last uses are up to date.
func (s *Service) Review(ctx context.Context, r *gate.Request, id int64, reply func(Review) error) (gate.Step, error) {
	n := s.names(r.DB())
	v, managed, err := findReview(ctx, r, n, id)
	return gate.Run(func(ctx context.Context, _ *gate.Permit) error {
		if v.status == open {
			usage, err := s.gate.Audit.UsageAfter(ctx, v.usageThrough)
			if err != nil {
				return err
			}
			v.addUsage(usage)
		}
		shown, err := v.inFull(ctx, n, v.managedItems(managed))
		if err != nil {
			return err
		}
		return reply(shown)
	}), err
}

// loadFor reads a review's items, and picks the ids of those of its objects that the caller manages.
func (v *review) loadFor(ctx context.Context, r *gate.Request, n *names) (map[string]bool, error) {
	if err := v.loadItems(ctx, n); err != nil {
		return nil, err
	}
	return managedAmong(ctx, r, n, v.guards())
}

// findReview gives the same error for a review of which the caller manages no part as for a missing one.
func findReview(ctx context.Context, r *gate.Request, n *names, id int64) (*review, map[string]bool, error) {
	found, err := loadReviews(ctx, r.DB(), "id = ?", id)
	if err != nil {
		return nil, nil, err
	}
	for _, v := range found {
		if managed, err := v.loadFor(ctx, r, n); err != nil || len(managed) > 0 {
			r.Note("access_review", v.idText())
			return &v, managed, err
		}
	}
	return nil, nil, fault.New(fault.PermissionDenied, "no access review that you may see has that id; SHOW ACCESS REVIEWS lists them")
}
