package triggers

import (
	"fmt"
	"slices"

	"github.com/govd/govd/pii/identifier"
)

// identityMarks gives all spellings of one identity the same string (a mark), which never equals the mark of a
// row's key. It stores, by keyMark, the first spelling seen of each identity.
type identityMarks map[string][]string

// keyMark is the same for spellings that may be one identity.
func keyMark(kind, value string) string { return "\x00" + kind + "\x00" + identifier.Key(kind, value) }

func (m identityMarks) of(kind, value string) string {
	key := keyMark(kind, value)
	i := slices.IndexFunc(m[key], func(seen string) bool { return seen == value || identifier.Same(kind, seen, value) })
	if i < 0 {
		i, m[key] = len(m[key]), append(m[key], value)
	}
	return fmt.Sprint(key, "\x00", i)
}
