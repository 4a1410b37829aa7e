// Package spreadsheet keeps text in a CSV file from being run as a formula.
package spreadsheet

import (
	"regexp"
	"strings"
)

// A spreadsheet runs a cell that starts like a formula. One of only digits and
// the punctuation of numbers and phones can do no harm, and is left alone.
var (
	formula  = regexp.MustCompile(`^(\s*[-+=@]|[\t\r])`)
	harmless = regexp.MustCompile(`^[-+][-+0-9 ().]*$`)
)

// Inert puts an apostrophe before text that a spreadsheet would run as a formula.
func Inert(text string) string {
	if formula.MatchString(text) && !harmless.MatchString(text) {
		return "'" + text
	}
	return text
}

// Field spells text as a field of CSV, after Inert if guard is set. Empty text is
// quoted, since an empty field is null.
func Field(text string, guard bool) string {
	if guard {
		text = Inert(text)
	}
	if text == "" || strings.ContainsAny(text, ",\"\r\n") {
		return `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
	}
	return text
}
