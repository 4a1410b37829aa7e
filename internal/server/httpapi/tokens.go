package httpapi

import (
	"cmp"
	"context"
	"net/http"
	"strconv"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/authn"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/server/api"
	"github.com/govd/govd/scim"
)

const (
	userTokenLifetime = time.Hour
	scimTokenLifetime = 365 * 24 * time.Hour
)

func (s *Server) tokenRoutes() {
	route(s, huma.Operation{OperationID: "createToken", Method: http.MethodPost, Path: "/api/v1/tokens", DefaultStatus: http.StatusCreated,
		Summary: "Make a token for a service principal, or for SCIM"}, s.createToken)
	route(s, huma.Operation{OperationID: "listTokens", Method: http.MethodGet, Path: "/api/v1/tokens",
		Summary: "List the caller's tokens; for a manager of the metastore, everyone's"}, s.listTokens)
	route(s, huma.Operation{OperationID: "revokeToken", Method: http.MethodDelete,
		Path: "/api/v1/tokens/{id}", Summary: "Revoke a token"}, s.revokeToken)
	route(s, huma.Operation{OperationID: "rotateTokenKey", Method: http.MethodPost, Path: "/api/v1/token-keys",
		Summary: "Sign later tokens with a new key"}, s.rotateTokenKey)
}

func (s *Server) createToken(ctx context.Context, caller gate.Caller, in *body[api.TokenRequest]) (*body[api.Token], error) {
	out, asked := &body[api.Token]{}, in.Body
	return out, s.w.Gate.Do(ctx, caller, gate.Call{Service: "tokens", Action: "createToken"},
		func(ctx context.Context, r *gate.Request) (gate.Step, error) {
			if err := r.Require(ctx, acl.Manage, catalog.Root()); err != nil {
				return gate.Step{}, err
			}
			if asked.SCIM == (asked.User != "") {
				return gate.Step{}, fault.New(fault.Invalid, "a token is for either a user or SCIM")
			}
			holder, lifetime := scim.Principal{Name: "scim"}, scimTokenLifetime
			if !asked.SCIM {
				var err error
				if holder, err = r.Directory().Lookup(ctx, r.DB(), asked.User); err != nil {
					return gate.Step{}, err
				}
				// Otherwise a manager could act under anyone's name, and a stolen token could renew itself.
				if lifetime = userTokenLifetime; holder.Kind == scim.User && !caller.Impersonated {
					return gate.Step{}, fault.New(fault.PermissionDenied, "a token for a person is made only with the state folder (--dir)")
				}
			}
			r.Note("principal", holder.Name)
			return gate.Change(func(ctx context.Context, tx *metastore.Tx) error {
				t, secret, err := s.w.Tokens.Issue(ctx, tx, holder.ID, asked.Comment,
					cmp.Or(time.Duration(asked.TTLSeconds)*time.Second, lifetime))
				if err != nil {
					return err
				}
				r.Note("token", t.ID)
				r.Note("expires", t.Expires.Format(time.RFC3339))
				out.Body, err = s.describeToken(ctx, t)
				out.Body.Token = secret.Reveal()
				return err
			}), nil
		})
}

func (s *Server) listTokens(ctx context.Context, caller gate.Caller, _ *struct{}) (*body[[]api.Token], error) {
	out := &body[[]api.Token]{[]api.Token{}}
	return out, s.w.Gate.Do(ctx, caller, gate.Call{Service: "tokens", Action: "listTokens"},
		func(ctx context.Context, r *gate.Request) (gate.Step, error) {
			manages, err := r.May(ctx, acl.Manage, catalog.Root())
			if err != nil {
				return gate.Step{}, err
			}
			all, err := s.w.Tokens.List(ctx, r.DB())
			for _, t := range all {
				if manages || t.PrincipalID == caller.ID {
					described, err := s.describeToken(ctx, t)
					if err != nil {
						return gate.Step{}, err
					}
					out.Body = append(out.Body, described)
				}
			}
			return gate.Nothing(), err
		})
}

func (s *Server) revokeToken(ctx context.Context, caller gate.Caller, in *struct {
	ID string `path:"id"`
}) (*struct{}, error) {
	return nil, s.w.Gate.Do(ctx, caller, gate.Call{Service: "tokens", Action: "revokeToken"},
		func(ctx context.Context, r *gate.Request) (gate.Step, error) {
			t, err := s.w.Tokens.Get(ctx, r.DB(), in.ID)
			if t.PrincipalID == caller.ID {
				r.OpenToAll() // anyone may revoke their own token
			} else {
				err = cmp.Or(r.Require(ctx, acl.Manage, catalog.Root()), err)
			}
			r.Note("token", t.ID)
			return gate.Change(func(ctx context.Context, tx *metastore.Tx) error { return s.w.Tokens.Revoke(ctx, tx, t.ID) }), err
		})
}

func (s *Server) rotateTokenKey(ctx context.Context, caller gate.Caller, in *body[api.KeyRotation]) (*body[api.KeyRotation], error) {
	return in, s.w.Gate.Do(ctx, caller, gate.Call{Service: "tokens", Action: "rotateKey"},
		func(ctx context.Context, r *gate.Request) (gate.Step, error) {
			r.Note("revoke_earlier", strconv.FormatBool(in.Body.RevokeEarlier))
			return gate.Change(func(ctx context.Context, tx *metastore.Tx) (err error) {
				in.Body.Version, err = s.w.Tokens.RotateKey(ctx, tx, in.Body.RevokeEarlier)
				return err
			}), r.Require(ctx, acl.Manage, catalog.Root())
		})
}

func (s *Server) describeToken(ctx context.Context, t authn.Token) (api.Token, error) {
	described := api.Token{ID: t.ID, SCIM: t.PrincipalID == "", State: "active", Comment: t.Comment, Created: t.Created, Expires: t.Expires}
	holder := scim.Principal{Active: true}
	var err error
	if !described.SCIM {
		holder, err = s.w.Directory.ByID(ctx, s.w.DB, t.PrincipalID)
	}
	if described.User = holder.Name; t.Revoked || !holder.Deleted.IsZero() {
		described.State = "revoked"
	} else if !holder.Active {
		described.State = "suspended"
	}
	return described, err
}
