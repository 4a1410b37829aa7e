package scan

import (
	"context"
	"hash/maphash"
	"maps"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/pii/detect"
	"github.com/govd/govd/pii/identifier"
)

const (
	// maxWords is the longest value that is looked for inside text. It keeps the search linear.
	maxWords = 12
	// maxKnown bounds the memory of one MATCHING, in entries: a value takes one, and one more for each of its words.
	maxKnown = 8_000_000
	// minDigits is the length of the shortest number that is looked for. Shorter ones match any counter.
	minDigits = 7
	// maxSearched is how much of a value is searched, in bytes.
	maxSearched = 16 << 10
)

// knownValues holds the values that MATCHING looks for, as 64-bit hashes under a seed that is never stored.
type knownValues struct {
	seed  maphash.Seed
	kinds []string
	// whole has each value's key under its type's rules, so that a phone matches however it is grouped.
	whole map[uint64]bool
	// phrases has each value's words, and each run of its first words. It gives 1 + the position of the value's type
	// in kinds, or 0 for a run that is no value itself.
	phrases map[uint64]int32
}

func readKnownValues(ctx context.Context, p *gate.Permit, s *source) (*knownValues, error) {
	k := &knownValues{seed: maphash.MakeSeed(), whole: map[uint64]bool{}, phrases: map[uint64]int32{}}
	full := false
	rows, err := s.each(ctx, p, func(kind, value string) {
		if full = len(k.whole)+len(k.phrases) > maxKnown; !full && isDistinctive(kind, value) {
			k.add(kind, value)
		}
	})
	if err == nil && (full || rows > maxSourceRows) {
		err = fault.New(fault.LimitExceeded, "MATCHING takes a column of at most %d different values, and %d values and words "+
			"in all; copy a part of it to a table, and match that", maxSourceRows, maxKnown)
	}
	return k, err
}

// isDistinctive reports whether finding a value elsewhere means anything. It does not for a placeholder, an initial
// or a small number.
func isDistinctive(kind, value string) bool {
	letters, digits := 0, 0
	for _, r := range value {
		if unicode.IsLetter(r) {
			letters++
		} else if unicode.IsDigit(r) {
			digits++
		}
	}
	return (letters > 0 && letters+digits > 1 || digits >= minDigits || kind == detect.IP) && identifier.Identifies(kind, value)
}

func (k *knownValues) add(kind, value string) {
	if !slices.Contains(k.kinds, kind) {
		k.kinds = append(k.kinds, kind)
	}
	k.whole[k.key(kind, value)] = true
	words := wordsOf(value)
	if len(words) > maxWords {
		return
	}
	var phrase uint64
	for i, word := range words {
		if phrase = k.extend(phrase, word); i == len(words)-1 {
			k.phrases[phrase] = int32(slices.Index(k.kinds, kind)) + 1
		} else if _, ok := k.phrases[phrase]; !ok {
			k.phrases[phrase] = 0
		}
	}
}

func (k *knownValues) key(kind, value string) uint64 {
	return maphash.Comparable(k.seed, [2]string{kind, identifier.Key(kind, value)})
}

// extend gives the hash of a phrase with one more word.
func (k *knownValues) extend(phrase uint64, word string) uint64 {
	return maphash.Comparable(k.seed, [2]uint64{phrase, maphash.String(k.seed, strings.ToLower(word))})
}

func wordsOf(text string) []string {
	return strings.FieldsFunc(norm.NFC.String(text), func(r rune) bool { return !unicode.In(r, unicode.L, unicode.N, unicode.M) })
}

// find gives the type of a known value that text is or mentions, or "".
func (k *knownValues) find(text string) (kind string, whole bool) {
	text = text[:min(len(text), maxSearched)]
	for _, kind := range k.kinds {
		if k.whole[k.key(kind, text)] {
			return kind, true
		}
	}
	words := wordsOf(text)
	for start := range words {
		var phrase uint64
		for i, word := range words[start:] {
			phrase = k.extend(phrase, word)
			position, ok := k.phrases[phrase]
			if !ok {
				break
			}
			if position > 0 && (i > 0 || standsOut(word, start)) {
				return k.kinds[position-1], false
			}
		}
	}
	// A number may be grouped in another way than in the source.
	if strings.ContainsAny(text, "0123456789") {
		for _, s := range detect.Text(text, nil) {
			if k.whole[k.key(s.Type, text[s.Start:s.End])] {
				return s.Type, false
			}
		}
	}
	return "", false
}

// standsOut reports whether one word of a text can be taken for a mention. "Mr Young" is one, and "too young" and
// "Young people" are not.
func standsOut(word string, position int) bool {
	first, _ := utf8.DecodeRuneInString(word)
	return len(word) > 2 && !detect.IsCommonWord(word) || position > 0 && unicode.IsUpper(first) && word != strings.ToUpper(word)
}

// matches counts the values at one place that are, or mention, a known value.
type matches struct{ whole, mentions int }

// matchFindings lists the types of the known values that one place holds.
func matchFindings(p *profile, _ bool) (all []detect.Finding) {
	for _, kind := range slices.Sorted(maps.Keys(p.matches)) {
		m := p.matches[kind]
		// A mention counts half.
		share := (float64(m.whole) + float64(m.mentions)/2) / float64(p.tally.Sampled)
		f := detect.Finding{Type: kind, Confidence: math.Round(50+50*share) / 100, Evidence: "matching values",
			Matched: m.whole + m.mentions, Sampled: p.tally.Sampled}
		if m.mentions > m.whole {
			f.Evidence = "matching text"
		}
		all = append(all, f)
	}
	return all
}
