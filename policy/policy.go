// Package policy makes every access decision, with an embedded Open Policy Agent (OPA).
//
// The built-in Rego (package policies) says who may do what. An operator's own Rego is compiled separately and can
// only take access away: deny, filter and mask. An error in either refuses the request.
package policy

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"io/fs"
	"strings"
	"sync"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/rego"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/policies"
	"github.com/govd/govd/policy/internal/operator"
)

// Decision is the built-in rules' answer.
type Decision struct {
	Allow bool `json:"allow"`
	// Missing is what the caller lacks.
	Missing []Reason `json:"missing"`
	// Reasons are the ownerships, grants and denials that bear on the answer.
	Reasons []Reason `json:"reasons"`
	// Policies are the ids of the tag policies that bind the caller.
	Policies []string `json:"policies"`
}

// Reason is about one privilege on the securable at Level of the chain.
type Reason struct {
	Privilege string `json:"privilege"`
	Level     int    `json:"level"`
	// Cause is "system" or "approval" where no grant would help.
	Cause string `json:"cause"`
	Grant *Grant `json:"grant"`
	// Owns is the chain level of a securable that the caller owns.
	Owns *int `json:"owns"`
}

// Restrictions are what the operator's rules take away.
type Restrictions struct {
	// Deny holds the rules' messages. Any one refuses the request.
	Deny []string
	// RowFilters are SQL conditions that a row must all meet.
	RowFilters []string
	Masks      []Mask
}

// Mask replaces a column by a SQL expression.
type Mask struct{ Column, Expression string }

// Set is one version of the rules. It never changes.
type Set struct {
	version  string
	builtIn  *builtIn
	operator *operator.Rules // nil if there are none
}

// Version identifies the text of the rules.
func (s *Set) Version() string { return s.version }

// Restricts reports whether Restrict can ever give anything.
func (s *Set) Restricts() bool { return s.operator != nil }

// FiltersOrMasks reports whether Restrict can ever give a row filter or a mask.
func (s *Set) FiltersOrMasks() bool { return s.operator != nil && s.operator.FiltersOrMasks }

// Decide applies the built-in rules. The request is allowed only if Restrict
// denies nothing either.
func (s *Set) Decide(ctx context.Context, in Input) (Decision, error) {
	var d Decision
	input, err := parse(in)
	if err != nil {
		return d, err
	}
	results, err := s.builtIn.query.Eval(ctx, rego.EvalParsedInput(input))
	if ctx.Err() != nil {
		return d, ctx.Err()
	}
	if err != nil || len(results) != 1 {
		return d, fault.New(fault.Internal, "the built-in policy gave no decision: %v", err)
	}
	encoded, err := json.Marshal(results[0].Expressions[0].Value)
	if err != nil {
		return d, err
	}
	return d, json.Unmarshal(encoded, &d)
}

// Restrict applies the operator's rules.
func (s *Set) Restrict(ctx context.Context, in Input) (Restrictions, error) {
	if s.operator == nil {
		return Restrictions{}, nil
	}
	input, err := parse(in)
	if err != nil {
		return Restrictions{}, err
	}
	result, err := s.operator.Eval(ctx, input)
	if err != nil {
		return Restrictions{}, fault.New(fault.PermissionDenied, "refused, since the operator's policy failed: %w", err)
	}
	r := Restrictions{Deny: result.Deny, RowFilters: result.RowFilters}
	for _, m := range result.Masks {
		r.Masks = append(r.Masks, Mask(m))
	}
	return r, nil
}

func parse(in Input) (ast.Value, error) {
	if len(in.Chain) == 0 {
		return nil, fault.New(fault.Invalid, "a decision needs an object")
	}
	return ast.InterfaceToValue(in.document())
}

type builtIn struct {
	query rego.PreparedEvalQuery
	text  string
}

var compileBuiltIn = sync.OnceValues(func() (*builtIn, error) {
	names, err := fs.Glob(policies.FS, "*.rego")
	if err != nil {
		return nil, err
	}
	b := &builtIn{}
	options := []func(*rego.Rego){rego.Query("data.govd.access.decision"), rego.StrictBuiltinErrors(true)}
	for _, name := range names {
		text, err := policies.FS.ReadFile(name)
		if err != nil {
			return nil, err
		}
		if !strings.HasSuffix(name, "_test.rego") {
			options, b.text = append(options, rego.Module(name, string(text))), b.text+string(text)
		}
	}
	b.query, err = rego.New(options...).PrepareForEval(context.Background())
	return b, err
})

// Compile builds a set from the built-in rules and an operator's modules, which
// map file names to Rego and may be none.
func Compile(ctx context.Context, modules map[string]string) (*Set, error) {
	b, err := compileBuiltIn()
	if err != nil {
		return nil, err
	}
	rules, err := operator.Compile(ctx, modules)
	if err != nil {
		return nil, err
	}
	return &Set{version: digest(b.text) + "-" + digest(encode(modules)), builtIn: b, operator: rules}, nil
}

func encode(modules map[string]string) string {
	if len(modules) == 0 {
		return "{}"
	}
	encoded, _ := json.Marshal(modules) // plain strings cannot fail
	return string(encoded)
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:6])
}
