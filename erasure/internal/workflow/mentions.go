package workflow

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/govd/govd/erasure/internal/purge"
	"github.com/govd/govd/erasure/internal/verify"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/privacy/report"
	"github.com/govd/govd/internal/privacy/subjects"
	"github.com/govd/govd/internal/privacy/textsearch"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/storage"
)

// tally counts values that mention a person: in the latest version, and in other rows.
type tally struct{ live, old int64 }

// countLeft counts, value by value, the mentions found by the sweep that would remain after each person's erasure.
func (p *Pass) countLeft(ctx context.Context, f *subjects.Folder, swept map[storage.Info]verify.File) error {
	state := p.redactions[f.ID]
	state.left = map[*subjects.File]map[textsearch.Place]tally{}
	for _, file := range f.Files {
		columns := map[string]bool{}
		for place := range swept[file.Info].Mentions {
			if place.Column != "" {
				columns[place.Column] = true
			}
		}
		if len(columns) == 0 || len(file.Hits) == 0 && (file.Live < 0 || f.Snapshot.Files()[file.Live].DeletionVector == nil) {
			continue
		}
		passages, err := p.passages(ctx, file, func(column string) bool { return columns[column] })
		if err != nil {
			return err
		} else if passages == nil {
			continue // the sweep's count stands
		}
		left := map[textsearch.Place]tally{}
		for _, passage := range passages {
			for _, person := range p.named(passage.Texts()...) {
				at := textsearch.Place{Owner: person, Column: passage.Place.Column}
				n := left[at]
				for _, text := range passage.Left(person) {
					if named := slices.Contains(p.named(text), person); named && passage.Live {
						n.live++
					} else if named {
						n.old++
					}
				}
				left[at] = n
			}
		}
		state.left[file] = left
	}
	return nil
}

// left counts the mentions at a place of a swept file that the person's own hits do not account
// for. known is the file as the search found it, or nil.
func (p *Pass) left(table string, file verify.File, known *subjects.File, place textsearch.Place) tally {
	if place.Column == "" && changesFor(known, place.Owner) {
		return tally{} // the file is written afresh
	}
	if state := p.redactions[table]; state != nil && state.left[known] != nil && place.Column != "" {
		return state.left[known][place]
	}
	if known == nil || known.Live >= 0 || known.Newer() {
		return tally{live: file.Mentions[place]}
	}
	return tally{old: file.Mentions[place]}
}

// changesFor reports whether a file, which may be nil, has anything of a person's to erase.
func changesFor(file *subjects.File, person int) bool {
	return file != nil && slices.ContainsFunc(file.Hits, func(h *subjects.Hit) bool {
		return slices.ContainsFunc(h.Verdicts, func(v subjects.Verdict) bool { return v.Person == person && v.Changes() })
	})
}

// mentions reports the mentions that the sweep found and that no purge removes. It skips mentions in the person's
// own rows, since another obstacle reports those rows.
func (a reportBuilder) mentions(v tableView) {
	byColumn, inLog := map[string]tally{}, false
	record := a.request.Record.Tables[v.ID]
	keeps := purge.Keeps(v.Folder) && (record == nil || record.History.Mode != purge.Vacuum)
	acts := a.planning && !a.blocked(v.ID)
	for _, file := range v.mentioning {
		known := v.searched[file.Name]
		for place := range file.Mentions {
			if place.Owner != a.person {
				continue
			}
			n, stale := a.left(v.ID, file, known, place), known != nil && known.Stale
			switch {
			case !acts:
			case v.purged[file.Name] && !stale, stale && place.Column == "":
				n = tally{}
			case (stale || changesFor(known, a.person)) && (!keeps || known.Named == nil):
				n.old = 0
			}
			switch sum := byColumn[place.Column]; {
			case n == tally{}:
			case subjects.IsLog(file.Name):
				inLog = true
			case place.Column == "":
				a.obstacle(fileIn(v.Folder, file.Name), "the file's name or bytes mention the person",
					"remove the file, or rewrite the table with OPTIMIZE")
			default:
				byColumn[place.Column] = tally{sum.live + n.live, sum.old + n.old}
			}
		}
	}
	// The log's statistics repeat the rows, and are cleaned once those are.
	if inLog && len(byColumn) == 0 {
		a.obstacle(v.Label(), "its log mentions the person",
			"remove the mention from the table's rows, comments, constraints and properties")
	}
	for _, column := range slices.Sorted(maps.Keys(byColumn)) {
		place, cause := catalog.Place{Object: v.ID, Column: column}, "old versions or deleted rows mention the person"
		if n := byColumn[column].live; n > 0 {
			cause = report.Counted(n, "stored values mention the person")
		}
		a.mentionsIn(v.ColumnName(place), cause, a.remedy(v.Folder, place))
	}
}

// remedy says how the mentions that are left in a column can go.
func (a reportBuilder) remedy(f *subjects.Folder, place catalog.Place) (remedy string) {
	field, current := f.Field(place.Column)
	_, tried := a.scopes(f)[place.Column][a.person]
	// If only part of the column is tagged, `govd request redact` can still cover the rest.
	partly := !slices.Contains(a.request.Record.Redact, place) && (!slices.Contains(f.Tagged(catalog.TagPII), place) ||
		slices.ContainsFunc(f.Tagged(catalog.TagSubject), func(p catalog.Place) bool { return p.Whole() == place }))
	switch reason := f.ExemptReason(place); {
	case reason != "":
		return "the column is exempt: " + reason
	case f.State != catalog.Live:
		remedy = "UNDROP the table, so that its text can be changed"
	case !current:
		remedy = "remove the dropped column's values with REORG TABLE … APPLY (PURGE)"
	case !tried || partly:
		return "replace just the mentions with `govd request redact " + shellWord(append(f.Path(), field.Name)) +
			"`, or tag the column `subject` if it says whose row it is"
	default:
		remedy = "govd leaves a row that is held, kept or in doubt, and text that it cannot write back; settle the row, or UPDATE the text"
	}
	if purge.ModeOf(f) == purge.Keep {
		remedy += "; old versions of such text go only with " + purge.HistoryProperty + " = 'vacuum'"
	}
	return remedy
}

// shellWord spells a name as one argument of a command.
func shellWord(name syntax.Name) string {
	if text := name.String(); strings.Contains(text, "`") {
		return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
	}
	return name.String()
}
