package detect

import (
	"regexp"
	"slices"
	"strings"

	"github.com/nyaruka/phonenumbers"
)

const extensionForm = ` ?(?i:x|ext\.?|extension) ?\d{1,6}`

var phoneRules = []rule{{kind: Phone, digits: 7, shrinks: true, judge: phone,
	form: regexp.MustCompile(`(?:\+ ?)?(?:\(\+?\d{1,5}\)|\d{1,15})(?:[ .\-/]?(?:\(\d{1,5}\)|\d{1,12})){0,7}(?:` + extensionForm + `)?`)}}

var (
	extension     = regexp.MustCompile(extensionForm + `$`)
	northAmerican = regexp.MustCompile(`^(?:(?:\+?1|001)[ .-]?)?(?:\(\d{3}\)[ -]?|\d{3}[.-])\d{3}[ .-]\d{4}$`)
	// Dates, spans of years, decimals, thousands and long ZIP codes.
	notPhone = regexp.MustCompile(`^(?:(?:19|20)\d\d[-/.][01]?\d[-/.][0-3]?\d(?: .*)?|[0-3]?\d[-/.][0-3]?\d[-/.](?:19|20)\d\d(?: .*)?|` +
		`(?:19|20)\d\d[-/ ](?:19|20)\d\d|[+]?\d+\.\d+|\d{5}-\d{3,4})$`)
	thousands = regexp.MustCompile(`^[1-9]\d{0,2}(?:[ .]\d{3})+$`)
	ownNumber = regexp.MustCompile(`(?i)\b(?:my|your|his|her|our|their|new|old|home|work) number\b`)
	// regions are those whose national spelling is recognized with no context.
	regions = strings.Fields("US GB DE FR ES IT NL BE CH AT SE DK NO FI PL CZ PT BR MX AU NZ IN JP ZA")
)

func phone(c candidate) verdict {
	number := extension.ReplaceAllString(c.text, "")
	digits := countDigits(number)
	if digits < 7 || digits > 16 || c.inNumber() || notPhone.MatchString(number) || len(c.after) > 1 &&
		c.after[0] == ':' && c.after[1]-'0' < 10 {
		return no
	}
	if strings.HasPrefix(strings.TrimPrefix(number, "("), "+") {
		if parsed, err := phonenumbers.Parse(number, ""); err == nil && phonenumbers.IsPossibleNumber(parsed) {
			return sure
		}
	}
	groups := len(strings.FieldsFunc(number, func(r rune) bool { return r < '0' || r > '9' }))
	switch topic := c.topic(); {
	case topic == Phone, topic == "" && ownNumber.MatchString(c.before[max(len(c.before)-reachBefore, 0):]):
		return sure
	case northAmerican.MatchString(number), number[0] == '+' && groups > 2:
		return max(maybe, when(topic == "", sure))
	case topic != "", groups == 1, thousands.MatchString(number):
		return no
	case number[0] == '(':
		return maybe
	case groups == 2 && number[0] != '0', digits < 8:
		return no
	}
	return when(slices.ContainsFunc(regions, func(region string) bool {
		parsed, err := phonenumbers.Parse(number, region)
		return err == nil && phonenumbers.IsValidNumber(parsed)
	}), maybe)
}
