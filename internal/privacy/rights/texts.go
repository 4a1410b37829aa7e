package rights

import (
	"context"
	"maps"
	"slices"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/privacy/findings"
	"github.com/govd/govd/internal/privacy/report"
	"github.com/govd/govd/internal/privacy/subjects"
	"github.com/govd/govd/internal/privacy/textsearch"
)

// reportTexts names the `pii` texts that mention the person in rows that are not theirs, which an archive
// leaves out. For someone who has no row at all they are an obstacle, since `not_found` would be untrue.
func (j *job) reportTexts(ctx context.Context) error {
	identities := textsearch.New()
	for _, id := range j.Record.Person.Identifiers {
		for _, value := range id.Values() {
			if id.Names() && identities.AddIdentity(id.Type, value, 0) {
				identities.RequireEvidence(id.Type, value)
			}
		}
	}
	const remedy = "read them, and send the person what is about them"
	mentionable := j.search.Mentionable(ctx, identities)
	for _, f := range j.folders {
		counts, err := countMentions(ctx, f, mentionable, identities.Finder())
		if err != nil && !subjects.Lasting(err) {
			return err
		} else if err != nil {
			j.addObstacles(report.Finding{Place: f.Label(), Code: report.Unreadable,
				Cause: "its texts could not be searched in full", Remedy: "repair the table"})
		}
		for _, column := range slices.Sorted(maps.Keys(counts)) {
			cause := report.Counted(counts[column], "texts mention the person outside their own rows, and will not be in the archive")
			if len(j.Report.Tables) == 0 {
				j.obstacle(column, cause, remedy+"; then close this request")
			} else {
				j.addKept(report.Finding{Place: column, Cause: cause, Remedy: remedy})
			}
		}
	}
	return nil
}

// countMentions counts those texts in a table's latest version, by the full name of their column.
func countMentions(ctx context.Context, f *subjects.Folder, mentionable func(*subjects.File) bool,
	finder *textsearch.Finder) (map[string]int, error) {
	counts, columns := map[string]int{}, map[string]bool{}
	for _, place := range f.Tagged(catalog.TagPII) {
		if findings.IsText(f.Holds(place)) {
			columns[place.Column] = true
		}
	}
	for _, file := range f.Files {
		if file.Live < 0 || len(columns) == 0 || !mentionable(file) {
			continue
		}
		passages, err := file.Passages(ctx, func(column string) bool { return columns[column] }, finder.Any)
		if err != nil {
			return counts, err
		}
		for _, passage := range passages {
			if v := passage.Verdict(0); passage.Live && (v == nil || !v.About() && v.Doubt == nil) {
				counts[f.ColumnName(passage.Place.Whole())] += len(passage.Texts())
			}
		}
	}
	return counts, nil
}
