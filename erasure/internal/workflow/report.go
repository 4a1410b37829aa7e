package workflow

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"

	"github.com/govd/govd/erasure/internal/purge"
	"github.com/govd/govd/erasure/internal/verify"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/privacy/findings"
	"github.com/govd/govd/internal/privacy/recipients"
	"github.com/govd/govd/internal/privacy/report"
	"github.com/govd/govd/internal/privacy/subjects"
	"github.com/govd/govd/internal/privacy/textsearch"
	"github.com/govd/govd/internal/storage"
)

func (p *Pass) loose() *textsearch.Finder {
	finder := p.needles.Data.Finder()
	finder.Loose = true
	return finder
}

// reportBuilder builds one case's report.
type reportBuilder struct {
	*Pass
	*report.Report
	person  int
	request *Case
	// planning is set if what the search found has yet to be removed.
	planning bool
}

// report gives each case its Report, from the last search and sweep.
func (p *Pass) report(ctx context.Context, planning bool) error {
	texts, err := verify.Catalog(ctx, p.Gate.DB, p.needles)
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
	ledger, err := recipients.Read(ctx, p.Gate.DB)
	if err != nil {
		return err
	}
	holders := &outsideFindings{}
	views := make([]tableView, len(p.folders))
	for i, f := range p.folders {
		views[i] = p.view(f)
		if views[i].unsure, err = p.countUnsure(ctx, f, planning); err != nil {
			return err
		}
	}
	for i, c := range p.cases {
		a := reportBuilder{p, report.New(), i, c, planning}
		a.Kept, a.VaultEntries = append(append(a.Kept, c.Record.Kept...), findings.Unfollowed(c.Record.Person)...), c.Record.VaultEntries
		a.IdentitiesFound, c.Record.Questions = c.Record.Person.FoundIdentities(), nil
		for _, view := range views {
			if _, limited := c.Record.Expiry[view.ID]; limited || !p.expires() {
				a.table(view)
			}
		}
		for _, text := range texts {
			if text.Person == i && (!planning || text.Object.State != catalog.Dropped) {
				a.obstacle(text.Object.String(), "its "+text.What+" mention the person", "change or drop it")
			}
		}
		a.tokens(unclaimed[i], "it holds a token of the person's, or someone's value that equals one")
		a.tokens(p.tokenDoubts[c], "a value of the person's equals a token, whose vault entry may be theirs or someone else's")
		if a.ReadsEveryFile = planning && !p.expires() && !p.sweeper.UsesIndex(); p.unpruned != nil {
			a.obstacle("the index", "entries of files that are gone cannot be deleted: "+fault.From(p.unpruned).Error(),
				"let govd delete files in its folder `index`")
		}
		a.sources(sources)
		a.staleTables()
		a.shortIdentities()
		if err := a.holders(ctx, holders); err != nil {
			return err
		}
		if a.Recipients, c.Audience, err = ledger.Name(ctx, c.Record.Trail); err != nil {
			return err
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
	mentioning []verify.File
	// cleared counts the swept files that were not read.
	cleared int
	// verdicts has each person's rows.
	verdicts map[int][]verdictAt
	// obstacles apply to every case.
	obstacles []report.Finding
	// unlinked are the personal places that hold a value, and whose rows nothing links to a subject.
	unlinked []catalog.Place
	// unsure counts, by person and column, the texts that may be about them or someone else.
	unsure map[int]map[string]tally
}

type verdictAt struct {
	subjects.Verdict
	live bool
	// going is set if the row is not live and the purge will delete its whole file.
	going bool
}

func (p *Pass) view(f *subjects.Folder) tableView {
	v := tableView{Folder: f, searched: f.FilesByName(), purged: p.mentioning(f), verdicts: map[int][]verdictAt{}}
	for _, problem := range f.Problems {
		v.obstacles = append(v.obstacles,
			findings.Unreadable(f, problem, storage.Remedy(problem, "repair the table, or drop it and delete its files")))
	}
	filled := map[string]bool{}
	for _, file := range p.swept[f.ID] {
		if file.Cleared {
			v.cleared++
		}
		if len(file.Mentions) > 0 {
			v.mentioning = append(v.mentioning, file)
		}
		for column, any := range file.Filled {
			filled[column] = filled[column] || any && !subjects.IsLog(file.Name)
		}
		if file.Err != nil && len(file.Mentions) == 0 {
			v.obstacles = append(v.obstacles, report.Finding{Place: fileIn(f, file.Name),
				Cause:  "it cannot be read: " + fault.From(file.Err).Error(),
				Remedy: storage.Remedy(file.Err, "remove the file, or replace it by one that can be read")})
		}
	}
	for _, file := range f.Files {
		for column, value := range file.Partition() {
			filled[column] = filled[column] || value != ""
		}
		removed := !p.blocked(f.ID) && (!purge.Keeps(f) || file.Named == nil) && file.Changes()
		for _, h := range file.Hits {
			for _, verdict := range h.Verdicts {
				v.verdicts[verdict.Person] = append(v.verdicts[verdict.Person], verdictAt{verdict, h.Live, removed && !h.Live})
			}
		}
	}
	for _, place := range f.Personal {
		if filled[place.Column] && !p.expires() && !f.Reachable(place) {
			v.unlinked = append(v.unlinked, place)
		}
	}
	return v
}

// fileIn names a file for a report. It leaves out the file's folders, whose names can hold partition values.
func fileIn(f *subjects.Folder, name string) string {
	return f.Label() + ", file " + path.Base(name)
}

func (a reportBuilder) obstacle(place, cause, remedy string) {
	a.Obstacles = report.AddOnce(a.Obstacles, report.Finding{Place: place, Cause: cause, Remedy: remedy})
}

// mentionsIn adds an obstacle that `govd request redact` can remove.
func (a reportBuilder) mentionsIn(column, cause, remedy string) {
	a.Obstacles = report.AddOnce(a.Obstacles, report.Finding{Place: column, Cause: cause, Remedy: remedy, Code: report.Mentions})
}

func (a reportBuilder) keep(place, cause, remedy string) {
	a.Kept = report.AddOnce(a.Kept, report.Finding{Place: place, Cause: cause, Remedy: remedy})
}

func (a reportBuilder) table(v tableView) {
	name := v.Label()
	for _, o := range v.obstacles {
		a.Obstacles = report.AddOnce(a.Obstacles, o)
	}
	a.openQuestions(v)
	a.unsure(v)
	if !a.planning && v.Snapshot != nil {
		version := int64(-1)
		if v.Snapshot.Snapshot != nil {
			version = v.Snapshot.Version()
		}
		a.Verified = append(a.Verified, report.Version{Table: name, Version: version,
			FilesRead: len(a.swept[v.ID]) - v.cleared, FilesCleared: v.cleared})
	}
	t, left, live, suspects := newTable(v.Folder), 0, int64(0), 0
	for _, verdict := range v.verdicts[a.person] {
		switch {
		case verdict.Changes():
			if left++; verdict.live {
				live++
			}
		case verdict.Relation == subjects.Suspect:
			suspects++
		case verdict.Fate == subjects.Kept && verdict.live:
			t.Kept++
		}
	}
	record, stuck := a.request.Record.Tables[v.ID], a.stuck[v.ID]
	if record != nil {
		t.Mode, t.Notes, t.Files = cmp.Or(record.History.Mode, t.Mode), record.History.Notes, len(record.Files)
		t.VersionsLost, t.ChangesLost = append(t.VersionsLost, record.History.VersionsLost...),
			append(t.ChangesLost, record.History.ChangesLost...)
		for _, rows := range record.Files {
			t.Add(rows)
		}
	}
	switch held := a.held[v.ID]; {
	case held != nil && record != nil:
		a.obstacle(name, "it has rows that are under "+held.String(), holdRemedy)
		if a.holds.Table(v.ID) != nil && left > 0 {
			t.Rows, t.Held = report.Rows{}, live
		}
		t.Files = 0
	case stuck != nil:
		a.obstacle(name, "it cannot be changed: "+fault.From(stuck).Error(), "remove the cause")
		t.Rows, t.Files = report.Rows{}, 0
	case left > 0 && !a.planning:
		a.obstacle(name, report.Counted(left, "rows of the person's are still in its files"), "find out what keeps writing them")
	}
	if n := a.uploads[v.ID]; n > 0 && record == nil {
		a.obstacle(name, report.Counted(n, "uploads to it are unfinished, and cannot be searched"), "wait for them to end, or abort them")
	}
	if suspects > 0 {
		a.obstacle(name, report.Counted(suspects,
			"rows may be the person's, by a key of theirs in a column that was also filled from elsewhere"),
			"declare the column a foreign key with ON ERASE, or delete those rows and VACUUM")
	}
	if t.Kept > 0 {
		a.keep(name, report.Counted(t.Kept, "rows of the person's stay, by ON ERASE KEEP"), "")
	}
	if record != nil || t.Kept > 0 {
		a.Tables = append(a.Tables, t)
	}
	if a.mentions(v); !a.expires() {
		a.unsearched(v, record != nil || t.Kept > 0)
	}
}

// newTable is a table's part of a report, with no rows yet.
func newTable(f *subjects.Folder) report.Table {
	history := report.History{Mode: purge.ModeOf(f), VersionsLost: report.Spans{}, ChangesLost: report.Spans{}}
	return report.Table{Name: f.Label(), History: history}
}

// openQuestions reports the rows of a table that may be the person's, and were left.
func (a reportBuilder) openQuestions(v tableView) {
	c, doubts := a.request, findings.Tally{}
	for _, verdict := range v.verdicts[a.person] {
		if verdict.Doubt != nil && (!a.planning || !verdict.going) {
			doubts.Add(verdict.Doubt, verdict.live)
		}
	}
	a.Obstacles = append(a.Obstacles, findings.Doubts(c, v.Folder, doubts)...)
	if c.Record.Orphaned[subjects.Key(v.ID)] {
		a.Obstacles = append(a.Obstacles, findings.Orphans(c, v.Folder, a.orphans)...)
	}
	for _, place := range v.unlinked {
		if finding, obstructs := findings.Unreachable(v.Folder, place, c.Record.Person); obstructs {
			a.Obstacles = append(a.Obstacles, finding)
		}
	}
	if finding, excluded := findings.Decided(v.Folder, c.Record.Person); excluded {
		a.Kept = append(a.Kept, finding)
	}
}

// unsearched says which parts of a table were left out on purpose.
func (a reportBuilder) unsearched(v tableView, found bool) {
	for _, place := range v.Personal {
		if reason := v.ExemptReason(place); reason != "" && (found || !v.Reachable(place)) {
			a.keep(v.ColumnName(place), "it is exempt: "+reason, "")
		}
	}
	for _, key := range v.Unfollowed {
		if a.request.Record.Tables[key.Parent] != nil {
			a.Kept = append(a.Kept, findings.KeyNotFollowed(v.Folder, key))
		}
	}
	if finding, unsearched := findings.Unsearched(a.graph, v.Folder, a.request.Record.Person); unsearched && !found {
		a.Kept = append(a.Kept, finding)
	}
}

// tokens reports as obstacles the places for which nobody has declared whether they hold tokens.
func (a reportBuilder) tokens(places []catalog.Place, cause string) {
	for _, f := range a.folders {
		for _, place := range f.Personal {
			if slices.Contains(places, place) {
				a.obstacle(f.ColumnName(place), cause, subjects.TokensRemedy)
			}
		}
	}
}

// shortIdentities names the identities too short to look for in free text.
func (a reportBuilder) shortIdentities() {
	for _, kind := range slices.Sorted(maps.Keys(a.request.Record.Person.Identities)) {
		if !slices.ContainsFunc(a.request.Record.Person.Identities[kind].List(), textsearch.Distinctive) {
			a.keep("untagged columns",
				"the "+kind+" is too short to be told from other text, so it was looked for only where tags and keys lead", "")
		}
	}
}

// withhold replaces each text in the report that mentions any of the people, as a file's or an object's name can.
func (a reportBuilder) withhold() {
	finder := a.loose()
	hide := func(texts ...*string) {
		for _, text := range texts {
			if finder.Any([]byte(*text)) {
				*text = report.Withheld
			}
		}
	}
	for _, list := range [][]report.Finding{a.Obstacles, a.Kept} {
		for i := range list {
			hide(&list[i].Place, &list[i].Cause, &list[i].Remedy)
		}
	}
	for i := range a.Tables {
		hide(&a.Tables[i].Name)
	}
	for i := range a.Verified {
		hide(&a.Verified[i].Table)
	}
	for i := range a.Recipients {
		hide(&a.Recipients[i].Name, &a.Recipients[i].Table)
	}
	for i := range a.OutOfReach {
		hide(&a.OutOfReach[i])
	}
}
