package report

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
)

// Counted puts a number before a sentence about several things, such as "rows hold a phone".
// For one thing, the first noun and the first verb become singular.
func Counted[N int | int64](n N, sentence string) string {
	if n == 1 {
		sentence = singular(sentence)
	}
	return fmt.Sprint(n, " ", sentence)
}

var (
	pluralNoun   = regexp.MustCompile(`^((?:stored )?(?:row|value|text|upload))s\b`)
	pluralVerb   = regexp.MustCompile(`\b(?:are|have|hold|list|may|mention|point|seem|stay)\b`)
	singularNoun = regexp.MustCompile(`^((?:stored )?(?:row|value|text|upload))\b`)
	singularVerb = regexp.MustCompile(`\b(?:is|has|holds|lists|may|mentions|points|seems|stays)\b`)
	irregular    = map[string]string{"are": "is", "have": "has", "may": "may"}
	beforeType   = regexp.MustCompile(`\ba (?:[aei]|o[^n])`)
)

func singular(sentence string) string {
	sentence = pluralNoun.ReplaceAllString(sentence, "$1")
	at := pluralVerb.FindStringIndex(sentence)
	if at == nil {
		return sentence
	}
	verb, rest := sentence[at[0]:at[1]], sentence[at[1]:]
	if irregular[verb] != "" {
		return sentence[:at[0]] + irregular[verb] + rest
	}
	return sentence[:at[1]] + "s" + strings.Replace(rest, ", and hold ", ", and holds ", 1)
}

// Uncounted undoes the singular form that Counted makes, so that like findings can be grouped: "1 row holds"
// becomes "1 rows hold".
func Uncounted(sentence string) string {
	rest, one := strings.CutPrefix(sentence, "1 ")
	if !one || !singularNoun.MatchString(rest) {
		return sentence
	}
	rest = singularNoun.ReplaceAllString(rest, "${1}s")
	if at := singularVerb.FindStringIndex(rest); at != nil {
		verb := rest[at[0]:at[1]]
		verb = cmp.Or(map[string]string{"is": "are", "has": "have"}[verb], strings.TrimSuffix(verb, "s"))
		rest = rest[:at[0]] + verb + strings.Replace(rest[at[1]:], ", and holds ", ", and hold ", 1)
	}
	return "1 " + rest
}

// Articles turns "a" into "an" before a vowel, in a sentence that the name of a type was put into.
func Articles(sentence string) string {
	return beforeType.ReplaceAllStringFunc(sentence, func(words string) string { return "an" + words[1:] })
}
