package governedfiles

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/gate"
)

// CredentialUse is the use for which a Credential's SessionToken is sealed. Its value is the id of a table or view.
const CredentialUse = "credential"

// Credential reads one table or view on the S3 endpoint, as the caller to whom it was given.
type Credential struct {
	AccessKeyID, SecretAccessKey, SessionToken string
	Expires                                    time.Time
}

// Credential must be called in a request to the gate, whose caller is given. It requires SELECT.
func (s *Service) Credential(ctx context.Context, r *gate.Request, caller gate.Caller, o *catalog.Object) (c Credential, err error) {
	if _, err := r.Use(ctx, acl.Select, acl.Table, o.Path()); err != nil {
		return c, err
	}
	c.AccessKeyID, c.Expires = "GOVD"+rand.Text()[:16], Expiry(caller)
	r.Note("expires", c.Expires.Format(time.RFC3339))
	c.SessionToken, err = s.Seal(CredentialUse, caller, c.Expires, o.ID)
	c.SecretAccessKey = s.SecretOf(c.SessionToken)
	return c, err
}
