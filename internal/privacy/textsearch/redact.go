package textsearch

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"encoding/json"
	"regexp"
	"slices"
	"unicode/utf8"
)

const erased = "[erased]"

// Redact replaces each mention in text by "[erased]", and keeps every other byte.
// It takes only the mentions of owners that pass a test. JSON and URLs stay valid:
// in a URL the marker's brackets are escaped, and a bare JSON number becomes null.
//
// It returns text itself if nothing is mentioned, or if a change would not be safe,
// as in UTF-16 or a binary format. The finder then still finds what was left.
func (f *Finder) Redact(text []byte, passes func(owner int) bool) []byte {
	mentioned := false
	if f.Each(text, func(owner int) { mentioned = mentioned || passes(owner) }); !mentioned {
		return text
	}
	if isRawDigest(text) && slices.ContainsFunc(f.set.owners[hex.EncodeToString(text)], passes) {
		return []byte(erased)
	} else if isBinary(text) {
		return text
	}
	// Taking one number out of a row of them can make a mention of the next.
	const maxRounds = 8
	redacted := text
	for range maxRounds {
		mentions := f.locate(redacted, passes)
		if mentions == nil {
			break
		}
		var out []byte
		kept := 0
		for _, at := range mentions {
			out = append(append(out, redacted[kept:at.from]...), marker(redacted, at)...)
			kept = at.to
		}
		redacted = append(out, redacted[kept:]...)
	}
	if redacted = f.redactEncoded(redacted, passes); isDocument(text) && !json.Valid(redacted) {
		return text
	}
	return redacted
}

// isBinary reports whether bytes may be a format that records lengths or offsets.
func isBinary(text []byte) bool {
	const escape = 0x1b // which colours a log
	return !utf8.Valid(text) || slices.ContainsFunc(text, func(c byte) bool { return c < '\t' || c > '\r' && c < ' ' && c != escape })
}

// isDocument reports whether text is JSON, and more than a number.
func isDocument(text []byte) bool { return bytes.ContainsAny(text, `{["`) && json.Valid(text) }

// locate gives the places of mentions in order, with those that overlap joined.
func (f *Finder) locate(text []byte, passes func(owner int) bool) (places []span) {
	var all []span
	f.searchLayers(traced(text), 0, func(owner int, at span) {
		if passes(owner) {
			all = append(all, at)
		}
	})
	slices.SortFunc(all, func(a, b span) int { return cmp.Compare(a.from, b.from) })
	for _, at := range all {
		if last := len(places) - 1; last >= 0 && at.from < places[last].to {
			places[last].to = max(places[last].to, at.to)
		} else {
			places = append(places, at)
		}
	}
	return places
}

var (
	jsonNumber = regexp.MustCompile(`^[1-9]\d*(?:\.\d+)?$`)
	// valueBefore is a key, the start of an array or an earlier element. valueAfter is what may follow a value.
	valueBefore = regexp.MustCompile(`(?:"\s*:|\[|(?:["\d\]}]|null|true|false)\s*,)\s*$`)
	valueAfter  = regexp.MustCompile(`^\s*(?:[\]}]|,\s*(?:["\d\[{-]|null|true|false|$)|$)`)
	authority   = regexp.MustCompile(`://[^/?#]*$`)
	urlEscape   = regexp.MustCompile(`%[[:xdigit:]]{2}`)
)

// marker gives what may stand in a mention's place.
func marker(text []byte, at span) string {
	before, after := surroundings(text, at)
	switch token, mention := tokenBefore(text, at.from), text[at.from:at.to]; {
	case jsonNumber.Match(mention) && valueBefore.Match(before) && valueAfter.Match(after) && opensJSON(text[:at.from]):
		return "null"
	case authority.Match(token):
		return "erased" // A host's name can have brackets in no form.
	case inURL(token) || urlEscape.Match(mention):
		return "%5Berased%5D"
	}
	return erased
}

// opensJSON tells what precedes a JSON value from what precedes a cell of CSV.
func opensJSON(before []byte) bool {
	return bytes.ContainsAny(before, "[{") || bytes.Contains(before, []byte("%7B")) || bytes.Contains(before, []byte("%5B"))
}
