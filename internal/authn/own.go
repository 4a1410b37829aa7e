package authn

import (
	"context"
	"strconv"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/google/uuid"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/keys"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/scim"
)

const (
	// self is the issuer and audience of govd's own tokens.
	self       = "govd"
	signingKey = "token-signing"

	maxLifetime     = 2 * 365 * 24 * time.Hour
	maxCommentBytes = 200
)

// Token describes one of govd's own tokens. The token itself is never stored.
type Token struct {
	ID string
	// PrincipalID is empty for a SCIM token.
	PrincipalID      string
	Comment          string
	KeyVersion       int
	Created, Expires time.Time
	Revoked          bool
}

// Issue makes a token for a user or service principal, or with an empty id, for SCIM.
func (a *Authority) Issue(ctx context.Context, tx *metastore.Tx,
	principalID, comment string, lifetime time.Duration) (Token, personal.Text, error) {
	if err := a.mayHold(ctx, tx, principalID); err != nil {
		return Token{}, personal.Text{}, err
	}
	if lifetime < time.Second || lifetime > maxLifetime || len(comment) > maxCommentBytes {
		return Token{}, personal.Text{}, fault.New(fault.Invalid,
			"a token lives from 1 second to 730 days, and its comment has at most %d bytes", maxCommentBytes)
	}
	key, err := a.ring.Current(ctx, tx, signingKey)
	if err != nil {
		return Token{}, personal.Text{}, err
	}
	now := time.Now().UTC()
	// A JWT counts whole seconds; rounding up gives at least the lifetime asked for.
	t := Token{ID: uuid.NewString(), PrincipalID: principalID, Comment: comment, KeyVersion: key.Version,
		Created: now.Truncate(time.Millisecond), Expires: now.Add(lifetime + time.Second - 1).Truncate(time.Second)}
	unsigned := jwt.NewWithClaims(jwt.SigningMethodEdDSA, jwt.RegisteredClaims{Issuer: self, Audience: jwt.ClaimStrings{self},
		ID: t.ID, Subject: principalID, IssuedAt: jwt.NewNumericDate(now), ExpiresAt: jwt.NewNumericDate(t.Expires)})
	unsigned.Header["kid"] = strconv.Itoa(key.Version)
	signed, err := unsigned.SignedString(key.Signer())
	if err == nil {
		_, err = tx.Exec(ctx, "INSERT INTO tokens VALUES (?, ?, ?, ?, ?, ?, 0)",
			t.ID, principalID, comment, key.Version, t.Created.UnixMilli(), t.Expires.UnixMilli())
	}
	return t, personal.Of(signed), err
}

func (a *Authority) mayHold(ctx context.Context, q metastore.Querier, principalID string) error {
	if principalID == "" {
		return nil
	}
	p, err := a.directory.ByID(ctx, q, principalID)
	if err == nil && (p.Kind == scim.Group || !p.Active) {
		return fault.New(fault.Invalid, "only an active user, service principal or recipient can hold a token, and `%s` is not one", p.Name)
	}
	return err
}

// List returns the tokens that have not expired, oldest first.
func (a *Authority) List(ctx context.Context, q metastore.Querier) ([]Token, error) {
	return selectTokens(ctx, q, "expires > ? ORDER BY created, id", time.Now().UnixMilli())
}

// Get finds a token by its id.
func (a *Authority) Get(ctx context.Context, q metastore.Querier, id string) (Token, error) {
	found, err := selectTokens(ctx, q, "id = ?", id)
	if err != nil {
		return Token{}, err
	}
	if len(found) == 0 {
		return Token{}, fault.New(fault.NotFound, "no token has the id %s; `govd token list` shows the ids", personal.Of(id))
	}
	return found[0], nil
}

// Revoke ends a token for good.
func (a *Authority) Revoke(ctx context.Context, tx *metastore.Tx, id string) error {
	if _, err := a.Get(ctx, tx, id); err != nil {
		return err
	}
	tx.Touch(metastore.RevokedTokens, metastore.Revoked)
	_, err := tx.Exec(ctx, "UPDATE tokens SET revoked = 1 WHERE id = ?", id)
	return err
}

// RevokeAll ends every token of a principal.
func (a *Authority) RevokeAll(ctx context.Context, tx *metastore.Tx, principalID string) error {
	tx.Touch(metastore.RevokedTokens, metastore.Revoked)
	_, err := tx.Exec(ctx, "UPDATE tokens SET revoked = 1 WHERE principal_id = ?", principalID)
	return err
}

// Revoked reports whether one of govd's own tokens has been revoked or is no longer known. A token that has merely
// expired does not count as revoked.
func (a *Authority) Revoked(ctx context.Context, id string) (bool, error) {
	t, err := a.Get(ctx, a.db, id)
	if fault.Is(err, fault.NotFound) {
		return true, nil
	}
	return t.Revoked, err
}

// RotateKey adds a new key for signing tokens, and returns its version. Existing tokens stay valid unless
// revokeEarlier is set.
func (a *Authority) RotateKey(ctx context.Context, tx *metastore.Tx, revokeEarlier bool) (int, error) {
	key, err := a.ring.Add(ctx, tx, signingKey, keys.Random())
	if err != nil {
		return 0, err
	}
	if revokeEarlier {
		tx.Touch(metastore.RevokedTokens, metastore.Revoked)
		_, err = tx.Exec(ctx, "UPDATE tokens SET revoked = 1")
	}
	return key.Version, err
}

func (a *Authority) verifyOwn(ctx context.Context, token string) (Bearer, error) {
	var signer *keys.Key
	claims, refused := parse(token, self, self, []string{"EdDSA"}, func(t *jwt.Token) (any, error) {
		versions, err := a.ring.Versions(ctx, a.db, signingKey)
		if err != nil {
			return nil, fault.From(err)
		}
		for _, signer = range versions {
			if t.Header["kid"] == strconv.Itoa(signer.Version) {
				return signer.Signer().Public(), nil
			}
		}
		return nil, refuse("it is signed with an unknown key")
	})
	if claims == nil {
		return Bearer{}, refused
	}
	id, _ := claims["jti"].(string)
	stored, err := a.Get(ctx, a.db, id)
	// The token must be on record with this key's version, so that an old key cannot be used to sign new tokens.
	if fault.Is(err, fault.NotFound) || err == nil && stored.KeyVersion != signer.Version {
		return Bearer{}, refuse("this installation did not issue it")
	} else if err != nil {
		return Bearer{}, err
	}
	bearer := Bearer{TokenID: id, SCIM: stored.PrincipalID == ""}
	if !bearer.SCIM {
		if bearer.Principal, err = a.directory.ByID(ctx, a.db, stored.PrincipalID); err != nil {
			return bearer, err
		}
	}
	if refused != nil {
		return bearer, refused
	}
	if stored.Revoked || !time.Now().Before(stored.Expires) {
		return bearer, refuse("it has been revoked, or has expired")
	}
	return bearer, nil
}

func selectTokens(ctx context.Context, q metastore.Querier, where string, args ...any) ([]Token, error) {
	type row struct {
		Token
		created, expires int64
	}
	rows, err := metastore.Select(ctx, q, func(r *row) []any {
		return []any{&r.ID, &r.PrincipalID, &r.Comment, &r.KeyVersion, &r.created, &r.expires, &r.Revoked}
	}, "SELECT id, principal_id, comment, key_version, created, expires, revoked FROM tokens WHERE "+where, args...)
	all := make([]Token, len(rows))
	for i, r := range rows {
		all[i] = r.Token
		all[i].Created, all[i].Expires = millis(r.created), millis(r.expires)
	}
	return all, err
}
