package textsearch

import (
	"bytes"
	"slices"
	"strings"

	"github.com/govd/govd/pii/identifier"
)

const (
	digits = "0123456789"
	// minDigits is the length from which a number is unlikely to occur by chance.
	minDigits = 7
	// tailDigits is how many of a number's last digits it is looked up by.
	tailDigits = identifier.PhoneKeyDigits
	sieveBits  = 22
	// maxGap is how many characters may stand between two groups of a number, as in ") - ".
	maxGap = 4
)

func isDigit(c byte) bool { return c-'0' < 10 }

// separates is true of what people put between the groups of a number. In a URL, a plus is a space.
func separates(c byte) bool { return strings.IndexByte(" -./()+_", c) >= 0 }

// tail is the last digits of a number, at four bits each.
type tail uint32

func (t tail) then(digit byte) tail { return (t<<4 | tail(digit-'0')) & (1<<(4*tailDigits) - 1) }
func (t tail) bit() uint32          { return uint32(t) * 0x9e3779b1 >> (32 - sieveBits) }

// number is a phone, or else a code: a card, an IBAN or a national id.
type number struct {
	phone identifier.Phone
	code  string
	owner int
}

// numberIndex finds numbers however they are grouped. One pass over a text looks up
// the last digits at the end of each group, and only a hit is read with care.
type numberIndex struct {
	byTail map[tail][]number
	sieve  []uint64
}

func (x *numberIndex) empty() bool { return x.byTail == nil }

// add reports false for a value that is no such number, or is too short.
func (x *numberIndex) add(kind, value string, owner int) bool {
	n, written := number{owner: owner}, ""
	switch kind {
	case "phone":
		n.phone, _ = identifier.ParsePhone(value)
		written = n.phone.Digits
	case "credit_card", "iban", "national_id":
		n.code = identifier.Key(kind, value)
		written = n.code
	}
	var last tail
	count := 0
	for _, c := range []byte(written) {
		if isDigit(c) {
			last, count = last.then(c), count+1
		}
	}
	// Leave a value with an underscore to the word search: it is a token, and a number's key would drop the
	// underscore.
	if count < tailDigits || len(written) < minDigits || strings.Contains(value, "_") {
		return false
	}
	if x.empty() {
		x.byTail, x.sieve = map[tail][]number{}, make([]uint64, 1<<sieveBits/64)
	}
	if !slices.Contains(x.byTail[last], n) {
		x.byTail[last] = append(x.byTail[last], n)
	}
	x.sieve[last.bit()/64] |= 1 << (last.bit() % 64)
	return true
}

func (f *Finder) searchNumbers(text []byte, found func(owner int, at span)) {
	x := &f.set.numbers
	if x.empty() {
		return
	}
	var last tail
	for i := 0; i < len(text); i++ {
		if i += leadingNonDigits(text[i:]); i == len(text) {
			return
		}
		for ; i < len(text) && isDigit(text[i]); i++ {
			last = last.then(text[i])
		}
		if x.sieve[last.bit()/64]>>(last.bit()%64)&1 == 0 {
			continue
		}
		for _, n := range x.byTail[last] {
			locate := f.phoneEndingAt
			if n.code != "" {
				locate = f.codeEndingAt
			}
			if at, ok := locate(text, i, n); ok {
				found(n.owner, at)
			}
		}
	}
}

// gapBefore gives the start of the separators that end at an offset. A number may be wrapped
// over a line, and the next may be indented or quoted.
func gapBefore(text []byte, offset int) int {
	const maxIndent = 16
	start := max(0, offset-maxIndent)
	if line, wrapped := bytes.CutSuffix(bytes.TrimRight(text[start:offset], " \t>"), []byte("\n")); wrapped {
		offset = start + len(bytes.TrimSuffix(line, []byte("\r")))
	}
	from := offset
	for from > 0 && offset-from < maxGap && separates(text[from-1]) {
		from--
	}
	return from
}

// codeEndingAt matches a code whose last digit is just before an offset.
func (f *Finder) codeEndingAt(text []byte, end int, n number) (at span, ok bool) {
	at = span{end, end}
	split := strings.LastIndexAny(n.code, digits) + 1
	for i := split - 1; i >= 0; i-- {
		if at.from = gapBefore(text, at.from) - 1; at.from < 0 || text[at.from] != n.code[i] {
			return at, false
		}
	}
	for _, c := range []byte(n.code[split:]) {
		if at.to < len(text) && separates(text[at.to]) {
			at.to++
		}
		if at.to++; at.to > len(text) || text[at.to-1] != c {
			return at, false
		}
	}
	if strings.Trim(n.code, digits) != "" {
		return at, f.accepts(f.whole(text, at))
	}
	// The key of a code of digits has no leading zeros, which may be a group of their own.
	for from := at.from; from > 0 && strings.IndexByte("0.-", text[from-1]) >= 0 && !startsInsideEscape(text, from-2); from-- {
		if text[from-1] == '0' && !endsWord(text[:from-1]) {
			at.from = from - 1
		}
	}
	at.to += zeroFraction(text, at)
	return at, f.accepts(f.wholeNumber(text, at))
}

// zeroFraction measures the ".0" that a floating-point column leaves after a number.
func zeroFraction(text []byte, at span) int {
	if rest, ok := bytes.CutPrefix(text[at.to:], []byte(".0")); ok && !startsWord(rest) && isSolid(text[at.from:at.to]) {
		return len(".0")
	}
	return 0
}

func isSolid(number []byte) bool { return len(bytes.Trim(number, digits)) == 0 }
