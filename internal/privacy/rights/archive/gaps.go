package archive

import (
	"cmp"
	"slices"
	"strings"

	"github.com/govd/govd/internal/privacy/report"
)

// Gap is a place that may hold more about the person than the archive has.
type Gap struct {
	Place  string `json:"place"`
	Reason string `json:"reason"`
}

// reasons put findings into words for the person. A finding's own cause, which is written for an officer, stays out
// of the archive, since it can quote errors and count other people's rows.
var reasons = map[report.Code]string{
	report.NotRegistered: "This set of records is stored beside those that were searched, but is not registered " +
		"for searching. It was not searched.",
	report.NotListed:      "This storage area could not be looked through in full. It may hold sets of records that were not searched.",
	report.Uploaded:       "Records were loaded from this file. The original is kept elsewhere, if at all, and was not searched.",
	report.NoIdentity:     "These records are filed under a kind of identifier that is not known for you, so they could not be searched.",
	report.Unreadable:     "Some of these records could not be read.",
	report.TooManyRows:    "Your records here are too many for this archive. You can ask for them separately.",
	report.Unlinked:       "This holds personal data, but nothing in it says whose, so it could not be searched.",
	report.KeyNotFollowed: "These records refer to others of yours, but are not marked as being about you. They are left out.",
	report.SharedIdentity: "One of your identifiers may be someone else's too. Records that only it leads to are left out.",
	report.Excluded:       "Some records here were reviewed, and judged to be someone else's. They are left out.",
	report.Orphaned: "Some records here belong to records that no longer exist, so it cannot be told whose " +
		"they are. They are left out.",
	report.MaybeToken: "A coded value here may stand for you or for someone else. Its records are left out.",
	report.InDoubt:    "Some records here may be yours or someone else's. They are left out.",
}

// withheld replaces the name of a place when that name may identify someone.
const withheld = "A place whose name is withheld"

// Disclose tells the person of every place that a report says was left out or could not be searched.
func (a *Archive) Disclose(r *report.Report) {
	a.Incomplete = len(r.Obstacles) > 0
	for i, finding := range slices.Concat(r.Obstacles, r.Kept) {
		otherwise := "This was not searched, or what it holds is left out."
		if i < len(r.Obstacles) {
			otherwise = "This may hold more about you, which could not be included."
		}
		gap := Gap{Place: finding.Place, Reason: cmp.Or(reasons[finding.Code], otherwise)}
		// Anyone can name a file or a folder after someone else's address.
		if gap.Place == report.Withheld || strings.Contains(gap.Place, "@") {
			gap.Place = withheld
		}
		a.Gaps = append(a.Gaps, gap)
	}
}
