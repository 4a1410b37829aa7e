package identifier

import (
	"bytes"
	"net/url"
	"strings"

	"golang.org/x/net/idna"
)

const mailto = "mailto:"

// domains maps names as browsers do. Under it, straße.de is not strasse.de.
var domains = idna.New(idna.MapForLookup(), idna.Transitional(false), idna.StrictDomainName(false))

// unwrapEmail takes one layer off an address: `mailto:`, `Name <…>`, `… (Name)`, or
// brackets. It leaves a list of addresses as it is.
func unwrapEmail(value []byte) []byte {
	if rest, ok := cutPrefixFold(value, mailto); ok {
		rest, _, _ = bytes.Cut(rest, []byte("?"))
		if bytes.IndexByte(rest, '%') >= 0 {
			if unescaped, err := url.PathUnescape(string(rest)); err == nil {
				return plain([]byte(unescaped))
			}
		}
		return rest
	}
	if len(value) == 0 {
		return value
	}
	closer := strings.IndexByte(">)]", value[len(value)-1])
	if closer < 0 {
		return value
	}
	open := bytes.LastIndexByte(value, "<(["[closer])
	if open < 0 {
		return value
	}
	outer, inner := bytes.Trim(value[:open], `"' `), value[open+1:len(value)-1]
	repeated, _ := cutPrefixFold(inner, mailto)
	switch inOuter, inInner := bytes.IndexByte(outer, '@') >= 0, bytes.IndexByte(inner, '@') >= 0; {
	case inInner && (!inOuter || bytes.EqualFold(outer, repeated)):
		return inner
	case inOuter && !inInner && closer == 1:
		return outer
	}
	return value
}

// appendEmail folds an address's case and gives its domain in ASCII. Dots, +tags
// and accents stay, since they can tell two mailboxes apart.
func appendEmail(out, value []byte) []byte {
	at := bytes.LastIndexByte(value, '@')
	if domain := value[at+1:]; at >= 0 && !isASCII(domain) {
		if ascii, err := domains.ToASCII(strings.ReplaceAll(strings.ToLower(string(domain)), "i\u0307", "i")); err == nil {
			return append(FoldCase(out, value[:at+1]), ascii...)
		}
	}
	return FoldCase(out, value)
}

// domainForms gives an address with its domain in ASCII and in its own script, if those differ.
func domainForms(address string) []string {
	at := strings.LastIndexByte(address, '@')
	key := Key("email", address)
	ascii := key[strings.LastIndexByte(key, '@')+1:]
	native, err := domains.ToUnicode(ascii)
	if at < 0 || err != nil || native == ascii {
		return nil
	}
	return []string{address[:at+1] + ascii, address[:at+1] + native}
}
