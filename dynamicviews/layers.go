package dynamicviews

import (
	"slices"
	"strings"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/types"
)

// placed is a filter or mask, with its position in the chain from the metastore (level 0) down to the table.
type placed struct {
	bind.Rule
	// stored is the rule's record in the catalog, and is zero for govd's and the operator's rules. holder is the
	// object that the rule is set on.
	stored catalog.Rule
	holder *catalog.Object
	// label names the rule in messages. text identifies its function and arguments, for comparing rules.
	label, text string
	// definition is the SQL of its function.
	definition string
	// column is the index of the masked column, or -1 for a filter.
	column int
	// path leads to the field of that column, for a mask on one.
	path []string
	// field has the name and type by which Expr refers to that field.
	field []types.Field
	// reads are the columns that its function is given whole.
	reads []int
	// level is the position of the object that the rule is set on. authority is the position of the outermost object
	// that the rule's author could manage.
	level, authority int
}

// sameAs reports whether two rules run one function on the same arguments, for the same purpose.
func (r *placed) sameAs(other *placed) bool {
	return r.column == other.column && r.text == other.text && slices.Equal(r.path, other.path)
}

// overlaps reports whether two rules are both filters, or mask some of the same values.
func (r *placed) overlaps(other *placed) bool {
	return r.column == other.column && plan.Overlap(r.path, other.path)
}

// describe is a mask's label, with the field that it is on.
func (r *placed) describe() string {
	if len(r.path) == 0 {
		return r.label
	}
	return r.label + " on " + strings.Join(r.path, ".")
}

// maskedName is the name of the column that a rule masks, or "" for a filter.
func (p *protector) maskedName(rule *placed) string {
	if rule.column < 0 {
		return ""
	}
	return p.relation.Columns[rule.column].Name
}

func (p *protector) fingerprint(rule *placed) string {
	return p.maskedName(rule) + "\x00" + strings.Join(rule.path, ".") + "\x00" + rule.text + "\x00" + rule.definition
}

// layer applies the rules to the relation, outermost first. A rule's function receives unmasked values, so an inner
// rule is kept from what an outer rule hides. Otherwise a table's owner could use a rule of their own to read what a
// policy on the catalog hides from them.
func (p *protector) layer() error {
	slices.SortStableFunc(p.rules, func(a, b placed) int { return a.level - b.level })
	for i := range p.rules {
		p.rules[i].holder = p.table.Chain()[p.rules[i].level]
		if err := p.put(&p.rules[i], p.rules[:i]); err != nil {
			return err
		}
	}
	return nil
}

func (p *protector) put(rule *placed, earlier []placed) error {
	for _, outer := range earlier {
		switch {
		case outer.column >= 0 && outer.overlaps(rule) && outer.text == rule.text:
			// If one lies inside the other, both apply: a mask that hides a value need not hide it in a document.
			if len(outer.path) == len(rule.path) {
				return nil
			}
		case outer.column >= 0 && outer.overlaps(rule): // there is no telling which mask hides more
			return fault.New(fault.Conflict, "a column of %s has two masks, %s and %s; one must be dropped",
				p.subject(), outer.label, rule.label)
		case outer.level >= rule.authority:
		case outer.column < 0:
			rule.Fenced = true
		case slices.Contains(rule.reads, outer.column):
			return fault.New(fault.PermissionDenied,
				"%s is refused, since %s would read a column that %s masks; drop that rule, or have a manager of %v set it",
				p.subject(), rule.label, outer.label, p.table.Chain()[outer.level])
		}
	}
	name := p.maskedName(rule)
	if rule.column < 0 {
		p.relation.Filters, p.applied.Filters = append(p.relation.Filters, rule.Rule), append(p.applied.Filters, rule.label)
	} else if column := &p.relation.Columns[rule.column]; len(rule.path) == 0 {
		p.noteMask(rule)
		column.Mask = new(rule.Rule)
	} else {
		p.noteMask(rule)
		column.FieldMasks = append(slices.Clip(column.FieldMasks),
			bind.FieldMask{PartialMask: bind.PartialMask{Rule: rule.Rule, Missing: rule.field}, Path: rule.path})
	}
	p.applied.Fingerprints = append(p.applied.Fingerprints, p.fingerprint(rule))
	if p.applied.SetOn[name] == nil {
		p.applied.SetOn[name] = rule.holder
	}
	return nil
}

// noteMask adds a mask to those that a column is said to have.
func (p *protector) noteMask(rule *placed) {
	name, label := p.maskedName(rule), rule.describe()
	if other := p.applied.Masks[name]; other == "" {
		p.applied.Masks[name] = label
	} else if !slices.Contains(strings.Split(strings.ReplaceAll(other, inheritedSuffix, ""), " and "), strings.Replace(label, inheritedSuffix, "", 1)) {
		p.applied.Masks[name] = other + " and " + label
	}
}
