package workflow

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/privacy/subjects"
	"github.com/govd/govd/internal/privacy/textsearch"
	"github.com/govd/govd/internal/storage"
	"github.com/govd/govd/pii/identifier"
)

// A text is unsure if it may mention a person but nothing confirms that. Examples: a phone number that a household
// shares, an email address that may be the end of a longer one, and a user name that is also a word.

// unsureText is one such text, for one person.
type unsureText struct {
	file    *subjects.File
	passage *subjects.Passage
	person  int
	text    []byte
	// old is set if no row of the latest version has the same text in the column.
	old bool
}

// textKey is the same for each stored copy of a text.
type textKey struct {
	person       int
	column, text string
}

func (u unsureText) key() textKey { return textKey{u.person, u.passage.Place.Column, string(u.text)} }

// lenient gives a finder of unsure mentions, and of sure ones.
func (p *Pass) lenient() *textsearch.Finder {
	finder := p.needles.Unsure.Finder()
	finder.Lenient, finder.Others = true, p.others
	return finder
}

// eachUnsurePassage visits the passages that may be unsure, in the chosen columns of a table. The sweep says
// where they are. Newer files, such as those of the erasure's own commit, are read if the table had any.
func (p *Pass) eachUnsurePassage(ctx context.Context, f *subjects.Folder, chosen func(column string) bool,
	visit func(*subjects.File, *subjects.Passage)) error {
	finder, swept, anywhere := p.lenient(), map[storage.Info]map[string]bool{}, map[string]bool{}
	for _, file := range p.swept[f.ID] {
		swept[file.Info] = file.AlsoIn
		maps.Copy(anywhere, file.AlsoIn)
	}
	if len(swept) == 0 {
		return nil
	}
	for _, file := range f.Files {
		columns := map[string]bool{}
		if found, known := swept[file.Info]; known {
			maps.Copy(columns, found)
		} else {
			maps.Copy(columns, anywhere)
		}
		for column, value := range file.Partition() {
			columns[column] = finder.Any([]byte(value))
		}
		if maps.DeleteFunc(columns, func(column string, has bool) bool { return !has || !chosen(column) }); len(columns) == 0 {
			continue
		}
		passages, err := file.Passages(ctx, func(column string) bool { return columns[column] }, finder.Any)
		if !errors.Is(err, storage.ErrNotFound) && f.Note(err) != nil {
			return err
		}
		for _, passage := range passages {
			visit(file, passage)
		}
	}
	return nil
}

// findOthersAddresses collects other people's email addresses, from tagged columns, that contain an erased person's
// address. Once maria_ana@example.com is known to be an address, a text that contains it is not an unsure mention
// of ana@example.com.
func (p *Pass) findOthersAddresses(ctx context.Context) error {
	p.others = nil
	others := map[string]bool{}
	for _, f := range p.folders {
		addresses := map[string]bool{}
		for _, place := range append(f.Tagged(catalog.TagPII), f.Tagged(catalog.TagSubject)...) {
			addresses[place.Column] = addresses[place.Column] || slices.Contains(kindsAt(f, place), "email")
		}
		err := p.eachUnsurePassage(ctx, f, func(column string) bool { return addresses[column] },
			func(_ *subjects.File, passage *subjects.Passage) {
				for _, text := range passage.Texts() {
					values := f.Weighed(passage.Place.Whole(), "email", string(text))
					if slices.Contains(kindsAt(f, passage.Place), "email") {
						values = append(values, string(text))
					}
					for _, value := range values {
						if p.named([]byte(value)) == nil {
							others[textsearch.Address(value)] = true
						}
					}
				}
			})
		if err != nil {
			return err
		}
	}
	p.others = others
	return nil
}

// kindsAt lists the types that a place, or else its column, is tagged with.
func kindsAt(f *subjects.Folder, place catalog.Place) []string {
	kinds := f.Holds(place)
	if kinds == "" {
		kinds = f.Holds(place.Whole())
	}
	return strings.Split(kinds, ", ")
}

// unsureTexts finds the unsure texts that a table would still have after the people's erasure.
func (p *Pass) unsureTexts(ctx context.Context, f *subjects.Folder) (all []unsureText, err error) {
	finder, strict, live := p.lenient(), p.needles.Data.Finder(), map[textKey]bool{}
	err = p.eachUnsurePassage(ctx, f, func(string) bool { return true }, func(file *subjects.File, passage *subjects.Passage) {
		people := map[int]bool{}
		for _, text := range passage.Texts() {
			finder.Each(text, func(person int) { people[person] = true })
		}
		for _, person := range slices.Sorted(maps.Keys(people)) {
			if file.Accounts(person, passage.Row, passage.Place.Whole()) {
				continue
			}
			for _, text := range passage.Left(person) {
				// Sure mentions are replaced, or have an obstacle of their own.
				text = strict.Redact(text, func(int) bool { return true })
				if !names(finder, text, person) || names(strict, text, person) || p.explained(f, passage.Place, person, text) {
					continue
				}
				all = append(all, unsureText{file: file, passage: passage, person: person, text: text})
				if passage.Live {
					live[all[len(all)-1].key()] = true
				}
			}
		}
	})
	for i, u := range all {
		all[i].old = !live[u.key()]
	}
	return all, err
}

func names(finder *textsearch.Finder, text []byte, person int) (found bool) {
	finder.Each(text, func(owner int) { found = found || owner == person })
	return found
}

// explained reports whether a place's tag shows that a text is not a mention. For example, Robert in a name column
// does not mention the user robert. An identity in its own tagged column has already been judged by the search.
func (p *Pass) explained(f *subjects.Folder, place catalog.Place, person int, text []byte) bool {
	if p.needles.Shared != nil {
		shared := p.needles.Shared.Finder()
		if shared.Lenient, shared.Others = true, p.others; names(shared, text, person) {
			return isTaggedValue(f, place.Whole(), p.cases[person].Record.Person, string(text))
		}
	}
	owners, _ := p.needles.Data.PlainOwners("", text)
	return slices.ContainsFunc(kindsAt(f, place), func(kind string) bool {
		if kind == "username" {
			return owners == nil && !strings.ContainsAny(string(text), " ,;|") // a longer name
		}
		return slices.Contains([]string{"name", "address", "postal_code"}, kind) && !slices.Contains(text, '@') ||
			kind == "email" && p.others[textsearch.Address(string(text))]
	})
}

// isTaggedValue reports whether the search has weighed a text already, as an identity in a tagged place.
func isTaggedValue(f *subjects.Folder, column catalog.Place, p *subjects.Person, text string) bool {
	return slices.ContainsFunc(p.Identifiers, func(id *subjects.Identifier) bool {
		return id.MayName() && slices.ContainsFunc(f.Weighed(column, id.Type, text), func(value string) bool {
			return identifier.Same(id.Type, string(id.Value), value)
		})
	})
}
