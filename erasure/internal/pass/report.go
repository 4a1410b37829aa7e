package pass

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/govd/govd/erasure/internal/purge"
	"github.com/govd/govd/erasure/internal/sweep"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/mention"
	"github.com/govd/govd/internal/requests/report"
	"github.com/govd/govd/internal/subjects"
)

func (p *Pass) loose() *mention.Finder {
	finder := p.needles.Data.Finder()
	finder.Loose = true
	return finder
}

// account builds one case's report.
type account struct {
	*Pass
	*report.Report
	person int
	trail  *Case
	// planning is set if what the search found has yet to be removed.
	planning bool
}

// report gives each case its Report, from the last search and sweep.
func (p *Pass) report(ctx context.Context, planning bool) error {
	texts, err := sweep.Catalog(ctx, p.Gate.DB, p.needles)
	if err != nil {
		return err
	}
	sources, err := catalog.Sources(ctx, p.Gate.DB)
	if err != nil {
		return err
	}
	unclaimed, err := p.search.UnclaimedTokens(ctx, p.folders)
	if err != nil {
		return err
	}
	holders := map[string]map[int][]string{}
	views := make([]tableView, len(p.folders))
	for i, f := range p.folders {
		views[i] = p.view(f)
	}
	for i, c := range p.cases {
		a := account{p, report.New(), i, c, planning}
		a.Kept, a.VaultEntries = append(a.Kept, c.Trail.Kept...), c.Trail.VaultEntries
		for _, view := range views {
			if _, limited := c.Trail.Expiry[view.ID]; limited || !p.expires() {
				a.table(view)
			}
		}
		for _, text := range texts {
			if text.Person == i && (!planning || text.Object.State != catalog.Dropped) {
				a.obstacle(text.Object.String(), "its "+text.What+" mention the person", "change or drop it")
			}
		}
		a.tokens(unclaimed[i], "it holds a token of the person's, or someone's value that equals one")
		a.tokens(p.doubts[c], "a value of the person's equals a token, whose vault entry may be theirs or someone else's")
		a.sources(sources)
		a.staleTables()
		a.unswept()
		if err := a.holders(ctx, holders); err != nil {
			return err
		}
		if planning {
			a.Approval = p.approvalNeeded(i)
		}
		a.withhold()
		c.Report = a.Report
	}
	return nil
}

// tableView is what the reports of all cases need of one table.
type tableView struct {
	*subjects.Folder
	searched map[string]*subjects.File
	purged   map[string]bool
	// mentioning has the swept files that mention anyone.
	mentioning []sweep.File
	// verdicts has each person's rows.
	verdicts map[int][]verdictAt
	// obstacles hold for everyone.
	obstacles []report.Finding
}

type verdictAt struct {
	subjects.Verdict
	live bool
}

func (p *Pass) view(f *subjects.Folder) tableView {
	v := tableView{Folder: f, searched: filesByName(f), purged: p.mentioning(f), verdicts: map[int][]verdictAt{}}
	add := func(place, cause, remedy string) {
		v.obstacles = append(v.obstacles, report.Finding{Place: place, Cause: cause, Remedy: remedy})
	}
	for _, problem := range f.Problems {
		add(f.Label(), "it could not be searched in full: "+fault.From(problem).Error(), "repair the table, or drop it and delete its files")
	}
	filled := map[string]bool{}
	for _, file := range p.swept[f.ID] {
		if len(file.Result.Mentions) > 0 {
			v.mentioning = append(v.mentioning, file)
		}
		for column, any := range file.Filled {
			filled[column] = filled[column] || any && !subjects.IsLog(file.Name)
		}
		if file.Err != nil && len(file.Result.Mentions) == 0 {
			add(fileIn(f, file.Name), "it cannot be read: "+fault.From(file.Err).Error(), "remove the file, or replace it by one that can be read")
		}
	}
	for _, file := range f.Files {
		for column, value := range file.Partition() {
			filled[column] = filled[column] || value != ""
		}
		for _, h := range file.Hits {
			for _, verdict := range h.Verdicts {
				v.verdicts[verdict.Person] = append(v.verdicts[verdict.Person], verdictAt{verdict, h.Live})
			}
		}
	}
	for _, place := range f.Personal {
		if filled[place.Column] && !p.expires() && !f.Reachable(place) && f.ExemptReason(place) == "" {
			add(f.ColumnName(place), "it holds personal data, and nothing links its rows to a subject",
				"tag a column `subject`, add a key with ON ERASE, or tag this one `erasure_exempt` with the reason")
		}
	}
	return v
}

// fileIn leaves out a file's folders, which can be partition values.
func fileIn(f *subjects.Folder, name string) string {
	return f.Label() + ", file " + path.Base(name)
}

func (a account) obstacle(place, cause, remedy string) {
	if finding := (report.Finding{Place: place, Cause: cause, Remedy: remedy}); !slices.Contains(a.Obstacles, finding) {
		a.Obstacles = append(a.Obstacles, finding)
	}
}

func (a account) keep(place, cause, remedy string) {
	a.Kept = append(a.Kept, report.Finding{Place: place, Cause: cause, Remedy: remedy})
}

func (a account) table(v tableView) {
	name := v.Label()
	for _, o := range v.obstacles {
		a.obstacle(o.Place, o.Cause, o.Remedy)
	}
	if !a.planning && v.Snapshot != nil {
		version := int64(-1)
		if v.Snapshot.Snapshot != nil {
			version = v.Snapshot.Version()
		}
		a.Verified = append(a.Verified, report.Version{Table: name, Version: version})
	}
	t, left, suspects := report.Table{Name: name}, 0, 0
	for _, verdict := range v.verdicts[a.person] {
		switch {
		case verdict.Changes():
			left++
		case verdict.Relation == subjects.Suspect:
			suspects++
		case verdict.Fate == subjects.Kept && verdict.live:
			t.Kept++
		}
	}
	trail, stuck := a.trail.Trail.Tables[v.ID], a.stuck[v.ID]
	if trail != nil {
		t.History, t.Files = trail.History, len(trail.Files)
		for _, rows := range trail.Files {
			t.Add(rows)
		}
	}
	switch held := a.held[v.ID]; {
	case held != nil && trail != nil:
		a.obstacle(name, "it has rows that are under "+held.Explain(), holdRemedy)
		if a.holds.Table(v.ID) != nil && left > 0 {
			t.Rows = report.Rows{}
		}
		t.Files = 0
	case stuck != nil:
		a.obstacle(name, "it cannot be changed: "+fault.From(stuck).Error(), "remove the cause")
		t.Rows, t.Files = report.Rows{}, 0
	case left > 0 && !a.planning:
		a.obstacle(name, fmt.Sprintf("%d rows of the person's are still in its files", left), "find out what keeps writing them")
	}
	if n := a.uploads[v.ID]; n > 0 && trail == nil {
		a.obstacle(name, fmt.Sprintf("%d uploads to it are unfinished, and cannot be searched", n), "wait for them to end, or abort them")
	}
	if suspects > 0 {
		a.obstacle(name, fmt.Sprintf("%d rows may be the person's: they hold a key of theirs, in a column that was also filled from elsewhere", suspects),
			"declare the column a foreign key with ON ERASE, or delete those rows and VACUUM")
	}
	if t.Kept > 0 {
		a.keep(name, fmt.Sprintf("%d rows of the person's stay, by ON ERASE KEEP", t.Kept), "")
	}
	if trail != nil || t.Kept > 0 {
		t.Mode = cmp.Or(t.Mode, map[bool]string{true: "keep", false: "vacuum"}[purge.Keeps(v.Folder)])
		t.VersionsLost, t.ChangesLost = append(report.Spans{}, t.VersionsLost...), append(report.Spans{}, t.ChangesLost...)
		a.Tables = append(a.Tables, t)
	}
	if a.mentions(v); !a.expires() {
		a.unsearched(v, trail != nil || t.Kept > 0)
	}
}

// unsearched says which parts of a table were left out on purpose.
func (a account) unsearched(v tableView, found bool) {
	for _, place := range v.Personal {
		if reason := v.ExemptReason(place); reason != "" && (found || !v.Reachable(place)) {
			a.keep(v.ColumnName(place), "it is exempt: "+reason, "")
		}
	}
	for _, key := range v.Unfollowed {
		if a.trail.Trail.Tables[key.Parent] != nil {
			a.keep(v.Label(), "its key "+key.Name+" has no ON ERASE, so it is not followed", "add the key again with ON ERASE")
		}
	}
	types := a.graph.IdentityTypes(v.Table)
	if !found && len(types) > 0 && !slices.ContainsFunc(types, func(kind string) bool { return a.trail.Trail.Person.Identities[kind] != nil }) {
		a.keep(v.Label(), "its rows are found by "+strings.Join(types, " or ")+", and the request gave none", "file a request with that identity too")
	}
}

// tokens reports places of which nobody has said whether they hold tokens.
func (a account) tokens(places []catalog.Place, cause string) {
	for _, f := range a.folders {
		for _, place := range f.Personal {
			if slices.Contains(places, place) {
				a.obstacle(f.ColumnName(place), cause, subjects.TokensRemedy)
			}
		}
	}
}

// unswept names the identities too short to look for in free text.
func (a account) unswept() {
	for _, kind := range slices.Sorted(maps.Keys(a.trail.Trail.Person.Identities)) {
		if !slices.ContainsFunc(a.trail.Trail.Person.Identities[kind].List(), mention.Distinctive) {
			a.keep("untagged columns", "the "+kind+" is too short to be told from other text, so it was looked for only where tags and keys lead", "")
		}
	}
}

// withhold keeps a report from naming anyone through the name of a file or an object.
func (a account) withhold() {
	finder := a.loose()
	hide := func(texts ...*string) {
		for _, text := range texts {
			if finder.Any([]byte(*text)) {
				*text = report.Withheld
			}
		}
	}
	for _, findings := range [][]report.Finding{a.Obstacles, a.Kept} {
		for i := range findings {
			hide(&findings[i].Place, &findings[i].Cause, &findings[i].Remedy)
		}
	}
	for i := range a.Tables {
		hide(&a.Tables[i].Name)
	}
	for i := range a.Verified {
		hide(&a.Verified[i].Table)
	}
	for i := range a.OutOfReach {
		hide(&a.OutOfReach[i])
	}
}
