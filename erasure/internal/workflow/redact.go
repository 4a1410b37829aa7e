package workflow

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/govd/govd/erasure/internal/verify"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/privacy/subjects"
	"github.com/govd/govd/internal/privacy/textsearch"
	"github.com/govd/govd/internal/storage"
)

// Redaction: a mention in a column that is tagged `pii`, or that an officer has named, is added to the search's
// hits as an edit. The pass then removes it like anything else that the search found.

// redaction is what a pass has learned of the mentions in one table.
type redaction struct {
	// looked is set once the table's files have been read for mentions. found is set if any file had a mention.
	looked, found bool
	// clean marks the files that had no mention.
	clean map[storage.Info]bool
	// read has the files whose hits, since the last search, include their mentions.
	read map[*subjects.File]bool
	// left counts the mentions that will remain, for each swept file that has hits or deleted rows.
	left map[*subjects.File]map[textsearch.Place]tally
}

// scope is where a table's mentions of a person are replaced.
type scope struct {
	// A mention is replaced if it lies within one of places and within none of spared.
	places, spared []catalog.Place
}

// scopes returns each case's scope, by column key and then by case index. Columns with nothing to redact are
// absent.
func (p *Pass) scopes(f *subjects.Folder) map[string]map[int]scope {
	all, exempt := map[string]map[int]scope{}, f.Tagged(catalog.TagExempt)
	tagged := scope{f.Tagged(catalog.TagPII), append(f.Tagged(catalog.TagSubject), exempt...)}
	set := func(place catalog.Place, person int, s scope) {
		if place.Object != f.ID ||
			slices.ContainsFunc(s.spared, func(outer catalog.Place) bool { _, ok := place.Within(outer); return ok }) {
			return
		}
		if all[place.Column] == nil {
			all[place.Column] = map[int]scope{}
		}
		all[place.Column][person] = s
	}
	for i, c := range p.cases {
		for _, place := range tagged.places {
			set(place, i, tagged)
		}
		for _, place := range c.Record.Redact {
			set(place, i, scope{c.Record.Redact, exempt})
		}
	}
	return all
}

// redact adds to a table's hits the edits that replace its mentions.
//
// Normally the sweep says which files have mentions. To avoid changing a table twice, redact does not wait for the
// sweep if the table is about to change anyway, or if it had mentions before and now has new files.
func (p *Pass) redact(ctx context.Context, f *subjects.Folder) error {
	if p.expires() || f.Snapshot == nil {
		return nil
	}
	if p.redactions[f.ID] == nil {
		p.redactions[f.ID] = &redaction{clean: map[storage.Info]bool{}}
	}
	state, scopes, swept := p.redactions[f.ID], p.scopes(f), map[storage.Info]verify.File{}
	for _, file := range p.swept[f.ID] {
		swept[file.Info] = file
	}
	eager, read := state.found || !state.looked && p.concerns(f), map[*subjects.File]bool{}
	for _, file := range f.Files {
		wanted := eager && !state.clean[file.Info]
		if result, known := swept[file.Info]; known {
			wanted = anyMention(result, func(column string) bool { return column == "" || scopes[column] != nil })
		}
		// Skip a file that no commit names: it is deleted whole.
		if read[file] = state.read[file]; read[file] || !wanted || len(scopes) == 0 || file.Named == nil {
			continue
		}
		passages, err := p.passages(ctx, file, func(column string) bool { return scopes[column] != nil })
		if err != nil {
			return err
		}
		read[file], state.clean[file.Info], state.found = true, len(passages) == 0, state.found || len(passages) > 0
		slices.SortStableFunc(passages, func(a, b *subjects.Passage) int { return int(a.Row - b.Row) })
		for _, passage := range passages {
			p.redactPassage(f, file, passage, scopes[passage.Place.Column])
		}
	}
	state.looked, state.read = state.looked || eager, read
	if err := p.redactUnsure(ctx, f, scopes); err != nil {
		return err
	}
	return p.countLeft(ctx, f, swept)
}

// concerns reports whether anyone has been found in a table.
func (p *Pass) concerns(f *subjects.Folder) bool {
	return p.foundIn(f) || slices.ContainsFunc(f.Files, (*subjects.File).Changes)
}

func anyMention(file verify.File, chosen func(column string) bool) bool {
	for place := range file.Mentions {
		if chosen(place.Column) {
			return true
		}
	}
	return false
}

// passages reads a file's mentions. For an unreadable file it returns none, since the sweep reports that file.
func (p *Pass) passages(ctx context.Context, file *subjects.File, chosen func(column string) bool) ([]*subjects.Passage, error) {
	passages, err := file.Passages(ctx, chosen, p.needles.Data.Finder().Any)
	if errors.Is(err, storage.ErrNotFound) {
		return nil, nil
	} else if subjects.Lasting(err) {
		err = nil
	}
	return passages, err
}

// named lists the people whom some texts mention.
func (p *Pass) named(texts ...[]byte) (people []int) {
	finder := p.needles.Data.Finder()
	for _, text := range texts {
		finder.Each(text, func(person int) { people = append(people, person) })
	}
	slices.Sort(people)
	return slices.Compact(people)
}

// longestBound is the most bytes of a long text that writers keep in a statistic.
const longestBound = 64

func (p *Pass) redactPassage(f *subjects.Folder, file *subjects.File, passage *subjects.Passage, scopes map[int]scope) {
	// Skip a held row. If the whole table is held, its hits are kept so that the report names the hold; nothing
	// acts on them.
	if p.holds.Table(f.ID) == nil && p.holds.Row(f.ID, file.Name, passage.Row) != nil {
		return
	}
	for _, person := range p.named(passage.Texts()...) {
		if v := passage.Verdict(person); v != nil && !editable(v) {
			continue
		}
		finder := p.needles.Data.Finder()
		rewrite := func(text []byte) []byte { return finder.Redact(text, func(owner int) bool { return owner == person }) }
		for _, place := range scopes[person].places {
			// The edit is of the leaf, or of the tagged path in its JSON.
			if _, inside := passage.Place.Within(place); inside {
				place = passage.Place
			} else if _, inside := place.Within(passage.Place); !inside {
				continue
			}
			if !passage.Rewrite(person, subjects.Edit{Place: place, Rewrite: rewrite}, scopes[person].spared) {
				continue
			}
			for _, text := range passage.Texts() {
				// A truncated statistic in the log may end inside the mention, where no sweep would recognize it.
				// Remember the whole text, so that the purge can.
				if t := p.cases[person].Record.Table(f.ID); !bytes.HasPrefix(rewrite(text), text[:min(len(text), longestBound)]) {
					t.Remember(string(text))
				}
			}
		}
	}
}

// editable reports whether a person's mentions may be replaced in a row with this verdict. They may not if the row
// is in doubt, or is kept by ON ERASE KEEP.
func editable(v *subjects.Verdict) bool {
	return v.Doubt == nil && v.Relation != subjects.Doubtful && v.Relation != subjects.Suspect && v.Fate != subjects.Kept
}
