package report

import (
	"slices"
	"strings"
)

// Finding is something at a place, with what to do about it.
type Finding struct {
	Place  string `json:"place"`
	Cause  string `json:"cause"`
	Remedy string `json:"remedy,omitempty"`
	// Code is set on the findings that govd itself acts on, so that no code depends on a cause's wording. It is no
	// part of the API or of a certificate.
	Code Code `json:"-"`
}

// Code is a kind of finding. Its values are stored.
type Code string

// The codes.
const (
	Mentions       Code = "mentions"         // texts in the column mention the person, or may
	InDoubt        Code = "in_doubt"         // rows may be the person's or someone else's
	Excluded       Code = "excluded"         // an officer decided that rows in doubt are someone else's
	Orphaned       Code = "orphaned"         // rows point to rows that no longer exist
	MaybeToken     Code = "maybe_token"      // a value may be the person's token or someone's real value
	Unlinked       Code = "unlinked"         // nothing says whose a personal column's rows are
	NoIdentity     Code = "no_identity"      // the person has no identity of the types that a table is searched by
	SharedIdentity Code = "shared_identity"  // an identity was not followed, since it may be someone else's too
	KeyNotFollowed Code = "key_not_followed" // a foreign key has no ON ERASE
	Unreadable     Code = "unreadable"       // a table could not be read in full
	TooManyRows    Code = "too_many_rows"    // the person's rows do not fit in an archive
	NotRegistered  Code = "not_registered"   // a Delta table is not in the catalog
	NotListed      Code = "not_listed"       // an external location could not be listed in full
	Uploaded       Code = "uploaded"         // govd has no copy of a file that was loaded
)

// AddOnce appends a finding to a list, unless the list has it.
func AddOnce(list []Finding, f Finding) []Finding {
	if slices.Contains(list, f) {
		return list
	}
	return append(list, f)
}

// HasMentionsIn reports whether mentions in a column, given by its full name, are among the obstacles.
func (r *Report) HasMentionsIn(column string) bool {
	return slices.ContainsFunc(r.Obstacles, func(o Finding) bool { return o.Code == Mentions && strings.EqualFold(o.Place, column) })
}
