package functions

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/govd/govd/internal/personal"
)

// translator respells a Java pattern so that regexp2 and RE2 read it as Java
// does: classes and case folding are ASCII, and lines end in Java's terminators.
type translator struct {
	rest  string
	out   []byte
	flags string
	names map[string]int
	count int // of capturing groups
}

const (
	lineEnds = `\n\r\x{85}\x{2028}\x{2029}`
	// atEnd stands for "$". On text of one line it is the same as \z.
	atEnd = `(?=(?:\r\n|[` + lineEnds + `])?\z)(?!(?<=\r)\n)`
)

// Classes as pairs of first and last characters.
var namedClasses = map[string]string{
	"d": "09", "w": "09AZ__az", "s": "\t\r  ",
	"h": "\t\t  \u00a0\u00a0\u1680\u1680\u180e\u180e\u2000\u200a\u202f\u202f\u205f\u205f\u3000\u3000",
	"v": "\n\r\u0085\u0085\u2028\u2029", "Digit": "09", "Lower": "az", "Upper": "AZ", "Alpha": "AZaz", "Alnum": "09AZaz", "Space": "\t\r  ",
	"Blank": "\t\t  ", "Punct": "!/:@[`{~", "XDigit": "09AFaf", "ASCII": "\x00\x7f", "Print": " ~", "Graph": "!~",
	"Cntrl": "\x00\x1f\x7f\x7f",
}

var (
	groupOpening = regexp.MustCompile(`^\?(?:(<?[=!]|>)|<([A-Za-z][A-Za-z0-9]*)>|([imsux]*)(?:-([imsux]*))?([:)]))`)
	quantifier   = regexp.MustCompile(`^(?:[*+?]|\{\d+(?:,\d*)?\})`)
	codeEscape   = regexp.MustCompile(`^(?:x([0-9a-fA-F]{2})|x\{([0-9a-fA-F]{1,6})\}|u([0-9a-fA-F]{4})|0([0-3]?[0-7]{1,2}))`)
	property     = regexp.MustCompile(`^[pP](?:\{(?:Is)?(\w+)\}|([A-Z]))`)
	quotation    = regexp.MustCompile(`(?s)\\Q(.*?)(?:\\E|$)|\\.`)
)

func (t *translator) bad() {
	fail("[INVALID_PARAMETER_VALUE.PATTERN] the regular expression is not valid")
}

func (t *translator) has(flag string) bool { return strings.Contains(t.flags, flag) }

func (t *translator) accept(s string) (ok bool) {
	t.rest, ok = strings.CutPrefix(t.rest, s)
	return ok
}

func (t *translator) match(pattern *regexp.Regexp) []string {
	m := pattern.FindStringSubmatch(t.rest)
	if m != nil {
		t.rest = t.rest[len(m[0]):]
	}
	return m
}

func (t *translator) rune() rune {
	if t.rest == "" {
		t.bad()
	}
	r, n := utf8.DecodeRuneInString(t.rest)
	t.rest = t.rest[n:]
	return r
}

func (t *translator) write(s string) { t.out = append(t.out, s...) }

func translate(pattern string) *translator {
	t := &translator{names: map[string]int{}}
	t.rest = quotation.ReplaceAllStringFunc(pattern, func(s string) string {
		if s[1] != 'Q' {
			return s
		}
		return strings.Join(mapped([]rune(quotation.FindStringSubmatch(s)[1]), code), "")
	})
	if t.sequence(0); t.rest != "" {
		t.bad()
	}
	return t
}

func code(r rune) string { return fmt.Sprintf(`\x{%x}`, r) }

// sequence reads up to the end of the pattern or of a group.
func (t *translator) sequence(depth int) {
	if depth > 100 {
		t.bad()
	}
	for t.rest != "" && t.rest[0] != ')' {
		start := len(t.out)
		t.atom(depth)
		if q := t.match(quantifier); q != nil {
			if t.write(q[0]); t.accept("+") {
				t.out = append(t.out[:start], "(?>"+string(t.out[start:])+")"...)
			} else if t.accept("?") {
				t.write("?")
			}
		}
	}
}

func (t *translator) atom(depth int) {
	switch r := t.rune(); {
	case t.has("x") && (r == '#' || unicode.IsSpace(r)):
		unsupported("a space or a comment under (?x)")
	case r == '(':
		t.group(depth)
	case r == '[':
		negate := map[bool]string{true: "^"}[t.accept("^")]
		t.write("[" + negate + t.class(0) + "]")
	case r == '|':
		t.write("|")
	case r == '.' && t.has("s"):
		t.write(`(?s:.)`)
	case r == '.':
		t.write("[^" + lineEnds + "]")
	case r == '^' && t.has("m"):
		t.write(`(?:(?<![^` + lineEnds + `])(?!(?<=\r)\n|\z))`)
	case r == '^':
		t.write(`\A`)
	case r == '$' && t.has("m"):
		t.write(`(?:(?![^` + lineEnds + `])(?!(?<=\r)\n))`)
	case r == '$', r == '\\' && t.accept("Z"):
		t.write("(?:" + atEnd + ")")
	case strings.ContainsRune("*+?{", r):
		t.bad()
	case r != '\\':
		t.write("[" + t.span(r, r) + "]")
	case t.accept("R"):
		t.write(`(?:\r\n|[\n-\r\x{85}\x{2028}\x{2029}])`)
	case t.accept("k<"):
		var name string
		name, t.rest, _ = strings.Cut(t.rest, ">")
		t.reference(t.names[name])
	case t.rest != "" && strings.ContainsRune("bBAzG", rune(t.rest[0])):
		t.write(`\` + string(t.rune()))
	case t.rest != "" && t.rest[0] >= '1' && t.rest[0] <= '9':
		t.reference(groupNumber(&t.rest, t.count))
	default:
		set, r := t.escape()
		if set == "" {
			set = t.span(r, r)
		}
		t.write("[" + set + "]")
	}
}

// groupNumber consumes as many digits as name a group, and at least one.
func groupNumber(s *string, groups int) int {
	n := int((*s)[0] - '0')
	for *s = (*s)[1:]; *s != "" && (*s)[0]-'0' < 10 && n*10+int((*s)[0]-'0') <= groups; *s = (*s)[1:] {
		n = n*10 + int((*s)[0]-'0')
	}
	return n
}

func (t *translator) reference(n int) {
	if n == 0 {
		t.bad()
	}
	t.write(fmt.Sprintf(`(?%s:\k<%d>)`, map[bool]string{true: "i"}[t.has("i")], n))
}

func (t *translator) group(depth int) {
	outer := t.flags
	switch m := t.match(groupOpening); {
	case m == nil && t.accept("?"):
		unsupported("this kind of group or flag in a regular expression")
	case m == nil || m[2] != "":
		if t.count++; m != nil {
			t.names[m[2]] = t.count
		}
		t.write("(")
	case m[1] != "":
		t.write("(?" + m[1])
	default:
		t.flags = strings.Map(func(r rune) rune {
			if strings.ContainsRune(m[4], r) {
				return -1
			}
			return r
		}, t.flags+m[3])
		if m[5] == ")" {
			return
		}
		t.write("(?:")
	}
	if t.sequence(depth + 1); !t.accept(")") {
		t.bad()
	}
	t.write(")")
	t.flags = outer
}

// class reads up to and including the closing bracket.
func (t *translator) class(depth int) string {
	var set strings.Builder
	member := func() (string, rune) {
		if r := t.rune(); r != '\\' {
			return "", r
		}
		return t.escape()
	}
	for set.Len() == 0 || !t.accept("]") {
		if t.accept("&&") || t.accept("[^") || depth > 10 {
			unsupported("an intersection or a nested negation in a character class")
		}
		if t.accept("[") {
			set.WriteString(t.class(depth + 1))
			continue
		}
		named, first := member()
		last := first
		if named == "" && !strings.HasPrefix(t.rest, "-]") && !strings.HasPrefix(t.rest, "-[") && t.accept("-") {
			if named, last = member(); named != "" || last < first {
				t.bad()
			}
		}
		if named == "" {
			named = t.span(first, last)
		}
		set.WriteString(named)
	}
	return set.String()
}

// span spells a range of characters, in both cases under (?i).
func (t *translator) span(first, last rune) string {
	s := code(first)
	if last > first {
		s += "-" + code(last)
	}
	limit := map[bool]rune{false: unicode.MaxASCII, true: 0x24ff}[t.has("u")]
	for r := first; t.has("i") && r <= min(last, limit); r++ {
		for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
			if other <= limit && (other < first || other > last) {
				s += code(other)
			}
		}
	}
	return s
}

// escape reads what follows a backslash: a set of characters, or else one.
func (t *translator) escape() (set string, r rune) {
	if m := t.match(codeEscape); m != nil {
		n, _ := strconv.ParseInt(m[1]+m[2]+m[3]+m[4], map[bool]int{true: 16, false: 8}[m[4] == ""], 32)
		return "", rune(n)
	}
	if m := t.match(property); m != nil {
		name := m[1] + m[2]
		if pairs := namedClasses[name]; len(name) > 1 && pairs != "" && !strings.Contains(m[0], "{Is") {
			return t.ranges(pairs, m[0][0] == 'P'), 0
		}
		if unicode.Categories[name] == nil && unicode.Scripts[name] == nil {
			unsupported("the character property %s", personal.Of(name))
		}
		return `\` + m[0][:1] + "{" + name + "}", 0
	}
	r = t.rune()
	if pairs := namedClasses[string(unicode.ToLower(r))]; pairs != "" {
		return t.ranges(pairs, unicode.IsUpper(r)), 0
	}
	if i := strings.IndexRune("tnrfae", r); i >= 0 {
		return "", rune("\t\n\r\f\a\x1b"[i])
	}
	if r < utf8.RuneSelf && (unicode.IsLetter(r) || unicode.IsDigit(r)) {
		t.bad()
	}
	return "", r
}

func (t *translator) ranges(pairs string, negate bool) (set string) {
	bounds, next := []rune(pairs), rune(0)
	for i := 0; i < len(bounds); i += 2 {
		if !negate {
			set += t.span(bounds[i], bounds[i+1])
		} else if bounds[i] > next {
			set += code(next) + "-" + code(bounds[i]-1)
		}
		next = bounds[i+1] + 1
	}
	if negate {
		set += code(next) + "-" + code(unicode.MaxRune)
	}
	return set
}
