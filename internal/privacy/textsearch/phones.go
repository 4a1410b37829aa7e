package textsearch

import (
	"bytes"
	"regexp"
	"strings"

	"github.com/govd/govd/pii/identifier"
)

// maxPhoneDigits allows for an exit code and a national prefix before a number's 15 digits.
const maxPhoneDigits = 20

var extension = regexp.MustCompile(`^[ ,;]{0,2}(?:x|ext[.:=]?|extension) ?\d{1,7}\b`)

var unwrapped = strings.NewReplacer("\r", "", "\n", " ", "\t", "", ">", "")

// phoneEndingAt matches a phone whose last digit is just before an offset. It tries
// each group before that as the start, the longest number first.
func (f *Finder) phoneEndingAt(text []byte, end int, n number) (span, bool) {
	var starts []int
	var written []byte
	for to := end; to > 0 && isDigit(text[to-1]); {
		from := to
		for from > 0 && isDigit(text[from-1]) && to-from <= maxPhoneDigits {
			from--
		}
		if written = append(bytes.Clone(text[from:to]), written...); len(written) > maxPhoneDigits {
			break
		}
		if len(written) >= minDigits {
			starts = append(starts, from)
		}
		to = gapBefore(text, from)
	}
	if !endAlike(string(written), n.phone) {
		return span{}, false
	}
	for i := len(starts) - 1; i >= 0; i-- {
		at := withOpening(text, span{starts[i], end})
		_, after := surroundings(text, at)
		spelling := unwrapped.Replace(string(text[at.from:at.to])) + string(extension.Find(after))
		at.to += len(extension.Find(text[end:])) + zeroFraction(text, at)
		if p, ok := identifier.ParsePhone(spelling); ok && n.phone.Same(p) && f.accepts(f.wholeNumber(text, at)) {
			return at, true
		}
	}
	return span{}, false
}

// endAlike is a quick test that most numbers with the same tail fail. Spellings of one
// number agree in eight digits, unless they are shorter or have Argentina's 15 among them.
func endAlike(written string, p identifier.Phone) bool {
	own := p.National
	if own == "" {
		own = strings.TrimLeft(p.Digits, "0")
	}
	last := func(s string, n int) string { return s[max(0, len(s)-n):] }
	n := min(8, len(own), len(written))
	return last(own, n) == last(written, n) || p.Country == 0 && len(own) < 12 && last(own, 7) == last(written, 7) ||
		strings.Contains(last(own, 10), "15") || strings.Contains(last(written, 10), "15")
}

// withOpening takes into a number the plus and the bracket before its first digit.
func withOpening(text []byte, at span) span {
	first := text[at.from]
	for _, c := range []byte("( +(") {
		before := text[:at.from]
		if !bytes.HasSuffix(before, []byte{c}) {
			continue
		}
		switch number := text[at.from:at.to]; c {
		case '(':
			if bytes.Count(number, []byte(")")) <= bytes.Count(number, []byte("(")) {
				continue
			}
		case ' ':
			if !bytes.HasSuffix(before, []byte(" + ")) && string(before) != "+ " || first == '0' {
				continue
			}
		case '+':
			// In call+415+555+0132, each plus is a space.
			if first == '0' || endsWord(before[:len(before)-1]) && (bytes.IndexByte(number, '+') >= 0 ||
				inURL(tokenBefore(text, at.from))) {
				continue
			}
		}
		at.from--
	}
	return at
}

var (
	// notPhones are written with the same characters: dates, decimals and IP addresses.
	notPhones = regexp.MustCompile(`^(?:(?:19|20)\d\d[-/.](?:0\d|1[012])[-/.][0-3]\d(?:$|[ _])|[0-3]\d[-/.][0-3]\d[-/.](?:19|20)\d\d(?:$|[ _])|` +
		`[1-9]\d*\.\d\d+$|[1-9]\d{0,2}(?:\.(?:[12]\d\d|[1-9]?\d)){3}$)`)
	// countryBefore and areaBefore are codes that a match only continues.
	countryBefore = regexp.MustCompile(`(?:^|[^\d\pL])(?:\+|00|011 ?)\(?[1-9]\d{0,2}[ \-./()+]{0,3}(?:0\) ?)?$`)
	areaBefore    = regexp.MustCompile(`(?:^|[^\d\pL])(?:\+\(?[1-9](?:[ \-./()+]{0,3}\d){0,5}|\(\d{2,5}\))[ \-./()+]{0,3}$`)
	// joinedBefore and joinedAfter are the rest of a decimal, a time, a UUID or a serial number.
	joinedBefore = regexp.MustCompile(`(?:\d[a-z]*[.-]|(?:^|[^\d\pL])\d\d?:)$`)
	joinedAfter  = regexp.MustCompile(`^(?:[.-]\d|:\d\d(?:\D|$))`)
	// groupsBefore and groupsAfter are more groups, too few to be a number of their own.
	groupsBefore = regexp.MustCompile(`(?:^|[^\d\pL.:/ -]|(?:^|\D) )((?:\d ?){1,8}) $`)
	groupsAfter  = regexp.MustCompile(`^ (?:\d{1,2}(?:$|[.,;)"'](?:\D|$))|\d{2,4} \d{2,4}(?:$|[^\d ]| \D| $)|\d{3,6}(?:$|[.,;)"'](?:\D|$)| \D| $))`)
	negative     = regexp.MustCompile(`[:\[,] ?-$`)
	// dateBefore and dateAfter are a date or a timestamp in a file's name. uuidBefore is most of a UUID.
	dateBefore = regexp.MustCompile(`(?:^|\D)(?:19|20)\d\d-?[01]\d-?[0-3]\d(?:[t_-]?\d{4,6}z?)?[.-]$`)
	dateAfter  = regexp.MustCompile(`^[.-](?:19|20)\d\d-?[01]\d-?[0-3]\d`)
	uuidBefore = regexp.MustCompile(`(?:-[\da-f]{4}){3}-$`)
)

// wholeNumber tells a phone or a code from a piece of a longer number.
func (f *Finder) wholeNumber(text []byte, at span) certainty {
	number := text[at.from:at.to]
	before, after := surroundings(text, at)
	opens := !isDigit(number[0])
	if !opens && (endsWord(text[:at.from]) || endsWord(before)) || startsWord(after) ||
		startsInsideEscape(text, at.from) || notPhones.Match(number) {
		return none
	}
	if number[0] != '+' && countryBefore.Match(before) || number[0] != '0' && !opens && len(number) <= len("2345-6789") &&
		areaBefore.Match(before) {
		return none
	}
	if f.Loose {
		return sure
	}
	if isSolid(number) && negative.Match(before) {
		return none
	}
	// A long number that starts as a phone does may be complete, whatever digits stand beside it.
	const fullLength = 10
	long := len(number)-len(bytes.Map(dropDigits, number)) >= fullLength
	dialled := long && (opens || number[0] == '0')
	if left, right := !opens && joinedBefore.Match(before), joinedAfter.Match(after); left || right {
		dashed := (!left || bytes.HasSuffix(before, []byte("-"))) && (!right || after[0] == '-')
		switch {
		case !long || uuidBefore.Match(before):
			return none
		case (!left || dateBefore.Match(before)) && (!right || dateAfter.Match(after)):
			return sure
		case dashed && (dialled || isSolid(number)), dialled && !left:
			return unsure
		}
		return none
	}
	// A space continues only a number that is itself grouped by spaces. A lone 1 is North America's code.
	spaced := bytes.IndexByte(number, ' ') >= 0 && !bytes.ContainsAny(number, "-.x")
	if groups := groupsBefore.FindSubmatch(before); groups != nil && number[0] != '0' && number[0] != '+' &&
		(spaced && !opens || string(groups[1]) == "1" && !isSolid(number)) {
		return none
	}
	switch {
	case !spaced || !groupsAfter.Match(after):
		return sure
	case dialled:
		return unsure
	}
	return none
}

func dropDigits(r rune) rune {
	if r >= '0' && r <= '9' {
		return -1
	}
	return r
}
