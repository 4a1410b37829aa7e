package dynamicviews

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/policy"
)

// Table is the raw rows of one version of a table, or of its change feed.
type Table struct {
	Relation *bind.Relation
	// Keys has each column's key in the catalog, or "" if it is not the table's own.
	Keys    []string
	Version int64
	// ID is the Delta table's own id, which tells it from another that had the same folder.
	ID string
}

// Protection describes the filters and masks that apply to a caller on a table.
type Protection struct {
	// Filters names what filters the rows.
	Filters []string
	// Masks maps a column's name to what masks it.
	Masks map[string]string
	// SetOn maps a masked column's name, or "" for the filters, to the outermost object on which such a rule is set.
	// The operator's policy counts as set on the metastore.
	SetOn map[string]*catalog.Object
	// InheritedFrom has the same keys as SetOn, and lists the objects whose rules the table inherits as a copy.
	InheritedFrom map[string][]*catalog.Object
	// Fingerprints has one string for each rule, which changes whenever the rule does. It contains the rule's SQL.
	Fingerprints []string
}

// Any reports whether the caller sees less than the table holds.
func (p Protection) Any() bool { return len(p.Filters)+len(p.Masks) > 0 }

const restrictionsLabel = "restrictions of processing"

// HasRules is Any, apart from restrictions of processing, which bind every reader alike.
func (p Protection) HasRules() bool {
	return len(p.Masks) > 0 || slices.ContainsFunc(p.Filters, func(label string) bool { return label != restrictionsLabel })
}

// Origin is the plan.Origin ID of a stored column.
type Origin struct {
	Place catalog.Place
	// Name is the column's full name.
	Name string
	PII  bool
}

func origin(o *catalog.Object, key, name string, tags []catalog.Tag) Origin {
	return Origin{
		Place: catalog.Place{Object: o.ID, Column: key},
		Name:  o.FullName() + "." + name,
		PII:   slices.ContainsFunc(tags, func(t catalog.Tag) bool { return t.Column == key && t.Name == catalog.TagPII }),
	}
}

// Protect returns a table's rows as the caller may see them. The privilege to
// use the table is not checked here.
//
// The table must be opened first: a write records its tags before it commits,
// so tags that are read afterwards cover every row of the version at hand.
func (r *Resolver) Protect(ctx context.Context, o *catalog.Object, t *Table) (*bind.Relation, Protection, error) {
	unscanned := r.host.ScanNewColumns(ctx, o, t)
	tags, err := catalog.Tags(ctx, r.db, o.ChainIDs()...)
	if err != nil {
		return nil, Protection{}, err
	}
	rules, err := catalog.Rules(ctx, r.db, o.ChainIDs()...)
	if err != nil {
		return nil, Protection{}, err
	}
	inherited, err := r.inheritedRules(ctx, o)
	if err != nil {
		return nil, Protection{}, err
	}
	relation := *t.Relation
	relation.Name, relation.Columns, relation.Filters = o.Path(), slices.Clone(relation.Columns), slices.Clone(relation.Filters)
	p := &protector{resolver: r, table: o, keys: t.Keys, tags: tags, relation: &relation,
		applied: Protection{Masks: map[string]string{}, SetOn: map[string]*catalog.Object{}, InheritedFrom: map[string][]*catalog.Object{}}}

	var columns []policy.Column
	for i, key := range t.Keys {
		if c := &relation.Columns[i]; key != "" {
			c.Origin = origin(o, key, c.Name, p.tagsOf(key))
			columns = append(columns, policy.Column{Name: c.Name, Type: c.Type.String(), Tags: catalog.TagValues(p.tagsOf(key))})
		}
	}
	policies := tagPolicies(rules, inherited)
	if len(policies) > 0 {
		if p.lifted, err = catalog.LiftedOn(ctx, r.db, o.ID); err != nil {
			return nil, Protection{}, err
		}
	}
	binding, restrictions, err := r.host.Restrictions(ctx, r.via, o, columns, policies)
	if err != nil {
		return nil, Protection{}, err
	}
	// A failed scan refuses only those from whom a tag could have hidden something.
	if unscanned != nil && len(binding)+len(restrictions.RowFilters)+len(restrictions.Masks) > 0 {
		return nil, Protection{}, fault.New(fault.From(unscanned).Code,
			"%v has a new column that could not be scanned for personal data: %s", p.subject(), fault.From(unscanned).Error())
	}
	for _, rule := range rules {
		if rule.Name == "" {
			err = p.apply(ctx, rule)
		} else if slices.Contains(binding, policyID(rule)) {
			err = p.applyPolicy(ctx, rule)
		}
		if err != nil {
			return nil, Protection{}, err
		}
	}
	if err := p.applyRestrictions(restrictions); err != nil {
		return nil, Protection{}, err
	}
	if rule, err := r.host.Restricted(ctx, o, t); err != nil {
		return nil, Protection{}, err
	} else if rule != nil {
		rule.Infallible = true
		p.rules = append(p.rules, placed{Rule: *rule, label: restrictionsLabel, column: -1})
	}
	if err := p.layer(); err != nil {
		return nil, Protection{}, err
	}
	err = p.inherit(ctx, slices.DeleteFunc(inherited, func(rule catalog.InheritedRule) bool {
		return rule.Name != "" && !slices.Contains(binding, policyID(rule.Rule))
	}))
	if err != nil {
		return nil, Protection{}, err
	}
	r.host.Protected(o, t.Version, p.applied)
	return &relation, p.applied, nil
}

// tagPolicies says whom each policy among a table's own and inherited rules is for.
func tagPolicies(rules []catalog.Rule, inherited []catalog.InheritedRule) (policies []policy.TagPolicy) {
	rules = slices.Clip(rules)
	for _, rule := range inherited {
		rules = append(rules, rule.Rule)
	}
	for _, rule := range rules {
		if rule.Name != "" && !slices.ContainsFunc(policies, func(p policy.TagPolicy) bool { return p.ID == policyID(rule) }) {
			policies = append(policies, policy.TagPolicy{ID: policyID(rule), To: rule.To, Except: append([]string{}, rule.Except...)})
		}
	}
	return policies
}

func policyID(rule catalog.Rule) string { return rule.Object + "/" + rule.Name }

// protector puts rules on one relation.
type protector struct {
	resolver *Resolver
	table    *catalog.Object
	keys     []string
	tags     []catalog.Tag
	relation *bind.Relation
	rules    []placed
	lifted   map[catalog.Lifted]bool
	applied  Protection
}

// subject names the table for an error message. A reader who came through a view or function may not know of the
// table, and gets a general description instead.
func (p *protector) subject() string {
	if len(p.resolver.via) > 0 {
		return "a table behind a view, function, filter or mask"
	}
	return p.table.String()
}

// tagsOf lists a column's tags, or for "" those of the table and its containers.
func (p *protector) tagsOf(key string) []catalog.Tag {
	return slices.DeleteFunc(slices.Clone(p.tags), func(t catalog.Tag) bool { return t.Column != key })
}

// apply adds a rule whose columns are given by key.
func (p *protector) apply(ctx context.Context, rule catalog.Rule) error {
	masked, arguments := slices.Index(p.keys, rule.Column), rule.Using
	if rule.Mask {
		if masked < 0 {
			return nil // this version does not have the column
		}
		arguments = append([]catalog.Argument{{Column: rule.Column}}, arguments...)
	}
	function, err := catalog.ByID(ctx, p.resolver.db, rule.Function)
	if err != nil {
		return err
	}
	if function.State != catalog.Live {
		return fault.New(fault.Invalid, "%v is protected by a function that was dropped; its owner must replace the rule", p.subject())
	}
	label := function.FullName()
	if rule.Name != "" {
		label = "policy " + rule.Name
	}
	chain := p.table.ChainIDs()
	next := placed{stored: rule, label: label, text: function.ID, column: -1, level: slices.Index(chain, rule.Object)}
	next.definition = meaning(function)
	if next.authority = slices.Index(chain, rule.Authority); next.authority < 0 {
		next.authority = next.level
	}
	call := &syntax.Call{Name: function.Path()}
	if next.path = rule.Steps(); len(next.path) > 0 {
		next.field = []types.Field{{Name: "govd$field", Type: types.String}}
		if len(function.Columns) > 0 { // or else the binder refuses the call
			if next.field[0].Type, err = syntax.ParseType(function.Columns[0].Type); err != nil {
				return err
			}
		}
	}
	for n, a := range arguments {
		var argument syntax.Expr
		if n == 0 && next.field != nil {
			argument = &syntax.Ident{Name: syntax.Name{next.field[0].Name}}
		} else if a.Column == "" {
			if argument, err = syntax.ParseExpr(a.Constant); err != nil {
				return err
			}
		} else if i := slices.Index(p.keys, a.Column); i >= 0 {
			argument, next.reads = &syntax.Ident{Name: syntax.Name{p.relation.Columns[i].Name}}, append(next.reads, i)
		} else {
			return fault.New(fault.Invalid, "this version of %v cannot be read: it lacks a column that %s needs", p.subject(), label)
		}
		call.Args, next.text = append(call.Args, argument), next.text+"\x00"+a.Column+a.Constant
	}
	next.Rule = bind.Rule{Expr: call, Resolver: onlyFunction{p.resolver, function}}
	if rule.Mask {
		next.column = masked
	}
	if rule.Mask && rule.Name != "" && rule.Path == "" {
		next.Expr = fitted(call, function, p.relation.Columns[masked].Type)
	}
	p.rules = append(p.rules, next)
	return nil
}

// meaning is all that decides what a function gives.
func meaning(function *catalog.Object) string {
	return fmt.Sprint(function.Definition, "\x00", function.Columns, function.Returns, function.Scope)
}

// onlyFunction resolves a rule's function, on which the reader needs no privilege.
type onlyFunction struct {
	*Resolver
	function *catalog.Object
}

func (o onlyFunction) Function(context.Context, syntax.Name) (*bind.Function, error) {
	return o.Define(o.function)
}

// operatorLabel names the filters and masks of the operator's Rego.
const operatorLabel = "the operator's policy"

func (p *protector) applyRestrictions(r policy.Restrictions) error {
	if len(r.RowFilters)+len(r.Masks) == 0 {
		return nil
	}
	trusted, err := p.resolver.Inside(catalog.Root())
	if err != nil {
		return err
	}
	parse := func(text string) (bind.Rule, error) {
		expr, err := syntax.ParseExpr(text)
		if err != nil {
			err = fault.New(fault.PermissionDenied,
				"%v is refused, since %s gave SQL that does not parse: %w", p.subject(), operatorLabel, err)
		}
		return bind.Rule{Expr: expr, Resolver: trusted}, err
	}
	for _, text := range r.RowFilters {
		rule, err := parse(text)
		if err != nil {
			return err
		}
		p.rules = append(p.rules, placed{Rule: rule, label: operatorLabel, text: text, column: -1})
	}
	for _, m := range r.Masks {
		i := slices.IndexFunc(p.relation.Columns, func(c bind.Column) bool { return !c.Hidden && strings.EqualFold(c.Name, m.Column) })
		if i < 0 {
			return fault.New(fault.PermissionDenied, "%v is refused, since %s masks %s, which is not a column of it",
				p.subject(), operatorLabel, m.Column)
		}
		rule, err := parse(m.Expression)
		if err != nil {
			return err
		}
		p.rules = append(p.rules, placed{Rule: rule, label: operatorLabel, text: m.Expression, column: i})
	}
	return nil
}
