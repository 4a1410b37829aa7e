package httpapi

import (
	"cmp"
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/authn"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/server/api"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/scim"
)

const (
	userTokenLifetime      = time.Hour
	recipientTokenLifetime = 90 * 24 * time.Hour
	scimTokenLifetime      = 365 * 24 * time.Hour
)

func (s *Server) tokenRoutes() {
	route(s, created(post("createToken", "/tokens", "Make a token for a service principal, a recipient or SCIM")),
		gate.Call{Service: "tokens", Action: "createToken"}, s.createToken)
	route(s, get("listTokens", "/tokens", "List the caller's tokens; for a manager of the metastore, everyone's"),
		gate.Call{Service: "tokens", Action: "listTokens"}, s.listTokens)
	route(s, del("revokeToken", "/tokens/{id}", "Revoke a token"),
		gate.Call{Service: "tokens", Action: "revokeToken"}, s.revokeToken)
	route(s, post("rotateTokenKey", "/token-keys", "Sign later tokens with a new key"),
		gate.Call{Service: "tokens", Action: "rotateKey"}, s.rotateTokenKey)
}

func (s *Server) createToken(ctx context.Context, r *gate.Request,
	in *body[api.TokenRequest], out *body[api.Token]) (gate.Step, error) {
	asked := in.Body
	holder, lifetime, err := tokenHolder(ctx, r, asked)
	if err != nil {
		return gate.Step{}, err
	}
	endpoint := s.config.Server.PublicURL
	if endpoint == "" && callerOf(ctx).Impersonated {
		if endpoint, err = s.Files.Address(ctx); err != nil {
			return gate.Step{}, err
		}
		endpoint = cmp.Or(endpoint, "http://"+s.config.Server.Listen)
	}
	r.Note("principal", holder.Name)
	return gate.Change(func(ctx context.Context, tx *metastore.Tx) error {
		if asked.RevokeOthers {
			if err := s.Tokens.RevokeAll(ctx, tx, holder.ID); err != nil {
				return err
			}
		}
		t, secret, err := s.Tokens.Issue(ctx, tx, holder.ID, asked.Comment,
			cmp.Or(time.Duration(asked.TTLSeconds)*time.Second, lifetime))
		if err != nil {
			return err
		}
		r.Note("token", t.ID)
		r.Note("expires", t.Expires.Format(time.RFC3339))
		out.Body, err = describeToken(ctx, r, t)
		if out.Body.Token = secret.Reveal(); holder.Kind == scim.Recipient && endpoint != "" {
			out.Body.Endpoint = strings.TrimSuffix(endpoint, "/") + api.SharingPath
		}
		return err
	}), nil
}

// tokenHolder authorizes making a token, and says whose it is and how long it lives by default.
func tokenHolder(ctx context.Context, r *gate.Request, asked api.TokenRequest) (scim.Principal, time.Duration, error) {
	if asked.Recipient != "" && asked.User == "" && !asked.SCIM {
		o, err := r.Use(ctx, acl.Manage, acl.Recipient, syntax.Name{asked.Recipient})
		if err != nil {
			return scim.Principal{}, 0, err
		}
		holder, err := r.Directory().ByID(ctx, r.DB(), o.ID)
		return holder, recipientTokenLifetime, err
	}
	if err := r.Require(ctx, acl.Manage, catalog.Root()); err != nil {
		return scim.Principal{}, 0, err
	}
	switch {
	case asked.SCIM == (asked.User != "") || asked.Recipient != "":
		return scim.Principal{}, 0, fault.New(fault.Invalid, "a token is for either a user, a recipient or SCIM")
	case asked.RevokeOthers:
		return scim.Principal{}, 0, fault.New(fault.Invalid, "only a recipient's token can replace the others")
	case asked.SCIM:
		return scim.Principal{Name: "scim"}, scimTokenLifetime, nil
	}
	holder, err := r.Directory().Lookup(ctx, r.DB(), asked.User)
	// Otherwise a manager could act under anyone's name, and a stolen token could renew itself.
	if err == nil && holder.Kind == scim.User && !callerOf(ctx).Impersonated {
		err = fault.New(fault.PermissionDenied, "a token for a person is made only with the state folder (--dir)")
	}
	return holder, userTokenLifetime, err
}

// managesRecipient reports whether a principal is a recipient that the caller manages.
func managesRecipient(ctx context.Context, r *gate.Request, principal string) bool {
	o, err := catalog.ByID(ctx, r.DB(), principal)
	if err != nil || o.Kind != acl.Recipient {
		return false
	}
	may, _ := r.May(ctx, acl.Manage, o) // on an error the caller is refused
	return may
}

func (s *Server) listTokens(ctx context.Context, r *gate.Request, _ *none, out *body[[]api.Token]) (gate.Step, error) {
	manages, err := r.May(ctx, acl.Manage, catalog.Root())
	if err != nil {
		return gate.Step{}, err
	}
	out.Body = []api.Token{}
	all, err := s.Tokens.List(ctx, r.DB())
	for _, t := range all {
		if manages || t.PrincipalID == r.Who().ID || managesRecipient(ctx, r, t.PrincipalID) {
			described, err := describeToken(ctx, r, t)
			if err != nil {
				return gate.Step{}, err
			}
			out.Body = append(out.Body, described)
		}
	}
	return gate.Nothing(), err
}

func (s *Server) revokeToken(ctx context.Context, r *gate.Request, in *byID, _ *none) (gate.Step, error) {
	t, err := s.Tokens.Get(ctx, r.DB(), in.ID)
	if t.PrincipalID == r.Who().ID {
		r.OpenToAll() // anyone may revoke their own token
	} else if !managesRecipient(ctx, r, t.PrincipalID) {
		err = cmp.Or(r.Require(ctx, acl.Manage, catalog.Root()), err)
	}
	r.Note("token", t.ID)
	return gate.Change(func(ctx context.Context, tx *metastore.Tx) error { return s.Tokens.Revoke(ctx, tx, t.ID) }), err
}

func (s *Server) rotateTokenKey(ctx context.Context, r *gate.Request, in, out *body[api.KeyRotation]) (gate.Step, error) {
	out.Body = in.Body
	r.Note("revoke_earlier", strconv.FormatBool(in.Body.RevokeEarlier))
	return gate.Change(func(ctx context.Context, tx *metastore.Tx) (err error) {
		out.Body.Version, err = s.Tokens.RotateKey(ctx, tx, in.Body.RevokeEarlier)
		return err
	}), r.Require(ctx, acl.Manage, catalog.Root())
}

func describeToken(ctx context.Context, r *gate.Request, t authn.Token) (api.Token, error) {
	described := api.Token{ID: t.ID, SCIM: t.PrincipalID == "", State: "active",
		Comment: t.Comment, Created: t.Created, Expires: t.Expires}
	holder := scim.Principal{Active: true}
	var err error
	if !described.SCIM {
		holder, err = r.Directory().ByID(ctx, r.DB(), t.PrincipalID)
	}
	if described.User = holder.Name; t.Revoked || !holder.Deleted.IsZero() {
		described.State = "revoked"
	} else if !holder.Active {
		described.State = "suspended"
	}
	return described, err
}
