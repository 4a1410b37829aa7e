// Package textsearch finds and redacts people's identifiers in text and in files. It matches whole words, in any
// spelling, and under JSON, URL, HTML, base64, hex, UTF-16 and gzip encodings.
package textsearch

import (
	"bytes"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/govd/govd/internal/formats/encoded"
	"github.com/govd/govd/pii/identifier"
)

// StatisticLength is how much of a long string survives in a Delta statistic:
// 32 characters, of which the last may have been changed.
const StatisticLength = 31

// Set holds the identifiers to look for, each with its owners: numbers that the caller chooses, such as a person's
// index. Once filled, it is safe for concurrent use. The cost of a search does not grow with the set's size.
type Set struct {
	owners map[string][]int
	// shapes maps a word to the identifiers whose first word it is: the word's offset in each, and the identifier's
	// length.
	shapes map[string][]shape
	// words are the keys of shapes.
	words identifier.Set
	// cut marks the entries that are only the start of an identifier.
	cut map[string]bool
	// plain has the entries that require evidence, each with the words of its type's name.
	plain map[string][]string
	// returnPaths marks the addresses that have an equals sign for their @.
	returnPaths map[string]bool
	// numbers are the identifiers that may be grouped in any way, such as phones.
	numbers numberIndex
	// shortest is the least length of an identifier in owners, from its first word on.
	shortest int
}

type shape struct{ offset, length int }

// New returns an empty set.
func New() *Set {
	return &Set{owners: map[string][]int{}, shapes: map[string][]shape{}, cut: map[string]bool{},
		plain: map[string][]string{}, returnPaths: map[string]bool{}, shortest: 1 << 30}
}

// Distinctive reports whether a value is unlikely to occur in text by chance.
func Distinctive(value string) bool {
	value = strings.TrimSpace(value)
	if strings.Contains(value, "@") && len(value) > 2 {
		return true
	}
	if !strings.ContainsFunc(value, unicode.IsLetter) {
		return len(strings.TrimSuffix(value, ".0")) >= minDigits // a spreadsheet may write 123456 as 123456.0
	}
	return utf8.RuneCountInString(value) >= 6
}

// Add puts in one identifier.
func (s *Set) Add(value string, owner int) { s.add(fold(value), owner) }

// AddCut is Add, and also adds the truncated form that a Delta statistic would keep.
func (s *Set) AddCut(value string, owner int) {
	s.Add(value, owner)
	s.addStart(value, owner)
}

// statisticBytes is where other writers cut a statistic, whatever its characters.
const statisticBytes = 64

func (s *Set) addStart(value string, owner int) {
	needle := fold(value)
	runes := []rune(needle)
	if len(runes) <= StatisticLength+1 && len(needle) <= statisticBytes {
		return
	}
	// The last character that is kept may have been changed.
	runes = runes[:min(len(runes), StatisticLength+1)]
	for len(string(runes)) > statisticBytes {
		runes = runes[:len(runes)-1]
	}
	start := string(runes[:len(runes)-1])
	s.cut[start] = true
	s.add(start, owner)
}

// maxWord bounds the part of a word that is looked up, so that a cut identifier
// of one long word is found too.
const maxWord = 16

func (s *Set) add(needle string, owner int) {
	start, end := nextWord([]byte(needle), 0)
	if start == end || slices.Contains(s.owners[needle], owner) {
		return
	}
	word, sh := needle[start:min(end, start+maxWord)], shape{start, len(needle)}
	s.owners[needle], s.shortest = append(s.owners[needle], owner), min(s.shortest, len(needle)-start)
	s.words.Add(word)
	if !slices.Contains(s.shapes[word], sh) {
		s.shapes[word] = append(s.shapes[word], sh)
	}
}

// inWord is true of ASCII letters and digits. Other letters are checked only
// around a match, so that text in scripts without spaces is searched too.
var inWord = func() (table [256]bool) {
	for c := range utf8.RuneSelf {
		table[c] = unicode.IsLetter(rune(c)) || unicode.IsDigit(rune(c))
	}
	return table
}()

// nextWord finds a run of ASCII letters and digits, or one other character.
func nextWord(text []byte, from int) (start, end int) {
	for start = from; start < len(text) && text[start] < utf8.RuneSelf && !inWord[text[start]]; {
		start++
	}
	if start < len(text) && text[start] >= utf8.RuneSelf {
		_, size := utf8.DecodeRune(text[start:])
		return start, start + size
	}
	for end = start; end < len(text) && inWord[text[end]]; {
		end++
	}
	return start, end
}

// Finder searches with buffers of its own. It is for one goroutine.
type Finder struct {
	set    *Set
	folded view
	layers [maxLayers]view
	// Loose lets an identifier run into what surrounds it, as in a file's name or
	// beside the bytes of a binary format.
	Loose bool
	// Lenient makes unsure mentions count too: an address that may be the end of a longer one, as in
	// invoice_ana@example.com, or an identifier that requires evidence and has none.
	Lenient bool
	// Others are addresses, as Address gives them, that are known to be someone else's.
	Others map[string]bool

	// delimited is set for a file such as CSV, in which a value stands alone, and inLog for a Delta log.
	delimited, inLog bool
	// doubted is set by each unsure mention.
	doubted bool
	// searchFolded, if set, gets each decoding of a text in place of the search.
	searchFolded func(text []byte)

	decoder encoded.Decoder
	// encodings counts the layers of base64 and hex around this finder's texts. next is the finder for one more.
	encodings int
	next      *Finder
}

// Finder returns a new finder.
func (s *Set) Finder() *Finder { return &Finder{set: s} }

// Any reports whether text mentions any identifier.
func (f *Finder) Any(text []byte) bool {
	found := false
	f.Each(text, func(int) { found = true })
	return found
}

// Each calls found with the owner of each identifier that text mentions, perhaps
// several times.
func (f *Finder) Each(text []byte, found func(owner int)) {
	if len(text) < min(f.set.shortest, shortestDigest) && (f.set.numbers.empty() || len(text) < minDigits) {
		return
	}
	report := func(owner int, _ span) { found(owner) }
	f.searchLayers(&view{text: text}, 0, report)
	if isRawDigest(text) {
		f.searchDigest(text, report)
	}
	if bytes.IndexByte(text, 0) >= 0 {
		f.search(&view{text: fromUTF16(text, 0)}, report)
		f.search(&view{text: fromUTF16(text, 1)}, report)
	}
}

// searchLayers searches a text as it is, and again after undoing each layer of escapes. Both are needed, since what
// looks like an escape may not be one, as in LIKE '%ada@example.com%'.
func (f *Finder) searchLayers(v *view, depth int, found func(owner int, at span)) {
	f.search(v, found)
	if !v.traced { // a mention inside a word has no place of its own in the text; see redactEncoded
		f.searchEncoded(v.text, found)
	}
	if depth == maxLayers || !mayHaveEscapes(v.text) {
		return
	}
	next := &f.layers[depth]
	if !next.unescape(v) {
		return
	}
	f.searchLayers(next, depth+1, found)
	// Where an @ is escaped, so is a real plus, and a bare one stands for a space.
	if bytes.IndexByte(v.text, '+') >= 0 && bytes.Contains(v.text, []byte("%40")) {
		next.unescape(&view{bytes.ReplaceAll(v.text, []byte("+"), []byte(" ")), v.traced, v.origin})
		f.search(next, found)
	}
}

// search reports the mentions in one view and, if that is traced, their places in the original text.
func (f *Finder) search(v *view, found func(owner int, at span)) {
	folded := view{v.text, v.traced, v.origin}
	if !identifier.SurelyFolded(v.text) {
		f.folded.fold(v)
		folded = f.folded
	}
	if f.searchFolded != nil {
		f.searchFolded(folded.text)
		return
	}
	report := func(owner int, at span) {
		if folded.traced {
			at = folded.original(at)
		}
		found(owner, at)
	}
	f.searchWords(folded.text, report)
	f.searchNumbers(folded.text, report)
}

func (f *Finder) searchWords(text []byte, found func(owner int, at span)) {
	s := f.set
	for start, end := 0, 0; len(text)-end >= s.shortest; {
		if start, end = nextWord(text, end); start == end {
			return
		}
		word := text[start:min(end, start+maxWord)]
		if !s.words.Has(word) {
			continue
		}
		for _, sh := range s.shapes[string(word)] {
			at := span{start - sh.offset, start - sh.offset + sh.length}
			if at.from < 0 || at.to > len(text) {
				continue
			}
			if owners := s.owners[string(text[at.from:at.to])]; owners != nil && f.accepts(f.whole(text, at)) {
				for _, owner := range owners {
					found(owner, at)
				}
			}
		}
	}
}
