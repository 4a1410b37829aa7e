package dialect

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/sql/syntax"
)

type kind uint8

const (
	word   kind = iota // a keyword, a bare name or a number
	quoted             // a name in double quotes or backticks
	text               // a string
	parameter
	symbol
	group // tokens in parentheses or brackets
)

type token struct {
	kind kind
	// value has no quotes or escapes. For a group it is the opening bracket.
	value string
	// space is the blank before the token, in which comments have become spaces.
	space  string
	inside []token
}

// is reports whether t is one of some lower-case words or symbols.
func (t token) is(choices ...string) bool {
	for _, choice := range choices {
		if (t.kind == word || t.kind == symbol || t.kind == group) && strings.EqualFold(t.value, choice) {
			return true
		}
	}
	return false
}

var (
	dollarQuote = regexp.MustCompile(`^\$(?:[A-Za-z_]\w*)?\$`)
	placeholder = regexp.MustCompile(`^\$\d+`)
	escape      = regexp.MustCompile(`(?s)^\\(?:[0-7]{1,3}|x[[:xdigit:]]{1,2}|u[[:xdigit:]]{4}|U[[:xdigit:]]{8}|.)`)
	operators   = []string{"!~~*", "!~~", "!~*", "~~*", "<=>", "!~", "~~", "~*", "::", "<>", "<=", ">=", "!=", "==", "||"}
	closers     = map[string]string{"(": ")", "[": "]"}
)

// lexer follows PostgreSQL's rules with standard_conforming_strings on, so that a
// value which a driver has quoted ends where the driver meant it to.
type lexer struct {
	rest  string
	count int
	err   error
}

func (l *lexer) fail(code fault.Code, cause string) {
	if l.rest = ""; l.err == nil {
		l.err = fault.New(code, "%s", cause)
	}
}

func (l *lexer) take(n int) string {
	taken := l.rest[:n]
	l.rest = l.rest[n:]
	return taken
}

// until reads tokens up to a closing bracket, or with none, to the end.
func (l *lexer) until(closer string, depth int) (all []token) {
	for {
		space := l.blank()
		if l.count++; depth > syntax.MaxDepth || l.count > syntax.MaxTokens {
			l.fail(fault.LimitExceeded, "the statement is too long, or nested too deeply")
		}
		if l.rest == "" {
			if closer != "" {
				l.fail(fault.Syntax, "a bracket is never closed")
			}
			return all
		}
		t := l.next()
		if t.space = space; closer != "" && t.is(closer) {
			return all
		}
		if t.kind == symbol && closers[t.value] != "" {
			t.kind, t.inside = group, l.until(closers[t.value], depth+1)
		}
		all = append(all, t)
	}
}

func (l *lexer) blank() string {
	start := l.rest
	for depth := 0; ; {
		r, n := utf8.DecodeRuneInString(l.rest)
		switch {
		case strings.HasPrefix(l.rest, "/*"):
			depth, n = depth+1, 2
		case depth > 0 && strings.HasPrefix(l.rest, "*/"):
			depth, n = depth-1, 2
		case depth > 0 && l.rest == "":
			l.fail(fault.Syntax, "a comment is never closed")
			return ""
		case depth == 0 && strings.HasPrefix(l.rest, "--"):
			if n = strings.IndexAny(l.rest, "\r\n"); n < 0 {
				n = len(l.rest)
			}
		case depth == 0 && !unicode.IsSpace(r):
			return strings.Map(func(r rune) rune {
				if r == '\n' {
					return r
				}
				return ' '
			}, start[:len(start)-len(l.rest)])
		}
		l.take(n)
	}
}

func (l *lexer) next() token {
	s := l.rest
	switch {
	case s[0] == '\'':
		return token{kind: text, value: l.quote(false)}
	case s[0] == '"' || s[0] == '`':
		return token{kind: quoted, value: l.quote(false)}
	case len(s) > 1 && s[1] == '\'' && strings.IndexByte("enr", s[0]|0x20) >= 0:
		return token{kind: text, value: l.quote(strings.EqualFold(l.take(1), "e"))}
	case s[0] == '$' && placeholder.MatchString(s):
		return token{kind: parameter, value: l.take(len(placeholder.FindString(s)))[1:]}
	case s[0] == '$' && dollarQuote.MatchString(s):
		tag := dollarQuote.FindString(s)
		value, rest, closed := strings.Cut(s[len(tag):], tag)
		if l.rest = rest; !closed {
			l.fail(fault.Syntax, "a quote is never closed")
		}
		return token{kind: text, value: value}
	}
	rest := strings.TrimLeftFunc(s, func(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) })
	if len(rest) < len(s) {
		return token{kind: word, value: l.take(len(s) - len(rest))}
	}
	if s[0] == '$' {
		l.fail(fault.Syntax, "a $ starts neither a parameter nor a quote")
		return token{kind: word, value: "$"}
	}
	for _, operator := range operators {
		if strings.HasPrefix(s, operator) {
			return token{kind: symbol, value: l.take(len(operator))}
		}
	}
	_, n := utf8.DecodeRuneInString(s)
	return token{kind: symbol, value: l.take(n)}
}

func (l *lexer) quote(escapes bool) string {
	var value strings.Builder
	for mark := l.take(1); l.rest != ""; {
		switch {
		case escapes && l.rest[0] == '\\' && len(l.rest) > 1:
			value.WriteString(unescape(l.take(len(escape.FindString(l.rest)))[1:]))
		case !strings.HasPrefix(l.rest, mark):
			value.WriteString(l.take(1))
		case strings.HasPrefix(l.rest[1:], mark):
			value.WriteString(l.take(2)[1:])
		default:
			l.take(1)
			return value.String()
		}
	}
	l.fail(fault.Syntax, "a quote is never closed")
	return ""
}

// unescape reads what follows a backslash in E'…'.
func unescape(s string) string {
	if n, err := strconv.ParseUint(s, 8, 16); err == nil {
		return string([]byte{byte(n)})
	}
	if n, err := strconv.ParseUint(s[1:], 16, 32); err == nil && s[0] == 'x' {
		return string([]byte{byte(n)})
	} else if err == nil {
		return string(rune(n))
	}
	if i := strings.Index("bfnrt", s); i >= 0 {
		return "\b\f\n\r\t"[i : i+1]
	}
	return s
}

// spell writes tokens as govd's lexer reads them.
func spell(out *strings.Builder, tokens []token) {
	for i, t := range tokens {
		// Tokens that would run together, or turn a string into a raw one, are kept apart.
		if out.WriteString(t.space); t.space == "" && i > 0 && t.kind == tokens[i-1].kind && t.kind <= text ||
			t.space == "" && i > 0 && t.kind == text && tokens[i-1].kind == word && !isHex(tokens[i-1], t) {
			out.WriteByte(' ')
		}
		switch t.kind {
		case quoted:
			out.WriteString(syntax.Backticked(t.value))
		case text:
			out.WriteString(syntax.QuoteString(t.value))
		case parameter:
			out.WriteString("(:p" + t.value + ")")
		case group:
			out.WriteString(t.value)
			spell(out, t.inside)
			out.WriteString(closers[t.value])
		default:
			out.WriteString(t.value)
		}
	}
}

func isHex(prefix, literal token) bool {
	return prefix.is("x") && strings.Trim(literal.value, "0123456789abcdefABCDEF") == ""
}
