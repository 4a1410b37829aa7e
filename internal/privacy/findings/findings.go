// Package findings turns what a search for a person could not settle into report findings: rows in doubt, orphaned
// rows, and places that could not be searched. Every type of request uses the same wording.
package findings

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/privacy/report"
	"github.com/govd/govd/internal/privacy/requests/store"
	"github.com/govd/govd/internal/privacy/subjects"
	"github.com/govd/govd/internal/privacy/subjects/graph"
)

// Tally counts a table's rows in doubt.
type Tally map[subjects.Doubt]struct{ latest, older int }

// Add counts one row, which may be in the latest version.
func (t Tally) Add(d *subjects.Doubt, live bool) {
	n := t[*d]
	if live {
		n.latest++
	} else {
		n.older++
	}
	t[*d] = n
}

// Doubts returns an obstacle for each cause of doubt in a table. It also records in the case that an officer may
// decide whose the rows are.
func Doubts(c *store.Case, f *subjects.Folder, t Tally) (all []report.Finding) {
	for d, n := range t {
		rows := report.Counted(n.latest, "rows "+d.Cause)
		if n.latest == 0 {
			rows = report.Counted(n.older, "rows of older versions "+d.Cause)
		}
		remedy := fmt.Sprintf("say whether they are the person's, with `govd request include ID --table %s` or `exclude`", f.FullName())
		if d.Tag != "" {
			remedy += "; or " + d.Tag + ", and retry"
		}
		all = append(all, report.Finding{Place: f.ColumnName(d.Place), Cause: report.Articles(rows), Remedy: remedy, Code: report.InDoubt})
		c.Record.Ask(f.ID, f.FullName(), true)
	}
	slices.SortFunc(all, func(a, b report.Finding) int {
		return cmp.Or(cmp.Compare(a.Place, b.Place), cmp.Compare(a.Cause, b.Cause))
	})
	return all
}

// Orphans returns an obstacle for each group of a table's orphaned rows (whose parent row is gone) that may be the
// person's.
func Orphans(c *store.Case, f *subjects.Folder, orphans []subjects.Orphans) (all []report.Finding) {
	for _, o := range orphans {
		if o.Place.Object != f.ID || !o.Concern(c.Record.Person) {
			continue
		}
		c.Record.Ask(f.ID, f.FullName(), false)
		all = append(all, report.Finding{
			Place: f.ColumnName(o.Place), Code: report.Orphaned,
			Cause: report.Counted(o.Rows,
				"rows point to rows of "+o.Parent.FullName()+" that are gone from every file, and may be anyone's"),
			Remedy: fmt.Sprintf("delete them and VACUUM the table, and retry; or if they are not the person's, `govd "+
				"request exclude ID --table %s`",
				f.FullName()),
		})
	}
	return all
}

// Unreachable returns the obstacle for a personal column whose rows nothing links to a subject, and whether it
// applies. It does not apply to a column of free text, or of a distinctive type of identity that the person has,
// since a search for their identities covers such a column.
func Unreachable(f *subjects.Folder, place catalog.Place, p *subjects.Person) (report.Finding, bool) {
	if f.Reachable(place) || f.ExemptReason(place) != "" {
		return report.Finding{}, false
	}
	unsearchable := slices.ContainsFunc(strings.Split(f.Holds(place), ", "), func(kind string) bool {
		return !IsText(kind) && (!graph.IsDistinctive(kind) || p.Identities[kind] == nil)
	})
	return report.Finding{Place: f.ColumnName(place), Cause: "it holds personal data, and nothing links its rows to a subject",
		Remedy: "tag a column `subject`, add a key with ON ERASE, or tag this one `erasure_exempt` with the reason",
		Code:   report.Unlinked}, unsearchable
}

// textTypes are the values of the `pii` tag for a column that may mention people.
var textTypes = []string{"text", "free_text", "url", "json"}

// IsText reports whether a value of the `pii` tag marks free text, which may mention people.
func IsText(kind string) bool { return slices.Contains(textTypes, kind) }

// Unsearched returns a finding that a table could not be searched, and whether it applies. It applies if the person
// has no identity of any type by which the table's rows are found.
func Unsearched(g *graph.Graph, f *subjects.Folder, p *subjects.Person) (report.Finding, bool) {
	types := g.IdentityTypes(f.Table)
	known := slices.ContainsFunc(p.Identifiers, func(id *subjects.Identifier) bool {
		return !id.Placeholder && slices.Contains(types, id.Type)
	})
	return report.Finding{Place: f.Label(), Remedy: "file a request with that identity too", Code: report.NoIdentity,
		Cause: "its rows are found by " + strings.Join(types, " or ") +
			", and the request gave none, nor do the person's rows"}, len(types) > 0 && !known
}

// Unfollowed returns a finding for each type of identity that was found in the person's rows but not searched for,
// because the value is a placeholder or may be someone else's too.
func Unfollowed(p *subjects.Person) (all []report.Finding) {
	causes := map[string]bool{}
	for _, id := range p.Identifiers {
		switch {
		case id.Origin < subjects.Found:
		case id.Placeholder:
			causes[fmt.Sprintf("a %s in them is a placeholder, or that of many people, so it was not followed", id.Type)] = true
		case id.Shared:
			causes[fmt.Sprintf("a %s in them may be someone else's too, so it was not followed, "+
				"and stays in other people's rows", id.Type)] = true
		}
	}
	for _, cause := range slices.Sorted(maps.Keys(causes)) {
		all = append(all, report.Finding{Place: "the person's rows", Cause: report.Articles(cause), Code: report.SharedIdentity})
	}
	return all
}

// Decided returns a finding, and true, if an officer has decided that a table's rows in doubt are not the person's.
func Decided(f *subjects.Folder, p *subjects.Person) (report.Finding, bool) {
	theirs, decided := p.Decided[f.ID]
	return report.Finding{Place: f.Label(), Code: report.Excluded,
		Cause: "an officer decided that its rows in doubt are not the person's"}, decided && !theirs
}

// KeyNotFollowed returns the finding for a table's foreign key that has no ON ERASE.
func KeyNotFollowed(f *subjects.Folder, key catalog.Key) report.Finding {
	return report.Finding{Place: f.Label(), Cause: "its key " + key.Name + " has no ON ERASE, so it is not followed",
		Remedy: "add the key again with ON ERASE", Code: report.KeyNotFollowed}
}

// Unreadable returns the obstacle for a table that could not be searched in full.
func Unreadable(f *subjects.Folder, problem error, remedy string) report.Finding {
	return report.Finding{Place: f.Label(), Cause: "it could not be searched in full: " + fault.From(problem).Error(),
		Remedy: remedy, Code: report.Unreadable}
}
