package catalog

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/metastore"
)

// InheritedRule is a filter or mask that a copy inherits from a table it was copied from. Column and Using refer to
// the copy's columns. An argument that the copy does not hold unchanged is the zero Argument.
type InheritedRule struct {
	Rule
	// RuleID is the ID of the original rule, and Holder is the object that the original is set on.
	RuleID string
	Holder *Object
	// Exact is set if the masked column holds exactly the values that the mask was written for. Alike is set if it
	// holds those values or Respelled ones.
	Exact, Alike bool
	// UsingAlike is Using, but also has the arguments that the copy holds Respelled.
	UsingAlike []Argument
	// Operator is set for a rule of the operator's Rego, which has no function.
	Operator *OperatorRule
}

// OperatorRuleID stands for all filters and masks of the operator's Rego, which have no names to tell them apart.
const OperatorRuleID = "metastore/rego"

// OperatorRule is a filter or mask that the operator's Rego puts on a table for one reader.
type OperatorRule struct {
	Table *Object
	// Expression is SQL over Columns, whose keys are Keys. A mask's own column comes first.
	Expression string
	Columns    []Column
	Keys       []string
	Mask       bool
}

func (r *OperatorRule) track() trackedRule {
	rule, keys := Rule{Mask: r.Mask}, r.Keys
	if r.Mask {
		rule.Column, keys = keys[0], keys[1:]
	}
	for _, key := range keys {
		rule.Using = append(rule.Using, Argument{Column: key})
	}
	c := startTracking(r.Table, rule, OperatorRuleID, Root())
	c.Operator = r
	return c
}

// Complete reports whether the copy has every column that the rule's function is given.
func (r InheritedRule) Complete() bool { return !slices.Contains(r.Using, Argument{}) }

// trackedRule is a rule that InheritedRules is following from copy to copy.
type trackedRule struct {
	InheritedRule
	table string
	// start is the table and column that the rule originally applies to.
	start Place
	// tags are the tags of that table and its containers, which satisfied the policy's WHEN.
	tags []Tag
	// tokens counts how many times the masked values have been tokenized on the way here.
	tokens int
}

// startTracking returns a rule at its starting point: the table that it originally applies to.
func startTracking(table *Object, rule Rule, id string, holder *Object) trackedRule {
	return trackedRule{
		InheritedRule: InheritedRule{Rule: rule, RuleID: id, Holder: holder, Exact: true, Alike: true, UsingAlike: rule.Using},
		table:         table.ID,
		start:         Place{Object: table.ID, Column: rule.Column, Path: rule.Path},
	}
}

const (
	maxTokenDepth = 3
	maxTracked    = 200_000
)

// InheritedRules lists the filters and masks that a table inherits from all the tables it was copied from. They are
// computed on each call, so a rule that is set later applies to existing copies, and a dropped rule stops applying.
//
// A mask is skipped for values that this reader copied through that mask. The operator's rules are not stored, so the
// caller passes those that apply to the table's sources.
func InheritedRules(ctx context.Context, q metastore.Querier, table *Object,
	reader string, operators ...*OperatorRule) ([]InheritedRule, error) {
	return inheritedRules(ctx, q, table, reader, operators, "")
}

// UnliftedRules lists the stored rules that a table would inherit if none were lifted on the table itself.
func UnliftedRules(ctx context.Context, q metastore.Querier, table *Object) ([]InheritedRule, error) {
	return inheritedRules(ctx, q, table, "", nil, table.ID)
}

// inheritedRules ignores what is lifted on the table whose id is unlifted.
func inheritedRules(ctx context.Context, q metastore.Querier, table *Object, reader string, operators []*OperatorRule,
	unlifted string) ([]InheritedRule, error) {
	ruled, err := metastore.Column[string](ctx, q, upstreamTables+`
		SELECT t.id FROM upstream u JOIN objects t ON t.id = u.id JOIN objects s ON s.id = t.parent
		WHERE t.kind = ? AND EXISTS (SELECT 1 FROM rules r WHERE r.object IN (t.id, s.id, s.parent)) ORDER BY 1`, table.ID, acl.Table)
	if err != nil || len(ruled)+len(operators) == 0 {
		return nil, err
	}
	copies, err := copiesLeadingTo(ctx, q, table.ID)
	if err != nil {
		return nil, err
	}
	lifted, err := LiftedOn(ctx, q, table.ID)
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(lifted, func(l Lifted, _ bool) bool { return l.Object == unlifted })
	batches := batchesBySource(copies)
	var queue []trackedRule
	for _, id := range ruled {
		own, err := rulesOfSource(ctx, q, id, batches[id])
		if err != nil {
			return nil, err
		}
		queue = append(queue, own...)
	}
	for _, rule := range operators {
		queue = append(queue, rule.track())
	}
	// A field's own mask can come back to its column, and be lifted there. The mask itself then still stands.
	queue = slices.DeleteFunc(queue, func(c trackedRule) bool { return lifted[c.asLifted()] && (c.Path == "" || c.Name != "") })
	var arrived []InheritedRule
	for seen := map[string]bool{}; len(queue) > 0; queue = queue[1:] {
		for _, batch := range batches[queue[0].table] {
			for _, next := range queue[0].through(batch, reader) {
				key := fmt.Sprintf("%s %q %p %q %q %q %q %t %t %d", next.table, next.RuleID, next.Operator, next.Column, next.Path,
					next.Using, next.UsingAlike, next.Exact, next.Alike, next.tokens)
				_, back := Place{next.table, next.Column, next.Path}.Within(next.start)
				if seen[key] || lifted[next.asLifted()] || back {
					continue
				}
				seen[key] = true
				if exempted, err := next.exempted(ctx, q); err != nil {
					return nil, err
				} else if exempted {
					continue
				}
				queue = append(queue, next)
				if next.table == table.ID && next.tokens == 0 {
					arrived = append(arrived, next.InheritedRule)
				}
			}
		}
		if len(seen) > maxTracked {
			return nil, fault.New(fault.LimitExceeded, "filters and masks reach this table's sources in more than %d ways", maxTracked)
		}
	}
	return arrived, nil
}

func (c trackedRule) asLifted() Lifted {
	return Lifted{Place{Object: c.table, Column: c.Column}, c.RuleID}
}

// exempted reports whether a copy is inside the policy's object and has a tag that the policy's WHEN excludes, as in
// NOT has_tag('public'). Only a manager of the policy can set such a tag there.
func (c trackedRule) exempted(ctx context.Context, q metastore.Querier) (bool, error) {
	if c.When == nil {
		return false, nil
	}
	tags, err := Tags(ctx, q, c.table)
	if err != nil || c.When.Holds(slices.Concat(c.tags, withoutColumns(tags))) {
		return false, err
	}
	table, err := ByID(ctx, q, c.table)
	return err == nil && slices.Contains(table.ChainIDs(), c.Holder.ID), err
}

func withoutColumns(tags []Tag) []Tag {
	return slices.DeleteFunc(slices.Clone(tags), func(t Tag) bool { return t.Column != "" })
}

// batchesBySource groups copies by the table that they read, and then by their batch.
func batchesBySource(copies []columnCopy) map[string][][]columnCopy {
	batches, places := map[string][][]columnCopy{}, map[[3]string]int{}
	for _, c := range copies {
		source := c.source.Object
		key := [3]string{source, c.target.Object, c.batch}
		if _, known := places[key]; !known {
			places[key], batches[source] = len(batches[source]), append(batches[source], nil)
		}
		batches[source][places[key]] = append(batches[source][places[key]], c)
	}
	return batches
}

// rulesOfSource lists what is set on a table, and the policies that match it. The table may have
// been dropped, so its columns are known only from their tags and their copies.
func rulesOfSource(ctx context.Context, q metastore.Querier, id string, batches [][]columnCopy) (all []trackedRule, err error) {
	source, err := ByID(ctx, q, id)
	if err != nil {
		return nil, err
	}
	chain := source.ChainIDs()
	rules, err := Rules(ctx, q, chain...)
	if err != nil {
		return nil, err
	}
	tags, err := Tags(ctx, q, chain...)
	if err != nil {
		return nil, err
	}
	keys := map[string]bool{}
	for _, t := range tags {
		keys[t.Column] = true
	}
	for _, c := range slices.Concat(batches...) {
		keys[c.source.Column] = true
	}
	for _, rule := range rules {
		instances, _ := rule.Instances(slices.Sorted(maps.Keys(keys)), tags)
		for _, instance := range instances {
			c := startTracking(source, instance, rule.ID(), source.Chain()[slices.Index(chain, rule.Object)])
			c.tags = withoutColumns(tags)
			all = append(all, c)
		}
	}
	return all, nil
}

// through returns the rule as it applies to the table that one batch was written to. A mask gives one result for each
// column that was filled from the masked column.
func (c trackedRule) through(batch []columnCopy, reader string) (all []trackedRule) {
	next := c
	next.table = batch[0].target.Object
	next.Using, next.UsingAlike = copiedArguments(c.Using, batch, Exact), copiedArguments(c.UsingAlike, batch, Exact, Respelled)
	if !c.Mask {
		if next.table == c.table {
			return nil // the rows are under the filter already
		}
		return []trackedRule{next}
	}
	for _, b := range batch {
		masked := Place{c.table, c.Column, c.Path}
		rest, holdsMasked := masked.Within(b.source)
		_, isMasked := b.source.Within(masked)
		if !holdsMasked && !isMasked || b.likeness == Disguised || b.copiedMasked(reader, c.Path) {
			continue
		}
		next.Column, next.Exact, next.tokens = b.target.Column, c.Exact && holdsMasked && b.likeness == Exact, c.tokens
		next.Alike = next.Exact || c.Alike && holdsMasked && rest == "" && (b.likeness == Exact || b.likeness == Respelled)
		// Only in an exact copy is a field sure to be where it was.
		if next.Path = ""; next.Exact {
			next.Path = rest
		}
		switch b.likeness {
		case Tokenized:
			next.tokens = min(c.tokens+1, maxTokenDepth)
		case Detokenized:
			next.tokens = max(c.tokens-1, 0)
		}
		all = append(all, next)
	}
	return all
}

// copiedArguments replaces each column argument with the column that the batch filled from it, preferring earlier
// likenesses. A column that was not copied with any of them becomes the zero Argument.
func copiedArguments(arguments []Argument, batch []columnCopy, likenesses ...Likeness) []Argument {
	copied := slices.Clone(arguments)
	for i, a := range arguments {
		if a.Column == "" {
			continue
		}
		copied[i] = Argument{}
		for _, likeness := range likenesses {
			if at := slices.IndexFunc(batch, func(b columnCopy) bool {
				return b.source.Column == a.Column && b.source.Path == "" && b.likeness == likeness
			}); at >= 0 {
				copied[i].Column = batch[at].target.Column
				break
			}
		}
	}
	return copied
}
