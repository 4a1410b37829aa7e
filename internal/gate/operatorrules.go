package gate

import (
	"context"
	"slices"
	"strings"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/dynamicviews"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/policy"
)

// InheritedRules lists the filters and masks that a table inherits from the tables it was copied from. These are the
// stored rules, and those that the operator's Rego would put on the sources if the caller read them through via.
func (r *Request) InheritedRules(ctx context.Context, via dynamicviews.Via, table *catalog.Object) ([]catalog.InheritedRule, error) {
	sources, err := r.sourcesUnderOperator(ctx, table)
	if err != nil {
		return nil, err
	}
	var operators []*catalog.OperatorRule
	for _, source := range sources {
		rules, err := r.operatorRules(ctx, via, source)
		if err != nil {
			return nil, err
		}
		operators = append(operators, rules...)
	}
	return catalog.InheritedRules(ctx, r.DB(), table, r.who.ID, operators...)
}

// MayInheritFromOperator reports whether a table could, for some reader, inherit a filter or mask that the operator's
// Rego puts on one of its sources.
func (r *Request) MayInheritFromOperator(ctx context.Context, table *catalog.Object) (bool, error) {
	sources, err := r.sourcesUnderOperator(ctx, table)
	return len(sources) > 0, err
}

func (r *Request) sourcesUnderOperator(ctx context.Context, table *catalog.Object) ([]catalog.Upstream, error) {
	if !r.rules.FiltersOrMasks() {
		return nil, nil
	}
	return catalog.UpstreamOf(ctx, r.DB(), table.ID)
}

// operatorRules returns the filters and masks that the operator's Rego puts on one source table. The Rego's denials
// are not inherited by copies, just as a SQL DENY is not.
func (r *Request) operatorRules(ctx context.Context, via dynamicviews.Via,
	source catalog.Upstream) (rules []*catalog.OperatorRule, err error) {
	columns, keys, err := r.sourceColumns(ctx, source)
	if err != nil {
		return nil, err
	}
	in, err := r.input(ctx, &r.who, acl.Select, source.Table)
	if err != nil {
		return nil, err
	}
	for _, o := range via {
		in.Via = append(in.Via, o.FullName())
	}
	in.Columns = columns
	restrictions, err := r.rules.Restrict(ctx, in)
	if err != nil {
		return nil, err
	}
	// add appends a rule. masked is the index of the masked column, or -1 for a filter.
	add := func(expression string, masked int) {
		rule := &catalog.OperatorRule{Table: source.Table, Expression: expression, Mask: masked >= 0}
		give := func(i int) {
			rule.Columns, rule.Keys = append(rule.Columns, catalog.Column{Name: columns[i].Name, Type: columns[i].Type}),
				append(rule.Keys, keys[i])
		}
		if rule.Mask {
			give(masked)
		}
		for i, c := range columns {
			if i != masked && syntax.HasName(expression, c.Name) {
				give(i)
			}
		}
		rules = append(rules, rule)
	}
	for _, filter := range restrictions.RowFilters {
		add(filter, -1)
	}
	for _, mask := range restrictions.Masks {
		if i := slices.IndexFunc(columns, func(c policy.Column) bool { return strings.EqualFold(c.Name, mask.Column) }); i >= 0 {
			add(mask.Expression, i)
			continue
		}
		// The mask names no known column. It may be meant for any column whose name is lost, so all of those become
		// NULL.
		for i, c := range columns {
			if c.Type == "" && strings.HasPrefix(keys[i], mappedKeyPrefix) {
				add("NULL", i)
			}
		}
	}
	return rules, nil
}

// mappedKeyPrefix starts the key of a column that column mapping has given a random physical name.
const mappedKeyPrefix = "col-"

// sourceColumns describes a source table's columns. A column that was dropped, alone or with its table, is still
// known from its tags and its copies. It is listed without a type, and with its key as its name.
func (r *Request) sourceColumns(ctx context.Context, source catalog.Upstream) (columns []policy.Column, keys []string, err error) {
	if source.Table.State == catalog.Live && source.Table.Location != "" {
		fields, present, err := r.Describe(ctx, source.Table)
		if err != nil && !fault.Is(err, fault.NotFound) {
			return nil, nil, fault.New(fault.From(err).Code,
				"the operator's policy is asked about a table that this one was copied from, which cannot be opened")
		}
		for i, f := range fields {
			columns, keys = append(columns, policy.Column{Name: f.Name, Type: f.Type.String()}), append(keys, present[i])
		}
	}
	tags, err := catalog.Tags(ctx, r.DB(), source.Table.ID)
	if err != nil {
		return nil, nil, err
	}
	known, tagsByKey := slices.Clone(source.Keys), map[string][]catalog.Tag{}
	for _, t := range tags {
		known, tagsByKey[t.Column] = append(known, t.Column), append(tagsByKey[t.Column], t)
	}
	for _, key := range known {
		if key != "" && !slices.Contains(keys, key) {
			columns, keys = append(columns, policy.Column{Name: key}), append(keys, key)
		}
	}
	for i, key := range keys {
		columns[i].Tags = catalog.TagValues(tagsByKey[key])
	}
	return columns, keys, nil
}
