package suppression

import (
	"slices"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/privacy/subjects"
	"github.com/govd/govd/pii/identifier"
)

// Column is a place whose values say whose a row is.
type Column struct {
	catalog.Place
	// Kind is the type of identity.
	Kind string
	// Party numbers the person whom it is about, in a row about several.
	Party int
	// OnePerson is set if a tag says that a list here is of one person's identities.
	OnePerson bool
	// Witness marks an email that is only tagged `pii`. It can show a newcomer, but makes no row anyone's.
	Witness bool
}

// Columns lists them for a table with some tags. table may be nil if a row is about one person.
func Columns(tags []catalog.Tag, table *subjects.Table) (columns []Column) {
	tagged := func(place catalog.Place, name string) (value string) {
		if i := slices.IndexFunc(tags, func(t catalog.Tag) bool { return t.Place == place && t.Name == name }); i >= 0 {
			return tags[i].Value
		}
		return ""
	}
	for _, t := range tags {
		c := Column{Place: t.Place, Kind: t.Value, OnePerson: tagged(t.Place, catalog.TagList) == catalog.ListOfOne}
		c.Witness = t.Name == catalog.TagPII && t.Value == "email" && tagged(t.Place, catalog.TagSubject) == ""
		if table != nil {
			c.Party = table.Party(t.Place)
		}
		if c.Witness || guards(t) {
			columns = append(columns, c)
		}
	}
	return columns
}

// guards reports whether a tag is a `subject` that was set directly. An inherited
// one does not count, or anyone with a sandbox could test who was erased.
func guards(t catalog.Tag) bool { return t.Name == catalog.TagSubject && !t.Inherited }

// Value is one of a row's values, and whose it is.
type Value struct {
	// Column is a position among the table's Columns.
	Column int
	Text   string
	// Listed is set for one of a list that may be of several people.
	Listed bool
	Match
}

// Verdict is what a row holds of erased people.
type Verdict struct {
	// Theirs are the values that are an erased person's. With none, the row is left alone.
	Theirs []Value
	// Passed are the values that were an erased person's, and that the row shows to be a newcomer's now.
	Passed []Value
	// Parties are those of the row that are erased people.
	Parties []int
	// Shared is set if the row is also someone else's.
	Shared bool
}

// Judge weighs a row's values, which it matches itself.
func (m *Matcher) Judge(columns []Column, row []Value) (v Verdict) {
	for i, value := range row {
		row[i].Match = m.Match(columns[value.Column].Kind, value.Text)
	}
	var others []Value
	for _, value := range row {
		switch c := columns[value.Column]; {
		case c.Witness:
		case !value.Erased():
			if identifier.Identifies(c.Kind, value.Text) {
				others = append(others, value)
			}
		case !value.Asked && m.showsNewcomer(columns, row, value):
			v.Passed, others = append(v.Passed, value), append(others, value)
		default:
			v.Theirs = append(v.Theirs, value)
		}
	}
	for _, value := range v.Theirs {
		// Being in a list makes a party the person only if it names nobody else.
		party := columns[value.Column].Party
		named := slices.ContainsFunc(others, func(o Value) bool { return columns[o.Column].Party == party })
		if (!value.Listed || !named) && !slices.Contains(v.Parties, party) {
			v.Parties = append(v.Parties, party)
		}
	}
	v.Shared = slices.ContainsFunc(others, func(o Value) bool { return !slices.Contains(v.Parties, columns[o.Column].Party) })
	return v
}

// passedOn are the types that households share and that go to a new owner.
var passedOn = []string{"phone", "address", "postal_code", "ip", "name"}

// showsNewcomer reports whether an identity that was followed stands beside one of
// another type that is not erased, although each person erased with it had their own.
func (m *Matcher) showsNewcomer(columns []Column, row []Value, followed Value) bool {
	own := columns[followed.Column]
	for _, request := range followed.Requests {
		shown := slices.ContainsFunc(row, func(other Value) bool {
			c := columns[other.Column]
			return c.Party == own.Party && c.Kind != own.Kind && (!c.Witness || slices.Contains(passedOn, own.Kind)) &&
				!slices.Contains(other.Requests, request) && m.Has(m.OfType(request, c.Kind)) && identifier.Identifies(c.Kind, other.Text)
		})
		if !shown {
			return false
		}
	}
	return true
}
