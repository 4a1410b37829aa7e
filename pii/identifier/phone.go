package identifier

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/nyaruka/phonenumbers"
)

// PhoneKeyDigits is how many of a phone's last digits make its key. No country's
// ways to write a number differ in those; Argentina's do in the seventh.
const PhoneKeyDigits = 6

// appendPhoneKey keeps other text whole, since it may be a hash or a token.
func appendPhoneKey(out, value []byte) []byte {
	start := len(out)
	out, _, _, ok := appendDialled(out, value)
	if !ok {
		return FoldCase(out[:start], value)
	}
	out = trimZeros(out, start)
	return append(out[:start], out[max(start, len(out)-PhoneKeyDigits):]...)
}

var (
	// phoneLabels may stand before or after a number.
	phoneLabels = []string{"tel", "telephone", "phone", "ph", "mobile", "mob", "cell", "fax", "sms", "callto",
		"whatsapp", "home", "work", "office"}
	extensionLabels = []string{"x", "ext", "extn", "extension", "ramal", "anexo", "poste", "int", "dw", "доб"}
)

func isOneOf(word []byte, words []string) bool {
	return slices.ContainsFunc(words, func(w string) bool { return len(w) == len(word) && bytes.EqualFold(word, []byte(w)) })
}

// appendDialled appends the digits of a phone number, without its extension, and
// says whether a plus led them. It reports false for text with other words in it.
func appendDialled(out, value []byte) (_, extension []byte, plus, ok bool) {
	if wasFloat(value) && len(value) > PhoneKeyDigits+len(".0") {
		if digits, _, ok := appendWholeNumber(out, value); ok {
			return digits, nil, false, true
		}
	}
	start, inExtension := len(out), false
	for i := 0; i < len(value); i++ {
		switch c := value[i]; {
		case isDigit(c) && !inExtension:
			out = append(out, c)
		case isDigit(c):
			if extension != nil {
				return out, nil, false, false
			}
			extension, _ = leadingDigits(value[i:])
			i += len(extension) - 1
		case c == '+':
			plus = plus || len(out) == start
		case c == '#':
			inExtension = len(out)-start >= PhoneKeyDigits
		case isLetter(c) || c >= 0x80:
			end := i
			for end < len(value) && (isLetter(value[end]) || value[end] >= 0x80) {
				end++
			}
			if context, ok := cutPrefixFold(value[i:], "phone-context="); ok {
				// In a tel: URI (RFC 3966), this is a domain, or the digits that go before the number.
				context, _, _ = bytes.Cut(context, []byte(";"))
				if end = i + len("phone-context=") + len(context); bytes.HasPrefix(context, []byte("+")) && !plus {
					out, plus = slices.Insert(out, start, []byte(phonenumbers.NormalizeDigitsOnly(string(context)))...), true
				}
			} else if word := value[i:end]; isOneOf(word, extensionLabels) && len(out)-start >= PhoneKeyDigits {
				inExtension = true
			} else if !isOneOf(word, phoneLabels) {
				return out, nil, false, false
			}
			i = end - 1
		}
	}
	return out, extension, plus, len(out) > start || !bytes.ContainsFunc(value, func(r rune) bool { return r >= 'A' })
}

// Phone is one spelling of a phone number, taken apart.
type Phone struct {
	// Digits are those that were written, without the extension's.
	Digits, Extension string
	// Country is the calling code, or 0 if the spelling does not say which it is.
	Country int
	// National is the rest of a number with a Country, in the one form that all its spellings share.
	National string

	parsed *phonenumbers.PhoneNumber
}

// ParsePhone reports false for a value that is not written as a phone number, such as a hash.
func ParsePhone(value string) (Phone, bool) {
	digits, extension, plus, ok := appendDialled(nil, unwrap("phone", plain([]byte(value))))
	if !ok || len(digits) == 0 {
		return Phone{}, false
	}
	var p Phone
	if rest, zeros := strings.CutPrefix(string(digits), "00"); zeros {
		if abroad := international(rest); abroad.Country != 0 && phonenumbers.IsPossibleNumber(abroad.parsed) {
			p = abroad
		}
	} else if plus {
		p = international(string(digits))
	}
	p.Digits, p.Extension = string(digits), strings.TrimLeft(string(extension), "0")
	return p, true
}

// international reads digits that begin with a country code. If they do not, the result has no Country.
func international(digits string) Phone {
	if digits == "" || digits[0] == '0' {
		return Phone{}
	}
	return parseIn("", "+"+digits)
}

const mexico, argentina = 52, 54

func parseIn(region, digits string) Phone {
	number, err := phonenumbers.Parse(digits, region)
	if err != nil {
		return Phone{}
	}
	p := Phone{Digits: strings.TrimPrefix(digits, "+"), Country: int(number.GetCountryCode()), parsed: number}
	p.National = phonenumbers.GetNationalSignificantNumber(number)
	// These prefixes mark a mobile or a long-distance call, and people leave them out. Mexico abolished its
	// prefixes in 2019.
	for _, prefix := range optionalPrefixes[p.Country] {
		if len(p.National) == len(prefix)+10 {
			p.National = strings.TrimPrefix(p.National, prefix)
		}
	}
	p.National = strings.TrimLeft(p.National, "0")
	return p
}

var optionalPrefixes = map[int][]string{mexico: {"1", "01", "044", "045"}, argentina: {"9"}}

// exitCodes are the common ways to dial abroad. Each can also begin a national number.
var exitCodes = []string{"", "00", "011", "0011", "010", "810"}

// Same reports whether two spellings can be one number.
func (p Phone) Same(q Phone) bool {
	if p.Country == 0 {
		p, q = q, p
	}
	switch {
	case p.Extension != q.Extension && p.Extension != "" && q.Extension != "":
		return false
	case q.Country != 0:
		return p.Country == q.Country && p.National == q.National
	case p.Country != 0:
		return p.dialledAs(q.Digits)
	case strings.TrimLeft(p.Digits, "0") == strings.TrimLeft(q.Digits, "0"):
		return true
	}
	return slices.ContainsFunc(p.Readings(), func(r Phone) bool { return r.dialledAs(q.Digits) }) ||
		slices.ContainsFunc(q.Readings(), func(r Phone) bool { return r.dialledAs(p.Digits) })
}

// dialledAs reports whether digits reach a number with a country code, from its own country or from abroad.
func (p Phone) dialledAs(digits string) bool {
	if digits == p.National || digits == p.Digits || digits == strconv.Itoa(p.Country)+p.National {
		return true
	}
	same := func(q Phone) bool { return q.Country == p.Country && q.National == p.National }
	region := phonenumbers.GetRegionCodeForCountryCode(p.Country)
	// A leading zero that is neither this country's prefix nor part of the number is another country's.
	if digits[0] != '0' || p.Country == mexico || p.parsed.GetItalianLeadingZero() ||
		strings.HasPrefix(phonenumbers.GetNddPrefixForRegion(region, true), "0") {
		if same(parseIn(region, digits)) || digits[0] != '0' && same(parseIn(region, "0"+digits)) {
			return true
		}
	}
	return slices.ContainsFunc(exitCodes, func(code string) bool {
		rest, ok := strings.CutPrefix(digits, code)
		return ok && same(international(rest))
	})
}

// longPrefixes has, by region, how national numbers begin whose prefix is more than a zero.
var longPrefixes = []struct{ region, start string }{{"RU", "8"}, {"BY", "80"}, {"HU", "06"}, {"BR", "0"}, {"AR", "0"}, {"MX", "0"}}

// Readings lists the numbers with a country code that a spelling's digits suggest. For example, 442079460958 may be
// +44 without its plus, and 8 912 345-67-89 starts with Russia's national prefix.
func (p Phone) Readings() (readings []Phone) {
	if p.Country != 0 {
		return []Phone{p}
	}
	for _, code := range exitCodes {
		if rest, ok := strings.CutPrefix(p.Digits, code); ok {
			// Short digits begin with some country's code by chance, so they must make a valid number.
			if r := international(rest); r.Country != 0 &&
				(r.isValid() || len(r.National) >= 9 && phonenumbers.IsPossibleNumber(r.parsed)) {
				readings = append(readings, r)
			}
		}
	}
	for _, long := range longPrefixes {
		if strings.HasPrefix(p.Digits, long.start) && len(p.Digits) >= 10 {
			if r := parseIn(long.region, p.Digits); r.Country != 0 && r.National != strings.TrimLeft(p.Digits, "0") && r.isValid() {
				readings = append(readings, r)
			}
		}
	}
	return readings
}

func (p Phone) isValid() bool {
	return phonenumbers.IsValidNumber(p.parsed) || optionalPrefixes[p.Country] != nil && len(p.National) == 10
}

// formats lists the usual ways to write a number.
func (p Phone) formats() []string {
	if p.Country == 0 {
		all := []string{p.Digits, strings.TrimLeft(p.Digits, "0")}
		if d := p.Digits; len(d) == 10 && d[0] >= '2' {
			all = append(all, northAmerican(d)...)
		}
		return all
	}
	code, significant := strconv.Itoa(p.Country), phonenumbers.GetNationalSignificantNumber(p.parsed)
	trunk := phonenumbers.GetNddPrefixForRegion(phonenumbers.GetRegionCodeForCountryCode(p.Country), true)
	abroad, home := phonenumbers.Format(p.parsed, phonenumbers.INTERNATIONAL), phonenumbers.Format(p.parsed, phonenumbers.NATIONAL)
	all := []string{
		"+" + code + significant, code + significant, "00" + code + significant, "+" + code + " " + significant,
		"+" + code + p.National, code + p.National, code + trunk + significant,
		abroad, "00" + abroad[1:], strings.ReplaceAll(abroad, " ", "-"), strings.ReplaceAll(abroad, "-", " "), "tel:+" + code + significant,
		home, phonenumbers.NormalizeDigitsOnly(home), strings.ReplaceAll(home, " ", "-"), trunk + significant, significant, p.National,
	}
	if trunk == "0" {
		all = append(all, strings.Replace(abroad, " ", " (0)", 1))
	}
	if p.Country == 1 && len(significant) == 10 {
		all = append(append(all, northAmerican(significant)...), "+1 "+home, "1"+strings.ReplaceAll(abroad[2:], " ", "-"))
	}
	for _, prefix := range optionalPrefixes[p.Country][:min(1, len(optionalPrefixes[p.Country]))] {
		all = append(all, "+"+code+prefix+p.National, code+prefix+p.National)
	}
	return all
}

func northAmerican(d string) []string {
	area, exchange, line := d[:3], d[3:6], d[6:]
	return []string{"(" + area + ") " + exchange + "-" + line, area + "-" + exchange + "-" + line,
		area + "." + exchange + "." + line, area + " " + exchange + " " + line}
}

// Dialled lists the digit strings that a number with a country code may be written as, without the code or without
// its plus.
func (p Phone) Dialled() []string {
	code, significant := strconv.Itoa(p.Country), phonenumbers.GetNationalSignificantNumber(p.parsed)
	trunk := phonenumbers.GetNddPrefixForRegion(phonenumbers.GetRegionCodeForCountryCode(p.Country), true)
	all := []string{p.National, significant, trunk + p.National, trunk + significant, code + p.National,
		code + significant, code + trunk + significant}
	slices.Sort(all)
	return slices.Compact(all)
}
