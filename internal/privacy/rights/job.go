package rights

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/govd/govd/audit"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/privacy/findings"
	"github.com/govd/govd/internal/privacy/recipients"
	"github.com/govd/govd/internal/privacy/report"
	"github.com/govd/govd/internal/privacy/requests/store"
	"github.com/govd/govd/internal/privacy/rows"
	"github.com/govd/govd/internal/privacy/subjects"
	"github.com/govd/govd/internal/privacy/subjects/graph"
)

// errWithdrawn ends the work on a request that was cancelled, refused or closed by an erasure.
var errWithdrawn = fault.New(fault.Conflict, "the request ended meanwhile")

// job is one attempt at one request. Any part of it can be repeated.
type job struct {
	*Service
	*store.Case

	// search may be shared with other jobs. person is this one's index among its People.
	search *subjects.Search
	person int
	graph  *graph.Graph
	// folders have only the hits and verdicts that concern this job's person.
	folders []*subjects.Folder
	orphans []subjects.Orphans
	// earlier has, by table, the rows for an archive that are not in the latest version.
	earlier map[string][]earlierRow
}

// run carries out an access, portability or rectification request.
func (j *job) run(ctx context.Context) (err error) {
	if j.Record, err = j.requests.Store.SubjectRecord(ctx, j.gate.DB, j.ID); fault.Is(err, fault.NotFound) {
		return errWithdrawn
	} else if err != nil {
		return err
	}
	j.search = j.newSearch(j.Record.Person)
	if j.search.ReadAll = j.ReadAll; j.Type == store.Rectification {
		j.search.Successions = j.earlierSuccessions
	}
	if err := j.find(ctx); err != nil {
		return err
	}
	merging, err := j.questionNewIdentities(ctx)
	if err != nil {
		return err
	}
	if j.awaitsApproval(findings.Extents(j.search, j.folders)[0], merging) {
		return j.save(ctx, nil, "awaitApproval")
	}
	j.search.DropShared()
	j.Status = store.InProgress
	if err := j.save(ctx, j.Record, "prepare"); err != nil {
		return err
	}
	switch {
	case j.Exports():
		err = j.step(ctx, "export", j.export)
	case j.Type == store.Rectification:
		err = j.rectify(ctx)
	}
	if err != nil {
		return err
	}
	j.conclude()
	if err := j.save(ctx, j.Record, "complete"); err != nil || j.Open {
		return err
	}
	return j.gate.DB.Scrub(ctx)
}

// awaitsApproval reports whether an officer must approve the request first, and if so sets it to wait. reason, if not
// empty, is a cause for asking that the search does not know.
func (j *job) awaitsApproval(extent store.Extent, reason string) bool {
	question := cmp.Or(j.search.Question(j.person).Text, reason)
	if j.Report.Approval = findings.Approval(j.Request, extent, j.orWithheld(question)); j.Report.Approval == "" {
		return false
	}
	j.Step, j.Planned, j.ApprovedBy, j.Report.Expected = store.AwaitingApproval, extent, "", j.outcome()
	return true
}

func (j *job) outcome() string {
	switch {
	case len(j.Report.Obstacles) > 0:
		return report.Partial
	case len(j.Report.Tables) == 0:
		return report.NotFound
	}
	return report.Fulfilled
}

// conclude gives the request its outcome, without storing it.
func (j *job) conclude() {
	j.Complete(j.outcome())
	j.Record.Person.Settled = j.Planned.People <= 1 && !j.Restricts()
	j.Open = j.Restricts() || j.Outcome == report.Partial || j.Exports() && j.Outcome == report.Fulfilled
	if j.Exports() && j.Open {
		j.Expires = j.Completed.Add(j.ExportLifetime)
	}
}

// step runs between two records in the audit log: its start and its outcome.
func (j *job) step(ctx context.Context, name string, run func(context.Context, *gate.Permit) error) error {
	return j.gate.Unattended(ctx, gate.Call{Service: "privacy", Action: j.Type + "." + name}, func(r *gate.Request) {
		r.Note("requests", j.ID)
		for _, f := range j.folders {
			if name != "search" && len(theirRows(f))+len(j.earlier[f.ID]) > 0 {
				r.NoteObject(f.Object)
			}
		}
	}, run)
}

// save stores the request, and the subject record unless that is nil, with an audit event.
func (j *job) save(ctx context.Context, record *store.SubjectRecord, step string) error {
	return j.gate.DB.Update(ctx, func(tx *metastore.Tx) error { return j.saveIn(ctx, tx, record, step) })
}

func (j *job) saveIn(ctx context.Context, tx *metastore.Tx, record *store.SubjectRecord, step string) error {
	if latest, err := store.Get(ctx, tx, j.ID); err != nil {
		return err
	} else if latest.Ended() {
		return errWithdrawn
	}
	e := audit.Event{Service: "privacy", Action: j.Type + "." + step, ActorName: "govd", Params: map[string]string{"requests": j.ID}}
	if j.Ended() {
		e.Params["outcome"] = j.Outcome
	}
	return errors.Join(j.requests.Store.Save(ctx, tx, j.Request, record), j.gate.Audit.RecordIn(ctx, tx, e))
}

func (j *job) obstacle(place, cause, remedy string) {
	j.addObstacles(report.Finding{Place: place, Cause: cause, Remedy: remedy})
}

func (j *job) addObstacles(all ...report.Finding) { j.addFindings(&j.Report.Obstacles, all) }
func (j *job) addKept(all ...report.Finding)      { j.addFindings(&j.Report.Kept, all) }

// addFindings adds findings to one of the report's lists, without any text that identifies the person.
func (j *job) addFindings(list *[]report.Finding, all []report.Finding) {
	for _, f := range all {
		f.Place, f.Cause, f.Remedy = j.orWithheld(f.Place), j.orWithheld(f.Cause), j.orWithheld(f.Remedy)
		*list = report.AddOnce(*list, f)
	}
}

// find searches, and starts the report afresh.
func (j *job) find(ctx context.Context) error {
	err := j.step(ctx, "search", func(ctx context.Context, p *gate.Permit) (err error) {
		if j.graph, err = graph.Load(ctx, j.gate.DB); err == nil {
			j.folders, err = j.search.Run(ctx, p.Raw(), j.graph)
		}
		if err == nil && j.Type != store.Rectification {
			j.orphans, err = j.search.Orphans(ctx, j.folders, func(subjects.RowKey) bool { return false })
		}
		j.earlier = map[string][]earlierRow{}
		for _, f := range j.folders {
			if err == nil && j.Exports() && f.State == catalog.Live {
				j.earlier[f.ID], err = earlierRows(ctx, f)
				err = f.Note(err)
			}
		}
		return err
	})
	if err != nil {
		return err
	}
	j.folders = liveFolders(j.folders)
	unclaimed, err := j.search.UnclaimedTokens(ctx, j.folders)
	if err != nil {
		return err
	}
	ledger, err := recipients.Read(ctx, j.gate.DB)
	if err != nil {
		return err
	}
	return j.startReport(ctx, unclaimed[0], ledger)
}

func liveFolders(folders []*subjects.Folder) []*subjects.Folder {
	return slices.DeleteFunc(folders, func(f *subjects.Folder) bool { return f.State != catalog.Live })
}

// startReport replaces the report with what the search has found. unclaimed are the person's UnclaimedTokens.
func (j *job) startReport(ctx context.Context, unclaimed []catalog.Place, ledger *recipients.Ledger) (err error) {
	j.Report, j.Record.Questions = report.New(), nil
	j.Report.IdentitiesFound, j.Report.Kept = j.Record.Person.FoundIdentities(),
		append(j.Report.Kept, findings.Unfollowed(j.Record.Person)...)
	for _, f := range j.folders {
		j.reportTable(f)
		j.openQuestions(f)
	}
	for _, f := range j.folders {
		if len(j.Report.Tables) == 0 && len(j.Report.Obstacles) == 0 && j.search.Mentioned(j.person, f.ID) {
			j.addObstacles(report.Finding{Place: f.Label(), Code: report.InDoubt,
				Cause:  "rows that seem someone else's hold an identity of the person's, who has no row of their own",
				Remedy: "tag the column `subject` if it says whose row it is, or answer from `govd find`"})
		}
	}
	if j.Exports() {
		err = j.reportTexts(ctx)
	} else if j.Restricts() {
		err = j.reportUnhidden(ctx)
	}
	for _, place := range unclaimed {
		j.addObstacles(report.Finding{Place: j.folder(place.Object).ColumnName(place), Code: report.MaybeToken,
			Cause: "it holds a token of the person's, or someone's value that equals one", Remedy: subjects.TokensRemedy})
	}
	return cmp.Or(err, j.reportRecipients(ctx, ledger))
}

// reportTable adds to the report what the search says of one table.
func (j *job) reportTable(f *subjects.Folder) {
	name := j.orWithheld(f.Label())
	// A correction may have taken away the identity that led to the rows.
	if found := theirRows(f); len(found)+len(j.earlier[f.ID]) > 0 || j.corrected(f.ID) > 0 {
		j.Report.Tables = append(j.Report.Tables, report.Table{Name: name, Found: int64(len(found)), Corrected: j.corrected(f.ID),
			Rows: report.Rows{Old: int64(len(j.earlier[f.ID]))}, History: report.History{VersionsLost: report.Spans{},
				ChangesLost: report.Spans{}}})
	}
	for _, problem := range f.Problems {
		if f.AboutPeople() {
			j.addObstacles(findings.Unreadable(f, problem, "repair the table"))
		}
	}
	for _, file := range f.Files {
		if slices.ContainsFunc(file.Hits, func(h *subjects.Hit) bool {
			return h.Live && len(h.Verdicts) > 0 && h.Verdicts[0].Relation == subjects.Suspect
		}) {
			j.addObstacles(report.Finding{Place: name, Code: report.InDoubt,
				Cause:  "rows may be the person's: they hold a key of theirs, in a column that was also filled from elsewhere",
				Remedy: "declare the column a foreign key with ON ERASE"})
		}
	}
	for _, key := range f.Unfollowed {
		if parent := j.folder(key.Parent); parent != nil && len(theirRows(parent)) > 0 {
			j.addKept(findings.KeyNotFollowed(f, key))
		}
	}
}

// openQuestions reports the rows of a table that may be the person's, and were left.
func (j *job) openQuestions(f *subjects.Folder) {
	doubts, filled := findings.Tally{}, false
	for _, file := range f.Files {
		filled = filled || file.Live >= 0
		for _, h := range file.Hits {
			if h.Live && len(h.Verdicts) > 0 && h.Verdicts[0].Doubt != nil && !j.holdsCorrectedValue(f, file, h) {
				doubts.Add(h.Verdicts[0].Doubt, true)
			}
		}
	}
	j.addObstacles(findings.Doubts(j.Case, f, doubts)...)
	j.addObstacles(findings.Orphans(j.Case, f, j.orphans)...)
	for _, place := range f.Personal {
		if finding, obstructs := findings.Unreachable(f, place, j.Record.Person); obstructs && filled && j.Type != store.Rectification {
			j.addObstacles(finding)
		}
	}
	if finding, excluded := findings.Decided(f, j.Record.Person); excluded {
		j.addKept(finding)
	}
	if finding, unsearched := findings.Unsearched(j.graph, f, j.Record.Person); unsearched && len(theirRows(f)) == 0 {
		j.addKept(finding)
	}
}

// orWithheld returns name, or report.Withheld if name identifies the person. Reports are kept permanently.
func (j *job) orWithheld(name string) string {
	if j.Record.Person.NamedIn(name) {
		return report.Withheld
	}
	return name
}

// theirRows gives the verdicts on the live rows that are about the person.
func theirRows(f *subjects.Folder) map[rows.Address]subjects.Verdict {
	found := map[rows.Address]subjects.Verdict{}
	for file, h := range f.Hits() {
		if h.Live && len(h.Verdicts) > 0 && h.Verdicts[0].About() {
			found[rows.Address{File: int64(file.Live), Row: h.Row}] = h.Verdicts[0]
		}
	}
	return found
}
