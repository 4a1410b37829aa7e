package rights

import (
	"context"
	"maps"
	"slices"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/privacy/findings"
	"github.com/govd/govd/internal/privacy/report"
	"github.com/govd/govd/internal/privacy/requests/store"
	"github.com/govd/govd/internal/privacy/subjects"
	"github.com/govd/govd/internal/privacy/textsearch"
	"github.com/govd/govd/pii/identifier"
)

// reportLeftovers searches the latest version of every table, whatever its tags, for the old identities that were
// corrected, and reports them. stale says that tables have changed since the last search.
func (j *job) reportLeftovers(ctx context.Context, stale bool) error {
	wrong, kinds, err := j.wrongIdentities(ctx)
	if err != nil || len(kinds) == 0 {
		return err
	}
	return j.step(ctx, "verify", func(ctx context.Context, p *gate.Permit) (err error) {
		folders := j.folders
		if stale {
			if folders, err = j.search.Run(ctx, p.Raw(), j.graph); err != nil {
				return err
			}
		}
		for _, f := range folders {
			if f.State != catalog.Live {
				continue
			}
			err := j.reportMentions(ctx, f, wrong, kinds)
			if err != nil && !subjects.Lasting(err) {
				return err
			} else if err != nil {
				j.addObstacles(findings.Unreadable(f, err, "repair the table"))
			}
		}
		return nil
	})
}

// wrongIdentities gathers the identities that the corrections have replaced by others, with their hashes and tokens.
func (j *job) wrongIdentities(ctx context.Context) (wrong *textsearch.Set, kinds []string, err error) {
	wrong, earlier := textsearch.New(), subjects.NewPerson()
	for i := range j.Record.Corrections {
		c := &j.Record.Corrections[i]
		for _, kind := range slices.DeleteFunc(j.kinds(c), func(kind string) bool { return !j.identifies(kind) }) {
			values, err := j.replacedIdentities(ctx, c, kind)
			if err != nil {
				return nil, nil, err
			}
			for _, value := range values {
				if wrong.AddIdentity(kind, value, 0) {
					earlier.Identify(kind, value)
					kinds = append(kinds, kind)
				}
			}
		}
	}
	for kind := range earlier.Identities {
		forms, tokens, err := j.search.Encoder.Forms(ctx, j.graph, earlier, kind)
		if err != nil {
			return nil, nil, err
		}
		for _, form := range slices.Concat(forms, tokens) {
			if subjects.Unmistakable(form) {
				wrong.Add(form, 0)
			}
		}
	}
	return wrong, kinds, nil
}

// replacedIdentities returns a correction's wrong values in clear text. It omits values that are only another
// spelling of the right one.
func (j *job) replacedIdentities(ctx context.Context, c *store.Correction, kind string) (values []string, err error) {
	if c.Seal == "" {
		for _, value := range c.Replaced {
			if !saysNothing(value) && !j.means(c, value, c.Value) {
				values = append(values, *value)
			}
		}
		return values, nil
	}
	for _, own := range j.Record.Person.Identities[kind].List() {
		sealed, err := j.repeat(ctx, catalog.Steps(c.Seal), 0, func(s string) string { return s }, &own, false)
		if err != nil {
			return nil, err
		}
		if sealed != nil && among(c.Replaced, sealed) {
			values = append(values, own)
		}
	}
	return values, nil
}

// reportMentions names each column whose live rows still hold a wrong identity. That is no
// obstacle where it is another person's own, as a household's phone may be.
func (j *job) reportMentions(ctx context.Context, f *subjects.Folder, wrong *textsearch.Set, kinds []string) error {
	mentionable, finder := j.search.Mentionable(ctx, wrong), wrong.Finder()
	left, others := map[string]int{}, map[string]int{}
	for _, file := range f.Files {
		if file.Live < 0 || !mentionable(file) {
			continue
		}
		passages, err := file.Passages(ctx, func(column string) bool { _, current := f.Field(column); return current }, finder.Any)
		if err != nil {
			return err
		}
		for _, passage := range passages {
			v, name := passage.Verdict(0), f.ColumnName(passage.Place.Whole())
			switch {
			case !passage.Live:
			case (v == nil || v.Relation == subjects.Linked) && f.Reachable(passage.Place) &&
				holdsOnly(f, passage, kinds, j.Record.Corrections):
				others[name] += len(passage.Texts())
			default:
				left[name] += len(passage.Texts())
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(left)) {
		j.obstacle(name, report.Counted(left[name], "values still hold an identity that was corrected"),
			"UPDATE them, or tag the column with its type if it holds the person's own, and retry; if they are right "+
				"as they are, close this request")
	}
	for _, name := range slices.Sorted(maps.Keys(others)) {
		j.addKept(report.Finding{Place: name,
			Cause: report.Counted(others[name],
				"values in other people's rows are the identity that was corrected, and will be left alone")})
	}
	return nil
}

// holdsOnly reports whether a passage is nothing but wrong identities, at a place that is tagged with their type.
func holdsOnly(f *subjects.Folder, passage *subjects.Passage, kinds []string, corrections []store.Correction) bool {
	isWrong := func(text []byte) bool {
		for _, kind := range kindsAt(f.Table, passage.Place) {
			for _, c := range corrections {
				if slices.Contains(kinds, kind) && slices.ContainsFunc(c.Replaced,
					func(old *string) bool { return old != nil && identifier.Same(kind, *old, string(text)) }) {
					return true
				}
			}
		}
		return false
	}
	return !slices.ContainsFunc(passage.Texts(), func(text []byte) bool { return !isWrong(text) })
}
