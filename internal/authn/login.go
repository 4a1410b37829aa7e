package authn

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/golang-jwt/jwt/v5"

	"github.com/govd/govd/internal/fault"
)

// Login is one sign-in by OpenID Connect's authorization code flow, with PKCE.
type Login struct {
	// Issuer is the URL of a configured issuer.
	Issuer, ClientID, ClientSecret, RedirectURL string
	// These are random, and must be the same for LoginURL and FinishLogin.
	State, Nonce, Verifier string
}

type endpoints struct {
	Authorize string `json:"authorization_endpoint"`
	Token     string `json:"token_endpoint"`
}

func (a *Authority) endpoints(ctx context.Context, issuer string) (found endpoints, _ error) {
	if a.issuers[issuer] == nil {
		return found, fault.New(fault.Unsupported, "no issuer is configured for signing in")
	}
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	if err := getJSON(ctx, strings.TrimSuffix(issuer, "/")+"/.well-known/openid-configuration", &found); err != nil {
		return found, fault.New(fault.Unavailable, "cannot reach the issuer %s: %w", issuer, err)
	}
	for _, address := range []string{found.Authorize, found.Token} {
		if !protected(address) || strings.HasPrefix(issuer, "https:") && !strings.HasPrefix(address, "https:") {
			return found, fault.New(fault.Unavailable, "the issuer %s has no https endpoints for signing in", issuer)
		}
	}
	return found, nil
}

// LoginURL is where to send a browser.
func (a *Authority) LoginURL(ctx context.Context, l Login) (string, error) {
	found, err := a.endpoints(ctx, l.Issuer)
	challenge, joint := sha256.Sum256([]byte(l.Verifier)), "?"
	if strings.Contains(found.Authorize, "?") {
		joint = "&"
	}
	return found.Authorize + joint + url.Values{"response_type": {"code"}, "scope": {"openid profile email"}, "client_id": {l.ClientID},
		"redirect_uri": {l.RedirectURL}, "state": {l.State}, "nonce": {l.Nonce},
		"code_challenge": {base64.RawURLEncoding.EncodeToString(challenge[:])}, "code_challenge_method": {"S256"}}.Encode(), err
}

// FinishLogin trades the code that the browser brought back for an ID token, and says whom that names.
func (a *Authority) FinishLogin(ctx context.Context, l Login, code string) (Bearer, error) {
	token, err := a.exchange(ctx, l, code)
	if err != nil {
		return Bearer{}, err
	}
	return a.verifyFor(ctx, a.issuers[l.Issuer], l.ClientID, token, func(claims jwt.MapClaims) error {
		if party, stated := claims["azp"]; claims["nonce"] != l.Nonce || stated && party != l.ClientID {
			return refuse("it was made for another sign-in")
		}
		return nil
	})
}

func (a *Authority) exchange(ctx context.Context, l Login, code string) (string, error) {
	found, err := a.endpoints(ctx, l.Issuer)
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	form := url.Values{"grant_type": {"authorization_code"}, "code": {code}, "redirect_uri": {l.RedirectURL}, "code_verifier": {l.Verifier}}
	if l.ClientSecret == "" {
		form.Set("client_id", l.ClientID)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, found.Token, strings.NewReader(form.Encode()))
	if err != nil {
		return "", err
	}
	if request.Header.Set("Content-Type", "application/x-www-form-urlencoded"); l.ClientSecret != "" {
		request.SetBasicAuth(url.QueryEscape(l.ClientID), url.QueryEscape(l.ClientSecret))
	}
	response, err := client.Do(request)
	if err != nil {
		return "", fault.New(fault.Unavailable, "cannot reach the issuer %s: %w", l.Issuer, err)
	}
	defer response.Body.Close()
	var reply struct {
		IDToken string `json:"id_token"`
	}
	if json.NewDecoder(io.LimitReader(response.Body, maxDocumentBytes)).Decode(&reply) != nil || reply.IDToken == "" {
		return "", fault.New(fault.Unauthenticated, "the issuer answered %d, with no ID token; "+
			"check the client's id, secret and redirect address", response.StatusCode)
	}
	return reply.IDToken, nil
}
