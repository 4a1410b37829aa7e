package functions

import (
	"iter"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/dlclark/regexp2"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/types"
)

// Limits on a regular expression, which may backtrack.
const (
	maxPattern   = 16 << 10
	matchTimeout = 2 * time.Second
)

func init() {
	add(
		Function{Names: "rlike, regexp, regexp_like", Sig: "string, string -> boolean", Build: matching(
			func(re *regex, a Values) any { return re.first(a.runes(0)) != nil },
			func(*regex, *plan.Call) string { return "regexp_matches($1, $P)" })},
		Function{Names: "regexp_extract", Sig: "string, string, int=1 -> string", Build: matching(
			func(re *regex, a Values) any { return append(re.extract(a, a.int(2), 1), "")[0] },
			func(re *regex, c *plan.Call) string {
				if n, ok := ValueOf(c.Args[2]).(int64); ok && n >= 0 && n <= int64(min(re.groups, 9)) {
					return "regexp_extract($1, $P, $3)"
				}
				return ""
			})},
		Function{Names: "regexp_replace", Sig: "string, string, string, const int=1 -> string", Build: matching(replaceAll, nativeReplace)},
		Function{Names: "regexp_extract_all", Sig: "string, string, int=1 -> array<string>", Build: matching(
			func(re *regex, a Values) any { return re.extract(a, a.int(2), -1) }, nil)},
		Function{Names: "regexp_count", Sig: "string, string -> int", Build: matching(
			countMatches, nil)},
		Function{Names: "regexp_instr", Sig: "string, string -> int", Build: matching(func(re *regex, a Values) any {
			if found := re.first(a.runes(0)); found != nil {
				return int64(found.Index + 1)
			}
			return int64(0)
		}, nil)},
		Function{Names: "regexp_substr", Sig: "string, string", Macro: "nullif(regexp_extract(_1, _2, 0), '')"},
		Function{Names: "split", Sig: "string, string, int=-1 -> array<string>", Build: matching(
			func(re *regex, a Values) any { return boxed(re.split(a.str(0), a.int(2))) }, nil)},
		Function{Names: "str_to_map", Sig: "string, string=',', string=':' -> map<string,string>", Build: func(c *plan.Call) plan.Expr {
			pairs, halves := cached(), cached()
			return implement(c, func(a Values) any {
				return newMap(mapped(pairs(a.str(1)).split(a.str(0), -1), func(pair string) types.Entry {
					parts := append(boxed(halves(a.str(2)).split(pair, 2)), nil)
					return types.Entry{Key: parts[0], Value: parts[1]}
				}))
			})
		}},
	)
}

type regex struct {
	source string
	engine *regexp2.Regexp
	names  map[string]int
	groups int
	// linear is the pattern for RE2, on ASCII text of one line, or "" if RE2 cannot run it.
	linear   string
	mayEmpty bool
}

func compile(pattern string) *regex {
	if len(pattern) > maxPattern {
		panic(fault.New(fault.LimitExceeded, "a regular expression is longer than %d KiB", maxPattern>>10))
	}
	t := translate(pattern)
	engine, err := regexp2.Compile(string(t.out), regexp2.None)
	if err != nil {
		t.bad()
	}
	engine.MatchTimeout = matchTimeout
	re := &regex{source: pattern, engine: engine, names: t.names, groups: t.count}
	linear := strings.ReplaceAll(string(t.out), atEnd, `\z`)
	if tree, err := syntax.Parse(linear, syntax.Perl); err == nil && len(pattern) < 500 {
		if re.mayEmpty = mayBeEmpty(tree); !loopsOnEmpty(tree) {
			re.linear = linear
		}
	}
	return re
}

func mayBeEmpty(re *syntax.Regexp) bool {
	switch re.Op {
	case syntax.OpLiteral, syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return false
	case syntax.OpAlternate:
		return slices.ContainsFunc(re.Sub, mayBeEmpty)
	case syntax.OpStar, syntax.OpQuest:
		return true
	}
	return re.Op == syntax.OpRepeat && re.Min == 0 ||
		!slices.ContainsFunc(re.Sub, func(sub *syntax.Regexp) bool { return !mayBeEmpty(sub) })
}

// loopsOnEmpty finds patterns such as (a*)*, whose groups differ from engine to engine.
func loopsOnEmpty(re *syntax.Regexp) bool {
	loops := re.Op == syntax.OpStar || re.Op == syntax.OpPlus || re.Op == syntax.OpRepeat
	return loops && mayBeEmpty(re.Sub[0]) || slices.ContainsFunc(re.Sub, loopsOnEmpty)
}

// cached returns compile with a memory of its last pattern.
func cached() func(string) *regex {
	var last atomic.Pointer[regex]
	return func(pattern string) *regex {
		re := last.Load()
		if re == nil || re.source != pattern {
			re = compile(pattern)
			last.Store(re)
		}
		return re
	}
}

// matching builds a call whose second argument is a pattern. If that is a constant
// that RE2 can run, native may give a template, with $P for the pattern.
func matching(row func(*regex, Values) any, native func(*regex, *plan.Call) string) func(*plan.Call) plan.Expr {
	return func(c *plan.Call) plan.Expr {
		compiled := cached()
		implement(c, func(a Values) any { return row(compiled(a.str(1)), a) })
		pattern, ok := ValueOf(c.Args[1]).(string)
		if !ok || compiled(pattern).linear == "" || native == nil {
			return c
		}
		if template := native(compiled(pattern), c); template != "" {
			c.Args = append(c.Args, text(compiled(pattern).linear))
			c.DuckDB = "CASE WHEN strlen($1) = length($1) AND NOT contains($1, chr(10)) AND NOT contains($1, chr(13)) THEN " +
				strings.Replace(template, "$P", "$"+strconv.Itoa(len(c.Args)), 1) + " ELSE $G END"
		}
		return c
	}
}

// matches gives one match at a time, since each takes hundreds of bytes.
func (re *regex) matches(s []rune, from int) iter.Seq[*regexp2.Match] {
	return func(yield func(*regexp2.Match) bool) {
		deadline := time.Now().Add(matchTimeout)
		m, err := re.engine.FindRunesMatchStartingAt(s, from)
		for ; m != nil && time.Now().Before(deadline); m, err = re.engine.FindNextMatch(m) {
			if !yield(m) {
				return
			}
		}
		if err != nil || m != nil {
			panic(fault.New(fault.LimitExceeded, "a regular expression took more than %s on one value; simplify it", matchTimeout))
		}
	}
}

func (re *regex) first(s []rune) *regexp2.Match {
	for m := range re.matches(s, 0) {
		return m
	}
	return nil
}

func countMatches(re *regex, a Values) any {
	var n int64
	for range re.matches(a.runes(0), 0) {
		n++
	}
	return n
}

func (re *regex) group(m *regexp2.Match, n int) string {
	if n < 0 || n > re.groups {
		fail("[INVALID_PARAMETER_VALUE.REGEX_GROUP_INDEX] the regular expression has no such group")
	}
	return m.GroupByNumber(n).String()
}

func (re *regex) extract(a Values, group, limit int) []any {
	found, size := []any{}, 0
	for m := range re.matches(a.runes(0), 0) {
		text := re.group(m, group)
		if found = append(found, text); len(found) == limit {
			break
		}
		size += len(text) + 8 // a group that looks ahead can repeat the rest of the text
		checkSize(size-len(a.str(0)), 1)
	}
	return found
}

func (re *regex) split(s string, limit int) (parts []string) {
	runes, start := []rune(s), 0
	for m := range re.matches(runes, 0) {
		checkSize(len(parts), 8)
		if len(parts) == limit-1 || re.source == "" && m.Index == len(runes) {
			break
		}
		if m.Index+m.Length > 0 {
			parts, start = append(parts, string(runes[start:m.Index])), m.Index+m.Length
		}
	}
	return append(parts, string(runes[start:]))
}

// substitute reads Java's replacement text: $1, ${name}, and a backslash to quote.
func (re *regex) substitute(with string, group func(int) string, plain func(string) string) string {
	var out strings.Builder
	for {
		i := strings.IndexAny(with, `\$`)
		if i < 0 {
			return out.String() + plain(with)
		}
		out.WriteString(plain(with[:i]))
		mark, rest := with[i], with[i+1:]
		name, after, closed := strings.Cut(rest, "}")
		switch with = rest; {
		case rest != "" && mark == '\\':
			out.WriteString(plain(rest[:1]))
			with = rest[1:]
		case rest != "" && rest[0]-'0' < 10:
			out.WriteString(group(groupNumber(&with, re.groups)))
		case closed && strings.HasPrefix(name, "{") && re.names[name[1:]] > 0:
			out.WriteString(group(re.names[name[1:]]))
			with = after
		default:
			fail("[INVALID_REGEXP_REPLACE] the replacement has a $ or a backslash that refers to nothing")
		}
	}
}

func replaceAll(re *regex, a Values) any {
	s, done := a.runes(0), 0
	if a.int(3) < 1 {
		invalid("regexp_replace counts positions from 1")
	}
	if a.int(3) > len(s)+1 {
		return a[0]
	}
	var out strings.Builder
	for m := range re.matches(s, a.int(3)-1) {
		out.WriteString(string(s[done:m.Index]))
		size := out.Len()
		out.WriteString(re.substitute(a.str(2), func(n int) string {
			group := re.group(m, n)
			size += len(group)
			checkSize(size-4*len(s), 1)
			return group
		}, strings.Clone))
		checkSize(out.Len()-4*len(s), 1)
		done = m.Index + m.Length
	}
	return out.String() + string(s[done:])
}

func nativeReplace(re *regex, c *plan.Call) string {
	with, ok := ValueOf(c.Args[2]).(string)
	if !ok || len(with) > shortReplacement || re.mayEmpty || ValueOf(c.Args[3]) != int64(1) {
		return ""
	}
	rewritten := orNull(func(Values) any {
		return re.substitute(with, func(n int) string {
			ok = ok && n <= min(re.groups, 9)
			return `\` + strconv.Itoa(n)
		}, strings.NewReplacer(`\`, `\\`).Replace)
	})(nil)
	if !ok || rewritten == nil {
		return ""
	}
	c.Args = append(c.Args, constant(rewritten, types.String))
	return "regexp_replace($1, $P, $5, 'g')"
}
