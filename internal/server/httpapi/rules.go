package httpapi

import (
	"context"

	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/governance/rules"
	"github.com/govd/govd/internal/server"
	"github.com/govd/govd/internal/server/api"
	"github.com/govd/govd/internal/statements"
)

func (s *Server) ruleRoutes() {
	serviceRoute(s, get("exportRules", "/rules", "Give the rules in force as a governance file"), s.exportRules)
	serviceRoute(s, post("planRules", "/rules/plan", "Say what applying a governance file would change"), s.planRules)
	serviceRoute(s, post("applyRules", "/rules/apply", "Make all of a governance file's changes, or none"), s.applyRules)
}

type ruleScope struct {
	Catalogs []string `query:"catalog,explode" doc:"With no catalog and no schema, the scope is the metastore"`
	Schemas  []string `query:"schema,explode"`
}

func (s *Server) exportRules(ctx context.Context, caller gate.Caller, in *ruleScope) (*body[api.ExportedRules], error) {
	return admitted(ctx, s, caller, func(ctx context.Context) (api.ExportedRules, error) {
		file, err := s.Rules.Export(ctx, caller, in.Catalogs, in.Schemas)
		return api.ExportedRules{File: file}, err
	})
}

func (s *Server) planRules(ctx context.Context, caller gate.Caller, in *body[api.GovernanceFile]) (*body[rules.Plan], error) {
	return admitted(ctx, s, caller, func(ctx context.Context) (rules.Plan, error) {
		return s.Rules.Plan(ctx, caller, rules.File{Text: in.Body.File, Variables: in.Body.Variables})
	})
}

func (s *Server) applyRules(ctx context.Context, caller gate.Caller, in *body[api.GovernanceFile]) (*body[rules.Plan], error) {
	return admitted(ctx, s, caller, func(ctx context.Context) (rules.Plan, error) {
		return s.Rules.Apply(ctx, caller, rules.File{Text: in.Body.File, Variables: in.Body.Variables}, in.Body.Digest)
	})
}

// admitted runs work that costs as much as a statement within the limits on statements.
func admitted[T any](ctx context.Context, s *Server, caller gate.Caller, work func(context.Context) (T, error)) (*body[T], error) {
	out := new(body[T])
	return out, s.Admit(ctx, server.Statement{Front: front, Caller: caller}, nil, func(ctx context.Context, _ statements.Output) (err error) {
		out.Body, err = work(ctx)
		return err
	})
}
