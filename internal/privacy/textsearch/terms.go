package textsearch

import (
	"cmp"
	"context"
	"encoding/binary"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/govd/govd/internal/formats/parquet/values"
)

// An index stands in for a search by way of terms: short pieces of decoded, folded text. Whenever a search of some
// text would find an identifier, surely or not, the text has all of that identifier's terms.

// TermsVersion must be raised whenever a text would get other terms, or an identifier would be found in a text that
// lacks its terms. Entries of an index that were made under another version are then not used. SparkTerms must follow.
const TermsVersion = 2

// maxQueryTerms is how many of an identifier's terms a query keeps. The longest ones are the rarest.
const maxQueryTerms = 3

// Query lists alternatives. A text can mention an identifier only if it has every term of one of them.
type Query [][]string

// Query returns the terms of the set's identifiers. ok is false if one of them has no terms that can be relied on,
// such as a national id with letters among its last digits. Every file must then be read.
func (s *Set) Query() (q Query, ok bool) {
	for needle := range s.owners {
		q = append(q, termsOf(needle))
	}
	for last, numbers := range s.numbers.byTail {
		if slices.ContainsFunc(numbers, func(n number) bool { return n.code != "" && !hasNumberTerm(n.code) }) {
			return nil, false
		}
		q = append(q, []string{string(last.appendTerm(nil))})
	}
	return q, len(s.cut) == 0
}

// termsOf picks terms that any text which contains needle has. A search looks the first word up as a whole. But the
// text may continue the needle's last word, as in ana@example.comThanks, so no term that ends there is safe.
func termsOf(needle string) []string {
	var terms []string
	eachWordTerm([]byte(needle), func(term []byte, end int) {
		if terms == nil || end < len(needle) && utf8.ValidString(needle) {
			terms = append(terms, string(term))
		}
	})
	slices.SortStableFunc(terms, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	return terms[:min(len(terms), maxQueryTerms)]
}

// eachWordTerm visits each word, with the offset at which it ends. The words of an address are each common, so it
// also visits the words around an @, or the = of a return path, as one term: smith@example and john.smith@example.
func eachWordTerm(text []byte, visit func(term []byte, end int)) {
	previous, beforeThat := span{-1, -1}, span{-1, -1}
	for start, end := nextWord(text, 0); start < end; start, end = nextWord(text, end) {
		visit(text[start:min(end, start+maxWord)], end)
		if previous.to >= 0 && start == previous.to+1 && (text[previous.to] == '@' || text[previous.to] == '=') {
			visit(text[previous.from:end], end)
			if beforeThat.to >= 0 && previous.from == beforeThat.to+1 && text[beforeThat.to] != ' ' {
				visit(text[beforeThat.from:end], end)
			}
		}
		previous, beforeThat = span{start, end}, previous
	}
}

// eachNumberTerm visits the last digits of whatever could be a phone or a code: at least minDigits in a row of
// groups, with no letter before them or none after. That leaves out nearly all the digits in hashes.
func eachNumberTerm(text []byte, visit func(term []byte)) {
	var last tail
	var term [5]byte
	// all counts the digits in the present row of groups, and free those from the first group that follows no letter.
	all, free, previousEnd := 0, 0, -1
	// A letter before a number may be the end of an escape, such as \n.
	escapes := mayHaveEscapes(text)
	for i := leadingNonDigits(text); i < len(text); i += leadingNonDigits(text[i:]) {
		start, afterLetter := i, i > 0 && inWord[text[i-1]]
		if afterLetter || gapBefore(text, start) != previousEnd {
			all, free = 0, 0
		}
		for ; i < len(text) && isDigit(text[i]); i++ {
			last = last.then(text[i])
		}
		if all, previousEnd = all+i-start, i; !afterLetter {
			free += i - start
		}
		if all >= minDigits && (free >= minDigits || escapes || i == len(text) || !inWord[text[i]]) {
			visit(last.appendTerm(term[:0]))
		}
	}
}

// hasNumberTerm reports whether eachNumberTerm visits a code's last digits wherever the code is found. It does if the
// code ends in enough digits, or has letters only after them.
func hasNumberTerm(code string) bool {
	number := strings.TrimRightFunc(code, func(r rune) bool { return r < '0' || r > '9' })
	prefix := strings.TrimRight(number, digits)
	return len(number)-len(prefix) >= minDigits && (prefix == "" || number == code)
}

func (t tail) appendTerm(out []byte) []byte {
	return binary.BigEndian.AppendUint32(append(out, '#'), uint32(t))
}

// Terms returns a function that visits a text's terms, under every decoding that a search tries. A term is good only
// during the call. The function is for one goroutine.
func Terms(visit func(term []byte)) func(text []byte) {
	word := func(term []byte, _ int) { visit(term) }
	finder := &Finder{set: &Set{}, searchFolded: func(text []byte) {
		eachWordTerm(text, word)
		eachNumberTerm(text, visit)
	}}
	return func(text []byte) { finder.Each(text, nil) }
}

// FileTerms visits the terms of all that InFile searches in a table's Parquet file, but for its name. It calls unused
// with each dictionary entry that no row uses, and returns Result.Filled. Of the leaves in elsewhere, whose rows the
// caller has had read by other means, it reads only the dictionaries.
func FileTerms(ctx context.Context, f *values.File, elsewhere map[*values.Leaf][]string,
	visit, unused func([]byte)) (filled map[string]bool, err error) {
	if len(elsewhere) == 0 {
		f.ExpectText()
	}
	termsIn, filled := Terms(visit), map[string]bool{}
	for _, leaf := range f.Leaves {
		if filled[leaf.Column] = filled[leaf.Column] || f.MayHaveValues(leaf); !leaf.Text {
			continue
		}
		match := f.Match
		if elsewhere[leaf] != nil {
			match = f.MatchDictionaries
		}
		err := match(ctx, leaf, func(text []byte) bool { termsIn(text); return true }, func(row int64, text []byte) {
			if row < 0 {
				unused(text)
			}
		})
		if err != nil {
			return nil, err
		}
	}
	slack, err := f.Slack()
	termsIn(slack)
	return filled, err
}
