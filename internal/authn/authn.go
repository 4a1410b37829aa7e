// Package authn authenticates bearer tokens: govd's own, which it also issues, and those of outside OpenID Connect
// issuers.
//
// A token says only who is calling. Whether they still exist, are active, and belong to a group is read from the
// directory on every call.
package authn

import (
	"context"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/keys"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/scim"
)

// maxTokenBytes bounds the work done for a caller who is not known yet.
const maxTokenBytes = 16 << 10

// Bearer is whoever presented a token.
type Bearer struct {
	// Principal is zero for a SCIM token.
	Principal scim.Principal
	// SCIM marks a token that may provision, and do nothing else.
	SCIM bool
	// TokenID is set for govd's own tokens.
	TokenID string
	// Expires is when the token does, if Verify has accepted it.
	Expires time.Time
	// Unknown is set, along with a refusal, if the token has a valid signature but matches no user.
	Unknown UnknownUser
}

// Authority issues and checks tokens. It checks no privileges.
type Authority struct {
	db        *metastore.DB
	ring      *keys.Ring
	directory *scim.Directory
	issuers   map[string]*issuer
}

// Open prepares the authority. It does not contact the issuers.
func Open(ctx context.Context, db *metastore.DB, ring *keys.Ring, directory *scim.Directory, issuers []Issuer) (*Authority, error) {
	a := &Authority{db: db, ring: ring, directory: directory, issuers: map[string]*issuer{}}
	for _, config := range issuers {
		if problems := config.Problems(); len(problems) > 0 {
			return nil, fault.New(fault.Invalid, "the issuer %s: %s", config.URL, problems[0])
		}
		a.issuers[config.URL] = &issuer{Issuer: config}
	}
	err := db.Migrate(ctx, "tokens", `CREATE TABLE tokens (
		id TEXT PRIMARY KEY, principal_id TEXT NOT NULL, comment TEXT NOT NULL, key_version BIGINT NOT NULL,
		created BIGINT NOT NULL, expires BIGINT NOT NULL, revoked BIGINT NOT NULL)`)
	if err == nil {
		_, err = ring.Ensure(ctx, signingKey)
	}
	return a, err
}

// Verify returns the bearer of a token. A refusal has the code UNAUTHENTICATED and never quotes the token. If the
// signature is valid, the Bearer is filled in as far as possible even then, to say who tried.
func (a *Authority) Verify(ctx context.Context, token string) (Bearer, error) {
	if len(token) > maxTokenBytes {
		return Bearer{}, refuse("it is longer than %d bytes", maxTokenBytes)
	}
	var unverified jwt.RegisteredClaims
	if _, _, err := jwt.NewParser().ParseUnverified(token, &unverified); err != nil {
		return Bearer{}, refuse("it is not a JWT")
	}
	var bearer Bearer
	var err error
	if outside, known := a.issuers[unverified.Issuer]; known {
		bearer, err = a.verifyOutside(ctx, outside, outside.Audience, token, nil)
	} else if unverified.Issuer == self {
		bearer, err = a.verifyOwn(ctx, token)
	} else {
		err = refuse("its issuer is not one that govd is configured to trust")
	}
	if err == nil && !bearer.SCIM && !bearer.Principal.Active {
		err = refuse("its user has been deactivated or deleted")
	}
	if err == nil { // so the claims are verified, and have an expiry
		bearer.Expires = unverified.ExpiresAt.UTC()
	}
	return bearer, err
}

func refuse(format string, args ...any) error {
	return fault.New(fault.Unauthenticated, "the token was refused: "+format, args...)
}

func millis(ms int64) time.Time { return time.UnixMilli(ms).UTC() }
