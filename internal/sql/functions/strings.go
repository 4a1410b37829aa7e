package functions

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"

	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/types"
)

// ascii is a template that leaves all but ASCII text to Go.
func ascii(template string) string {
	return "CASE WHEN strlen($1) = length($1) THEN " + template + " ELSE $G END"
}

func init() {
	add(
		Function{Names: "concat", Sig: "any...", Folds: true, Build: concat},
		Function{Names: "concat_ws", Sig: "string, any... -> string", Build: concatWith},
		Function{Names: "length, len, char_length, character_length", Sig: "string -> int", DuckDB: "CAST(length($1) AS $T)"},
		Function{Names: "length, len, char_length, character_length, octet_length", Sig: "binary -> int",
			DuckDB: "CAST(octet_length($1) AS $T)"},
		Function{Names: "octet_length", Sig: "string -> int", DuckDB: "CAST(strlen($1) AS $T)"},
		Function{Names: "bit_length", Sig: "any", Macro: "octet_length(_1) * 8"},
		Function{Names: "upper, ucase", Sig: "string -> string", Lineage: Normalizes, Folds: true, DuckDB: ascii("upper($1)"),
			Go: func(a Values) any { return cases.Upper(language.Und).String(a.str(0)) }},
		Function{Names: "lower, lcase", Sig: "string -> string", Lineage: Normalizes, Folds: true, DuckDB: ascii("lower($1)"),
			Go: func(a Values) any { return cases.Lower(language.Und).String(a.str(0)) }},
		// As the directory folds the names of principals.
		Function{Names: "fold case", Sig: "string -> string", Folds: true, DuckDB: ascii("lower($1)"),
			Go: func(a Values) any { return strings.ToLower(a.str(0)) }},
		Function{Names: "initcap", Sig: "string -> string", Go: func(a Values) any {
			var out strings.Builder
			for word := range strings.SplitSeq(a.str(0), " ") {
				_, n := utf8.DecodeRuneInString(word)
				out.WriteString(" " + cases.Title(language.Und).String(word[:n]) + cases.Lower(language.Und).String(word[n:]))
			}
			return out.String()[1:]
		}},
		Function{Names: "btrim", Sig: "string", Macro: "trim(_1)"},
		Function{Names: "btrim", Sig: "string, string -> string", DuckDB: "trim($1, $2)"},
		Function{Names: "substring, substr", Sig: "string, int, int=2147483647 -> string", Build: substring,
			Go: func(a Values) any { return string(cut(a.runes(0), a.int(1), a.int(2))) }},
		Function{Names: "substring, substr", Sig: "binary, int, int=2147483647 -> binary",
			Go: func(a Values) any { return cut(a.bytes(0), a.int(1), a.int(2)) }},
		Function{Names: "left", Sig: "string, int -> string", DuckDB: "CASE WHEN $2 < 0 THEN left($1, 0) ELSE left($1, $2) END"},
		Function{Names: "right", Sig: "string, int -> string", DuckDB: "CASE WHEN $2 < 0 THEN left($1, 0) ELSE right($1, $2) END"},
		Function{Names: "replace", Sig: "string, string, string='' -> string", Build: replace},
		Function{Names: "contains", Sig: "string, string -> boolean", DuckDB: "contains($1, $2)"},
		Function{Names: "startswith", Sig: "string, string -> boolean", DuckDB: "starts_with($1, $2)"},
		Function{Names: "endswith", Sig: "string, string -> boolean", DuckDB: "suffix($1, $2)"},
		Function{Names: "instr", Sig: "string, string -> int", DuckDB: "CAST(instr($1, $2) AS $T)"},
		Function{Names: "locate, position, charindex", Sig: "string, string, int=1 -> int", SeesNulls: true, Go: locate},
		Function{Names: "lpad", Sig: "string, int, string=' ' -> string",
			Go: func(a Values) any { kept, fill := pad(a); return fill + kept }},
		Function{Names: "rpad", Sig: "string, int, string=' ' -> string",
			Go: func(a Values) any { kept, fill := pad(a); return kept + fill }},
		Function{Names: "repeat", Sig: "string, int -> string", Go: func(a Values) any {
			checkSize(a.int(1), len(a.str(0)))
			return strings.Repeat(a.str(0), max(a.int(1), 0))
		}},
		Function{Names: "space", Sig: "int", Macro: "repeat(' ', _1)"},
		Function{Names: "reverse", Sig: "string -> string", Go: func(a Values) any {
			runes := a.runes(0)
			slices.Reverse(runes)
			return string(runes)
		}},
		Function{Names: "ascii", Sig: "string -> int", DuckDB: "ascii($1)"},
		Function{Names: "chr, char", Sig: "bigint -> string", Go: func(a Values) any {
			if a.long(0) < 0 {
				return ""
			}
			return string(rune(a.long(0) % 256))
		}},
		Function{Names: "translate", Sig: "string, string, string -> string", Go: func(a Values) any {
			from, to := a.runes(1), a.runes(2)
			checkWork(len(a.str(0)), len(from))
			return strings.Map(func(r rune) rune {
				if i := slices.Index(from, r); i >= len(to) {
					return -1
				} else if i >= 0 {
					return to[i]
				}
				return r
			}, a.str(0))
		}},
		Function{Names: "overlay", Sig: "string, string, int, int=-1 -> string", Go: func(a Values) any {
			s, length := a.runes(0), a.int(3)
			if length < 0 {
				length = len(a.runes(1))
			}
			return string(cut(s, 1, a.int(2)-1)) + a.str(1) + string(cut(s, a.int(2)+length, 1<<31-1))
		}},
		Function{Names: "substring_index", Sig: "string, string, int -> string", Go: substringIndex},
		Function{Names: "split_part", Sig: "string, string, int -> string", Go: splitPart},
		Function{Names: "find_in_set", Sig: "string, string -> int", Go: findInSet},
		Function{Names: "elt", Sig: "int, string, string... -> string", SeesNulls: true, Go: func(a Values) any {
			if a[0] == nil {
				return nil
			}
			if a.int(0) < 1 || a.int(0) >= len(a) {
				fail("[INVALID_ARRAY_INDEX] elt has no such argument")
			}
			return a[a.int(0)]
		}},
		Function{Names: "levenshtein", Sig: "string, string, int? -> int", Go: levenshtein},
		Function{Names: "soundex", Sig: "string -> string", Go: soundex},
		Function{Names: "luhn_check", Sig: "string -> boolean", Go: luhn},
		Function{Names: "mask", SeesNulls: true, Go: mask,
			Sig: "str:text, upperChar:const string='X', lowerChar:const string='x', digitChar:const string='n', " +
				"otherChar:const string=NULL -> string"},
	)
	for _, name := range []string{"trim", "ltrim", "rtrim"} {
		add(
			Function{Names: name, Sig: "string -> string", Lineage: Normalizes, DuckDB: name + "($1, ' ')"},
			Function{Names: name, Sig: "string, string -> string", DuckDB: name + "($2, $1)"},
		)
	}
}

func concat(c *plan.Call) plan.Expr {
	all := func(k types.Kind) bool {
		return !slices.ContainsFunc(c.Args, func(arg plan.Expr) bool { return arg.Type().Kind != k })
	}
	switch {
	case len(c.Args) == 0:
		return text("")
	case slices.ContainsFunc(c.Args, func(arg plan.Expr) bool { return arg.Type().IsNested() }):
		t := unify(c.Name, c.Args)
		if t.Kind != types.KindArray {
			mismatch(c.Name, c.Args)
		}
		return inGo(c, t, func(a Values) any {
			items := []any{}
			for i := range a {
				items = append(items, a.array(i)...)
			}
			return items
		})
	case all(types.KindBinary):
		return inDuckDB(c, types.Binary, joined(len(c.Args), " || "))
	}
	c.Args = mapped(c.Args, func(arg plan.Expr) plan.Expr { return cast(arg, types.String) })
	return implement(inDuckDB(c, types.String, joined(len(c.Args), " || ")), func(a Values) any {
		parts := mapped(a, func(v any) string { return v.(string) })
		checkSize(totalLength(parts), 1)
		return strings.Join(parts, "")
	})
}

func concatWith(c *plan.Call) plan.Expr {
	c.DuckDB = "concat_ws($*)"
	for i, arg := range c.Args {
		if arg.Type().Kind == types.KindArray {
			c.Args[i], c.DuckDB = cast(arg, types.ArrayOf(types.String)), ""
		} else if c.Args[i] = cast(arg, types.String); arg.Type().IsNested() {
			mismatch(c.Name, []plan.Expr{arg})
		}
	}
	if c.SeesNulls = true; len(c.Args) == 1 {
		c.DuckDB = ""
	}
	return implement(c, func(a Values) any {
		var parts []string
		for _, v := range a[1:] {
			items, isArray := v.([]any)
			if !isArray {
				items = []any{v}
			}
			for _, item := range items {
				if item != nil {
					parts = append(parts, item.(string))
				}
			}
		}
		if a[0] == nil {
			return nil
		}
		checkSize(totalLength(parts)+len(parts)*len(a.str(0)), 1)
		return strings.Join(parts, a.str(0))
	})
}

func totalLength(parts []string) (n int) {
	for _, part := range parts {
		n += len(part)
	}
	return n
}

// replace runs in DuckDB only if the replacement is a short constant. Any other could multiply the text's
// size, so it runs in Go, which limits the result.
func replace(c *plan.Call) plan.Expr {
	if with, ok := ValueOf(c.Args[2]).(string); ok && len(with) <= shortReplacement {
		return inDuckDB(c, c.Of, "replace($1, $2, $3)")
	}
	return implement(c, func(a Values) any {
		if a.str(1) == "" {
			return a[0]
		}
		checkSize(strings.Count(a.str(0), a.str(1)), len(a.str(2)))
		return strings.ReplaceAll(a.str(0), a.str(1), a.str(2))
	})
}

const shortReplacement = 64

// substring is native for the usual call, with a start from 1 and a length that is not negative.
func substring(c *plan.Call) plan.Expr {
	start, _ := ValueOf(c.Args[1]).(int64)
	if length, ok := ValueOf(c.Args[2]).(int64); ok && start > 0 && length >= 0 {
		c.DuckDB = "substring($1, $2, $3)"
	}
	return c
}

// cut is Spark's substring: 0 is the same as 1, and a negative start counts from the end.
func cut[T any](s []T, start, length int) []T {
	if start > 0 {
		start--
	} else if start < 0 {
		start += len(s)
	}
	end := min(max(start+length, 0), len(s))
	return s[min(max(start, 0), end):end]
}

func locate(a Values) any {
	switch {
	case a[2] == nil:
		return int64(0)
	case a[0] == nil || a[1] == nil:
		return nil
	case a.int(2) < 1:
		return int64(0)
	case a.str(0) == "":
		return int64(1)
	}
	rest := string(cut(a.runes(1), a.int(2), 1<<31))
	if i := strings.Index(rest, a.str(0)); i >= 0 {
		return int64(a.int(2) + utf8.RuneCountInString(rest[:i]))
	}
	return int64(0)
}

func pad(a Values) (kept, fill string) {
	s, length, with := a.runes(0), max(a.int(1), 0), a.runes(2)
	if length <= len(s) || len(with) == 0 {
		return string(s[:min(length, len(s))]), ""
	}
	checkSize(length, 1)
	missing := length - len(s)
	return a.str(0), string(slices.Repeat(with, missing/len(with)+1)[:missing])
}

func substringIndex(a Values) any {
	s, separator, n := a.str(0), a.str(1), a.int(2)
	if separator == "" || n == 0 {
		return ""
	}
	checkWork(len(s), len(separator)/16)
	start, end := 0, len(s) // occurrences may overlap
	for ; n > 0; n-- {
		i := strings.Index(s[start:], separator)
		if i < 0 {
			return s
		}
		if start += i + 1; n == 1 {
			return s[:start-1]
		}
	}
	for ; n < 0; n++ {
		i := strings.LastIndex(s[:end], separator)
		if i < 0 {
			return s
		}
		end = i + len(separator) - 1
	}
	return s[end+1:]
}

func splitPart(a Values) any {
	s, separator, n, parts := a.str(0), a.str(1), a.int(2), 1
	if separator != "" {
		parts += strings.Count(s, separator)
	}
	if n == 0 {
		fail("[INVALID_INDEX_OF_ZERO] split_part counts from 1")
	} else if n < 0 {
		n += parts + 1
	}
	switch {
	case n < 1 || n > parts:
		return ""
	case separator == "":
		return s
	}
	for range n - 1 {
		_, s, _ = strings.Cut(s, separator)
	}
	part, _, _ := strings.Cut(s, separator)
	return part
}

func findInSet(a Values) any {
	var position int64
	for item := range strings.SplitSeq(a.str(1), ",") {
		if position++; item == a.str(0) {
			return position
		}
	}
	return int64(0)
}

func levenshtein(a Values) any {
	s, t := a.runes(0), a.runes(1)
	checkSize(len(s), len(t)/16)
	row := make([]int, len(t)+1)
	for j := range row {
		row[j] = j
	}
	for i := range s {
		diagonal := row[0]
		row[0] = i + 1
		for j := range t {
			if s[i] != t[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	if len(a) > 2 && row[len(t)] > a.int(2) {
		return int64(-1)
	}
	return int64(row[len(t)])
}

func soundex(a Values) any {
	const codes = "0123012-02245501262301-202" // by letter; "-" does not separate two that sound alike
	s := a.str(0)
	if s == "" || s[0]|0x20 < 'a' || s[0]|0x20 > 'z' {
		return s
	}
	out, last := []byte{s[0] &^ 0x20}, codes[s[0]|0x20-'a']
	for _, b := range []byte(s[1:]) {
		code := byte('0')
		if b|0x20 >= 'a' && b|0x20 <= 'z' {
			code = codes[b|0x20-'a']
		}
		if code == '-' {
			continue
		}
		if code != '0' && code != last {
			out = append(out, code)
		}
		last = code
	}
	return (string(out) + "000")[:4]
}

func luhn(a Values) any {
	s, total := a.str(0), 0
	for i := range len(s) {
		digit := int(s[len(s)-1-i]-'0') << (i % 2)
		total += digit/10 + digit%10
	}
	return s != "" && strings.Trim(s, "0123456789") == "" && total%10 == 0
}

func mask(a Values) any {
	with := [4]rune{-1, -1, -1, -1}
	for i, v := range a[1:] {
		if v != nil {
			if utf8.RuneCountInString(v.(string)) != 1 {
				invalid("mask takes one character for each kind, or NULL")
			}
			with[i], _ = utf8.DecodeRuneInString(v.(string))
		}
	}
	if a[0] == nil {
		return nil
	}
	return strings.Map(func(r rune) rune {
		replacement := with[3]
		switch {
		case unicode.IsUpper(r):
			replacement = with[0]
		case unicode.IsLower(r):
			replacement = with[1]
		case unicode.IsDigit(r):
			replacement = with[2]
		}
		if replacement < 0 {
			return r
		}
		return replacement
	}, a.str(0))
}
