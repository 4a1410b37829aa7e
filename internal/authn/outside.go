package authn

import (
	"cmp"
	"context"
	"errors"
	"net/netip"
	"net/url"
	"slices"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/govd/govd/internal/fault"
)

// clockSkew is how far an issuer's clock may differ from ours.
const clockSkew = 30 * time.Second

// outsideMethods has no HMAC, for which a public key would serve as the secret.
var outsideMethods = []string{"RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"}

// Issuer is an outside source of tokens.
type Issuer struct {
	// URL is the tokens' `iss`, exactly.
	URL      string `yaml:"url"`
	Audience string `yaml:"audience"`
	// Claim must equal Attribute of exactly one provisioned user.
	Claim     string `yaml:"claim"`
	Attribute string `yaml:"attribute"`
}

// Problems lists what is wrong with the settings.
func (i Issuer) Problems() (problems []string) {
	if !protected(i.URL) {
		problems = append(problems, "url must be an https URL (http is for loopback only)")
	}
	if i.Audience == "" {
		problems = append(problems, "audience is required, or tokens for any application would pass")
	}
	if i.Claim == "" {
		problems = append(problems, "claim is required, such as sub or oid")
	}
	if !slices.Contains([]string{"userName", "externalId", "emails.value", "id"}, i.Attribute) {
		problems = append(problems, "attribute must be userName, externalId, emails.value or id")
	}
	return problems
}

// protected reports whether nobody on the network can answer for an address.
func protected(address string) bool {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" {
		return false
	}
	ip, _ := netip.ParseAddr(u.Hostname())
	return u.Scheme == "https" || u.Scheme == "http" && (ip.IsLoopback() || u.Hostname() == "localhost")
}

// CheckIssuers fetches every issuer's keys, to learn of a mistake before a user does.
func (a *Authority) CheckIssuers(ctx context.Context) (err error) {
	for _, i := range a.issuers {
		err = errors.Join(err, i.refresh(ctx))
	}
	return err
}

func (a *Authority) verifyOutside(ctx context.Context, i *issuer, token string) (Bearer, error) {
	return a.verifyFor(ctx, i, i.Audience, token, func(jwt.MapClaims) error { return nil })
}

// verifyFor checks an issuer's token for an audience, and with one more check of its claims.
func (a *Authority) verifyFor(ctx context.Context, i *issuer, audience, token string, check func(jwt.MapClaims) error) (Bearer, error) {
	claims, refused := parse(token, i.URL, audience, outsideMethods, func(t *jwt.Token) (any, error) {
		id, _ := t.Header["kid"].(string)
		return i.key(ctx, id, t.Method.Alg())
	}, jwt.WithLeeway(clockSkew))
	if claims == nil {
		return Bearer{}, refused
	}
	if refused == nil {
		refused = check(claims)
	}
	bearer, err := a.match(ctx, i, claims)
	if bearer.Principal.ID == "" {
		bearer.Stranger = i.stranger(claims)
	}
	return bearer, cmp.Or(refused, err)
}

// match finds the user whom an issuer's claims name.
func (a *Authority) match(ctx context.Context, i *issuer, claims jwt.MapClaims) (Bearer, error) {
	value, _ := claims[i.Claim].(string)
	if value == "" {
		return Bearer{}, refuse("it lacks the claim %s", i.Claim)
	}
	if verified, stated := claims["email_verified"]; i.Claim == "email" && stated && verified != true && verified != "true" {
		return Bearer{}, refuse("its issuer has not verified the email address")
	}
	principal, err := a.directory.Match(ctx, a.db, i.Attribute, value)
	if fault.Is(err, fault.NotFound) {
		return Bearer{}, refuse("its claim %s must match one user, but %v", i.Claim, err)
	}
	return Bearer{Principal: principal}, err
}

// Stranger is someone whom a trusted issuer vouches for, and who is no user of govd's.
type Stranger struct{ Issuer, Subject string }

// stranger names them by the issuer's id for them, and so keeps their address out of the audit
// log. Only a token that has no `sub` is named by its claim, unless that is an address too.
func (i *issuer) stranger(claims jwt.MapClaims) Stranger {
	subject, _ := claims["sub"].(string)
	if claimed, _ := claims[i.Claim].(string); subject == "" && i.Attribute != "emails.value" {
		subject = claimed
	}
	return Stranger{Issuer: i.URL, Subject: subject}
}
