package values

import (
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/govd/govd/pii/identifier"
)

// Uncut is a set of whole values, each with an owner. It finds the values from which a truncated minimum or
// maximum may have come, ignoring case. Once filled, it is safe for concurrent use.
type Uncut struct {
	values []ownedValue
	sort   sync.Once
}

type ownedValue struct {
	folded string
	owner  int
}

// Add puts in a value.
func (u *Uncut) Add(value string, owner int) {
	u.values = append(u.values, ownedValue{string(identifier.Fold(nil, []byte(value))), owner})
}

// Owners lists the owners of the values that could have been truncated to bound, provided that at least
// shortest bytes of the value remain.
//
// Writers truncate at any length, in bytes or in characters. To keep a maximum above the value, Spark appends
// a high character and Parquet's writers increment the last one. Truncating inside a character leaves a
// replacement character or a question mark.
func (u *Uncut) Owners(bound string, shortest int) (owners []int) {
	if u == nil || len(bound) < shortest {
		return nil
	}
	u.sort.Do(func() {
		slices.SortFunc(u.values, func(a, b ownedValue) int { return strings.Compare(a.folded, b.folded) })
	})
	kept := strings.TrimRight(bound, "\x7f?\uFFFD\uFFFF\U0010FFFF")
	last, size := utf8.DecodeLastRuneInString(bound)
	if last--; last == 0xDFFF {
		last = 0xD7FF // an increment skips the surrogates
	}
	for _, start := range []string{kept, bound[:len(bound)-size] + string(last)} {
		if len(start) < shortest {
			continue
		}
		marked := start == kept && kept != bound
		start = string(identifier.Fold(nil, []byte(start)))
		at, _ := slices.BinarySearchFunc(u.values, start, func(v ownedValue, start string) int { return strings.Compare(v.folded, start) })
		for ; at < len(u.values) && strings.HasPrefix(u.values[at].folded, start); at++ {
			// With no truncation mark, a bound as long as the value was not truncated: it is that value, or
			// the next one.
			if v := u.values[at]; marked || len(v.folded) > len(start) {
				owners = append(owners, v.owner)
			}
		}
	}
	return owners
}
