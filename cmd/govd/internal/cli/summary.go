package cli

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/govd/govd/internal/privacy/report"
	"github.com/govd/govd/internal/privacy/requests"
	"github.com/govd/govd/internal/privacy/requests/store"
)

const (
	// maxListed is the most requests that a summary also lists one by one.
	maxListed = 20
	// maxGroups is the most groups of one kind of finding that it prints.
	maxGroups = 20
)

// summary adds up many requests, or many plans, for one screen of text.
type summary struct {
	total  int
	states map[string]int
	tables map[string]*tableTotal
	// findings are by their heading, such as "Obstacle".
	findings map[string][]*findingGroup
	groups   map[[3]string]*findingGroup
}

type tableTotal struct {
	report.Table
	requests int
}

// findingGroup is one finding that several requests share.
type findingGroup struct {
	report.Finding
	// members name the requests.
	members []string
}

// The headings of findings, in the order in which they are printed.
const (
	headObstacle   = "Obstacle"
	headApproval   = "Needs approval"
	headFailure    = "Failed"
	headNote       = "Note"
	headKept       = "Kept"
	headOutOfReach = "Out of reach"
)

func newSummary() *summary {
	return &summary{states: map[string]int{}, tables: map[string]*tableTotal{},
		findings: map[string][]*findingGroup{}, groups: map[[3]string]*findingGroup{}}
}

// add counts one request or plan, which may have no report yet.
func (s *summary) add(name, state string, r *report.Report) {
	s.total++
	if s.states[state]++; r == nil {
		return
	}
	for _, t := range r.Tables {
		if s.tables[t.Name] == nil {
			s.tables[t.Name] = &tableTotal{}
		}
		sum := s.tables[t.Name]
		sum.Add(t.Rows)
		sum.requests, sum.Kept, sum.Found, sum.Corrected = sum.requests+1, sum.Kept+t.Kept, sum.Found+t.Found, sum.Corrected+t.Corrected
		sum.VersionsLost = sum.VersionsLost.Union(t.VersionsLost)
		for _, note := range t.Notes {
			s.note(headNote, name, report.Finding{Place: t.Name, Cause: note})
		}
	}
	for _, o := range r.Obstacles {
		s.note(headObstacle, name, o)
	}
	for _, k := range r.Kept {
		s.note(headKept, name, report.Finding{Place: k.Place, Cause: k.Cause})
	}
	for _, recipient := range r.Recipients {
		s.note(headOutOfReach, name, report.Finding{Place: "the recipient " + recipient.String()})
	}
	for _, path := range r.OutOfReach {
		s.note(headOutOfReach, name, report.Finding{Place: path})
	}
	if r.Approval != "" {
		s.note(headApproval, name, report.Finding{Cause: r.Approval})
	}
}

// counted matches a count in a cause, such as the 3 of "3 stored values".
var counted = regexp.MustCompile(`(^| )\d+ ([a-z]+ ){0,2}?(rows?|values?|texts?|people|uploads?|files?)\b`)

func (s *summary) note(heading, name string, f report.Finding) {
	f.Cause = counted.ReplaceAllStringFunc(report.Uncounted(f.Cause), func(count string) string {
		start := strings.IndexAny(count, "0123456789")
		return count[:start] + "some" + strings.TrimLeft(count[start:], "0123456789")
	})
	key := [3]string{heading, f.Place, f.Cause}
	if s.groups[key] == nil {
		s.groups[key] = &findingGroup{Finding: f}
		s.findings[heading] = append(s.findings[heading], s.groups[key])
	}
	if g := s.groups[key]; len(g.members) == 0 || g.members[len(g.members)-1] != name {
		g.members = append(g.members, name)
	}
}

func (s *summary) counts() string {
	var parts []string
	for _, state := range slices.SortedFunc(maps.Keys(s.states),
		func(a, b string) int { return cmp.Or(s.states[b]-s.states[a], cmp.Compare(a, b)) }) {
		parts = append(parts, fmt.Sprint(s.states[state], " ", state))
	}
	return strings.Join(parts, "; ")
}

func (s *summary) describe(line lineFunc) {
	var erased, found []string
	for _, name := range slices.Sorted(maps.Keys(s.tables)) {
		t := s.tables[name]
		if t.Found > 0 {
			found = append(found, name)
		}
		if t.Found == 0 || t.Rows != (report.Rows{}) {
			erased = append(erased, name)
		}
	}
	if erased != nil {
		line("\n  table\trequests\tdeleted\tredacted\tshared\tunlinked\tedited\tkept\tversions lost")
	}
	for _, name := range erased {
		t := s.tables[name]
		line("  %s\t%d\t%d\t%d\t%d\t%d\t%d\t%d\t%s", name, t.requests, t.Deleted,
			t.Redacted, t.Shared, t.Unlinked, t.Edited, t.Kept, t.VersionsLost)
	}
	if found != nil {
		line("\n  table\trows found\tvalues corrected")
	}
	for _, name := range found {
		line("  %s\t%d\t%d", name, s.tables[name].Found, s.tables[name].Corrected)
	}
	line("")
	for _, heading := range []string{headObstacle, headApproval, headFailure, headNote, headKept, headOutOfReach} {
		groups := s.findings[heading]
		slices.SortStableFunc(groups, func(a, b *findingGroup) int { return len(b.members) - len(a.members) })
		for _, g := range groups[:min(len(groups), maxGroups)] {
			line("%s (%d of %d, such as %s): %s.",
				heading, len(g.members), s.total, g.members[0], strings.Trim(g.Place+": "+g.Cause, ": "))
			if g.Remedy != "" {
				line("  Remedy: %s.", g.Remedy)
			}
		}
		if len(groups) > maxGroups {
			line("%s: %d more, which --format json shows.", heading, len(groups)-maxGroups)
		}
	}
}

// printRequests prints one request in full, and several as a summary.
func printRequests(cmd *cobra.Command, all []requests.Request) error {
	if len(all) == 1 {
		return printRequest(cmd, all[0])
	}
	s, archives := newSummary(), 0
	for _, r := range all {
		if r.Type == store.Erasure && r.Step == store.AwaitingApproval && r.Report != nil {
			plan := *r.Report
			plan.Tables, r.Report = nil, &plan // Its rows have not been deleted.
		}
		if s.add(r.ID, state(r), r.Report); r.LastError != "" {
			s.note(headFailure, r.ID, report.Finding{Cause: r.LastError})
		}
		if !r.ExportExpires.IsZero() {
			archives++
		}
	}
	return printReport(cmd, nil, func(line lineFunc) {
		if len(all) <= maxListed {
			for _, r := range all {
				line("%s", headline(r))
			}
		}
		line("%d requests: %s.", len(all), s.counts())
		s.describe(line)
		if archives > 0 {
			line("%d archives are ready: govd request export ID FILE.zip", archives)
		}
		line("To see one: govd request show ID. To list them: govd request list.")
	})
}

// printPlans prints the summary of a file's plans.
func printPlans(cmd *cobra.Command, s *summary) error {
	return printReport(cmd, nil, func(line lineFunc) {
		line("Plans for %d people; nothing has changed. The outcomes would be: %s.", s.total, s.counts())
		s.describe(line)
		line("To see one: govd erase --dry-run --id TYPE=VALUE.")
	})
}
