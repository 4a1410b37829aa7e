// Package webhooks sends signed webhooks, in the Standard Webhooks form, to the
// addresses that the operator configured and to no others.
//
// A notice is stored in the transaction that causes it, and arrives at least
// once, in order for each endpoint.
package webhooks

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"maps"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/keys"
	"github.com/govd/govd/internal/metastore"
)

// The types of event.
const (
	RequestStatus  = "request.status"
	RequestDueSoon = "request.due_soon"
	RequestOverdue = "request.overdue"
	// RequestRecipients tells those who received a person's data to erase, correct or restrict it too (GDPR Article
	// 19).
	RequestRecipients = "request.recipients"
	PipelineFailed    = "pipeline.failed"
	// CommitOverwritten says that another engine has replaced a commit of govd's.
	CommitOverwritten = "table.commit_overwritten"
	// IndexMismatch says that rereading a file has shown its entry in the index to be wrong.
	IndexMismatch = "index.mismatch"
	// ScanFindings lists the personal columns that a scheduled scan, or the scan of a new column, has found.
	ScanFindings = "scan.findings"
	ScanFailed   = "scan.failed"
	// NewTables says that a synced path has gained a table that is not registered.
	NewTables = "schema.new_tables"
	// AccessRequestStatus and AccessReviewStatus say that a request for privileges, or a review of grants, has a new
	// status.
	AccessRequestStatus = "access_request.status"
	AccessReviewStatus  = "access_review.status"
	// Callback is OpenDSR's status callback, sent to the endpoints that a request names. Its body is the notice's
	// Data, with no envelope.
	Callback = "request.callback"
)

var events = []string{RequestStatus, RequestDueSoon, RequestOverdue, RequestRecipients, PipelineFailed, CommitOverwritten, IndexMismatch,
	ScanFindings, ScanFailed, NewTables, AccessRequestStatus, AccessReviewStatus}

// Endpoint is a receiver of notices.
type Endpoint struct {
	Name, URL string
	// SecretFile holds "whsec_" and the signing key in base64.
	SecretFile string
	// Events are the event types that the endpoint receives. Empty means all.
	Events []string
	// Identities lets its notices say who a request is about.
	Identities bool
	// Recipient, if set, names the recipient of shares whose endpoint this is. It gets only the notices for that recipient.
	Recipient string
}

// Problems lists what is wrong with the endpoint, each as the end of a sentence.
func (e Endpoint) Problems() (problems []string) {
	if e.Name == "" {
		problems = append(problems, "needs a name")
	}
	u, err := url.Parse(e.URL)
	if err != nil {
		u = &url.URL{}
	}
	if ip, _ := netip.ParseAddr(u.Hostname()); u.Host == "" || u.Scheme != "https" && (u.Scheme != "http" || !ip.IsLoopback()) {
		problems = append(problems, "needs a url that starts with https://, or on a loopback address http://")
	}
	if _, err := e.secret(); err != nil {
		problems = append(problems, "needs a secret_file that holds whsec_ and 24 to 64 random bytes in base64")
	}
	if slices.ContainsFunc(e.Events, func(event string) bool { return !slices.Contains(events, event) }) {
		problems = append(problems, "has an event that is not one of "+strings.Join(events, ", "))
	}
	if e.Recipient != "" && slices.ContainsFunc(e.Events, func(event string) bool { return event != RequestRecipients }) {
		problems = append(problems, "is a recipient's, so its only event is "+RequestRecipients)
	}
	return problems
}

// secret reads the signing key. It is read for each attempt, so that the file can be replaced while govd runs.
func (e Endpoint) secret() ([]byte, error) {
	text, unread := os.ReadFile(e.SecretFile)
	key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(strings.TrimSpace(string(text)), "whsec_"))
	if unread != nil || err != nil || len(key) < 24 || len(key) > 64 {
		return nil, fault.New(fault.Invalid, "its secret cannot be read")
	}
	return key, nil
}

// Outbox holds the notices that have yet to arrive.
type Outbox struct {
	gate      *gate.Gate
	ring      *keys.Ring
	endpoints []Endpoint
}

// Open creates or upgrades the package's tables.
func Open(ctx context.Context, g *gate.Gate, ring *keys.Ring, endpoints []Endpoint) (*Outbox, error) {
	return &Outbox{g, ring, endpoints}, g.DB.Migrate(ctx, "notices", `
		CREATE TABLE notices (
			seq BIGINT PRIMARY KEY, id TEXT NOT NULL, endpoint TEXT NOT NULL, event TEXT NOT NULL, created BIGINT NOT NULL,
			identifying BIGINT NOT NULL, body BLOB NOT NULL, attempts BIGINT NOT NULL, next BIGINT NOT NULL, last_error TEXT NOT NULL);
		CREATE INDEX notices_by_endpoint ON notices (endpoint, seq);`)
}

// Notice is an event to send to the endpoints that want it.
type Notice struct {
	Event string
	// Data must hold no personal value.
	Data map[string]any
	// To has the names of the endpoints that get a Callback.
	To []string
	// Recipient, if set, keeps the notice to that recipient's endpoints. Any other notice goes to no recipient.
	Recipient string
	// Personal, if set, gives more data, for the endpoints that may know identities.
	Personal func() (map[string]any, error)
}

func (e Endpoint) wants(n Notice) bool {
	if !strings.EqualFold(e.Recipient, n.Recipient) {
		return false
	} else if n.Event == Callback {
		return slices.Contains(n.To, e.Name)
	}
	return len(e.Events) == 0 || slices.Contains(e.Events, n.Event)
}

// Named returns the names of the endpoints that have the given URLs, and counts the URLs that match no endpoint.
func (o *Outbox) Named(urls []string) (names []string, unknown int) {
	for _, address := range urls {
		if i := slices.IndexFunc(o.endpoints, func(e Endpoint) bool { return e.URL == address && e.Recipient == "" }); i < 0 {
			unknown++
		} else if name := o.endpoints[i].Name; !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names, unknown
}

func keyName(id string) string { return "notice/" + id }

// Add stores a notice for each endpoint that wants it. A notice with identities is encrypted under its own key,
// which is destroyed when the notice is delivered or abandoned.
func (o *Outbox) Add(ctx context.Context, tx *metastore.Tx, n Notice) error {
	now := time.Now().UTC()
	for _, e := range o.endpoints {
		if !e.wants(n) {
			continue
		}
		id, data, identifying := "msg_"+uuid.NewString(), maps.Clone(n.Data), 0
		if e.Identities && n.Personal != nil {
			more, err := n.Personal()
			if err != nil {
				return err
			}
			maps.Copy(data, more)
			identifying = 1
		}
		if n.Event != Callback {
			data = map[string]any{"type": n.Event, "timestamp": now, "data": data}
		}
		body, err := json.Marshal(data)
		if err != nil {
			return err
		}
		if identifying == 1 {
			key, err := o.ring.Add(ctx, tx, keyName(id), keys.Random())
			if err != nil {
				return err
			}
			body = key.Seal(body, id)
		}
		seq, err := tx.Bump(ctx, "notices")
		if err == nil {
			_, err = tx.Exec(ctx, "INSERT INTO notices VALUES (?, ?, ?, ?, ?, ?, ?, 0, 0, '')", seq, id, e.Name, n.Event,
				now.UnixMilli(), identifying, body)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Columns declares the columns of Rows.
const Columns = "notice_id STRING, endpoint STRING, event STRING, created TIMESTAMP, attempts BIGINT, last_error STRING"

// Rows lists the notices that have yet to arrive.
func (o *Outbox) Rows(ctx context.Context, r *gate.Request) (rows [][]any, err error) {
	all, err := list(ctx, r.DB(), "1 = 1")
	for _, n := range all {
		rows = append(rows, []any{n.id, n.endpoint, n.event, time.UnixMilli(n.created).UTC(), n.attempts, n.lastError})
	}
	return rows, err
}
