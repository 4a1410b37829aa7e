package detect

import (
	"regexp"
	"strings"

	"github.com/govd/govd/pii/internal/checkdigit"
)

var numberRules = []rule{
	{kind: IBAN, digits: 8, shrinks: true, form: regexp.MustCompile(`[A-Za-z]{2}\d\d(?:[ -]?[A-Za-z0-9]){11,30}`),
		judge: func(c candidate) verdict { return when(checkdigit.IBAN(c.text), sure) }},
	{kind: IBAN, digits: 8, needs: ".", form: regexp.MustCompile(`[A-Za-z]{2}\d\d(?:\.[A-Za-z0-9]{4}){2,7}(?:\.[A-Z0-9]{1,3}\b)?`),
		judge: func(c candidate) verdict { return when(checkdigit.IBAN(c.text), sure) }},
	nationalID(9, `\d{3}-\d\d-\d{4}`, checkdigit.SSN, sure),
	nationalID(11, `\d{3}\.\d{3}\.\d{3}-\d\d`, checkdigit.CPF, sure),
	nationalID(7, `(?:\d{8}|[XYZ]-?\d{7})-?[A-Z]`, checkdigit.DNI, maybe),
	nationalID(14, `[12] \d\d \d\d \d[\dAB] \d{3} \d{3} ?\d\d`, checkdigit.NIR, sure),
	nationalID(7, `[A-Z]{6}\d\d[A-EHLMPRST]\d\d[A-Z]\d{3}[A-Z]`, checkdigit.CodiceFiscale, sure),
	nationalID(17, `[1-8]\d{5}(?:19|20)\d\d[01]\d[0-3]\d{4}[\dXx]`, checkdigit.ResidentID, sure),
	nationalID(10, `(?:19|20)?\d\d[01]\d[0-3]\d[-+]\d{4}`, personnummer, maybe),
	nationalID(6, `[A-CEGHJ-PR-TW-Z][A-CEGHJ-NPR-TW-Z] ?\d\d ?\d\d ?\d\d ?[A-D]`, func(string) bool { return true }, maybe),
	nationalID(9, `\d{3}[ .]\d\d[ .]\d{4}|\d{3}[ .-]\d{3}[ .-]\d{3}|\d{9,15}`, func(text string) bool {
		return checkdigit.SSN(text) || bareID(checkdigit.Compact(text)) != ""
	}, no),
	{kind: Card, digits: 12, shrinks: true, judge: card,
		form: regexp.MustCompile(`\d{12,19}|\d{4}(?:[ -]\d{3,6}){2,4}(?:[ -]\d{1,2})?|\d{4}(?:\.\d{3,6}){2,4}(?:\.\d{1,2})?`)},
	{kind: BirthDate, digits: 5, form: regexp.MustCompile(dateForm), judge: about(BirthDate, no)},
	{kind: PostalCode, digits: 2, form: regexp.MustCompile(letteredPostalForm), judge: about(PostalCode, maybe)},
	{kind: PostalCode, digits: 4, form: regexp.MustCompile(`\d{5}-\d{3,4}|\d{3} \d\d|\d{4,6}`), judge: func(c candidate) verdict {
		// The word must be near: a line of an address has other numbers too.
		c.before, c.after = c.before[max(len(c.before)-len("postal code is: "), 0):], ""
		return when(c.topic() == PostalCode, sure)
	}},
}

const (
	month    = `(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?`
	day      = `\d\d?(?:st|nd|rd|th)?`
	dateForm = `(?:19|20)\d\d[-/.][01]?\d[-/.][0-3]?\d|[0-3]?\d[-/.][0-3]?\d[-/.](?:(?:19|20)\d\d|\d\d)|` +
		day + ` (?:of )?` + month + `,? \d{4}|` + month + ` ` + day + `,? \d{4}`
	// Canada's, and the United Kingdom's.
	letteredPostalForm = `[A-Z]\d[A-Z] \d[A-Z]\d|[A-Z]{1,2}\d[A-Z\d]? \d[ABD-HJLNP-UW-Z]{2}`
)

func when(ok bool, v verdict) verdict {
	if ok {
		return v
	}
	return no
}

// about returns a judge that answers sure if the words around a candidate have the topic, and otherwise if not.
func about(topic string, otherwise verdict) func(candidate) verdict {
	return func(c candidate) verdict {
		if c.topic() == topic {
			return sure
		}
		return otherwise
	}
}

// nationalID returns the rule for one form of national id. A valid number is sure if the words around it suggest a
// national id, and gets the verdict alone if not.
func nationalID(digits int, form string, valid func(string) bool, alone verdict) rule {
	return rule{kind: NationalID, digits: digits, form: regexp.MustCompile(form), judge: func(c candidate) verdict {
		return when(!c.inNumber() && valid(c.text), about(NationalID, alone)(c))
	}}
}

func personnummer(text string) bool {
	s := checkdigit.Compact(text)
	return checkdigit.Luhn(s[len(s)-10:])
}

// bareID lists, separated by spaces, the national id checks that a plain run of digits passes. About one number in
// ten passes a check by chance.
func bareID(digits string) (checks string) {
	for _, c := range []struct {
		name   string
		passes bool
	}{
		{"sin", len(digits) == 9 && checkdigit.Luhn(digits)}, {"bsn", checkdigit.BSN(digits)}, {"cpf", checkdigit.CPF(digits)},
		{"pesel", checkdigit.PESEL(digits)}, {"nir", checkdigit.NIR(digits)},
		{"personnummer", (len(digits) == 10 || len(digits) == 12) && personnummer(digits)},
	} {
		if c.passes {
			checks += c.name + " "
		}
	}
	return strings.TrimSpace(checks)
}

var (
	// The large schemes, each with its lengths.
	majorCard = regexp.MustCompile(`^(?:4\d{15}|(?:5[1-5]|2[2-7]|35|6[025])\d{14}|3[47]\d{13})$`)
	// Any other number from the ranges of banks and travel, and JCB's and Maestro's older ones.
	otherCard = regexp.MustCompile(`^(?:[3-6]\d{12,18}|(?:2131|1800)\d{11}|(?:5[06-8]\d\d|6\d{3}|0604)\d{8})$`)
)

func card(c candidate) verdict {
	digits := checkdigit.Compact(c.text)
	if len(digits) < 12 || len(digits) > 19 || !checkdigit.Luhn(digits) || c.inNumber() || strings.HasSuffix(c.before, "+") {
		return no
	}
	switch topic := c.topic(); {
	case topic == Card:
		return when(strings.Trim(digits, "0") != "", sure)
	case majorCard.MatchString(digits):
		return max(maybe, when(len(digits) < len(c.text), sure))
	case topic == Phone && len(digits) < 14:
		return no
	}
	return when(otherCard.MatchString(digits), maybe)
}
