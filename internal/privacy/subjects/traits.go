package subjects

import (
	"slices"
	"strings"
	"unicode"

	"github.com/govd/govd/internal/privacy/subjects/graph"

	"golang.org/x/text/unicode/norm"
)

// traits reads the name and birth date of one role of the row.
func (h *rowJudge) traits(r *graph.Role) (found map[string]string) {
	for kind, places := range r.Traits {
		var parts []string
		for _, place := range places {
			for _, value := range h.file.at(h.hit.Row, place) {
				if kind == graph.TraitBirth {
					parts = append(parts, value)
				} else if !strings.ContainsFunc(value, unicode.IsDigit) && h.identifies(graph.TraitName, value) { // no hash or token
					parts = append(parts, nameWords(value)...)
				}
			}
		}
		if slices.Sort(parts); parts != nil {
			if found == nil {
				found = map[string]string{}
			}
			found[kind+"/"+h.table.ID] = strings.Join(slices.Compact(parts), " ")
		}
	}
	return found
}

var titles = strings.Fields("dr mr mrs ms miss mx prof erased")

// nameWords splits a name, without case, accents or titles.
func nameWords(name string) []string {
	bare := strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Mn, r) || r == '\'' || r == '’' {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFKD.String(name))
	all := strings.FieldsFunc(bare, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsMark(r) })
	return slices.DeleteFunc(all, func(word string) bool { return slices.Contains(titles, word) })
}

// namesAgree reports whether two names can be one person's: each word of one is
// a word of the other, or the initial of one.
func namesAgree(a, b string) bool {
	within := func(short, long []string) bool {
		return !slices.ContainsFunc(short, func(word string) bool {
			return !slices.ContainsFunc(long, func(other string) bool {
				return word == other || isInitial(word, other) || isInitial(other, word)
			})
		})
	}
	x, y := strings.Fields(a), strings.Fields(b)
	return within(x, y) || within(y, x)
}

func isInitial(letter, word string) bool {
	return len([]rune(letter)) == 1 && strings.HasPrefix(word, letter)
}
