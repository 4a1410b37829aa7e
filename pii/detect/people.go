package detect

import (
	"slices"
	"strings"
	"unicode"

	"github.com/govd/govd/pii/detect/internal/lexicon"
)

// The words around names, as lexicon.Key spells them.
var (
	titles = set(`mr mrs ms mx miss dr prof professor doctor sir dame lord lady rev reverend mme mlle monsieur madame herr frau sr sra srta
		senor senora signor signora sgt capt lt president senator judge governor mayor officer detective nurse coach captain gen col
		colonel major general king queen prince princess`)
	// personWords come just before a name: a greeting, a relative, a role, or a verb that takes a person.
	personWords = set(`dear hi hello hey thanks regards sincerely cheers attn cc named called says said asked told met meet ask tell
		son daughter kid child wife husband partner spouse mother father mom mum dad brother sister aunt uncle cousin grandmother
		grandfather niece nephew friend neighbour neighbor colleague boss customer client patient employee manager agent driver
		author writer director producer singer actor actress player founder starring featuring married`)
	// nameLabels announce a name, before a colon or "is".
	nameLabels = set("name surname firstname lastname fullname nombre nom nome naam vorname nachname")
	// thingNames come before "name" where it is not a person's.
	thingNames = set(`file host product company server table column domain brand project package field app application device business
		city street service database model display class function bucket`)
	// personVerbs come just after a name.
	personVerbs = set(`said says asked asks told wrote writes replied explained thinks thought wants wanted lives lived died married
		phoned emailed complained agreed who whose spent met`)
	particles      = set("van von der den de da das di del della dos du la le bin ibn binti al el ter ten op zu af ap")
	familyPrefixes = set("mc mac fitz de di du da la le lo van")
	lineage        = set("jr sr ii iii iv")
	// thingWords make the name of a company, a place or a product of the words before them.
	thingWords = set(`inc llc ltd llp plc gmbh ag sa corp corporation co company group partners holdings associates bank capital
		technologies systems solutions services software labs industries foundation institute university college school academy
		hospital museum library church cathedral center centre airport station stadium theatre theater hotel club street st avenue
		ave road boulevard square bridge river lake island islands bay beach valley county city district province township award
		awards house hills mills creek media society park prize cup act records press times news magazine airlines motors pro edition series`)
	placeLinks    = set("to from of for and into across around via")
	placePrefixes = set("san santa santo sao saint st fort mount mt lake port new north south east west los las cape")
	// notNames are in the lists of names, or in none, and nearly always mean something else.
	notNames = set(`monday tuesday wednesday thursday friday saturday sunday january february march july september october november december
		mon tue wed thu fri sat sun feb mar apr jul aug sep sept oct nov dec sir sirs madam team all everyone everybody there
		vs america support english french german spanish christmas easter god ok okay lol info admin`)
	// foreignWords are the commonest words of some other languages, which English dictionaries take for unknown.
	foreignWords = set(`ao aos um uma que nao pra para por com sem meu minha seu sua voce eu ela ele mais tudo todo toda ja na nas
		una uno con sin mi tu los las muy une les des pour avec dans est pas je il che non per gli ein eine einen der die und ich ist nicht
		mit fur mein meine ihre sehr het een voor och jag inte`)
	// months are also given names.
	months = set("jan april may june jun august")
	// familyEndings end family names in some language, and few other words.
	familyEndings = strings.Fields(`son sen dottir ovic evic vich ski ska sky skaya cki cka wicz czyk enko chuk escu eanu ov ova ev eva
		nen poulos akis idis yan shvili dze oglu berg strom qvist gaard mann stein ini elli etti ucci ez ов ова ев ева ин ина ский`)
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
	gap, before := f.at(i).gap, f.at(i-1)
	label := i - 1
	if before.key == "is" || before.key == "was" || before.key == "s" {
		label--
	}
	switch {
	case i == 0 || len(gap) > maxGap:
		return neutral
	case titles[before.key] && f.follows(i) && before.shape != allCapitals && (before.hasCapital() || !before.class.Is(lexicon.Word)):
		if before.class.Is(lexicon.Common) && before.key != "miss" && before.key != "sir" {
			return suggests
		}
		return announces
	case nameLabels[f.at(label).key] && !thingNames[f.at(label-1).key]:
		// JSON and code call anything "name".
		if label < i-1 && gap == " " || strings.TrimSpace(gap) == ":" && f.at(i).hasCapital() && before.hasCapital() {
			return announces
		}
		return suggests
	case (personWords[before.key] || personWords[strings.TrimSuffix(before.key, "s")]) && strings.Trim(gap, " ,:\r\n") == "",
		(before.key == "me" || before.key == "him" || before.key == "her") && slices.Contains([]string{"call", "calls", "called", "named"}, f.at(i-2).key),
		before.key == "by" && f.at(i-2).key != "powered" && gap == " ", before.key == "m" && f.at(i-2).key == "i",
		f.lastEnd == i && gap == ", ", f.lastEnd == i-1 && before.key == "and":
		return suggests
	case gap == " " && (before.key == "the" || before.key == "a" && before.shape == lower || before.key == "an" || before.key == "in" ||
		before.key == "at" || before.key == "near"):
		return against
	}
	return neutral
}

func (f *nameFinder) isCuedAfter(end int) bool {
	next := f.at(end)
	// A comma or a line break comes between a name and its holder's address or number.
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
		switch {
		case lineage[t.key] && t.hasCapital() && end == j && j > i+1:
			return j + 1
		case t.shape == initial && end == j && isPlainName(first, lexicon.Given) && strings.HasPrefix(f.at(j+1).gap, "."):
		case t.shape == initial, particles[t.key] && t.shape == lower:
			continue
		// A family name may be any word, and to leave it out would leave it unredacted.
		case t.shape == capitalized && t.class.Is(lexicon.Word) && !thingWords[t.key] && !grammarWords[t.key] && !notNames[t.key] &&
			(j == i+1 || f.at(j-1).shape == initial) && (t.class.Is(lexicon.Family) || !t.class.Is(lexicon.Common)) &&
			isPlainName(first, lexicon.Given) && (first.class.Is(lexicon.Popular) || j > i+1 || cue == announces):
		case t.shape == numeric, notNames[t.key], thingWords[t.key] && (j > i+1 || !t.class.Is(lexicon.Popular) || !isPlainName(first, lexicon.Given)),
			foreignWords[t.key] && !t.class.Is(lexicon.Popular) && !particles[t.key], grammarWords[t.key], titles[t.key] && !t.class.Is(lexicon.Popular),
			(t.shape == lower) != (first.shape == lower) && !particles[first.key],
			t.shape == allCapitals && first.shape != t.shape && !isPlainName(t, lexicon.Family) && !first.class.Is(lexicon.Popular),
			t.shape == allCapitals && first.shape != t.shape && (len(t.key) <= 3 || first.class.Is(lexicon.Word)),
			t.class.Is(lexicon.Common) && (!t.class.Is(lexicon.Popular) || t.shape == lower && cue != announces && !isPlainName(first, lexicon.Given)),
			t.class.Is(lexicon.Word) && !t.class.Is(anyName),
			t.shape == lower && (t.class.Is(lexicon.Word) && !t.class.Is(lexicon.Popular) || j > i+2):
			return end
		}
		end = j + 1
	}
	return end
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
	for j := end; j < end+2 && f.at(j).hasCapital() && (f.follows(j) || j == end && f.at(j).gap == ", " && len(f.at(j).key) == 3); j++ {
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

func (f *nameFinder) isFullName(i, end int, cue cue) bool {
	if lineage[f.at(end-1).key] {
		end--
	}
	first, last := f.at(i), f.at(end-1)
	family := isPlainName(last, lexicon.Family) || last.class.Is(lexicon.Family) && last.class.Is(lexicon.Popular) || hasFamilyEnding(last)
	switch {
	case cue == announces:
		return true
	case f.isCamelCase(i) || f.isCamelCase(end-1):
		return false
	case first.class&last.class&lexicon.Word != 0 && cue == against:
		return false
	case first.shape == initial:
		return f.at(i+1).gap == ". " && (family && !last.class.Is(lexicon.Common) || f.english && last.shape == capitalized && last.class == 0) ||
			family && last.class.Is(lexicon.Popular) && len(last.key) > 2
	case first.shape != capitalized: // case says nothing, so both words must be known
		return first.class.Is(lexicon.Given) && family && len(first.key) > 2 && (f.english || last.class.Is(lexicon.Popular)) &&
			(!first.class.Is(lexicon.Word) && first.class.Is(lexicon.Popular) && !last.class.Is(lexicon.Common) ||
				!first.class.Is(lexicon.Common) && !last.class.Is(lexicon.Word) ||
				!first.class.Is(lexicon.Common) && first.class&last.class&lexicon.Popular != 0 && !last.class.Is(lexicon.Common))
	// In a title or in another language, any words have capitals and are unknown.
	case !f.english && cue != suggests && (f.isInTitle(i, end) && !(first.class.Is(lexicon.Popular) && family) ||
		!first.class.Is(lexicon.Popular) && !family && f.at(i+1).shape != initial && !f.opensBlock(i, end)):
		return false
	case isPlainName(first, lexicon.Given), end > i+2 && f.at(i+1).shape == initial && (family || f.at(i+2).gap == ". " || f.english || last.class == 0):
		return true
	case first.class.Is(lexicon.Given):
		return (family || !last.class.Is(lexicon.Word|lexicon.Place)) &&
			(first.class.Is(lexicon.Popular) || !first.class.Is(lexicon.Common) || cue == suggests) ||
			first.class.Is(lexicon.Popular) && !first.class.Is(lexicon.Common) && last.class.Is(anyName)
	case cue == suggests:
		return !first.class.Is(lexicon.Common) || family
	case first.class.Is(lexicon.Place) && !first.class.Is(anyName), first.class == lexicon.Proper:
		return false
	case hasFamilyEnding(last) && (f.english || !strings.HasSuffix(last.key, "en")), isPlainName(last, anyName) && !last.class.Is(lexicon.Place):
		return cue != against || last.class.Is(lexicon.Popular)
	}
	return f.english && cue != against && last.shape == capitalized && !last.class.Is(lexicon.Word|lexicon.Place|lexicon.Proper)
}

// isInTitle reports whether a word with a capital stands next to the tokens from i up to end.
func (f *nameFinder) isInTitle(i, end int) bool {
	return f.follows(i) && f.at(i-1).hasCapital() || f.follows(end) && f.at(end).hasCapital()
}

// opensBlock reports whether the tokens from i up to end are a line that others follow, as in a signature.
func (f *nameFinder) opensBlock(i, end int) bool {
	return f.opensLine(i) && end < len(f.tokens) && f.opensLine(end)
}

func (f *nameFinder) isNameAlone(i int, cue cue) bool {
	t, next := f.at(i), f.at(i+1)
	switch {
	case t.shape == initial:
		return false
	case cue == announces:
		return t.shape != lower || t.class.Is(anyName) || f.at(i-2).key == "name" && f.at(i-3).key == "my"
	case t.shape != capitalized:
		return cue == suggests && isPlainName(t, lexicon.Given) && t.class.Is(lexicon.Popular) && len(t.key) > 2
	case f.seen[t.key]:
		return !t.class.Is(lexicon.Common) || !f.opensSentence(i)
	case months[t.key] && (cue != suggests || f.at(i-1).key == "by"), f.isCamelCase(i), t.class.Is(lexicon.Country) && !t.class.Is(anyName):
		return false
	case cue == suggests:
		return t.class.Is(lexicon.Popular) && (!t.class.Is(lexicon.Common) || t.class.Is(lexicon.Given) || f.at(i).gap != ": ") || isPlainName(t, anyName) && !t.class.Is(lexicon.Place) ||
			t.class == 0 && len(t.key) > 2 && (f.english || hasFamilyEnding(t))
	case cue == against && f.at(i-1).key != "the", len(t.key) < 3:
		return false
	case t.class.Is(lexicon.Place): // Victoria is a place after "to" or a town's name
		return cue == neutral && f.english && isPlainName(t, lexicon.Given) && t.class.Is(lexicon.Popular) && !placeLinks[f.at(i-1).key] &&
			!f.at(i-1).hasCapital() && !(f.follows(i+1) && next.hasCapital())
	// A word in a longer title, or before a model's number, is seldom someone's name.
	case f.follows(i+1) && (next.hasCapital() && next.key != "i" || next.shape == numeric) && !isPlainName(t, lexicon.Given),
		f.follows(i) && f.at(i-1).shape == capitalized && !f.opensSentence(i-1) && !isPlainName(t, lexicon.Given):
		return false
	case t.class.Is(lexicon.Word):
		// Mark and Grace are names in the middle of a sentence.
		return cue == neutral && t.class.Is(lexicon.Given) && t.class.Is(lexicon.Popular) && f.english && !f.isInTitle(i, i+1) &&
			(!f.opensSentence(i) || !t.class.Is(lexicon.Common) && t.class.Is(lexicon.Proper) && slices.Contains([]string{"is", "was", "had", "has"}, next.key))
	case t.class.Is(lexicon.Given):
		// A rare name that dictionaries have is likelier a thing that was named after someone.
		return cue == neutral && (t.class.Is(lexicon.Popular) || f.english && !t.class.Is(lexicon.Proper) && len(t.key) > 3)
	}
	return f.english && (t.class.Is(lexicon.Popular) || cue == neutral && hasFamilyEnding(t))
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
