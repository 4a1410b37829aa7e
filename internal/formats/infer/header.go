package infer

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/pii/detect"
)

// takeHeader uses the first row after the skipped rows as the header, unless the option header is false. If
// the option is not given, it refuses a row that looks like data. That row would be lost, and its values
// would become column names, which no mask or erasure reaches.
func (f *textFile) takeHeader(s sampled) error {
	o, top := f.options, s.records[f.layout.skip]
	switch f.layout.width = len(top); {
	case len(top) > maxColumns:
		return tooWide(f.path)
	case o.header != nil && !*o.header:
	case o.header == nil && !o.declaresAll(top) && looksLikeData(top, s.records[f.layout.skip+1:]):
		return fault.New(fault.Data, "the first row of %s looks like data, not like a header; "+
			"give the option header, as true or false", nameOf(f.path))
	default:
		f.layout.header = top
	}
	return nil
}

func (o *options) declaresAll(names []string) bool {
	declared := types.StructOf(o.declared()...)
	return !slices.ContainsFunc(names, func(name string) bool { return declared.FieldIndex(strings.TrimSpace(name)) < 0 })
}

func looksLikeData(top []string, rest [][]string) bool {
	// A header is repeated where files were joined.
	rest = slices.DeleteFunc(slices.Clone(rest), func(record []string) bool {
		return slices.EqualFunc(record, top, func(field, name string) bool { return strings.TrimPrefix(field, "\uFEFF") == name })
	})
	// Years or dates may head a series of columns of other values, as in country,2023,2024.
	series := 0
	// A row of words is surely a header if it is above a column of numbers or dates. Above a column of names,
	// it may be one more person.
	headsValues, headsNames := false, false
	for i, field := range top {
		if field = strings.TrimSpace(field); field == "" {
			continue
		}
		var below []string
		for _, record := range rest {
			if i < len(record) && strings.TrimSpace(record[i]) != "" {
				below = append(below, strings.TrimSpace(record[i]))
			}
		}
		switch {
		case isValue(field):
			if i == 0 || !isPeriod(field) || len(below) == 0 || share(below, isPeriod) > 0.5 {
				return true
			}
			series++
		case resembles(field, below):
			return true
		}
		headsValues = headsValues || share(below, isValue) > 0.5 || share(below, isBoolean) > 0.5
		headsNames = headsNames || mayBeOneMoreName(field, below)
	}
	return series == 1 || headsNames && !headsValues && !slices.ContainsFunc(top, hasHeadingWord)
}

// properName is a few words that each start with a capital, as Zorba Quux or O'Neil do, and FirstName does not.
var properName = regexp.MustCompile(`^\p{Lu}[\p{Ll}\pM]*(?:(?:['’.-]|[.,]? )\pL[\p{Ll}\pM]*){0,4}$`)

// mayBeOneMoreName reports whether a field looks like a person's name, and the values below it are known
// names or full names.
func mayBeOneMoreName(field string, below []string) bool {
	isFullName := func(value string) bool { return properName.MatchString(value) && strings.Contains(value, " ") }
	return properName.MatchString(field) && share(below, detect.LooksLikeName) >= 0.25 ||
		isFullName(field) && share(below, isFullName) >= 0.8
}

// headingWords are common in headers, and rare in people's names.
var headingWords = strings.Fields(`account actor address album artist assignee attendee author birth buyer candidate category city
	client code color colour comment company contact country customer date department description director driver email employee family
	first gender given group guest id item key label last lead location manager member name note number organisation organization owner
	participant patient person phone player product recipient region rep role seller sender speaker staff state status student subject
	supplier surname team teacher title type user username value vendor
	achternaam apellido cognome etternavn fornavn imie kunde naam nachname namn navn nazwisko nom nombre nome prénom vorname voornaam`)

func hasHeadingWord(field string) bool {
	return slices.ContainsFunc(detect.Words(field), func(word string) bool {
		return slices.Contains(headingWords, word) || slices.Contains(headingWords, strings.TrimSuffix(word, "s"))
	})
}

// resembles reports whether a text is someone's data, or is like the values beneath it.
func resembles(field string, below []string) bool {
	form, digitCount := formOf(field), strings.Count(formOf(field), "9")
	return detect.IsValue(field) ||
		detect.LooksLikeName(field) && share(below, detect.LooksLikeName) >= 0.25 ||
		digitCount >= 3 && share(below, func(value string) bool { return formOf(value) == form }) >= 0.5 ||
		share(below, func(value string) bool { return value == field }) > 0 && share(below, isValue) == 0 && len(field) > 1 ||
		isBoolean(field) && share(below, isBoolean) > 0.5
}

func share(values []string, test func(string) bool) float64 {
	n := 0
	for _, value := range values {
		if test(value) {
			n++
		}
	}
	return float64(n) / float64(max(len(values), 1))
}

// formOf replaces each letter with a and each digit with 9, so AB-1042 gives aa-9999.
func formOf(value string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsDigit(r) {
			return '9'
		} else if unicode.IsLetter(r) {
			return 'a'
		}
		return r
	}, value)
}

func spellingOf(field string) spelling {
	var g guess
	g.see([]byte(field), 0)
	return g.seen
}

// isValue reports whether a field is a number, a date or an email address.
func isValue(field string) bool {
	return spellingOf(field)&^(asText|asBoolean) != 0 ||
		strings.Contains(field, "@") && strings.Contains(field, ".") && !strings.HasPrefix(field, "@")
}

func isBoolean(field string) bool { return spellingOf(field) == asBoolean }

// isPeriod reports whether a field is a year or a date.
func isPeriod(field string) bool {
	return len(field) == 4 && field >= "1900" && field < "2100" && digits([]byte(field)) == 4 || spellingOf(field)&(asDate|asTimestamp) != 0
}
