package accesshistory

import (
	"cmp"
	"maps"
	"slices"
)

// Facts are the changes that still hold after a replay.
type Facts struct{ held map[key]Change }

type key struct {
	relation                Relation
	subject, object, detail string
}

// NewFacts starts with none.
func NewFacts() *Facts { return &Facts{held: map[key]Change{}} }

func keyOf(c Change) key {
	switch c.Relation {
	case Principal, Active:
		return key{relation: c.Relation, subject: c.SubjectID}
	case Securable, Owner, Reads:
		return key{relation: c.Relation, object: c.ObjectID}
	}
	return key{c.Relation, c.SubjectID, c.ObjectID, c.Detail}
}

// Apply replays changes, oldest first.
func (f *Facts) Apply(changes ...Change) {
	for _, c := range changes {
		if c.Removed {
			delete(f.held, keyOf(c))
		} else {
			f.held[keyOf(c)] = c
		}
	}
}

// Principal returns the fact that names a principal, if it exists.
func (f *Facts) Principal(id string) (Change, bool) {
	c, ok := f.held[key{relation: Principal, subject: id}]
	return c, ok
}

// Securable returns the fact that names and places a securable, if it exists.
func (f *Facts) Securable(id string) (Change, bool) {
	c, ok := f.held[key{relation: Securable, object: id}]
	return c, ok
}

// Changes lists the facts. Some may be about a principal or securable that is gone; since ids are never
// reused, those have no effect.
func (f *Facts) Changes() []Change {
	return slices.SortedFunc(maps.Values(f.held), func(a, b Change) int {
		return cmp.Or(cmp.Compare(a.Relation, b.Relation), cmp.Compare(a.ObjectID, b.ObjectID),
			cmp.Compare(a.SubjectID, b.SubjectID), cmp.Compare(a.Detail, b.Detail))
	})
}
