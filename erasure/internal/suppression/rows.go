package suppression

import (
	"slices"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/privacy/subjects/graph"
	"github.com/govd/govd/pii/identifier"
)

// Column is a column, or a nested field, whose values identify the person a row is about.
type Column struct {
	catalog.Place
	// Kind is the type of identity.
	Kind string
	// Party says which person the column is about, in a row about several people, such as a sender and a recipient.
	Party int
	// OnePerson is set if a tag says that a list here is of one person's identities.
	OnePerson bool
	// Witness marks an email column that is tagged `pii` but not `subject`. Its value can show that a row is a new
	// person's, but never makes a row an erased person's.
	Witness bool
}

// Columns lists a table's identifying columns, given its tags. table may be nil if each row is about one person.
func Columns(tags []catalog.Tag, table *graph.Table) (columns []Column) {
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
		if c.Witness || suppresses(t) {
			columns = append(columns, c)
		}
	}
	return columns
}

// suppresses reports whether a tag turns suppression on: it must be a `subject` tag that was set directly. If inherited
// tags counted, anyone who can create a derived table could test who was erased.
func suppresses(t catalog.Tag) bool { return t.Name == catalog.TagSubject && !t.Inherited }

// Value is one of a row's values, and whose it is.
type Value struct {
	// Column is a position among the table's Columns.
	Column int
	Text   string
	// written is Text with any NULs that pad it, as an edit must name a list's element.
	written string
	// Listed is set if the value is an element of a list that may name several people.
	Listed bool
	Match
}

// Verdict is what a row holds of erased people.
type Verdict struct {
	// Theirs are the values that are an erased person's. With none, the row is left alone.
	Theirs []Value
	// Passed are the values that were once an erased person's, but that the row shows to belong to someone else
	// now, such as a reassigned phone number.
	Passed []Value
	// Parties are the row's parties (see Column.Party) who are erased people.
	Parties []int
	// Shared is set if the row is also someone else's.
	Shared bool
}

// Judge decides which of a row's values belong to erased people. It fills in each value's Match.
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
		// An erased identity in a list makes the whole party that person only if the party names nobody else.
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

// showsNewcomer reports whether a row shows that a followed identity now belongs to someone else. That is so if,
// for each request that erased it, the row has an identity of another type which the request did not erase,
// although its person had one of that type. For example: the erased person's phone number beside a different email
// address.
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
