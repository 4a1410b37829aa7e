// Package rules keeps governance as code. It prints the rules in force as a governance file, says what applying such
// a file would change, and applies it.
//
// Both the metastore and a file are read into rules. A rule fills one slot of one object, such as "the mask of
// column c", and can spell the statement that makes it and the one that removes it. Applying a file runs those
// statements for the slots that differ, through their ordinary handlers, in one transaction.
//
// To add a kind of rule, write its two readers, and list them in kinds.
package rules

import (
	"context"
	"strings"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/sql/syntax"
)

// kind is one kind of rule.
type kind struct {
	// stored lists the rules in force on one object.
	stored func(context.Context, *state, *catalog.Object) ([]*rule, error)
	// declared reads a statement of a file. It returns no rule and no error if the statement is not of this kind.
	declared func(context.Context, *reader, syntax.Statement) ([]*rule, error)
}

// kinds are in the order in which they are applied and exported. Views and functions are defined before any
// new mask or filter can keep their author from what they read.
var kinds = []kind{
	{storedContainer, declaredContainer},
	{storedPatterns, declaredPattern},
	{storedDefinition, declaredDefinition},
	{storedGrants, declaredGrants},
	{storedUntagged, declaredUntagged},
	{storedTags, declaredTags},
	{storedKeys, declaredKey},
	{storedLifts, declaredLift},
	{storedMasks, declaredMask},
	{storedPolicies, declaredPolicy},
	{storedRetention, declaredRetention},
	{storedApprovalSetting, declaredApprovalSetting},
	{storedApproval, declaredApproval},
	{storedRecipientProperties, declaredRecipientProperties},
	{storedShared, declaredShared},
	{storedOwner, declaredOwner},
}

// stage orders changes that could get in the way of others. A stage begins once the earlier ones have nothing left.
type stage int

const (
	ordinary stage = iota //nolint:unused // the zero value, which most rules have
	// closing is for a change after which the gate would refuse some ordinary ones to anyone.
	closing
	// handover is for a change that may take privileges from the caller.
	handover
)

// rule is one fact about one object.
type rule struct {
	on *catalog.Object
	// slot tells apart the rules of one object. Two rules for one slot cannot both hold.
	slot string
	// put spells the statement that makes the rule hold.
	put func(spelling) string
	// remove spells the statement that empties the slot. It is nil if none can.
	remove func(spelling) string
	// removeFirst is set if put needs an empty slot. clears is another slot of the object that it needs empty.
	removeFirst           bool
	clears                string
	putStage, removeStage stage

	// definition is the SQL of a view or function, and session is where its short names are found.
	definition string
	session    [2]string
	// relevant keeps the parts of a session that matter to the definition.
	relevant func([2]string) [2]string

	// kept is set for a stored rule that a file does not remove by lacking it.
	kept bool
	// remark is set for a stored rule that no statement can express. put then spells a comment.
	remark bool
	// secret is set for a stored rule that names something which the caller may not see.
	secret bool
	// met and unmet say that a declared rule needs no change, or needs one, whatever its slot holds.
	met, unmet bool
	// at is where a file declares the rule.
	at syntax.Pos
	// order is the position of its kind in kinds.
	order int
}

// key identifies the rule's slot in the whole metastore.
func (r *rule) key() string { return nameKey(r.on.Kind, r.on.Path()) + "\x00" + r.slot }

// sameAs reports whether two rules for one slot say the same.
func (r *rule) sameAs(other *rule) bool {
	return r.put(spelling{comparing: true}) == other.put(spelling{comparing: true}) && r.fits(other.session)
}

// fits reports whether the rule would mean the same if it were made in another session.
func (r *rule) fits(session [2]string) bool {
	return r.relevant == nil || r.relevant(r.session) == r.relevant(session)
}

// nameKey identifies an object by its full name. Tables and views share their names.
func nameKey(kind acl.Kind, path []string) string {
	if kind == acl.View {
		kind = acl.Table
	}
	return strings.ToLower(syntax.Name(path).String()) + "\x00" + string(kind)
}

// remark returns a rule that is exported as a comment, and never removed.
func remark(on *catalog.Object, slot, text string) *rule {
	text = "-- " + strings.Join(strings.Fields(text), " ")
	return &rule{on: on, slot: slot, remark: true, put: func(spelling) string { return text }}
}

// one is the result of a reader that has found one rule.
func one(r *rule) ([]*rule, error) { return []*rule{r}, nil }
