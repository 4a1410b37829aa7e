package detect

import (
	"strings"
	"unicode"

	"github.com/govd/govd/pii/detect/internal/lexicon"
)

const (
	anyName      = lexicon.Given | lexicon.Family
	maxNameWords = 6
)

// cue is what the words around a candidate say of it.
type cue int

const (
	// against is for a word after "the" or "in", which is likelier a thing or a place.
	against cue = iota - 1
	neutral
	// suggests is for words that mostly go with people, and announces for a title or a label.
	suggests
	announces
)

// nameFinder finds names in one text.
type nameFinder struct {
	*prose
	// english is set if the text's words in lower case are English. Only then does it say something of a word with a
	// capital that no dictionary has it.
	english bool
	// seen has the words of the names found so far, which are names again when they stand alone.
	seen map[string]bool
	// lastEnd is the end of the latest name, or -1.
	lastEnd int
}

// findNames claims people's names, without their titles.
func (p *prose) findNames() {
	known, all := 0, 0
	for i := range p.tokens {
		if t := &p.tokens[i]; t.shape == lower && len(t.key) > 1 {
			if all++; t.class.Is(lexicon.Word) {
				known++
			}
		}
	}
	f := nameFinder{prose: p, english: known > 0 && 10*known >= 7*all, seen: map[string]bool{}, lastEnd: -1}
	// The second pass finds the names that only a later one gives away.
	for pass := 0; pass == 0 || pass == 1 && len(f.seen) > 0; pass++ {
		for i := 0; i < len(p.tokens); {
			i = f.tryAt(i)
		}
	}
}

// tryAt claims a name that starts at token i, if one does, and gives the token to try next.
func (f *nameFinder) tryAt(i int) int {
	t := f.at(i)
	if t.shape == absent || t.shape == numeric || notNames[t.key] || f.inIdentifier(i) ||
		foreignWords[t.key] && !f.english && !f.at(i+1).class.Is(lexicon.Popular) ||
		(titles[t.key] || personWords[t.key]) && t.shape != initial || grammarWords[t.key] && f.at(i+1).gap != ". " {
		return i + 1
	}
	cue := f.cueBefore(i)
	if !t.hasCapital() && cue != announces && !t.class.Is(lexicon.Given) || !f.canStart(i, cue) {
		return i + 1
	}
	end := f.extent(i, cue)
	if cue != announces && f.namesThing(i, end) {
		return end
	}
	if cue == neutral && f.isCuedAfter(end) {
		cue = suggests
	}
	if end == i+1 && !f.isNameAlone(i, cue) || end > i+1 && !f.isFullName(i, end, cue) {
		return i + 1
	}
	for j := i; j < end; j++ {
		if t := f.at(j); len(t.key) > 2 && !particles[t.key] {
			f.seen[t.key] = true
		}
	}
	f.take(Name, i, end)
	f.lastEnd = end
	return end
}

// inIdentifier reports whether a token is part of a path, a host's name or a variable's.
func (f *nameFinder) inIdentifier(i int) bool {
	after := f.at(i + 1).gap
	return i+1 < len(f.tokens) && (after == "_" || after == "=" || after == "::" || after == "(" ||
		after == "." && f.at(i+1).shape == lower) || i > 0 && f.at(i).gap == "_" ||
		f.at(i).gap == "." && f.at(i-1).shape == lower && !titles[f.at(i-1).key]
}

func (f *nameFinder) cueBefore(i int) cue {
	t, before, earlier := f.at(i), f.at(i-1), f.at(i-2)
	label := i - 1
	if before.key == "is" || before.key == "was" || before.key == "s" {
		label--
	}
	isTitle := titles[before.key] && f.follows(i) && before.shape != allCapitals &&
		(before.hasCapital() || !before.class.Is(lexicon.Word))
	isPersonWord := personWords[before.key] || personWords[strings.TrimSuffix(before.key, "s")]
	switch {
	case i == 0 || len(t.gap) > maxGap:
		return neutral
	case isTitle && before.class.Is(lexicon.Common) && before.key != "miss" && before.key != "sir":
		return suggests // Judge and Captain also start other phrases
	case isTitle:
		return announces
	case nameLabels[f.at(label).key] && !thingNames[f.at(label-1).key]:
		// JSON and code call anything "name".
		if label < i-1 && t.gap == " " || strings.TrimSpace(t.gap) == ":" && t.hasCapital() && before.hasCapital() {
			return announces
		}
		return suggests
	case isPersonWord && strings.Trim(t.gap, " ,:\r\n") == "",
		namingVerbs[earlier.key] && pronouns[before.key],
		before.key == "by" && earlier.key != "powered" && t.gap == " ",
		earlier.key == "i" && before.key == "m",
		f.lastEnd == i && t.gap == ", ", f.lastEnd == i-1 && before.key == "and": // a list of people goes on
		return suggests
	case t.gap == " " && (thingLinks[before.key] || before.key == "a" && before.shape == lower):
		return against
	}
	return neutral
}

func (f *nameFinder) isCuedAfter(end int) bool {
	next := f.at(end)
	// A name often has its holder's address or number on the next line.
	return next.shape == lower && personVerbs[next.key] && (next.gap == " " || next.gap == ", ") ||
		end < len(f.tokens) && next.shape == absent && strings.Contains(next.gap, "\n")
}

// canStart reports whether a token can be a name's first word.
func (f *nameFinder) canStart(i int, cue cue) bool {
	t := f.at(i)
	switch {
	case t.shape == initial:
		return f.at(i+1).gap == ". " || f.at(i+1).gap == "."
	case t.shape == lower:
		return !t.class.Is(lexicon.Word) || t.class.Is(lexicon.Given) && t.class.Is(lexicon.Popular) || particles[t.key]
	case cue == announces:
		return t.class.Is(anyName) || !t.class.Is(lexicon.Common)
	}
	return !t.class.Is(lexicon.Word) || t.class.Is(lexicon.Given) || t.class.Is(lexicon.Popular) && (cue == suggests || f.seen[t.key])
}

// extent gives the end of the longest run of words from token i that can be one name.
func (f *nameFinder) extent(i int, cue cue) int {
	first, end := f.at(i), i+1
	for j := i + 1; j < i+maxNameWords && f.follows(j); j++ {
		t := f.at(j)
		// Thomas K. has only the initial of his family name.
		endsInInitial := end == j && isPlainName(first, lexicon.Given) && strings.HasPrefix(f.at(j+1).gap, ".")
		switch {
		case lineage[t.key] && t.hasCapital() && end == j && j > i+1:
			return j + 1
		case t.shape == initial && !endsInInitial, particles[t.key] && t.shape == lower:
			// These count only if a word follows.
		case t.shape == initial, f.isWordAsFamilyName(i, j, cue), f.goesOn(i, j, cue):
			end = j + 1
		default:
			return end
		}
	}
	return end
}

// isWordAsFamilyName reports whether the ordinary word at j ends a name that starts at i, as in Ben Player. To leave
// it out would leave it unredacted.
func (f *nameFinder) isWordAsFamilyName(i, j int, cue cue) bool {
	first, t := f.at(i), f.at(j)
	if t.shape != capitalized || !t.class.Is(lexicon.Word) || thingWords[t.key] || grammarWords[t.key] || notNames[t.key] {
		return false
	}
	return (j == i+1 || f.at(j-1).shape == initial) && (t.class.Is(lexicon.Family) || !t.class.Is(lexicon.Common)) &&
		isPlainName(first, lexicon.Given) && (first.class.Is(lexicon.Popular) || j > i+1 || cue == announces)
}

// goesOn reports whether token j can be a further word of a name that starts at i.
func (f *nameFinder) goesOn(i, j int, cue cue) bool {
	first, t := f.at(i), f.at(j)
	popular, afterGiven := t.class.Is(lexicon.Popular), isPlainName(first, lexicon.Given)
	switch {
	case t.shape == numeric, notNames[t.key], grammarWords[t.key]:
		return false
	case thingWords[t.key] && (j > i+1 || !popular || !afterGiven): // Grace Park is a person
		return false
	case !popular && (titles[t.key] || foreignWords[t.key] && !particles[t.key] || t.class.Is(lexicon.Common)):
		return false
	case t.class.Is(lexicon.Word) && !t.class.Is(anyName):
		return false
	case (t.shape == lower) != (first.shape == lower) && !particles[first.key]:
		return false
	case t.shape == allCapitals && first.shape != allCapitals: // Jean DUPONT, but not Ruby AMQP
		return len(t.key) > 3 && !first.class.Is(lexicon.Word) &&
			(isPlainName(t, lexicon.Family) || first.class.Is(lexicon.Popular))
	case t.shape == lower:
		return j <= i+2 && (popular || !t.class.Is(lexicon.Word)) &&
			(!t.class.Is(lexicon.Common) || cue == announces || afterGiven)
	}
	return true
}

// isPlainName reports whether a token is a name of a class, and no ordinary word.
func isPlainName(t *token, class lexicon.Class) bool {
	return t.class.Is(class) && !t.class.Is(lexicon.Word)
}

// namesThing reports whether the words from i up to end belong to the name of a company, a place or a product.
func (f *nameFinder) namesThing(i, end int) bool {
	if end > i+1 && f.phrase(i, end).Is(lexicon.Place) || placePrefixes[f.at(i).key] && end > i+1 ||
		f.follows(i) && f.at(i-1).hasCapital() && placePrefixes[f.at(i-1).key] {
		return true
	}
	for j := end; j < end+2 && f.at(j).hasCapital() && (f.follows(j) || j == end && f.at(j).gap == ", "); j++ {
		if !f.follows(j) && len(f.at(j).key) != len("inc") {
			break
		}
		if thingWords[f.at(j).key] {
			return true
		}
	}
	return false
}

// hasFamilyEnding reports whether a word that the lexicon lacks ends as family names do.
func hasFamilyEnding(t *token) bool {
	return !t.class.Is(lexicon.Word|lexicon.Place|lexicon.Proper) && hasSuffix(t.key, familyEndings, 3)
}

// isCamelCase reports whether a word is written as products are: PayPal, but not McCoy or O'Neil.
func (f *nameFinder) isCamelCase(i int) bool {
	word := f.word(i)
	inner := strings.LastIndexFunc(word, unicode.IsUpper)
	return f.at(i).shape == capitalized && inner > 0 && !strings.ContainsAny(word, "-'’") &&
		!familyPrefixes[strings.ToLower(word[:inner])]
}

// isFullName judges a run of several words.
func (f *nameFinder) isFullName(i, end int, cue cue) bool {
	if lineage[f.at(end-1).key] {
		end--
	}
	first, last := f.at(i), f.at(end-1)
	family := isFamilyName(last)
	popularFirst, popularLast := first.class.Is(lexicon.Popular), last.class.Is(lexicon.Popular)
	hasMiddleInitial := end > i+2 && f.at(i+1).shape == initial
	switch {
	case cue == announces:
		return true
	case f.isCamelCase(i) || f.isCamelCase(end-1), cue == against && first.class&last.class&lexicon.Word != 0:
		return false
	case first.shape == initial:
		unknown := f.english && last.shape == capitalized && last.class == 0
		return f.at(i+1).gap == ". " && (family && !last.class.Is(lexicon.Common) || unknown) ||
			family && popularLast && len(last.key) > 2
	case first.shape != capitalized:
		return f.isUncasedName(first, last)
	// In a title or in another language, any word may have a capital and be unknown.
	case !f.english && cue != suggests && f.isInTitle(i, end) && (!popularFirst || !family),
		!f.english && cue != suggests && !popularFirst && !family && f.at(i+1).shape != initial && !f.opensBlock(i, end):
		return false
	case isPlainName(first, lexicon.Given),
		hasMiddleInitial && (family || f.at(i+2).gap == ". " || f.english || last.class == 0):
		return true
	case first.class.Is(lexicon.Given): // and an ordinary word
		common := first.class.Is(lexicon.Common)
		return (family || !last.class.Is(lexicon.Word|lexicon.Place)) && (popularFirst || !common || cue == suggests) ||
			popularFirst && !common && last.class.Is(anyName)
	case cue == suggests:
		return !first.class.Is(lexicon.Common) || family
	case first.class.Is(lexicon.Place) && !first.class.Is(anyName), first.class == lexicon.Proper:
		return false
	case hasFamilyEnding(last) && (f.english || !strings.HasSuffix(last.key, "en")), // as German plurals do
		isPlainName(last, anyName) && !last.class.Is(lexicon.Place):
		return cue != against || popularLast
	}
	return f.english && cue != against && last.shape == capitalized &&
		!last.class.Is(lexicon.Word|lexicon.Place|lexicon.Proper)
}

func isFamilyName(t *token) bool {
	return isPlainName(t, lexicon.Family) || t.class.Is(lexicon.Family) && t.class.Is(lexicon.Popular) || hasFamilyEnding(t)
}

// isUncasedName judges words that are all in one case. That says nothing, so both must be known as names.
func (f *nameFinder) isUncasedName(first, last *token) bool {
	if !first.class.Is(lexicon.Given) || len(first.key) <= 2 || !isFamilyName(last) ||
		first.class.Is(lexicon.Common) || last.class.Is(lexicon.Common) {
		return false
	}
	if last.class.Is(lexicon.Popular) {
		return first.class.Is(lexicon.Popular) || !last.class.Is(lexicon.Word)
	}
	return f.english && (!last.class.Is(lexicon.Word) || first.class.Is(lexicon.Popular) && !first.class.Is(lexicon.Word))
}

// isInTitle reports whether a word with a capital stands next to the tokens from i up to end.
func (f *nameFinder) isInTitle(i, end int) bool {
	return f.follows(i) && f.at(i-1).hasCapital() || f.follows(end) && f.at(end).hasCapital()
}

// opensBlock reports whether the tokens from i up to end are a line that others follow, as in a signature.
func (f *nameFinder) opensBlock(i, end int) bool {
	return f.opensLine(i) && end < len(f.tokens) && f.opensLine(end)
}

// isNameAlone judges a single word.
func (f *nameFinder) isNameAlone(i int, cue cue) bool {
	t, before, next := f.at(i), f.at(i-1), f.at(i+1)
	popular, given := t.class.Is(lexicon.Popular), isPlainName(t, lexicon.Given)
	beforeCapital := f.follows(i+1) && next.hasCapital()
	switch {
	case t.shape == initial:
		return false
	case cue == announces:
		return t.shape != lower || t.class.Is(anyName) || f.at(i-2).key == "name" && f.at(i-3).key == "my"
	case t.shape != capitalized:
		return cue == suggests && given && popular && len(t.key) > 2
	case f.seen[t.key]:
		return !t.class.Is(lexicon.Common) || !f.opensSentence(i)
	case months[t.key] && (cue != suggests || before.key == "by"), f.isCamelCase(i),
		t.class.Is(lexicon.Country) && !t.class.Is(anyName):
		return false
	case cue == suggests:
		return popular && (!t.class.Is(lexicon.Common) || t.class.Is(lexicon.Given) || t.gap != ": ") ||
			isPlainName(t, anyName) && !t.class.Is(lexicon.Place) ||
			t.class == 0 && len(t.key) > 2 && (f.english || hasFamilyEnding(t))
	case cue == against && before.key != "the", len(t.key) < 3:
		return false
	case t.class.Is(lexicon.Place): // Victoria is a place after "to" or a town's name
		return cue == neutral && f.english && given && popular &&
			!placeLinks[before.key] && !before.hasCapital() && !beforeCapital
	// A word in a longer title, or before a model's number, is seldom someone's name.
	case !given && (beforeCapital && next.key != "i" || f.follows(i+1) && next.shape == numeric),
		!given && f.follows(i) && before.shape == capitalized && !f.opensSentence(i-1):
		return false
	case t.class.Is(lexicon.Word): // Mark and Grace are names in the middle of a sentence
		isSubject := !t.class.Is(lexicon.Common) && t.class.Is(lexicon.Proper) && auxiliaries[next.key]
		return cue == neutral && f.english && t.class.Is(lexicon.Given) && popular && !f.isInTitle(i, i+1) &&
			(!f.opensSentence(i) || isSubject)
	case given: // A rare name that dictionaries have is likelier a thing that was named after someone.
		return cue == neutral && (popular || f.english && !t.class.Is(lexicon.Proper) && len(t.key) > 3)
	}
	return f.english && (popular || cue == neutral && hasFamilyEnding(t))
}

// isPopularName reports whether a word is a name that many people have, and is known as nothing else.
func isPopularName(word string) bool {
	const shortest, longest = 4, 30 // codes are shorter
	if len(word) < shortest || len(word) > longest {
		return false
	}
	class := lexicon.Lookup(lexicon.Key(word))
	return class.Is(lexicon.Popular) && !class.Is(lexicon.Word|lexicon.Place)
}
