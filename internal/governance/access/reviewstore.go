package access

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/audit"
	"github.com/govd/govd/internal/accesshistory"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/webhooks"
)

// The statuses of a review.
const (
	open      = "open"
	closed    = "closed"
	cancelled = "cancelled"
)

// What has become of a grant under review.
const (
	undecided = "undecided"
	kept      = "kept"
	revoked   = "revoked"
	// gone is for a grant that lapsed, or was taken away outside the review, before a decision.
	gone = "gone"
	// inherited is for a grant on a container of the review's object. It is listed, but is not this review's to decide.
	inherited = "inherited"
)

// review is a row of access_reviews, with its items.
type review struct {
	id                                   int64
	securable, status, openedBy, endedBy string
	opened, ended, usageSince            instant
	// usageThrough is the seq of the last audit event that the items' last uses take in.
	usageThrough int64
	items        []*item
}

// item is a grant under review.
type item struct {
	number                                    int64
	securable, principal, decision, decidedBy string
	privilege                                 acl.Privilege
	until, lastUsed, decided                  instant
}

func (i *item) key() string {
	return accesshistory.GrantKey(i.principal, i.securable, string(i.privilege))
}

// guard is the id of the object that a caller must manage to see an item.
func (v *review) guard(i *item) string {
	if i.decision == inherited {
		return v.securable
	}
	return i.securable
}

// guards lists the ids of the objects that a caller must manage to see the whole review.
func (v *review) guards() []string {
	ids := []string{v.securable}
	for _, i := range v.items {
		ids = append(ids, v.guard(i))
	}
	return ids
}

func loadReviews(ctx context.Context, db metastore.Querier, where string, args ...any) ([]review, error) {
	return metastore.Select(ctx, db, func(v *review) []any {
		return []any{&v.id, &v.securable, &v.status, &v.openedBy, &v.opened, &v.endedBy, &v.ended, &v.usageSince, &v.usageThrough}
	}, `SELECT id, securable, status, opened_by, opened, ended_by, ended, usage_since, usage_through
		FROM access_reviews WHERE `+where+" ORDER BY id DESC", args...)
}

// loadItems reads a review's items. While it is open, the undecided ones follow their grants.
func (v *review) loadItems(ctx context.Context, n *names) error {
	rows, err := metastore.Select(ctx, n.db, func(i *item) []any {
		return []any{&i.number, &i.securable, &i.principal, &i.privilege, &i.until, &i.lastUsed, &i.decision, &i.decidedBy, &i.decided}
	}, `SELECT item, securable, principal, privilege, until, last_used, decision, decided_by, decided
		FROM access_review_items WHERE review = ? ORDER BY item`, v.id)
	objects := map[string]bool{}
	for i := range rows {
		v.items, objects[rows[i].securable] = append(v.items, &rows[i]), true
	}
	if err != nil || v.status != open {
		return err
	}
	live, err := grantsInForce(ctx, n, slices.Collect(maps.Keys(objects)))
	for _, i := range v.items {
		if current := live[i.key()]; i.decision == undecided && current == nil {
			i.decision = gone
		} else if i.decision == undecided {
			i.until = current.until
		}
	}
	return err
}

// idsAtOnce is how many objects one query asks about.
const idsAtOnce = 500

// grantsInForce gives an undecided item, by its key, for each grant on the objects that still gives something.
func grantsInForce(ctx context.Context, n *names, objects []string) (map[string]*item, error) {
	items, at := map[string]*item{}, time.Now()
	for ids := range slices.Chunk(objects, idsAtOnce) {
		grants, err := acl.Grants(ctx, n.db, ids, nil)
		if err != nil {
			return nil, err
		}
		for _, g := range grants {
			if !g.Deny && !g.Lapsed(at) && n.principal(ctx, g.Principal).Deleted.IsZero() {
				i := &item{securable: g.Securable, principal: g.Principal, privilege: g.Privilege, until: instantOf(g.Until), decision: undecided}
				items[i.key()] = i
			}
		}
	}
	return items, n.err
}

// addUsage takes in the uses that a stretch of the audit log shows. An inherited grant's may be of other objects, and
// so are left out.
func (v *review) addUsage(u audit.Usage) {
	v.usageThrough = max(v.usageThrough, u.Through)
	for _, i := range v.items {
		if i.decision != inherited {
			i.lastUsed = max(i.lastUsed, instantOf(u.Last[i.key()]))
		}
	}
}

// stillOpen reads a review anew in a transaction, and refuses unless it is still open.
func stillOpen(ctx context.Context, n *names, id int64) (*review, error) {
	found, err := loadReviews(ctx, n.db, "id = ?", id)
	if err != nil {
		return nil, err
	}
	v := &found[0] // reviews are never deleted
	if v.status != open {
		return nil, fault.New(fault.Conflict, "access review %d is %s", id, v.status)
	}
	return v, v.loadItems(ctx, n)
}

func (v *review) saveItems(ctx context.Context, tx *metastore.Tx, items ...*item) error {
	for _, i := range items {
		_, err := tx.Exec(ctx, `INSERT INTO access_review_items VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
			ON CONFLICT (review, item) DO UPDATE SET until = excluded.until, last_used = excluded.last_used,
				decision = excluded.decision, decided_by = excluded.decided_by, decided = excluded.decided`,
			v.id, i.number, i.securable, i.principal, i.privilege, i.until, i.lastUsed, i.decision, i.decidedBy, i.decided)
		if err != nil {
			return err
		}
	}
	return nil
}

// saveReview stores a review that has a new status, with all its items, and queues its notice.
func (s *Service) saveReview(ctx context.Context, tx *metastore.Tx, v *review) error {
	_, err := tx.Exec(ctx, `INSERT INTO access_reviews VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)
		ON CONFLICT (id) DO UPDATE SET status = excluded.status, ended_by = excluded.ended_by, ended = excluded.ended,
			usage_through = excluded.usage_through`,
		v.id, v.securable, v.status, v.openedBy, v.opened, v.endedBy, v.ended, v.usageSince, v.usageThrough)
	if err == nil {
		err = v.saveItems(ctx, tx, v.items...)
	}
	if err != nil {
		return err
	}
	return s.announce(ctx, tx, webhooks.AccessReviewStatus, v.securable, map[string]string{"opened_by": v.openedBy},
		map[string]any{"id": v.id, "status": v.status, "counts": count(v.items)})
}

func (v *review) idText() string { return strconv.FormatInt(v.id, 10) }
