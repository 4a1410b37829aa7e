package authn

import (
	"context"
	"errors"
	"net/url"

	"github.com/golang-jwt/jwt/v5"
	"golang.org/x/oauth2"

	"github.com/govd/govd/internal/fault"
)

// Login is one sign-in by OpenID Connect's authorization code flow, with PKCE.
type Login struct {
	// Issuer is the URL of a configured issuer.
	Issuer, ClientID, ClientSecret, RedirectURL string
	// These are random, and must be the same for LoginURL and FinishLogin.
	State, Nonce, Verifier string
}

// oauthClient asks the issuer for its endpoints, and returns the client that signs in at them.
func (a *Authority) oauthClient(ctx context.Context, l Login) (*oauth2.Config, error) {
	i := a.issuers[l.Issuer]
	if i == nil {
		return nil, fault.New(fault.Unsupported, "no issuer is configured for signing in")
	}
	found, err := i.discover(ctx)
	if err != nil {
		return nil, fault.New(fault.Unavailable, "cannot reach the issuer %s: %w", i.URL, err)
	}
	if !i.mayPointTo(found.Authorize) || !i.mayPointTo(found.Token) {
		return nil, fault.New(fault.Unavailable, "the issuer %s has no https endpoints for signing in", i.URL)
	}
	// Left to guess the style, the library would send a code a second time, though it works only once.
	endpoint := oauth2.Endpoint{AuthURL: found.Authorize, TokenURL: found.Token, AuthStyle: oauth2.AuthStyleInHeader}
	if l.ClientSecret == "" {
		endpoint.AuthStyle = oauth2.AuthStyleInParams
	}
	return &oauth2.Config{ClientID: l.ClientID, ClientSecret: l.ClientSecret, RedirectURL: l.RedirectURL,
		Endpoint: endpoint, Scopes: []string{"openid", "profile", "email"}}, nil
}

// LoginURL is where to send a browser.
func (a *Authority) LoginURL(ctx context.Context, l Login) (string, error) {
	oauth, err := a.oauthClient(ctx, l)
	if err != nil {
		return "", err
	}
	return oauth.AuthCodeURL(l.State, oauth2.S256ChallengeOption(l.Verifier), oauth2.SetAuthURLParam("nonce", l.Nonce)), nil
}

// FinishLogin trades the code that the browser brought back for an ID token, and says whom that names.
func (a *Authority) FinishLogin(ctx context.Context, l Login, code string) (Bearer, error) {
	token, err := a.exchange(ctx, l, code)
	if err != nil {
		return Bearer{}, err
	}
	return a.verifyOutside(ctx, a.issuers[l.Issuer], l.ClientID, token, func(claims jwt.MapClaims) error {
		if party, stated := claims["azp"]; claims["nonce"] != l.Nonce || stated && party != l.ClientID {
			return refuse("it was made for another sign-in")
		}
		return nil
	})
}

func (a *Authority) exchange(ctx context.Context, l Login, code string) (idToken string, _ error) {
	oauth, err := a.oauthClient(ctx, l)
	if err != nil {
		return "", err
	}
	token, err := oauth.Exchange(context.WithValue(ctx, oauth2.HTTPClient, client), code, oauth2.VerifierOption(l.Verifier))
	if _, unreachable := errors.AsType[*url.Error](err); unreachable {
		return "", fault.New(fault.Unavailable, "cannot reach the issuer %s: %w", l.Issuer, err)
	} else if err == nil {
		idToken, _ = token.Extra("id_token").(string)
	}
	// The library's error is not passed on, since it quotes the issuer's reply, which may name the person.
	const advice = "check the client's id, secret and redirect address"
	if refused, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return "", fault.New(fault.Unauthenticated, "the issuer answered %d, with no ID token; "+advice, refused.Response.StatusCode)
	} else if idToken == "" {
		return "", fault.New(fault.Unauthenticated, "the issuer's reply lacks an access token or an ID token; "+advice)
	}
	return idToken, nil
}
