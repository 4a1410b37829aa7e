package access

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/audit"
	"github.com/govd/govd/internal/catalog/securable"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/webhooks"
)

// The statuses of a request.
const (
	Pending   = "pending"
	Approved  = "approved"
	Refused   = "refused"
	Withdrawn = "withdrawn"
	// Expired is for a request whose end came before an answer.
	Expired = "expired"
	// Lapsed is for an approved request whose end has come.
	Lapsed = "lapsed"
	// Revoked is for an approved request whose grants were all taken away before its end.
	Revoked = "revoked"
)

// request is a row of access_requests.
type request struct {
	number                           int64
	requester, securable, answeredBy string
	privileges                       []acl.Privilege
	status                           string
	until, created, answered         instant
	reason, refusal                  personal.Text
}

func (q *request) id() string { return strconv.FormatInt(q.number, 10) }

func (q *request) privilegeNames() (all []string) {
	for _, p := range q.privileges {
		all = append(all, string(p))
	}
	return all
}

func loadRequests(ctx context.Context, db metastore.Querier, where string, args ...any) ([]*request, error) {
	type row struct {
		request
		list, why, whyNot string
	}
	rows, err := metastore.Select(ctx, db, func(r *row) []any {
		return []any{&r.number, &r.requester, &r.securable, &r.list, &r.until, &r.why, &r.created,
			&r.status, &r.answeredBy, &r.answered, &r.whyNot}
	}, `SELECT number, requester, securable, privileges, until, reason, created, status, answered_by, answered, refusal
		FROM access_requests WHERE `+where+" ORDER BY number DESC", args...)
	all := make([]*request, len(rows))
	for i, r := range rows {
		r.reason, r.refusal = personal.Of(r.why), personal.Of(r.whyNot)
		for p := range strings.SplitSeq(r.list, ",") {
			r.privileges = append(r.privileges, acl.Privilege(p))
		}
		all[i] = &r.request
	}
	return all, err
}

// save stores a request's new status, and queues its notice. q must have been read in tx.
func (s *Service) save(ctx context.Context, tx *metastore.Tx, q *request) error {
	tx.Touch(metastore.AccessRequest, q.id())
	_, err := tx.Exec(ctx, `INSERT INTO access_requests VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
		ON CONFLICT (id) DO UPDATE SET until = excluded.until, status = excluded.status,
			answered_by = excluded.answered_by, answered = excluded.answered, refusal = excluded.refusal`,
		q.id(), q.number, q.requester, q.securable, strings.Join(q.privilegeNames(), ","), q.until, q.reason.Reveal(),
		q.created, q.status, q.answeredBy, q.answered, q.refusal.Reveal())
	if err != nil {
		return err
	}
	return s.announce(ctx, tx, webhooks.AccessRequestStatus, q.securable, map[string]string{"requester": q.requester},
		map[string]any{"id": q.number, "status": q.status, "privileges": q.privileges, "until": q.until.time()})
}

// announce queues a notice about an object. people has the ids of principals by their roles, to which it adds the
// object's owner. Their names go only to endpoints that may know identities.
func (s *Service) announce(ctx context.Context, tx *metastore.Tx, event, object string, people map[string]string, data map[string]any) error {
	owners, err := acl.Owners(ctx, tx, object)
	if err != nil {
		return err
	}
	n, named := s.names(tx), map[string]any{}
	o := n.object(ctx, object)
	data["object_type"], data["object_name"], people["owner"] = o.Kind, o.FullName(), owners[object]
	for role, id := range people {
		data[role+"_id"], named[role] = id, n.principal(ctx, id).Name
	}
	if n.err != nil {
		return n.err
	}
	return s.notices.Add(ctx, tx, webhooks.Notice{Event: event, Data: data,
		Personal: func() (map[string]any, error) { return named, nil }})
}

// statusNow gives the status that a request has come to by itself, which may not be stored yet.
func (q *request) statusNow(ctx context.Context, db metastore.Querier) (string, error) {
	switch ended := q.until <= now(); {
	case q.status == Pending && ended:
		return Expired, nil
	case q.status != Approved:
		return q.status, nil
	case ended:
		return Lapsed, nil
	}
	for _, p := range q.privileges {
		g, err := securable.Granted(ctx, db, q.securable, q.requester, p)
		if err != nil || instantOf(g.RequestedUntil()) >= q.until {
			return Approved, err
		}
	}
	return Revoked, nil
}

// ended lists those open requests that meet a condition and have ended by themselves, with their new statuses.
func ended(ctx context.Context, db metastore.Querier, where string, args ...any) (all []*request, err error) {
	found, err := loadRequests(ctx, db, "status IN (?, ?) AND "+where, slices.Concat([]any{Pending, Approved}, args)...)
	for _, q := range found {
		status, err := q.statusNow(ctx, db)
		if err != nil {
			return nil, err
		}
		if status != q.status {
			q.status, all = status, append(all, q)
		}
	}
	return all, err
}

// endRequests stores the ends that have come, each with its notice and its audit event.
func (s *Service) endRequests(ctx context.Context) error {
	found, err := ended(ctx, s.gate.DB, "1 = 1")
	for _, q := range found {
		if err == nil {
			err = s.gate.DB.Update(ctx, func(tx *metastore.Tx) error { return s.end(ctx, tx, "number = ?", q.number) })
		}
	}
	return err
}

func (s *Service) end(ctx context.Context, tx *metastore.Tx, where string, args ...any) error {
	found, err := ended(ctx, tx, where, args...)
	for _, q := range found {
		if err == nil {
			err = s.save(ctx, tx, q)
		}
		if err == nil {
			err = s.gate.Audit.RecordIn(ctx, tx, audit.Event{Service: "access", Action: "endAccessRequest", ActorName: "govd",
				Params: map[string]string{"access_request": q.id(), "status": q.status, "until": q.until.time().Format(time.RFC3339)}})
		}
	}
	return err
}

// RewriteReasons replaces the free text of every request by what rewrite makes of it. Erasure calls it.
func RewriteReasons(ctx context.Context, tx *metastore.Tx, rewrite func(string) string) error {
	all, err := loadRequests(ctx, tx, "1 = 1")
	for _, q := range all {
		reason, refusal := rewrite(q.reason.Reveal()), rewrite(q.refusal.Reveal())
		if err == nil && (reason != q.reason.Reveal() || refusal != q.refusal.Reveal()) {
			tx.Touch(metastore.AccessRequest, q.id())
			_, err = tx.Exec(ctx, "UPDATE access_requests SET reason = ?, refusal = ? WHERE id = ?", reason, refusal, q.id())
		}
	}
	return err
}
