package detect

import (
	"regexp"
	"strings"

	"github.com/govd/govd/pii/detect/internal/lexicon"
)

// Bounds in tokens, and in bytes.
const (
	maxStreetName = 5
	maxLocality   = 10
	maxGap        = 16
	maxBox        = 100
)

// findAddresses claims the street addresses. An address that runs on to its postal code or country is one span, unless
// it is set out on lines of its own. There each line of the street is a span, and the postal code another,
// so that redaction keeps the layout.
func (p *prose) findAddresses() {
	for i := range p.tokens {
		if p.unit(i-1) == i+1 && p.street(i+1) > 0 {
			continue // the number is the flat's
		}
		first, end := i, p.street(i)
		// A number before a street that has its own is a flat's or a building's.
		if p.isHouse(i) && p.follows(i+1) {
			if rest := p.street(i + 1); rest > 0 && rest >= end {
				first, end = i+1, rest
			}
		}
		if end > 0 {
			p.takeAddress(i, first, end)
		}
	}
}

// takeAddress claims an address that starts at token i, and whose street runs from first up to end.
func (p *prose) takeAddress(i, first, end int) {
	parts := [][2]int{{first, end}}
	for range 3 {
		next := p.unit(end)
		if next == 0 || next > end+1 && !p.continues(end) {
			break
		}
		if p.opensLine(end) {
			parts = append(parts, [2]int{end, next})
		}
		parts[len(parts)-1][1], end = next, next
	}
	if first > i {
		parts = append(parts, [2]int{i, first})
	}
	if i >= 2 && p.unit(i-2) == i && p.continues(i) { // Flat 2, 14 Mill Lane
		parts = append(parts, [2]int{i - 2, i})
	}
	last, code := p.locality(end)
	if last > 0 && (!p.opensLine(i) || !strings.Contains(p.text[p.at(i).start:p.at(last-1).end], "\n")) {
		for _, part := range parts {
			i = min(i, part[0])
		}
		p.take(Address, i, last)
		return
	}
	for _, part := range parts {
		p.take(Address, part[0], part[1])
	}
	for town := end; town < last; town++ {
		p.tokens[town].class = p.tokens[town].class&^lexicon.Popular | lexicon.Place
	}
	if code > 0 {
		p.take(Address, code, p.matchEnd(postcode, code))
	}
}

func (p *prose) isHouse(i int) bool {
	t := p.at(i)
	if t.shape != numeric || !houseNumber.MatchString(t.key) {
		return false
	}
	// It is no part of a decimal, a time or a price.
	joined := func(j int) bool {
		gap := p.at(j).gap
		return (gap == "." || gap == "," || gap == ":") && p.at(j).shape == numeric && p.at(j-1).shape == numeric
	}
	return !joined(i) && !joined(i+1) && !strings.HasSuffix(t.gap, "$") && !strings.HasPrefix(p.at(i+1).gap, "%")
}

// continues reports whether token i can be the next part of an address: after a space, a comma or a line break.
func (p *prose) continues(i int) bool {
	gap := p.at(i).gap
	if before := p.at(i - 1); abbreviations[before.key] || before.shape == numeric && hungarianKinds[p.at(i-2).key] {
		gap = strings.TrimPrefix(gap, ".")
	}
	return p.at(i).shape != absent && gap != "" && len(gap) <= maxGap && strings.Trim(gap, " ,\r\n\t>") == ""
}

// matchEnd gives the end of the tokens that a form matches from token i, or 0.
func (p *prose) matchEnd(form *regexp.Regexp, i int) int {
	start := p.at(i).start
	end := start + len(form.FindString(p.text[start:min(len(p.text), start+maxBox)]))
	for ; p.at(i).shape != absent && p.at(i).end <= end; i++ {
		if p.at(i).end == end {
			return i + 1
		}
	}
	return 0
}

// street gives the end of a street with its house number, or of a post box, that starts at token i, or 0.
func (p *prose) street(i int) int {
	t := p.at(i)
	if boxStarts[t.key] {
		if end := max(p.matchEnd(postBox, i), p.matchEnd(military, i)); end > 0 {
			return end
		}
	}
	switch {
	case t.shape == absent:
		return 0
	case t.shape != numeric:
		return p.numberLast(i)
	case p.isHouse(i) && (p.follows(i+1) || p.at(i+1).gap == ", "):
		return p.numberFirst(i)
	}
	return 0
}

// inStreetName reports whether a token can be a word of a street's name.
func (p *prose) inStreetName(i int) bool {
	t := p.at(i)
	return t.hasCapital() && (t.shape == initial || !grammarWords[t.key]) || t.shape == numeric && ordinal.MatchString(t.key) ||
		t.shape == lower && (connectors[t.key] || t.class == 0)
}

// afterLeadingKind gives the end of a name such as "rue de la Paix" that starts at token i, or 0.
func (p *prose) afterLeadingKind(i int) (end int) {
	kind := p.at(i)
	// In English, "via" and "place" in lower case are not streets.
	isEnglish := kind.shape == lower && kind.class.Is(lexicon.Common) && !connectors[p.at(i+1).key] && kind.key != "avenue"
	if !leadingKinds[kind.key] || isEnglish ||
		kind.key == "c" && !strings.HasPrefix(p.at(i+1).gap, "/") || kind.key == "os" && p.at(i+1).gap != ". " {
		return 0
	}
	// Ordinary English words throughout make a heading, as in Route Code 2.
	ordinary := kind.class.Is(lexicon.Common) || kind.shape == allCapitals && len(kind.key) <= 2
	for j := i + 1; j <= i+maxStreetName && (p.follows(j) || j == i+1 && kind.key == "c") && p.inStreetName(j); j++ {
		if t := p.at(j); units[t.key] {
			break
		} else if !connectors[t.key] && (t.hasCapital() || kind.shape == lower && len(kind.key) > 2) {
			end = j + 1
			ordinary = ordinary && t.class.Is(lexicon.Common)
		}
	}
	if ordinary {
		return 0
	}
	return end
}

// numberFirst reads "12 Baker Street" and "12 rue de la Paix".
func (p *prose) numberFirst(i int) (end int) {
	if end = p.afterLeadingKind(i + 1); end > 0 {
		return end
	}
	typedInLower, name := false, 0
	for j := i + 1; j <= i+1+maxStreetName && (j == i+1 || p.follows(j)); j++ {
		t := p.at(j)
		if end > 0 && t.shape == lower && !typedInLower {
			break
		}
		if j > i+1 && (plainKinds[t.key] && (!typedInLower || j <= i+3) || otherKinds[t.key] && t.hasCapital() && !typedInLower) ||
			t.shape == capitalized && (t.key == "broadway" || t.class == 0 && hasSuffix(t.key, kindEndings, 3)) {
			end = j + 1
		} else if end > 0 && directions[t.key] && t.hasCapital() && len(t.key) <= 2 {
			return j + 1
		} else if units[t.key] || notStreets[t.key] || !p.inStreetName(j) && (t.shape != lower || grammarWords[t.key]) {
			break
		}
		if typedInLower = typedInLower || !p.inStreetName(j); !typedInLower && t.hasCapital() {
			name = j + 1
		}
	}
	// A year comes before many names that end as streets do: the 2007 Central Park marathon.
	if end > 0 && p.at(i-1).key == "the" && len(p.at(i).key) == 4 && otherKinds[p.at(end-1).key] {
		return 0
	}
	if end == 0 && name > 0 && p.follows(i+1) && p.isSurelyAddress(i, name) {
		return name
	}
	return end
}

// numberLast reads "Calle Mayor, 14", "Hauptstraße 5" and "Berliner Straße 5".
func (p *prose) numberLast(i int) int {
	if end := p.afterLeadingKind(i); end > 0 {
		return p.house(end, true)
	}
	// A sentence's first word has a capital anyway.
	if first := p.at(i); connectors[first.key] && first.shape == lower || units[first.key] ||
		first.class.Is(lexicon.Common) && p.opensSentence(i) && !numberedKinds[p.at(i+1).key] || addressCues[first.key] {
		return 0
	}
	for j := i; j < i+maxStreetName-1 && (j == i || p.follows(j)); j++ {
		t := p.at(j)
		if units[t.key] || notStreets[t.key] {
			return 0
		}
		isKind := j > i && (numberedKinds[t.key] || hungarianKinds[t.key])
		if !isKind && !p.inStreetName(j) {
			return 0
		}
		end := p.house(j+1, false)
		if end == 0 {
			continue
		}
		compound := !t.class.Is(lexicon.Word|lexicon.Given|lexicon.Place) && hasSuffix(t.key, kindEndings, 3)
		// Other languages' words come before a street in any sentence, so only an adjective or a person's name joins it.
		if j > i && (p.at(i).shape == lower && (j > i+1 || compound) || compound && !p.isHouse(i-1) && !p.opensLine(i)) {
			return 0
		}
		if isKind && (!t.class.Is(lexicon.Word) || !p.at(i).class.Is(lexicon.Word)) || compound ||
			p.at(i).hasCapital() && p.isSurelyAddress(i, end) {
			return end
		}
		return 0
	}
	return 0
}

// house gives the end of a house number at token i that follows a street's name, or 0.
func (p *prose) house(i int, afterComma bool) int {
	if key := p.at(i).key; (key == "no" || key == "nr" || key == "nº") && p.continues(i) && p.isHouse(i+1) && len(p.at(i+1).gap) <= 2 {
		return i + 2
	}
	// After a comma, a long number before a name is a postal code with its town.
	startsLocality := len(p.at(i).key) >= 4 && p.follows(i+1) && p.at(i+1).hasCapital() && p.unit(i+1) == 0
	if p.isHouse(i) && (p.follows(i) || afterComma && p.at(i).gap == ", " && !startsLocality) {
		return i + 1
	}
	return 0
}

// isSurelyAddress reports whether the surroundings make a street of a name and a number with no word for its kind: a
// word that announces an address, a flat's number, or a postal code with its town.
func (p *prose) isSurelyAddress(i, end int) bool {
	if p.isHouse(i - 1) {
		i--
	}
	unusual := false
	for j := i; j < end; j++ {
		unusual = unusual || p.at(j).shape == capitalized && !p.at(j).class.Is(lexicon.Word)
	}
	if p.continues(end) && p.unit(end) > 0 && (unusual || p.at(end).key == "apt" || p.at(end).key == "suite") {
		return true
	}
	if !unusual {
		return false
	}
	if link := p.at(i - 1).key; addressCues[link] && strings.Contains(p.at(i).gap, ":") ||
		(link == "at" || link == "is") && addressCues[p.at(i-2).key] {
		return true
	}
	last, code := p.locality(end)
	return code > 0 && p.at(end).gap != " " && (len(p.at(code).key) > 4 || code == end && p.at(last-1).class.Is(lexicon.Place))
}

// unit gives the end of "Apt. 4", "Suite #12B" or "#4" at token i, or 0.
func (p *prose) unit(i int) int {
	if t := p.at(i); t.shape == numeric && len(t.key) <= 5 && strings.Trim(t.gap, "., ") == "#" {
		return i + 1
	}
	number := p.at(i + 1)
	if units[p.at(i).key] && (number.shape == numeric && len(number.key) <= 6 || number.shape == initial && number.key != "i") &&
		len(number.gap) <= 3 && strings.Trim(number.gap, ". #") == "" {
		return i + 2
	}
	return 0
}

// locality reads the town, region, postal code and country from token i. It gives their end and the postal code's
// position, and 0 for both unless there is a postal code or a country.
func (p *prose) locality(i int) (end, code int) {
	for j := i; j < min(i+maxLocality, len(p.tokens)); j++ {
		t := p.at(j)
		if t.shape == absent && j > i && code == 0 && t.gap == " " &&
			postcode.MatchString(p.text[t.start:min(len(p.text), t.start+maxGap)]) {
			return j, 0 // another rule has claimed the postal code
		}
		if !p.continues(j) {
			break
		}
		if t.shape == numeric {
			after := p.matchEnd(postcode, j)
			if code > 0 || after == 0 || j == i && (!p.continues(after) || !p.at(after).hasCapital()) {
				break
			}
			code, end = j, after
			if j == i { // the town follows: 10115 Berlin
				for end++; end < after+3 && p.follows(end) && p.at(end).shape == capitalized; {
					end++
				}
			}
			j = end - 1
			continue
		}
		if country := p.country(j); country > 0 {
			end, j = country, country-1
		} else if code > 0 || t.shape == lower && t.class.Is(lexicon.Common) && !connectors[t.key] ||
			t.shape == capitalized && grammarWords[t.key] {
			break
		}
	}
	return end, code
}

// country gives the end of a country's name at token i, or 0.
func (p *prose) country(i int) int {
	for end := min(i+3, len(p.tokens)); end > i; end-- {
		if p.phrase(i, end).Is(lexicon.Country) {
			return end
		}
	}
	if word := p.word(i); word == "USA" || word == "UK" {
		return i + 1
	}
	return 0
}
