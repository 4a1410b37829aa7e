// Package operator reads, checks and evaluates an operator's own Rego.
package operator

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/rego"
	"github.com/open-policy-agent/opa/v1/tester"

	"github.com/govd/govd/internal/fault"
)

const (
	root    = "data.govd.rules"
	timeout = 5 * time.Second
)

var outputs = []string{"deny", "row_filters", "masks"}

// The schema makes a misspelled input field an error. Unchecked, it would make
// its rule never fire.
//
//go:embed input.schema.json
var inputSchema []byte

// Rules are compiled modules.
type Rules struct {
	query rego.PreparedEvalQuery
	// FiltersOrMasks is set if the modules define row_filters or masks.
	FiltersOrMasks bool
}

// Result is what the rules say of one input.
type Result struct {
	Deny       []string `json:"deny"`
	RowFilters []string `json:"row_filters"`
	Masks      []Mask   `json:"masks"`
}

// Mask is one member of the set `masks`.
type Mask struct {
	Column     string `json:"column"`
	Expression string `json:"expression"`
}

// Compile checks the modules. It returns nil if there are none.
func Compile(ctx context.Context, texts map[string]string) (*Rules, error) {
	if len(texts) == 0 {
		return nil, nil
	}
	modules, err := parse(texts)
	if err != nil {
		return nil, err
	}
	var schema any
	if err := json.Unmarshal(inputSchema, &schema); err != nil {
		return nil, err
	}
	schemas := ast.NewSchemaSet()
	schemas.Put(ast.SchemaRootRef, schema)
	compiler := newCompiler().WithSchemas(schemas)
	if compiler.Compile(modules); compiler.Failed() {
		return nil, broken(compiler.Errors)
	}
	if err := checkPlaces(modules); err != nil {
		return nil, broken(err)
	}
	var fields []string
	filtersOrMasks := false
	for _, name := range outputs {
		rules := compiler.GetRulesExact(ast.MustParseRef(root + "." + name))
		if slices.ContainsFunc(rules, func(r *ast.Rule) bool { return r.Head.RuleKind() != ast.MultiValue }) {
			return nil, broken(fmt.Errorf("%s must be a set: write `%[1]s contains … if …`", name))
		}
		if len(rules) > 0 {
			fields = append(fields, fmt.Sprintf("%q: %s.%[1]s", name, root))
			filtersOrMasks = filtersOrMasks || name != "deny"
		}
	}
	if fields == nil {
		return nil, broken(fmt.Errorf("no file in package govd.rules defines any of %s", strings.Join(outputs, ", ")))
	}
	query, err := rego.New(rego.Compiler(compiler), rego.StrictBuiltinErrors(true),
		rego.Query("{"+strings.Join(fields, ", ")+"}")).PrepareForEval(ctx)
	if err != nil {
		return nil, broken(err)
	}
	return &Rules{query, filtersOrMasks}, nil
}

// checkPlaces refuses a rule that would silently have no effect: deny, row_filters or masks outside package
// govd.rules, or a set named in the singular, such as mask.
func checkPlaces(modules map[string]*ast.Module) error {
	for _, file := range slices.Sorted(maps.Keys(modules)) {
		inRoot := modules[file].Package.Path.String() == root
		for _, rule := range modules[file].Rules {
			switch name := rule.Head.Ref()[0].String(); {
			case !inRoot && slices.Contains(outputs, name):
				return fmt.Errorf("%s: %s would have no effect outside package govd.rules", file, name)
			case inRoot && slices.Contains(outputs, name+"s") && rule.Head.RuleKind() == ast.MultiValue:
				return fmt.Errorf("%s: the set %s would have no effect; it is spelled %[2]ss", file, name)
			}
		}
	}
	return nil
}

// Eval applies the rules. An answer of the wrong shape is an error.
func (r *Rules) Eval(ctx context.Context, input ast.Value) (Result, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var result Result
	set, err := r.query.Eval(ctx, rego.EvalParsedInput(input))
	if err != nil {
		return result, err
	}
	if len(set) != 1 {
		return result, errors.New("it gave no answer")
	}
	encoded, err := json.Marshal(set[0].Expressions[0].Value)
	if err != nil {
		return result, err
	}
	if json.Unmarshal(encoded, &result) != nil ||
		slices.ContainsFunc(result.Masks, func(m Mask) bool { return m.Column == "" || m.Expression == "" }) {
		return result, errors.New(`deny and row_filters must hold strings, and masks objects with "column" and "expression"`)
	}
	return result, nil
}

// Test runs the modules' tests, and fails if any does.
func Test(ctx context.Context, texts map[string]string, report io.Writer) error {
	if len(texts) == 0 {
		return nil
	}
	modules, err := parse(texts)
	if err != nil {
		return err
	}
	results, err := tester.NewRunner().SetCompiler(newCompiler()).SetModules(modules).
		SetTimeout(timeout).RaiseBuiltinErrors(true).RunTests(ctx, nil)
	if err != nil {
		return broken(err)
	}
	var failed []string
	for r := range results {
		fmt.Fprintln(report, r.String())
		if !r.Pass() && !r.Skip {
			failed = append(failed, fmt.Sprintf("%s (%s)", r.Name, r.Location))
		}
	}
	if failed != nil {
		return broken(fmt.Errorf("tests failed: %s", strings.Join(failed, ", ")))
	}
	return nil
}

func parse(texts map[string]string) (map[string]*ast.Module, error) {
	modules := map[string]*ast.Module{}
	for name, text := range texts {
		module, err := ast.ParseModule(name, text)
		if err != nil {
			return nil, broken(err)
		}
		modules[name] = module
	}
	return modules, nil
}

// newCompiler returns a compiler without the built-in functions that depend on more than their arguments, such as
// http.send. Only the clock stays available.
func newCompiler() *ast.Compiler {
	capabilities := ast.CapabilitiesForThisVersion()
	capabilities.AllowNet = []string{}
	capabilities.Builtins = slices.DeleteFunc(slices.Clone(capabilities.Builtins), func(b *ast.Builtin) bool {
		return b.Nondeterministic && b.Name != ast.NowNanos.Name ||
			b.Name == ast.JSONMatchSchema.Name || b.Name == ast.JSONSchemaVerify.Name
	})
	return ast.NewCompiler().WithCapabilities(capabilities)
}

func broken(err error) error {
	return fault.New(fault.Invalid, "the policy folder is refused: %w", err)
}
