package textsearch

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/idna"
	"golang.org/x/net/publicsuffix"

	"github.com/govd/govd/pii/identifier"
)

// Address gives an email address in the form that Finder.Others has.
func Address(value string) string {
	value, _ = identifier.Clean("email", value)
	return fold(value)
}

// addMailForms puts in the forms that mail software gives an address: quoted-printable, and
// the return path of a mailing list, as in bounce+ana=example.com@list.org.
func (s *Set) addMailForms(address string, owner int) {
	if strings.Count(address, "@") == 1 {
		returnPath := fold(strings.Replace(address, "@", "=", 1))
		s.returnPaths[returnPath] = true
		s.add(returnPath, owner)
		s.Add(strings.Replace(address, "@", "=40", 1), owner)
	}
}

// wholeAddress judges an email address by what it runs into on either side.
func (f *Finder) wholeAddress(before, address, after []byte) certainty {
	if followsApostrophe(before, after) || endsWord(before) {
		return none
	}
	// head and tail are the adjoining text that would make this part of a longer address.
	head := bytes.TrimLeft(before[len(bytes.TrimRightFunc(before, inLocalPart)):], ".-_+")
	tail := bytes.TrimRight(after[:len(after)-len(bytes.TrimLeftFunc(after, inDomain))], ".-")
	if len(head) == 0 || !endsWord(head[:len(head)-1]) {
		head = nil
	}
	if !startsWord(tail) && (len(tail) == 0 || !startsWord(tail[1:])) || f.set.cut[string(address)] {
		tail = nil
	}
	switch {
	case head == nil && tail == nil:
		return sure
	case f.Others[string(head)+string(address)+string(tail)]:
		return none
	case head == nil:
		return domainEnds(address, tail)
	case tail == nil && firstName.Match(head) && !leadIn.Match(head):
		return none
	}
	return min(unsure, domainEnds(address, tail))
}

var (
	// firstName starts the usual first.last@example.com, which is no mention of last@example.com.
	firstName = regexp.MustCompile(`^[\pL.-]+\.$`)
	// leadIn is a word that is likelier to stand before an address than to be a part of it.
	leadIn = regexp.MustCompile(`^(?:address|at|cc|contact|customer|e-?mail|from|here|mail|me|please|regards|thanks|to|user|you)\.$`)
)

func inDomain(r rune) bool { return joins(r) || r == '.' || r == '-' }

// domainEnds says how surely an address ends where the match does, given a tail that could be more of its domain.
// Before ".json" it surely ends, and before ".au" it does not. Before ".zip", which is both a file extension and a
// top-level domain, it is unsure.
func domainEnds(address, tail []byte) certainty {
	if len(tail) == 0 {
		return sure
	}
	ownLast := string(address[bytes.LastIndexAny(address, ".@")+1:])
	labels := strings.Split(ownLast+string(tail), ".")
	switch {
	case startsWord(tail) && slices.ContainsFunc(labels, isTopLevel), labels[0] == ownLast && isSuffix(ownLast+"."+labels[1]):
		return none
	case labels[0] == ownLast && len(labels) == 2 && len(labels[1]) == 2 && isTopLevel(labels[1]) &&
		!slices.Contains(shortWords, labels[1]):
		return none
	case startsWord(tail), slices.ContainsFunc(labels[1:], isTopLevel):
		return unsure
	case labels[0] == ownLast && utf8.RuneCountInString(labels[1]) == 1:
		return unsure // it may be the start of ".au", where a statistic was cut
	}
	return sure
}

// shortWords are countries' domains that also end a file's name or start a sentence.
var shortWords = strings.Fields("ai am as at be by cc do id im in is it md me ms my no pl ps py re rs sh so to us")

// privateTopLevels are in use, although no registry has them.
var privateTopLevels = []string{"corp", "example", "internal", "invalid", "lan", "local", "localhost", "test"}

func isTopLevel(label string) bool {
	ascii, _ := idna.ToASCII(label) // what is no label is in no list
	_, listed := publicsuffix.PublicSuffix("example." + ascii)
	return listed || slices.Contains(privateTopLevels, label)
}

// isSuffix reports whether anyone can register a name under a domain, as under com.au.
func isSuffix(domain string) bool {
	suffix, _ := publicsuffix.PublicSuffix("example." + domain)
	return suffix == domain
}

// wholeReturnPath judges a match such as ana=example.com. It is a mention only right before an @, as in
// bounce+ana=example.com@list.org.
func wholeReturnPath(before, after []byte) certainty {
	switch {
	case !bytes.HasPrefix(after, []byte("@")) || endsWord(before) || followsApostrophe(before, after):
		return none
	case endsWord(bytes.TrimRight(before, ".-_")):
		return unsure
	}
	return sure
}
