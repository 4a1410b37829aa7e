package catalog

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/govd/govd/internal/metastore"
)

// Rule is a row filter or column mask: set on one table, or, as a named policy,
// on every table inside an object whose tags match.
type Rule struct {
	Object   string `json:"object"`
	Mask     bool   `json:"mask,omitempty"`
	Function string `json:"function"`
	// Column is the key of the masked column; in a policy, an alias of Match.
	Column string `json:"column,omitempty"`
	// Path, as in a Place, is set for a mask on a field of the column.
	Path  string     `json:"path,omitempty"`
	Using []Argument `json:"using,omitempty"`
	// Authority is the id of the outermost object, among Object and its containers, that the rule's author could
	// manage. The rule may not read what a rule set further out hides.
	Authority string `json:"authority,omitempty"`
	// Author is the principal who set it.
	Author string `json:"author,omitempty"`

	// The rest is for policies, which have a Name.
	Name    string        `json:"name,omitempty"`
	Comment string        `json:"comment,omitempty"`
	To      []string      `json:"to,omitempty"`
	Except  []string      `json:"except,omitempty"`
	When    *TagTest      `json:"when,omitempty"`
	Match   []ColumnMatch `json:"match,omitempty"`
}

// Argument is passed to a rule's function: a column (as in Rule.Column), or
// else the SQL of a constant.
type Argument struct {
	Column   string `json:"column,omitempty"`
	Constant string `json:"constant,omitempty"`
}

// ColumnMatch names the columns whose tags pass a test.
type ColumnMatch struct {
	Alias string  `json:"alias"`
	Test  TagTest `json:"test"`
}

// TagTest is a condition on tags. Exactly one of Tag, Not, All and Any is set.
type TagTest struct {
	Tag   string    `json:"tag,omitempty"`
	Value *string   `json:"value,omitempty"`
	Not   *TagTest  `json:"not,omitempty"`
	All   []TagTest `json:"all,omitempty"`
	Any   []TagTest `json:"any,omitempty"`
}

// Holds evaluates the test.
func (t TagTest) Holds(tags []Tag) bool {
	switch {
	case t.Not != nil:
		return !t.Not.Holds(tags)
	case t.All != nil:
		return !slices.ContainsFunc(t.All, func(part TagTest) bool { return !part.Holds(tags) })
	case t.Any != nil:
		return slices.ContainsFunc(t.Any, func(part TagTest) bool { return part.Holds(tags) })
	}
	return slices.ContainsFunc(tags, func(tag Tag) bool {
		return tag.Name == t.Tag && (t.Value == nil || strings.EqualFold(tag.Value, *t.Value))
	})
}

// Tests reports whether the rule tests for a tag's presence or, if negated is set, for its absence.
func (r Rule) Tests(tag string, negated bool) bool {
	return slices.ContainsFunc(r.singleTests(), func(t singleTest) bool { return t.Tag == tag && t.negated == negated })
}

// singleTest is a part of a policy's conditions that tests one tag. It is negated under an odd number of NOTs.
type singleTest struct {
	TagTest
	negated bool
}

func (r Rule) singleTests() (tests []singleTest) {
	var visit func(t TagTest, negated bool)
	visit = func(t TagTest, negated bool) {
		if t.Tag != "" {
			tests = append(tests, singleTest{t, negated})
		}
		if t.Not != nil {
			visit(*t.Not, !negated)
		}
		for _, part := range slices.Concat(t.All, t.Any) {
			visit(part, negated)
		}
	}
	if r.When != nil {
		visit(*r.When, false)
	}
	for _, m := range r.Match {
		visit(m.Test, false)
	}
	return tests
}

// Passes reports whether a policy would pass a column with these tags to its function as an argument other than the
// masked column.
func (r Rule) Passes(tags []Tag) bool {
	return slices.ContainsFunc(r.Match, func(m ColumnMatch) bool {
		return m.Alias != r.Column && slices.Contains(r.Using, Argument{Column: m.Alias}) && m.Test.Holds(tags)
	})
}

// Slot is the rule's key on its object, such as "filter" or "mask/email". A new rule in the same slot replaces it.
func (r Rule) Slot() string {
	switch {
	case r.Name != "":
		return "policy/" + strings.ToLower(r.Name)
	case r.Path != "":
		return fmt.Sprintf("field mask/%q/%s", r.Column, r.Path)
	case r.Mask:
		return "mask/" + r.Column
	}
	return "filter"
}

// Steps splits the Path.
func (r Rule) Steps() []string {
	return strings.FieldsFunc(r.Path, func(c rune) bool { return c == '.' })
}

// ID identifies a rule by its object and slot, so a rule that replaces it has the same ID.
func (r Rule) ID() string { return r.Object + "/" + r.Slot() }

// PutRule stores a rule.
func PutRule(ctx context.Context, tx *metastore.Tx, r Rule) error {
	definition, _ := json.Marshal(r) // plain strings cannot fail
	return change(ctx, tx, r.Object, `INSERT INTO rules VALUES (?, ?, ?, ?) ON CONFLICT (object, slot)
		DO UPDATE SET function = excluded.function, definition = excluded.definition`,
		r.Object, r.Slot(), r.Function, string(definition))
}

// DropRule empties r's slot, and reports whether it held a rule.
func DropRule(ctx context.Context, tx *metastore.Tx, r Rule) (bool, error) {
	tx.Touch(metastore.Securable, r.Object)
	n, err := tx.Exec(ctx, "DELETE FROM rules WHERE object = ? AND slot = ?", r.Object, r.Slot())
	return n > 0, err
}

// Rules lists the rules set on the objects.
func Rules(ctx context.Context, q metastore.Querier, objects ...string) ([]Rule, error) {
	list, args := metastore.In(objects)
	return selectJSON[Rule](ctx, q, "SELECT definition FROM rules WHERE object IN "+list+" ORDER BY object, slot", args...)
}

// AllRules lists every rule.
func AllRules(ctx context.Context, q metastore.Querier) ([]Rule, error) {
	return selectJSON[Rule](ctx, q, "SELECT definition FROM rules ORDER BY object, slot")
}

// RulesUsing lists the rules on live objects that call a function.
func RulesUsing(ctx context.Context, q metastore.Querier, function string) ([]Rule, error) {
	return selectJSON[Rule](ctx, q, `SELECT r.definition FROM rules r JOIN objects o ON o.id = r.object
		WHERE r.function = ? AND o.state = ?`, function, Live)
}
