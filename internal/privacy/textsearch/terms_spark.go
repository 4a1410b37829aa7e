package textsearch

import (
	"fmt"

	"github.com/govd/govd/internal/formats/encoded"
)

// These regular expressions, in Java's syntax, give the terms of ASCII text in lower case that has no escapes. Each
// term is the first group of a match.
const (
	wordStart = `(?<![a-z0-9])`
	// aroundAt and aroundAtWithName are the terms of an address in eachWordTerm.
	aroundAt         = wordStart + `(?=([a-z0-9]++[@=][a-z0-9]++))`
	aroundAtWithName = wordStart + `(?=([a-z0-9]++[^a-z0-9 ][a-z0-9]++[@=][a-z0-9]++))`
	// digitBefore is gapBefore and a digit, in reversed text.
	digitBefore = `(?:(?:[ \t>]*+\n\r?)?[-./()+_ ]{0,4}+[0-9])`
)

var (
	wordPattern = fmt.Sprintf(`([a-z0-9]{1,%d})[a-z0-9]*+`, maxWord)
	// mayBeEncoded matches wherever package encoded may find a word.
	mayBeEncoded = fmt.Sprintf(`[\w+/-]{%d}[\w+/=-]{2}`, encoded.MinLength-2)
	// tailPattern is eachNumberTerm, for reversed text.
	tailPattern = fmt.Sprintf(`(?=[0-9])(?<![0-9])(?:(?<![a-z])|(?=.%[1]s{%[2]d}[0-9]*+(?![a-z])))(?=.%[1]s{%[2]d})(?=(.%[1]s{%[3]d}))`,
		digitBefore, minDigits-1, tailDigits-1)
)

const (
	// uncuttable matches a text whose words affect how others in it are read: it may have escapes, also once folded,
	// be UTF-16, or be a digest. Java reads bytes that are no UTF-8 as U+FFFD, and would give them back changed.
	uncuttable = `[\x00-\x08\x0e-\x1f\x7f-\x9f\\%&\x{FF05}\x{FF06}\x{FF3C}\x{FFFD}]`
	// safeCut matches a space that no term spans, and that changes the folding of neither side.
	safeCut = ` (?:(?<=[A-Za-z] )(?=[!-~])|(?<=[!-~] )(?=[A-Za-z]))`
)

// SparkTerms is a query in Spark's SQL that does most of the work of Terms for the strings in the column "value" of
// another query. Each of its rows has a binary "piece", which is a term if "is_term" is true.
//
// Texts are first cut at spaces, since most of the pieces repeat. Spark gives terms only for the pieces that are ASCII
// without escapes or long words. The others come back for Terms to read, so that decoding and folding have one
// implementation.
func SparkTerms(values string) string {
	pieces := fmt.Sprintf(`SELECT DISTINCT piece FROM (
		SELECT explode(if(value RLIKE r'%s', array(value), split(value, r'%s'))) AS piece FROM (%s))`, uncuttable, safeCut, values)
	sorted := fmt.Sprintf(`SELECT piece, lower(piece) AS folded,
		NOT (piece RLIKE r'[^\t-\r -~]|[\\%%]|%s' OR contains(piece, '&') AND contains(piece, ';')) AS is_term FROM (%s)`,
		mayBeEncoded, pieces)
	terms := fmt.Sprintf(`concat(regexp_extract_all(folded, r'%s'),
		if(contains(piece, '@') OR contains(piece, '='),
			concat(regexp_extract_all(folded, r'%s'), regexp_extract_all(folded, r'%s')), array()),
		transform(regexp_extract_all(reverse(folded), r'%s'),
			tail -> CAST(unhex('2300' || reverse(regexp_replace(tail, '[^0-9]', ''))) AS STRING)))`,
		wordPattern, aroundAt, aroundAtWithName, tailPattern)
	return fmt.Sprintf(`SELECT is_term, CAST(piece AS BINARY) AS piece FROM (
		SELECT is_term, explode(if(is_term, %s, array(piece))) AS piece FROM (%s))`, terms, sorted)
}
