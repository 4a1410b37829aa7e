package detect

import (
	"encoding/json"
	"html"
	"net/url"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// plainText is a text as the rules read it: without the escapes of URLs, JSON and
// HTML, and with ASCII's digits, spaces and hyphens.
type plainText struct {
	text string
	// starts has, for each byte and for the end, its offset in the original. It is nil if they are the same.
	starts []int
}

// maxLayers is how many layers of escapes are undone, as for a URL that is a parameter of another, in JSON.
const maxLayers = 3

func plainTextOf(original string) plainText {
	p := plainText{text: separatePlusGroups(original)}
	for range maxLayers {
		if !strings.ContainsFunc(p.text, func(r rune) bool { return r == '%' || r == '\\' || r == '&' || plainRune(r) != r }) {
			break
		}
		next := p.unescaped()
		if next.text == p.text {
			break
		}
		p = next
	}
	p.text = separateAtSlashes(p.text)
	return p
}

// original gives the offset in the original text of one in p.
func (p plainText) original(offset int) int {
	if p.starts == nil {
		return offset
	}
	return p.starts[offset]
}

// unescaped undoes one layer.
func (p plainText) unescaped() plainText {
	out, starts := make([]byte, 0, len(p.text)), make([]int, 0, len(p.text)+1)
	// Before any quote, a backslash is likelier part of a path or an account, as in CORP\nina.
	quoted := false
	for i := 0; i < len(p.text); {
		r, size := escapeAt(p.text[i:], quoted)
		if size == 0 {
			r, size = utf8.DecodeRuneInString(p.text[i:])
		}
		if quoted = quoted || r == '"'; r == utf8.RuneError {
			out = append(out, p.text[i:i+size]...)
		} else if r = plainRune(r); r >= 0 {
			out = utf8.AppendRune(out, r)
		}
		for len(starts) < len(out) {
			starts = append(starts, p.original(i))
		}
		i += size
	}
	return plainText{string(out), append(starts, p.original(len(p.text)))}
}

var (
	percentEscape = regexp.MustCompile(`^(?i:%[0-7][0-9a-f]|%[c-f][0-9a-f](?:%[89ab][0-9a-f]){1,3})`)
	jsonEscape    = regexp.MustCompile(`^\\(?:(?i:ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|u[0-9a-f]{4})|["\\/bfnrt])`)
	htmlEscape    = regexp.MustCompile(`^&#?[0-9A-Za-z]{2,8};`)
)

// escapeAt decodes the escape that text starts with. The size is 0 if there is none.
func escapeAt(text string, quoted bool) (r rune, size int) {
	var escape, decoded string
	switch {
	case text[0] == '%':
		escape = percentEscape.FindString(text)
		decoded, _ = url.PathUnescape(escape)
	case text[0] == '&':
		escape = htmlEscape.FindString(text)
		decoded = html.UnescapeString(escape)
	case text[0] == '\\' && (quoted || strings.HasPrefix(text, `\u`)):
		escape = jsonEscape.FindString(text)
		_ = json.Unmarshal([]byte(`"`+escape+`"`), &decoded) // if it fails, nothing is decoded
	}
	if r, n := utf8.DecodeRuneInString(decoded); n == len(decoded) && r != utf8.RuneError {
		return r, len(escape)
	}
	return 0, 0
}

// plainRune is the ASCII character that r stands in for, or -1 if r is invisible.
func plainRune(r rune) rune {
	switch {
	case r < utf8.RuneSelf:
		return r
	case unicode.Is(unicode.Zs, r):
		return ' '
	case r >= '\u2010' && r <= '\u2015', r == '\u2212', r == '\ufe63':
		return '-'
	case r == '\u00b7', r == '\u2024':
		return '.'
	case r >= '\uff01' && r <= '\uff5e': // the full-width forms
		return r - '\uff01' + '!'
	case unicode.Is(unicode.Cf, r):
		return -1
	}
	return r
}

var (
	// plusGroups is a number in a URL's query, where a plus stands for a space.
	plusGroups = regexp.MustCompile(`=(?:%2[Bb8])?[A-Z]{0,2}\d+(?:%29)?(?:\+[\dA-Z-]+)+(?:@|%40)?`)
	// slashedRun is digits and their punctuation, with a slash somewhere among them.
	slashedRun = regexp.MustCompile(`\d[\d .()-]*(?:/[\d .()+-]*)+`)
)

func separatePlusGroups(text string) string {
	if !strings.Contains(text, "+") || !strings.Contains(text, "=") {
		return text
	}
	return plusGroups.ReplaceAllStringFunc(text, func(value string) string {
		if strings.HasSuffix(value, "@") || strings.HasSuffix(value, "%40") || strings.Count(value, "+") == 1 &&
			!strings.Contains(value, "%") {
			return value
		}
		return strings.ReplaceAll(value, "+", " ")
	})
}

// separateAtSlashes makes two numbers of 415-555-0132/415-555-0133, and leaves 030/1234567 as one.
func separateAtSlashes(text string) string {
	const wholeNumber = 7
	if !strings.Contains(text, "/") || countDigits(text) < 2*wholeNumber {
		return text
	}
	return slashedRun.ReplaceAllStringFunc(text, func(run string) string {
		parts := strings.Split(run, "/")
		var out strings.Builder
		for i, part := range parts {
			if i > 0 && countDigits(parts[i-1]) >= wholeNumber && countDigits(part) >= wholeNumber {
				out.WriteByte(';')
			} else if i > 0 {
				out.WriteByte('/')
			}
			out.WriteString(part)
		}
		return out.String()
	})
}
