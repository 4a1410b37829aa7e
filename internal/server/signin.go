package server

import (
	"cmp"
	"context"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/govd/govd/internal/authn"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
)

// Authenticate verifies a token, fills in the caller, and applies their rate limit. A refusal is audited.
func (d *Door) Authenticate(ctx context.Context, front, token string, c *gate.Caller) error {
	var err error = fault.New(fault.Unauthenticated, "send a token, as `Authorization: Bearer TOKEN`")
	var stranger authn.Stranger
	if token != "" {
		bearer, refused := d.w.Tokens.Verify(ctx, token)
		c.ID, c.Provisioner, c.TokenID, err = cmp.Or(bearer.Principal.ID, bearer.TokenID), bearer.SCIM, bearer.TokenID, refused
		stranger = bearer.Stranger
	}
	// Failed sign-ins are rate limited by address, separately from the users who sign in from that address.
	why, account := refusal{front: front, action: "signIn", stranger: stranger}, c.Address
	if err == nil {
		why.action, account = "rateLimit", c.ID
	}
	told := err
	if !d.rates.allow(account) {
		told = fault.New(fault.RateLimited, "more than %d requests a second; wait and try again", d.limits.RequestsPerSecond)
	}
	if told != nil {
		cause := fault.From(cmp.Or(err, told))
		why.status, why.message = cause.Code.HTTPStatus(), cause.Error()
		d.refuse(ctx, why, *c)
	}
	return told
}

// Refuse records a request that never reached the gate.
func (d *Door) Refuse(ctx context.Context, front, action string, status int, c gate.Caller) {
	d.refuse(ctx, refusal{front: front, action: action, status: status}, c)
}

// RefuseSignIn audits a failed sign-in that used no govd token, such as the console's single sign-on.
func (d *Door) RefuseSignIn(ctx context.Context, front string, cause error, c gate.Caller, stranger authn.Stranger) {
	f := fault.From(cause)
	d.refuse(ctx, refusal{front: front, action: "signIn", status: f.Code.HTTPStatus(), message: f.Error(), stranger: stranger}, c)
}

func (d *Door) refuse(ctx context.Context, why refusal, c gate.Caller) {
	d.countRefusal(why.front, why.action)
	d.refusals.record(ctx, why, d.name(ctx, c), c)
}

// Run writes the folded refusals to the audit log periodically until ctx ends, and once more after that.
func (d *Door) Run(ctx context.Context) {
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-time.After(foldEvery):
		}
		d.refusals.flush(ctx)
	}
}

// name returns the caller's name for the audit log, or "" if they are not known.
func (d *Door) name(ctx context.Context, c gate.Caller) string {
	if c.Provisioner {
		return "scim"
	}
	if c.ID == "" {
		return ""
	}
	p, _ := d.w.Directory.ByID(context.WithoutCancel(ctx), d.w.DB, c.ID)
	return p.Name
}

// maxAccounts bounds the memory that rates take: twice this many are kept.
const maxAccounts = 10_000

// rates holds a token bucket for each account that was seen lately.
type rates struct {
	perSecond int

	mu            sync.Mutex
	recent, older map[string]*rate.Limiter
}

func newRates(perSecond int) *rates {
	return &rates{perSecond: perSecond, recent: map[string]*rate.Limiter{}}
}

func (r *rates) allow(account string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	bucket := cmp.Or(r.recent[account], r.older[account])
	if bucket == nil {
		bucket = rate.NewLimiter(rate.Limit(r.perSecond), 2*r.perSecond)
	}
	if len(r.recent) >= maxAccounts {
		r.older, r.recent = r.recent, map[string]*rate.Limiter{}
	}
	r.recent[account] = bucket
	return bucket.Allow()
}
