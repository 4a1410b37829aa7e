package dynamicviews

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/functions"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
)

// CopyHost is what a Resolver also needs of its Host for a table that was copied from one with
// filters or masks. Without it, such a table cannot be read.
type CopyHost interface {
	// Session describes the caller.
	Session() bind.Session
	// InheritedRules lists the filters and masks that a table inherits from its sources, for this caller.
	InheritedRules(ctx context.Context, via Via, table *catalog.Object) ([]catalog.InheritedRule, error)
	// Manages reports whether a principal may manage an object.
	Manages(ctx context.Context, principal string, o *catalog.Object) (bool, error)
	// InRuleOfManager reports whether via ends in a filter or mask whose owner may manage an object.
	InRuleOfManager(ctx context.Context, via Via, o *catalog.Object) (bool, error)
	// RequireDirectGrant refuses a caller who reaches a table only by a grant on a container.
	RequireDirectGrant(ctx context.Context, via Via, table *catalog.Object) error
}

const inheritedSuffix = " (inherited)"

// inherited is a source table's rule that applies to the caller on this copy.
type inherited struct {
	placed
	from catalog.InheritedRule
	// function is nil if it has been dropped. calledAs is the name by which it is called.
	function *catalog.Object
	calledAs syntax.Name
}

// inheritedRules lists the filters and masks that a table inherits from the tables it was copied from.
func (r *Resolver) inheritedRules(ctx context.Context, table *catalog.Object) ([]catalog.InheritedRule, error) {
	if host, able := r.host.(CopyHost); able {
		return host.InheritedRules(ctx, r.via, table)
	}
	rules, err := catalog.InheritedRules(ctx, r.db, table, "")
	if len(rules) > 0 {
		return nil, fault.New(fault.Unsupported, "this host cannot read a copy of a table that has filters or masks")
	}
	return rules, err
}

// inherit adds the rules of the table's sources. Call it after layer has applied the table's own rules.
func (p *protector) inherit(ctx context.Context, rules []catalog.InheritedRule) error {
	var all []*inherited
	for _, rule := range rules {
		next, err := p.admit(ctx, rule)
		if err != nil {
			return err
		}
		if next == nil {
			continue
		}
		if i := slices.IndexFunc(all, func(other *inherited) bool { return other.sameAs(&next.placed) }); i >= 0 {
			all[i].from.Exact = all[i].from.Exact && next.from.Exact
		} else {
			all = append(all, next)
		}
		name := p.maskedName(&next.placed)
		p.applied.InheritedFrom[name] = append(p.applied.InheritedFrom[name], rule.Holder)
	}
	if len(all) == 0 {
		return nil
	}
	own := p.rules
	for _, rule := range all {
		p.rules = append(p.rules, rule.placed)
	}
	for _, rule := range own {
		if err := p.requireNoPeeking(ctx, &rule, p.rules[len(own):]); err != nil {
			return err
		}
	}
	for _, rule := range all {
		add := p.inheritFilter
		if rule.column >= 0 {
			add = p.inheritMask
		}
		if err := add(ctx, rule); err != nil {
			return err
		}
	}
	return p.orderFilters(ctx, all)
}

// admit prepares an inherited rule, or returns nil if it hides nothing more from the caller.
func (p *protector) admit(ctx context.Context, rule catalog.InheritedRule) (*inherited, error) {
	next := &inherited{from: rule}
	next.placed = placed{stored: rule.Rule, holder: rule.Holder, text: rule.Function, column: -1, label: "a function that was dropped"}
	if rule.Mask {
		if next.column = slices.Index(p.keys, rule.Column); next.column < 0 {
			return nil, nil // this version does not have the column
		}
		if next.path, next.text = rule.Steps(), next.text+"\x00"+rule.Column; rule.Path == "" {
			next.reads = []int{next.column}
		}
	}
	next.from.Using = slices.Clone(rule.Using)
	for i, a := range rule.Using {
		if at := slices.Index(p.keys, a.Column); a.Column != "" && at >= 0 {
			next.reads = append(next.reads, at)
		} else if a.Column != "" {
			next.from.Using[i] = catalog.Argument{}
		}
		next.text += "\x00" + next.from.Using[i].Column + a.Constant
	}
	if p.bindsAlready(next) {
		return nil, nil
	}
	// A rule may read a copy of the table that it protects, for example to look people up. The inherited rule is
	// skipped for that read.
	via := p.resolver.via
	if trusted, err := p.copyHost().InRuleOfManager(ctx, via, rule.Holder); err != nil || trusted ||
		slices.ContainsFunc(via, func(o *catalog.Object) bool { return o.ID == rule.Function }) {
		return nil, err
	}
	if rule.Operator != nil {
		p.defineOperatorRule(next)
	} else if err := p.findFunction(ctx, next); err != nil {
		return nil, err
	}
	next.label += inheritedSuffix
	next.definition += fmt.Sprint("\x00", rule.Exact)
	// The fingerprint is recorded even if the caller is exempt, because a change to the rule's SQL can end the
	// exemption.
	p.applied.Fingerprints = append(p.applied.Fingerprints, p.fingerprint(&next.placed))
	if exempt, err := p.exempt(ctx, next); exempt || err != nil {
		return nil, err
	}
	return next, nil
}

// bindsAlready reports whether an inherited rule already applies to the copy directly. That is so for a policy that
// also matches the copy's tags, and for a mask that the operator's Rego also gives for the copy.
func (p *protector) bindsAlready(rule *inherited) bool {
	return slices.ContainsFunc(p.rules, func(own placed) bool {
		if own.column != rule.column || !slices.Equal(own.path, rule.path) || !rule.from.Alike {
			return false
		}
		if source := rule.from.Operator; source != nil {
			return source.Mask && len(source.Columns) == 1 && own.label == operatorLabel &&
				own.text == strings.ReplaceAll(source.Expression, source.Columns[0].Name, p.maskedName(&own))
		}
		return rule.from.Name != "" && own.stored.ID() == rule.from.RuleID &&
			(own.sameAs(&rule.placed) || slices.Equal(own.stored.Using, rule.from.UsingAlike))
	})
}

func (p *protector) findFunction(ctx context.Context, rule *inherited) error {
	function, err := catalog.ByID(ctx, p.resolver.db, rule.from.Function)
	if err != nil && !fault.Is(err, fault.NotFound) {
		return err
	}
	if err == nil && function.State == catalog.Live {
		rule.function, rule.calledAs, rule.label = function, function.Path(), function.FullName()
		rule.definition = meaning(function)
	}
	if rule.from.Name != "" {
		rule.label = "policy " + rule.from.Name
	}
	return nil
}

// defineOperatorRule wraps SQL that is written for a source's columns in a function, so that it runs on the copy's.
// Where a column is gone from the source and the copy does not hold it either, its type is unknown, and the rule
// is left without a function.
func (p *protector) defineOperatorRule(rule *inherited) {
	source := rule.from.Operator
	rule.label, rule.text = operatorLabel, rule.text+"\x00"+source.Expression
	function := catalog.Root() // the metastore stands for the operator in a Via
	function.Definition, function.Columns, function.Returns = source.Expression, slices.Clone(source.Columns), "BOOLEAN"
	for i, a := range rule.arguments() {
		if parameter := &function.Columns[i]; parameter.Type == "" {
			if a.Column == "" || rule.from.Mask && i == 0 && !rule.from.Exact {
				return
			}
			parameter.Type = p.relation.Columns[slices.Index(p.keys, a.Column)].Type.String()
		}
	}
	if rule.from.Mask {
		function.Returns = function.Columns[0].Type
	}
	// The function is called by the source table's name, so that `table.column` in the SQL resolves to a parameter.
	rule.function, rule.calledAs = function, source.Table.Path()
}

// arguments lists what the rule's function is given. A mask's own column comes first.
func (r *inherited) arguments() []catalog.Argument {
	if r.from.Mask {
		return append([]catalog.Argument{{Column: r.from.Column}}, r.from.Using...)
	}
	return r.from.Using
}

func (p *protector) copyHost() CopyHost { return p.resolver.host.(CopyHost) }

// exempt reports whether a rule lets the caller see everything, whatever its arguments hold.
func (p *protector) exempt(ctx context.Context, rule *inherited) (bool, error) {
	if rule.function == nil {
		return false, nil
	}
	call, missing, err := p.call(rule, func(int) bool { return false })
	if err != nil {
		return false, err
	}
	result, err := bind.New(p.copyHost().Session(), call.Resolver).Expr(ctx, call.Expr, missing)
	if err != nil {
		return false, fault.From(err).At(0, 0)
	}
	if !rule.from.Mask {
		return functions.ValueOf(result) == true, nil
	}
	passed := bind.PassedOn(result)
	return passed != nil && passed.Name == missing[0].Name, nil
}

// call builds a call of the rule's function. Where the copy lacks an argument's column, or usable refuses
// that column, the call has a placeholder name instead. Those placeholders are returned as missing.
func (p *protector) call(rule *inherited, usable func(column int) bool) (_ bind.Rule, missing []types.Field, err error) {
	arguments := rule.arguments()
	if len(arguments) > len(rule.function.Columns) {
		return bind.Rule{}, nil, fault.New(fault.Invalid, "%s is refused, since %s no longer takes its arguments", p.subject(), rule.label)
	}
	call := &syntax.Call{Name: rule.calledAs}
	for i, a := range arguments {
		takes, err := syntax.ParseType(rule.function.Columns[i].Type)
		var argument syntax.Expr
		switch at := slices.Index(p.keys, a.Column); {
		case err != nil:
		case a.Constant != "":
			argument, err = syntax.ParseExpr(a.Constant)
		case a.Column != "" && usable(at) && (i > 0 || rule.from.Path == "") && functions.Coerces(p.relation.Columns[at].Type, takes):
			argument = &syntax.Ident{Name: syntax.Name{p.relation.Columns[at].Name}}
		default:
			name := fmt.Sprint("govd$missing", i)
			argument, missing = &syntax.Ident{Name: syntax.Name{name}}, append(missing, types.Field{Name: name, Type: takes})
		}
		if err != nil {
			return bind.Rule{}, nil, err
		}
		call.Args = append(call.Args, argument)
	}
	return bind.Rule{Expr: call, Resolver: onlyFunction{p.resolver, rule.function}}, missing, nil
}

// inheritMask runs a mask unchanged if the column holds the source's exact values and has no other mask.
// Otherwise the mask only decides whether the value is shown; see bind.PartialMask.
func (p *protector) inheritMask(ctx context.Context, rule *inherited) error {
	column := &p.relation.Columns[rule.column]
	p.noteMask(&rule.placed)
	if rule.function == nil {
		column.Mask = &bind.Rule{Expr: &syntax.Literal{}}
		return nil
	}
	hidden, err := p.maskedFrom(ctx, &rule.placed, p.rules)
	if err != nil {
		return err
	}
	usable := func(at int) bool { return hidden[at] == nil }
	mask, missing, err := p.call(rule, usable)
	if err != nil {
		return err
	}
	shared := slices.ContainsFunc(p.rules, func(other placed) bool { return other.overlaps(&rule.placed) && !other.sameAs(&rule.placed) })
	if rule.from.Path != "" && len(missing) == 1 && !shared {
		column.FieldMasks = append(slices.Clip(column.FieldMasks),
			bind.FieldMask{PartialMask: bind.PartialMask{Rule: mask, Missing: missing}, Path: rule.path})
		return nil
	}
	if rule.from.Exact && missing == nil && !shared {
		mask.Expr = fitted(mask.Expr.(*syntax.Call), rule.function, column.Type)
		column.Mask = &mask
		return nil
	}
	mask, missing, err = p.call(rule, func(at int) bool { return at != rule.column && usable(at) })
	column.PartialMasks = append(slices.Clip(column.PartialMasks), bind.PartialMask{Rule: mask, Missing: missing})
	return err
}

// inheritFilter builds the call of an inherited filter. If the copy lacks a column that the filter needs, the filter
// cannot run. Then only someone who owns the copy or has a grant directly on it may read it.
func (p *protector) inheritFilter(ctx context.Context, rule *inherited) error {
	if rule.from.Complete() && rule.function == nil {
		return fault.New(fault.Invalid, "%s inherits a row filter whose function was dropped; "+
			"whoever manages that filter can lift it with ALTER TABLE … DROP ROW FILTER", p.subject())
	}
	if rule.from.Complete() {
		filter, missing, err := p.call(rule, func(int) bool { return true })
		if err != nil {
			return err
		}
		if missing == nil {
			rule.Rule, p.applied.Filters = filter, append(p.applied.Filters, rule.label)
			return p.requireNoPeeking(ctx, &rule.placed, p.rules)
		}
	}
	return p.copyHost().RequireDirectGrant(ctx, p.resolver.via, p.table)
}

// canFail reports whether some row could make a filter fail.
func (p *protector) canFail(ctx context.Context, filter bind.Rule) (bool, error) {
	if filter.Infallible {
		return false, nil
	}
	fields := make([]types.Field, len(p.relation.Columns))
	for i, c := range p.relation.Columns {
		fields[i] = types.Field{Name: c.Name, Type: c.Type}
	}
	condition, err := bind.New(p.copyHost().Session(), filter.Resolver).Expr(ctx, filter.Expr, fields)
	if err != nil {
		return false, fault.From(err).At(0, 0)
	}
	return plan.CanFail(condition), nil
}
