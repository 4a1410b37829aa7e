package gate

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/govd/govd/audit"
	"github.com/govd/govd/dynamicviews"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/catalog/location"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/policy"
	"github.com/govd/govd/scim"
)

// Request is one caller's request while it is prepared. Only Count may be
// called from several goroutines.
type Request struct {
	gate    *Gate
	caller  Caller
	call    Call
	id      string
	who     scim.Identity
	now     time.Time
	rules   *policy.Set
	barrier int64
	changes int64 // metastore.Changes, before anything was read

	// authorized has, by id, the objects on which an action was required and allowed. privacy is set once a privacy
	// privilege was, and unattended for govd's own work.
	authorized          map[string]authorization
	privacy, unattended bool

	relies     reliances
	varies     variation
	protecting []tableRead // the reads that are being bound, innermost last

	facts  map[string]*facts         // by object
	owners map[string]*scim.Identity // of views and functions, by object

	// decided is set once the request asks about many objects or principals.
	decided *policy.Memo
	// previewing is set if the request only stands for someone in a preview, and series if that is one of many.
	previewing bool
	series     *Previews

	// db, if set, is the one state of the metastore that the request reads; see Through.
	db metastore.Querier
	// opened, if set, has the tables that this request and those made from it have opened, by id.
	opened map[string]outcome[*dynamicviews.Table]

	// checked is set once the policy has been asked more about the caller than whether they may sign in.
	checked bool

	prepared, denied, provisions bool
	objects                      []string
	tables                       []Protected
	reached                      []string // ids of the objects that queries have named
	creators                     []string // ids of the creators of those objects
	cleanups                     []func()
	definitions                  []string          // SQL of the views and functions among those objects
	paths                        []string          // paths that the request reads files from
	direct                       []*catalog.Object // objects named in the statement's own text
	valueNames                   []string          // column names that queries have made from values, in lower case
	notes                        map[string][]string
	mu                           sync.Mutex
	counts                       map[string]int64
}

// Who is the caller, as the directory has them now.
func (r *Request) Who() scim.Identity { return r.who }

// ActsAs reports whether the caller is the given principal or, if that is a group, a member of it.
func (r *Request) ActsAs(principal string) bool {
	return principal == r.who.ID || slices.ContainsFunc(r.who.Groups, func(g scim.Membership) bool { return g.ID == principal })
}

// Now is when the request began.
func (r *Request) Now() time.Time { return r.now }

// Purpose is what the caller declares the request to be for.
func (r *Request) Purpose() string { return r.caller.Purpose }

// DB reads the metastore.
func (r *Request) DB() metastore.Querier {
	if r.series != nil {
		return r.series.db
	}
	return r.source()
}

// View reads one consistent state of the metastore.
func (r *Request) View(ctx context.Context, read func(metastore.Querier) error) error {
	return r.gate.DB.View(ctx, read)
}

// Scratch is a private folder for files that last no longer than the request.
func (r *Request) Scratch() string { return r.gate.DB.Scratch() }

// ReadsFiles reports whether the request reads files that belong to no table.
func (r *Request) ReadsFiles() bool { return len(r.paths) > 0 }

// Directory finds and changes principals.
func (r *Request) Directory() *scim.Directory { return r.gate.Directory }

// Layout says where tables are.
func (r *Request) Layout() location.Layout { return r.gate.Layout }

// Scope is the current catalog and schema.
func (r *Request) Scope() [2]string {
	return [2]string{cmp.Or(r.call.Catalog, catalog.DefaultCatalog), cmp.Or(r.call.Schema, catalog.DefaultSchema)}
}

// SetAction names the action in the audit event.
func (r *Request) SetAction(action string) { r.call.Action = action }

// NoteObject lists an object in the audit event.
func (r *Request) NoteObject(o *catalog.Object) {
	if name := o.FullName(); !slices.Contains(r.objects, name) {
		r.objects = append(r.objects, name)
	}
}

// Note adds to a list in the audit event's parameters. The value must be a name
// or an id, never something from a table or a literal.
func (r *Request) Note(name, value string) {
	if !slices.Contains(r.notes[name], value) {
		r.notes[name] = append(r.notes[name], value)
	}
}

// Count adds n to a figure in the audit event.
func (r *Request) Count(name string, n int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.counts[name] += n
}

func (r *Request) event(failure error) audit.Event {
	e := audit.Event{
		ID: r.id, Service: r.call.Service, Action: r.call.Action, ActorID: r.caller.ID, ActorName: r.who.Name,
		RequestID: r.caller.RequestID, SourceIP: r.caller.Address, UserAgent: r.caller.UserAgent,
		Objects: r.objects, Params: map[string]string{},
	}
	for name, values := range r.notes {
		e.Params[name] = strings.Join(values, ",")
	}
	r.mu.Lock()
	for name, n := range r.counts {
		e.Params[name] = strconv.FormatInt(n, 10)
	}
	r.mu.Unlock()
	if r.caller.Purpose != "" && purposeForm.MatchString(r.caller.Purpose) {
		e.Params["purpose"] = r.caller.Purpose
	}
	if r.caller.TokenID != "" {
		e.Params["token_id"] = r.caller.TokenID
	}
	if r.caller.Impersonated {
		e.Params["as"] = r.who.Name
	}
	if r.rules != nil {
		e.PolicyVersion = r.rules.Version()
	}
	if failure != nil {
		f := fault.From(failure)
		e.Status, e.Error = f.Code.HTTPStatus(), f.Error()
		if r.denied || f.Code == fault.PermissionDenied || f.Code == fault.Unauthenticated {
			e.Decision = audit.Deny
		}
	}
	// Until the statement's names have resolved, any word in it may be a personal value typed without quotes. So only
	// its skeleton is logged then.
	if r.prepared && !fault.Is(failure, fault.NotFound) {
		e.Statement = syntax.Redact(r.call.SQL, r.valueNames...)
	} else {
		e.Statement = syntax.Skeleton(r.call.SQL, strings.Split(strings.Join(r.objects, "."), ".")...)
	}
	return e
}
