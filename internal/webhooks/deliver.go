package webhooks

import (
	"bytes"
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/jobs"
	"github.com/govd/govd/internal/metastore"
)

const (
	maxBackoff = time.Hour
	// maxAge is how long a notice is tried for.
	maxAge = 30 * 24 * time.Hour
)

// client follows no redirect, since the target would be an address that the operator did not configure.
var client = &http.Client{Timeout: 20 * time.Second,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

type stored struct {
	id, endpoint, event, lastError            string
	seq, created, identifying, attempts, next int64
	body                                      []byte
}

func list(ctx context.Context, q metastore.Querier, where string, args ...any) ([]stored, error) {
	return metastore.Select(ctx, q, func(n *stored) []any {
		return []any{&n.seq, &n.id, &n.endpoint, &n.event, &n.created, &n.identifying, &n.body, &n.attempts, &n.next, &n.lastError}
	}, "SELECT seq, id, endpoint, event, created, identifying, body, attempts, next, last_error FROM notices WHERE "+
		where+" ORDER BY seq", args...)
}

// due lists each endpoint's oldest notice, if its time has come.
func (o *Outbox) due(ctx context.Context) ([]stored, error) {
	return list(ctx, o.gate.DB, "seq IN (SELECT min(seq) FROM notices GROUP BY endpoint) AND next <= ?", time.Now().UnixMilli())
}

// Work sends all that is due, unless another process is doing so.
func (o *Outbox) Work(ctx context.Context) error {
	if due, err := o.due(ctx); len(due) == 0 {
		return err
	}
	return jobs.IfFree(ctx, o.gate.DB, "notices", func(ctx context.Context) error {
		for {
			due, err := o.due(ctx)
			if len(due) == 0 {
				return err
			}
			var group errgroup.Group
			for _, n := range due {
				group.Go(func() error { return o.attempt(ctx, n) })
			}
			if err := group.Wait(); err != nil {
				return err
			}
		}
	})
}

func (o *Outbox) attempt(ctx context.Context, n stored) error {
	call, expired := gate.Call{Service: "notices", Action: "sendNotice"}, time.Since(time.UnixMilli(n.created)) > maxAge
	if expired {
		call.Action = "abandonNotice"
	}
	failure := o.gate.Unattended(ctx, call, func(r *gate.Request) {
		r.Note("endpoint", n.endpoint)
		r.Note("event", n.event)
	}, func(ctx context.Context, p *gate.Permit) error {
		if !expired {
			if err := o.send(ctx, n); err != nil {
				return err
			}
		}
		return p.Conclude(ctx, func(ctx context.Context, tx *metastore.Tx) error {
			_, err := tx.Exec(ctx, "DELETE FROM notices WHERE seq = ?", n.seq)
			return cmp.Or(err, o.ring.Destroy(ctx, tx, keyName(n.id)))
		})
	})
	if failure == nil && n.identifying == 1 {
		return o.gate.DB.Scrub(ctx)
	} else if failure == nil {
		return nil
	}
	return o.gate.DB.Update(ctx, func(tx *metastore.Tx) error {
		next := time.Now().Add(jobs.Backoff(n.attempts, maxBackoff))
		_, err := tx.Exec(ctx, "UPDATE notices SET attempts = attempts + 1, next = ?, last_error = ? WHERE seq = ?",
			next.UnixMilli(), fault.From(failure).Error(), n.seq)
		return err
	})
}

// send signs a notice and posts it. Its errors leave out the URL, which may hold a credential.
func (o *Outbox) send(ctx context.Context, n stored) error {
	i := slices.IndexFunc(o.endpoints, func(e Endpoint) bool { return e.Name == n.endpoint && (e.Identities || n.identifying == 0) })
	if i < 0 {
		return fault.New(fault.Invalid, "the endpoint is no longer configured, or no longer for identities")
	}
	secret, err := o.endpoints[i].secret()
	if err != nil {
		return err
	}
	if n.identifying == 1 {
		key, err := o.ring.Current(ctx, o.gate.DB, keyName(n.id))
		if err != nil {
			return err
		}
		if n.body, err = key.Open(n.body, n.id); err != nil {
			return err
		}
	}
	if n.event == Callback {
		// OpenDSR has the body repeat the address, which is not stored since it may hold a credential.
		var fields map[string]any
		if err := json.Unmarshal(n.body, &fields); err != nil {
			return err
		}
		fields["status_callback_url"] = o.endpoints[i].URL
		if n.body, err = json.Marshal(fields); err != nil {
			return err
		}
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, o.endpoints[i].URL, bytes.NewReader(n.body))
	if err != nil {
		return fault.New(fault.Invalid, "the endpoint's url is not valid")
	}
	mac, now := hmac.New(sha256.New, secret), strconv.FormatInt(time.Now().Unix(), 10)
	fmt.Fprintf(mac, "%s.%s.%s", n.id, now, n.body)
	request.Header = http.Header{"Content-Type": {"application/json"}, "Webhook-Id": {n.id}, "Webhook-Timestamp": {now},
		"Webhook-Signature": {"v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))}}
	reply, err := client.Do(request)
	if err != nil {
		return fault.New(fault.Unavailable, "the endpoint cannot be reached, does not answer, or has a certificate that is not trusted")
	}
	if reply.Body.Close(); reply.StatusCode/100 != 2 {
		return fault.New(fault.Unavailable, "the endpoint answered %d", reply.StatusCode)
	}
	return nil
}
