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

// outsideMethods are the signature algorithms accepted from outside issuers. HMAC is left out, because anyone could
// sign a token by using the issuer's public key as the secret.
var outsideMethods = []string{"RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"}

// Issuer is an outside source of tokens.
type Issuer struct {
	// URL is the tokens' `iss`, exactly.
	URL      string `yaml:"url"`
	Audience string `yaml:"audience"`
	// Claim names a claim of the token. Its value must equal the SCIM Attribute of exactly one provisioned user.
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

// protected reports whether a URL is safe from spoofing on the network: it uses https, or http on loopback.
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

// verifyOutside verifies an issuer's token for the given audience, and runs check, if there is one, on its claims.
func (a *Authority) verifyOutside(ctx context.Context, i *issuer, audience, token string,
	check func(jwt.MapClaims) error) (Bearer, error) {
	claims, refused := parse(token, i.URL, audience, outsideMethods, func(t *jwt.Token) (any, error) {
		id, _ := t.Header["kid"].(string)
		return i.key(ctx, id, t.Method.Alg())
	}, jwt.WithLeeway(clockSkew))
	if claims == nil {
		return Bearer{}, refused
	}
	if refused == nil && check != nil {
		refused = check(claims)
	}
	bearer, err := a.match(ctx, i, claims)
	if bearer.Principal.ID == "" {
		bearer.Unknown = i.unknownUser(claims)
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

// UnknownUser is someone who has a token from a trusted issuer but is not a govd user.
type UnknownUser struct{ Issuer, Subject string }

// unknownUser identifies an unknown person by the token's `sub`, which keeps their email address out of the audit log. A
// token without `sub` is identified by the configured claim instead, unless that is matched to email addresses.
func (i *issuer) unknownUser(claims jwt.MapClaims) UnknownUser {
	subject, _ := claims["sub"].(string)
	if claimed, _ := claims[i.Claim].(string); subject == "" && i.Attribute != "emails.value" {
		subject = claimed
	}
	return UnknownUser{Issuer: i.URL, Subject: subject}
}
