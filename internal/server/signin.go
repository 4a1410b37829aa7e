package server

import (
	"cmp"
	"context"
	"net/http"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"github.com/govd/govd/internal/authn"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
)

// Authenticate verifies a token, fills in the caller, and applies their rate limit. A refusal is audited.
func (c *Core) Authenticate(ctx context.Context, front, token string, caller *gate.Caller) error {
	var err error = fault.New(fault.Unauthenticated, "send a token, as `Authorization: Bearer TOKEN`")
	var unknown authn.UnknownUser
	if token != "" {
		bearer, refused := c.Tokens.Verify(ctx, token)
		caller.ID = cmp.Or(bearer.Principal.ID, bearer.TokenID)
		caller.Provisioner, caller.TokenID, caller.Expires = bearer.SCIM, bearer.TokenID, bearer.Expires
		unknown, err = bearer.Unknown, refused
	}
	return c.arrive(ctx, front, *caller, unknown, err)
}

// Arrive is Authenticate for a caller whom the front end has identified by a link or a credential. refused says why
// it could not.
func (c *Core) Arrive(ctx context.Context, front string, caller gate.Caller, refused error) error {
	return c.arrive(ctx, front, caller, authn.UnknownUser{}, refused)
}

func (c *Core) arrive(ctx context.Context, front string, caller gate.Caller, unknown authn.UnknownUser, err error) error {
	// Failed sign-ins are rate limited by address, separately from the users who sign in from that address.
	why, account := refusal{front: front, action: "signIn", unknown: unknown}, caller.Address
	if err == nil {
		why.action, account = "rateLimit", caller.ID
	}
	told := err
	if !c.withinRate(account) {
		told = fault.New(fault.RateLimited, "more than %d requests a second; wait and try again", c.limits.RequestsPerSecond)
	}
	if told != nil {
		cause := fault.From(cmp.Or(err, told))
		why.status, why.message = cause.Code.HTTPStatus(), cause.Error()
		c.refuse(ctx, why, caller)
	}
	return told
}

// Refuse records a request that never reached the gate.
func (c *Core) Refuse(ctx context.Context, front, action string, status int, caller gate.Caller) {
	c.refuse(ctx, refusal{front: front, action: action, status: status}, caller)
}

// RefuseSignIn audits a failed sign-in that used no govd token, such as the console's single sign-on.
func (c *Core) RefuseSignIn(ctx context.Context, front string, cause error, caller gate.Caller, unknown authn.UnknownUser) {
	f := fault.From(cause)
	c.refuse(ctx, refusal{front: front, action: "signIn", status: f.Code.HTTPStatus(), message: f.Error(), unknown: unknown}, caller)
}

func (c *Core) refuse(ctx context.Context, why refusal, caller gate.Caller) {
	c.metrics.refusals.WithLabelValues(why.front, why.action).Inc()
	c.refusals.record(ctx, why, c.name(ctx, caller), caller)
}

// Run writes the folded refusals to the audit log periodically until ctx ends, and once more after that.
func (c *Core) Run(ctx context.Context) {
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-time.After(foldEvery):
		}
		c.refusals.flush(ctx)
	}
}

// name returns the caller's name for the audit log, or "" if they are not known.
func (c *Core) name(ctx context.Context, caller gate.Caller) string {
	if caller.Provisioner {
		return "scim"
	}
	if caller.ID == "" {
		return ""
	}
	p, _ := c.principal(context.WithoutCancel(ctx), caller.ID)
	return p.Name
}

// maxAccounts is how many principals and addresses have their rate remembered.
const maxAccounts = 20_000

// withinRate counts a request against an account's token bucket.
func (c *Core) withinRate(account string) bool {
	bucket, known := c.rates.Get(account)
	if !known {
		bucket = rate.NewLimiter(rate.Limit(c.limits.RequestsPerSecond), 2*c.limits.RequestsPerSecond)
		if earlier, raced, _ := c.rates.PeekOrAdd(account, bucket); raced {
			bucket = earlier
		}
	}
	return bucket.Allow()
}

// BearerToken is the token in a request's Authorization header, or "".
func BearerToken(r *http.Request) string {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return ""
}
