package textsearch

import (
	"bytes"
	"encoding/json"
	"strings"
	"unicode"
	"unicode/utf8"
)

// whole tells a mention from part of a longer word, address or number:
// al@example.com is not in sal@example.com, j.al@example.com or al@example.com.br.
func (f *Finder) whole(text []byte, at span) certainty {
	if startsInsideEscape(text, at.from) {
		return none
	}
	match := text[at.from:at.to]
	before, after := surroundings(text, at)
	joiners := ""
	switch {
	case f.set.returnPaths[string(match)]:
		return wholeReturnPath(before, after)
	case f.Loose:
	case bytes.IndexByte(match, '@') >= 0 || bytes.Contains(match, []byte("=40")):
		return f.wholeAddress(before, match, after)
	case !bytes.ContainsFunc(match, unicode.IsLetter):
		joiners = ".-"
	}
	typeWords, plain := f.set.plain[string(match)]
	last, size := utf8.DecodeLastRune(before)
	// A word may be joined to a bare number, as in customer-10001234.json.
	if size > 0 && strings.ContainsRune(joiners, last) && (!plain || len(before) > 1 && isDigit(before[len(before)-2])) {
		last, _ = utf8.DecodeLastRune(before[:len(before)-size])
	}
	next, size := utf8.DecodeRune(after)
	if size > 0 && strings.ContainsRune(joiners, next) && (!plain || len(after) > 1 && isDigit(after[1])) {
		next, _ = utf8.DecodeRune(after[size:])
	}
	switch {
	case joins(last) || joins(next) && !f.set.cut[string(match)]:
		return none
	case plain:
		return f.evidence(before, match, after, typeWords)
	}
	return sure
}

func joins(r rune) bool {
	return unicode.IsDigit(r) || unicode.In(r, unicode.Latin, unicode.Cyrillic, unicode.Greek)
}

func startsWord(text []byte) bool {
	r, _ := utf8.DecodeRune(text)
	return joins(r)
}

func endsWord(text []byte) bool {
	r, _ := utf8.DecodeLastRune(text)
	return joins(r)
}

// followsApostrophe tells the apostrophe in o'neil@x.org, which SQL doubles,
// from a quote that opens right after a word, as in N'neil@x.org'.
func followsApostrophe(before, after []byte) bool {
	name := bytes.TrimRight(before, "'")
	if len(name) == len(before) || !endsWord(name) {
		return false
	}
	rest := bytes.TrimRightFunc(name, joins)
	word, quoted := string(name[len(rest):]), bytes.HasSuffix(bytes.TrimRightFunc(rest, inLocalPart), []byte("'"))
	return quoted || !bytes.HasPrefix(after, []byte("'")) || word == "o" || word == "d"
}

func inLocalPart(r rune) bool { return joins(r) || strings.ContainsRune(".-_+", r) }

// startsInsideEscape reports whether a match begins with the tail of an escape:
// the JSON "\neil@x.org" is eil's address, and so is the URL /to/%20eil@x.org.
func startsInsideEscape(text []byte, from int) bool {
	if from <= 0 || text[from-1] != '\\' && text[from-1] != '%' {
		return false
	}
	if _, size := appendEscaped(nil, text[from-1:]); size == 0 {
		return false
	}
	if text[from-1] == '%' {
		return inURL(tokenBefore(text, from-1))
	}
	backslashes := from - len(bytes.TrimRight(text[:from], `\`))
	return backslashes%2 == 1 && json.Valid(text)
}

// tokenBefore gives the text before an offset, back to a character that no URL has.
func tokenBefore(text []byte, offset int) []byte {
	const longestURL = 4096
	text = text[max(0, offset-longestURL):offset]
	return text[bytes.LastIndexAny(text, " \t\r\n\"'<>")+1:]
}

// inURL reports whether a token is the start of a URL, a path or a query.
func inURL(token []byte) bool {
	token = bytes.ToLower(token)
	for _, sign := range []string{"://", `:\/\/`, "%3a%2f%2f", "mailto:", "www."} {
		if bytes.Contains(token, []byte(sign)) {
			return true
		}
	}
	_, query, _ := bytes.Cut(token, []byte("?"))
	return bytes.HasPrefix(token, []byte("/")) || bytes.IndexByte(query, '=') >= 0
}
