package workflow

import (
	"context"
	"maps"
	"slices"

	"github.com/govd/govd/erasure/internal/purge"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/privacy/findings"
	"github.com/govd/govd/internal/privacy/report"
	"github.com/govd/govd/internal/privacy/requests/store"
	"github.com/govd/govd/internal/privacy/subjects"
)

// A privacy officer decides whether unsure texts (see unsure.go) are about the person. Texts that the officer
// includes are redacted like any other mention.

// answer returns the officer's decision on a table's unsure texts, in old versions or in the latest. A decision to
// exclude the table's rows also excludes the texts of its latest version.
func answer(record *store.SubjectRecord, table string, old bool) store.Answer {
	answers := record.Texts[table]
	if old {
		return answers.Old
	}
	if theirs, decided := record.Person.Decided[table]; decided && !theirs && answers.Latest == "" {
		return store.Excluded
	}
	return answers.Latest
}

// redactUnsure adds to a table's hits the edits that replace the unsure texts which turn out to be mentions.
func (p *Pass) redactUnsure(ctx context.Context, f *subjects.Folder, scopes map[string]map[int]scope) error {
	answered := slices.ContainsFunc(p.cases, func(c *Case) bool { return c.Record.Texts[f.ID] != store.TextAnswers{} })
	if f.State != catalog.Live || !answered && (len(scopes) == 0 || !p.needles.Data.HasPlain()) {
		return nil
	}
	texts, err := p.unsureTexts(ctx, f)
	for _, u := range texts {
		record, place, spared := p.cases[u.person].Record, u.passage.Place, f.Tagged(catalog.TagExempt)
		if answer(record, f.ID, u.old) != store.Included {
			if spared = scopes[place.Column][u.person].spared; !p.isWholeMention(f, u, scopes[place.Column][u.person]) {
				continue
			}
		}
		_, current := f.Field(place.Column)
		nested := u.file.Named == nil && inNestedTable(p.swept[f.ID], u.file.Name)
		held := p.holds.Table(f.ID) == nil && p.holds.Row(f.ID, u.file.Name, u.passage.Row) != nil
		if v := u.passage.Verdict(u.person); !current || held || nested || v != nil && !editable(v) {
			continue
		}
		finder := p.lenient()
		rewrite := func(text []byte) []byte {
			return finder.Redact(text, func(owner int) bool { return owner == u.person })
		}
		if answer(record, f.ID, u.old) != store.Included {
			rewrite = p.onlyWholeValues(rewrite)
		}
		if u.passage.Rewrite(u.person, subjects.Edit{Place: place, Rewrite: rewrite}, spared) {
			for _, text := range u.passage.Texts() { // to be cleaned from the log's statistics
				record.Table(f.ID).Remember(string(text))
			}
		}
	}
	return err
}

// isWholeMention reports whether a text consists only of the person's user name or number, in a place where that
// counts as a mention. The place must be in scope for redaction, and either an officer has named it, or its name or
// `pii` type suggests that it identifies a person.
func (p *Pass) isWholeMention(f *subjects.Folder, u unsureText, s scope) bool {
	place, record := u.passage.Place, p.cases[u.person].Record
	owners, named := p.needles.Data.PlainOwners(place.Column+"."+place.Path, u.text)
	inScope := slices.ContainsFunc(s.places, func(outer catalog.Place) bool { _, inside := place.Within(outer); return inside })
	return inScope && slices.Contains(owners, u.person) && (named || slices.Contains(record.Redact, place.Whole()) ||
		slices.ContainsFunc(kindsAt(f, place), func(kind string) bool {
			return findings.IsText(kind) || record.Person.Identities[kind] != nil
		}))
}

// onlyWholeValues limits a rewrite to texts that consist only of an identifier, so that a list's other elements
// stay as they are.
func (p *Pass) onlyWholeValues(rewrite func([]byte) []byte) func([]byte) []byte {
	set := p.needles.Data
	return func(text []byte) []byte {
		if owners, _ := set.PlainOwners("", text); owners == nil {
			return text
		}
		return rewrite(text)
	}
}

// countUnsure counts a table's unsure texts, by person and column.
func (p *Pass) countUnsure(ctx context.Context, f *subjects.Folder, planning bool) (map[int]map[string]tally, error) {
	texts, err := p.unsureTexts(ctx, f)
	counts, changes, seen := map[int]map[string]tally{}, map[*subjects.File]bool{}, map[textKey]bool{}
	for _, u := range texts {
		if _, known := changes[u.file]; !known {
			changes[u.file] = u.file.Changes()
		}
		going := planning && !p.blocked(f.ID) && changes[u.file] && (!purge.Keeps(f) || u.file.Named == nil)
		if !u.passage.Live && (going || !u.old || seen[u.key()]) {
			continue
		}
		seen[u.key()] = true
		if counts[u.person] == nil {
			counts[u.person] = map[string]tally{}
		}
		n := counts[u.person][u.passage.Place.Column]
		if u.old {
			n.old++
		} else {
			n.live++
		}
		counts[u.person][u.passage.Place.Column] = n
	}
	return counts, err
}

const unsureCause = "may mention the person, by a phone or address that the person shares with someone else, " +
	"or by what may be a plain word, another number or a longer address"

// unsure adds the texts that countUnsure counted to the report, and asks the officer about them: first about the
// latest version and, once that is answered, about old versions.
func (a reportBuilder) unsure(v tableView) {
	record, counts := a.request.Record, v.unsure[a.person]
	for _, old := range []bool{false, true} {
		subject, asked := "texts ", false
		if old {
			subject = "texts of old versions "
		}
		for _, column := range slices.Sorted(maps.Keys(counts)) {
			n, place := counts[column].live, v.ColumnName(catalog.Place{Object: v.ID, Column: column})
			if old {
				n = counts[column].old
			}
			switch said := answer(record, v.ID, old); {
			case n == 0:
			case said == store.Excluded:
				a.keep(place, report.Counted(n, subject+"stay, by an officer's decision that the person is not meant"), "")
			default:
				asked = true
				a.mentionsIn(place, report.Counted(n, subject+unsureCause), unsureRemedy(v.FullName(), said, old))
			}
		}
		if asked {
			record.Questions = append(record.Questions, store.Question{Table: v.ID, Name: v.FullName(), Texts: true, Old: old})
			return
		}
	}
}

func unsureRemedy(table string, said store.Answer, old bool) string {
	remedy := "if the person is meant, `govd request include ID --table " + table +
		"` replaces the mentions in every version; if not, `exclude`"
	switch {
	case said == store.Included:
		return "govd leaves a row that is held, an exempt or dropped column, and text that it cannot write back; " +
			"remove that cause, and retry"
	case old:
		return remedy
	}
	return remedy + ". If only some are about the person, UPDATE those and `exclude` the rest; you are then asked about the old versions"
}
