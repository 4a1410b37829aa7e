package detect

import (
	"net/netip"
	"regexp"
	"slices"
	"strings"
)

const mailLetter = `\p{Latin}\p{Greek}\p{Cyrillic}\p{M}`

var networkRules = []rule{
	{kind: Email, needs: "@", judge: email,
		form: regexp.MustCompile(`[` + mailLetter + `\d_][` + mailLetter + `\d_.%+'-]*@(?:[` + mailLetter + `\d-]+\.)+[` +
			mailLetter + `]{2,}`)},
	{kind: IP, needs: ":", digits: 1, judge: ipv6,
		form: regexp.MustCompile(`(?:[[:xdigit:]]{1,4}|:)(?::[[:xdigit:]]{0,4}){0,6}:(?:\d{1,3}(?:\.\d{1,3}){3}|[[:xdigit:]]{1,4}|:)`)},
	{kind: IP, digits: 4, needs: ".", judge: ipv4, form: regexp.MustCompile(`\d{1,3}(?:\.\d{1,3}){3}`)},
}

var fileEndings = set("png jpg jpeg gif svg webp")

func email(c candidate) verdict {
	if fileEndings[strings.ToLower(c.text[strings.LastIndexByte(c.text, '.')+1:])] { // logo@2x.png
		return no
	}
	return sure
}

func ipv6(c candidate) verdict {
	if _, err := netip.ParseAddr(c.text); err != nil || countDigits(c.text) == 0 {
		return no
	} else if len(c.text) < len("fe80::1") {
		return maybe
	}
	return sure
}

func ipv4(c candidate) verdict {
	// A dash or a slash may follow, as in a range or a network.
	dotted := candidate{before: strings.TrimRight(c.before, "-/"), after: strings.TrimLeft(c.after, "-/")}
	if _, err := netip.ParseAddr(c.text); err != nil || dotted.inNumber() {
		return no
	}
	if last := words(c.before[max(len(c.before)-len("version: "), 0):]); len(last) > 0 && last[len(last)-1] == "version" {
		return no
	}
	if countDigits(c.text) < 6 { // as likely a version or a section
		return maybe
	}
	return sure
}

// couldBeVersion reports whether an address starts with a small number, as 1.2.3.4 does. A column of real
// addresses has some that do not, or else is of the private network 10.
func couldBeVersion(address string) bool {
	parsed, err := netip.ParseAddr(address)
	if err != nil || !parsed.Is4() {
		return false
	}
	parts := parsed.As4()
	return parts[0] < 10 || parts[0] > 10 && parts[0] < 32 && slices.Max(parts[:]) < 100
}

var versionWords = set("version versions ver build release revision rev firmware sdk section chapter")

func namesVersion(column string) bool {
	return slices.ContainsFunc(Words(column), func(word string) bool { return versionWords[word] })
}
