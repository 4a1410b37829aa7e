package policy

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/metastore/metastoretest"
	"github.com/govd/govd/policy/internal/operator"
)

func TestBuiltInRego(t *testing.T) {
	modules, err := operator.Read("../policies")
	if err != nil {
		t.Fatal(err)
	}
	var report strings.Builder
	if err := operator.Test(t.Context(), modules, &report); err != nil || !strings.Contains(report.String(), "PASS") {
		t.Fatalf("%v\n%s", err, &report)
	}
}

var question = Input{Action: "SELECT", Chain: []Securable{{Type: "TABLE"}}, Context: Context{Purpose: "ads"}}

func TestUnsafeOrMistakenRulesAreRefused(t *testing.T) {
	for want, body := range map[string]string{
		"http.send":          `deny contains "x" if http.send({})`,
		"net.lookup_ip_addr": `deny contains "x" if net.lookup_ip_addr("")`,
		"opa.runtime":        `deny contains "x" if opa.runtime()`,
		"purpse":             `deny contains "x" if input.context.purpse == "ads"`,
		"must be a set":      `deny if input.action == "SELECT"`,
		"defines any of":     `denny contains "x"`,
		"spelled masks":      `deny contains "x"` + "\n" + `mask contains {"column": "a", "expression": "NULL"}`,
	} {
		_, err := Compile(t.Context(), map[string]string{"a.rego": "package govd.rules\n" + body})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", body, err)
		}
	}
}

func TestNoRuleIsSilentlyPassedOver(t *testing.T) {
	const rule = "\ndeny contains \"x\""
	_, err := Compile(t.Context(), map[string]string{"a.rego": "package govd.rules" + rule, "hr.rego": "package govd.rules.hr" + rule})
	if err == nil || !strings.Contains(err.Error(), "hr.rego: deny would have no effect") {
		t.Errorf("a rule in another package: %v", err)
	}
	folder, team := t.TempDir(), t.TempDir()
	if err := errors.Join(os.WriteFile(filepath.Join(team, "a.rego"), nil, 0o600), os.Symlink(team, filepath.Join(folder, "team"))); err != nil {
		t.Fatal(err)
	}
	if modules, err := operator.Read(folder); len(modules) != 1 {
		t.Errorf("a linked folder gave %v, %v", modules, err)
	}
	if err := os.Symlink(folder, filepath.Join(team, "loop")); err != nil {
		t.Fatal(err)
	}
	if _, err := operator.Read(folder); err == nil {
		t.Error("a loop of links was read")
	}
}

// A field that the schema or the manual lacks could not be used in a rule.
func TestTheInputIsDeclaredAndDocumented(t *testing.T) {
	in := Input{Caller: Caller{Groups: []Group{{}}}, Chain: []Securable{{}}, Grants: []Grant{{UntilMS: 1}}, Policies: []TagPolicy{{}}, Columns: []Column{{}}}
	manual, unread := os.ReadFile("../docs/guides/policies.md")
	encoded, err := json.Marshal(in.document())
	var document any
	if err := errors.Join(unread, err, json.Unmarshal(encoded, &document)); err != nil {
		t.Fatal(err)
	}
	rules := "package govd.rules"
	var visit func(path string, v any)
	visit = func(path string, v any) {
		switch v := v.(type) {
		case []any:
			for _, element := range v {
				visit(path+"[_]", element)
			}
		case map[string]any:
			for name, field := range v {
				if !regexp.MustCompile("[`.]" + name + "[`.\\[]").Match(manual) {
					t.Errorf("the manual lacks %s.%s", path, name)
				}
				rules += "\ndeny contains \"x\" if " + path + "." + name
				visit(path+"."+name, field)
			}
		}
	}
	visit("input", document)
	if _, err := Compile(t.Context(), map[string]string{"a.rego": rules}); err != nil {
		t.Error(err)
	}
}

func TestFailingRulesRefuse(t *testing.T) {
	for _, body := range []string{`deny contains "x" if to_number(input.context.purpose) > 1`, `masks contains {"column": "a"}`, `row_filters contains 1`} {
		set, err := Compile(t.Context(), map[string]string{"a.rego": "package govd.rules\n" + body})
		if err != nil {
			t.Fatal(err)
		}
		if _, err := set.Restrict(t.Context(), question); err == nil {
			t.Errorf("%s: no error", body)
		}
	}
}

func TestLastGoodSetStaysInForce(t *testing.T) {
	db, folder := metastoretest.New(t), t.TempDir()
	var refusals int
	open := func(folder string) (*Source, error) {
		return Open(t.Context(), db, folder, func(_ context.Context, _ *metastore.Tx, _ string, refusal error) error {
			if refusal != nil {
				refusals++
			}
			return nil
		})
	}
	write := func(body string) {
		if err := os.WriteFile(filepath.Join(folder, "a.rego"), []byte("package govd.rules\n"+body), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	expect := func(s *Source, err error, want string) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		set, err := s.Current(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		if r, err := set.Restrict(t.Context(), question); err != nil || !slices.Equal(r.Deny, []string{want}) {
			t.Fatalf("got %v, %v; want %s", r.Deny, err, want)
		}
	}
	write("deny contains")
	if _, err := open(folder); err == nil {
		t.Fatal("started with no good set")
	}
	write(`deny contains "one"`)
	source, err := open(folder)
	expect(source, err, "one")
	other, err := open(t.TempDir())
	expect(other, err, "one")

	write(`deny contains "second"`)
	expect(source, nil, "second")
	expect(other, nil, "second")

	write("deny contains \"third\"\ntest_fails if false")
	expect(source, nil, "second")
	restarted, err := open(folder)
	expect(restarted, err, "second")
	if refusals != 1 {
		t.Errorf("the broken edit was recorded %d times", refusals)
	}
}
