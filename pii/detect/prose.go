package detect

import (
	"regexp"
	"strings"
)

const (
	capitalized = `\p{Lu}[\p{L}'’-]*\p{L}`
	particle    = `(?:(?:van|von|der|den|de|da|di|del|dos|la|le|bin|al) )`
	surname     = `(?:\p{Lu}\.? )?` + particle + `{0,2}` + capitalized
	fullName    = capitalized + `(?: ` + surname + `){0,2}`

	house      = `\d{1,6}[A-Za-z]?`
	streetWord = `(?:\p{Lu}[\p{L}'’.-]*|\d+(?:st|nd|rd|th))`
	streetKind = `(?i:street|st|avenue|ave|road|rd|boulevard|blvd|lane|ln|drive|dr|way|court|ct|place|pl|square|sq|terrace|` +
		`parkway|pkwy|highway|hwy|circle|crescent|close|loop|manor|trail|alley|row|gardens|plaza)`
	streetLead = `(?i:rue|avenue|av\.?|avenida|boulevard|bd\.?|chemin|allée|place|via|viale|corso|piazza|calle|c/|carrer|paseo|plaza|rua|praça|ul\.|ulica)`
	streetTail = `(?:stra(?:ss|ß)e|str\.|weg|gasse|platz|allee|damm|straat|laan|gracht|plein|vej|gade|gatan|gata|vägen|veien|vegen|katu|tie|utca)`
	unit       = `(?:,?\s{1,2}(?i:apt|apartment|suite|unit|flat)\.? ?#?\d{1,5}[A-Za-z]?)?`
)

// Names and streets have no check, so these rules favour precision.
var proseRules = []rule{
	prose(Address, 1, house+`,? (?:`+streetWord+` ){1,4}`+streetKind+`\b(?: [NS][EW]\b)?`+unit),
	prose(Address, 1, house+`,? `+streetLead+` (?:\p{Ll}{1,3}[ '’]){0,2}`+fullName+unit),
	prose(Address, 1, streetLead+` (?:\p{Ll}{1,3}[ '’]){0,2}`+fullName+`,? `+house+unit),
	prose(Address, 1, `\p{Lu}[\p{L}-]*(?: |-)?(?i:`+streetTail+`) `+house+unit),
	prose(Address, 1, `(?i:p\.? ?o\.? box|postfach) \d+`),
	{kind: Name, form: regexp.MustCompile(
		`\b(?:(?:Mr|Mrs|Ms|Miss|Dr|Prof|Mme|Herr|Frau|Sra?)\.?|(?i:my name is|name:|surname is|last name is)|Dear|Regards,|Sincerely,)\s+(` +
			fullName + `)`),
		judge: func(c candidate) verdict { return when(!notNames[words(c.text)[0]], maybe) }},
	{kind: Name, form: regexp.MustCompile(fullName), judge: name},
}

func prose(kind string, digits int, form string) rule {
	return rule{kind: kind, digits: digits, form: regexp.MustCompile(form), judge: func(candidate) verdict { return maybe }}
}

var (
	notNames = set("sir sirs madam customer team all friend friends colleague colleagues support the user")
	initial  = regexp.MustCompile(`^\S+ \p{Lu}\. \S+$`)
)

func name(c candidate) verdict {
	parts := strings.Fields(c.text)
	first := plain(parts[0])
	return when(givenNames[first] && (len(parts) > 1 || !alsoWords[first]) || initial.MatchString(c.text) && len(first) > 3 ||
		len(parts) == 2 && familyNames[plain(parts[1])] && !alsoWords[plain(parts[1])] && len(first) > 3 && !c.opensSentence(), maybe)
}

func (c candidate) opensSentence() bool {
	before := strings.TrimRight(c.before, " ")
	return before == "" || strings.ContainsAny(before[len(before)-1:], ".?!")
}
