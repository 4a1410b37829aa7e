package dialect

import (
	"regexp"
	"slices"
	"strings"
)

// typeNames pairs PostgreSQL's type names with govd's where they differ. Longer phrases come first.
var typeNames = [][2]string{
	{"timestamp with time zone", "timestamp"}, {"timestamp without time zone", "timestamp_ntz"},
	{"double precision", "double"}, {"character varying", "string"},
	{"text", "string"}, {"name", "string"}, {"bpchar", "string"}, {"uuid", "string"}, {"json", "string"}, {"jsonb", "string"},
	{"regclass", "string"}, {"regtype", "string"}, {"regproc", "string"}, {"regnamespace", "string"},
	{"int2", "smallint"}, {"int4", "int"}, {"int8", "bigint"}, {"oid", "bigint"}, {"float4", "float"}, {"float8", "double"},
	{"float", "double"}, {"bool", "boolean"}, {"bytea", "binary"}, {"timestamptz", "timestamp"},
}

var matchOperators = map[string]string{
	"~": " rlike ", "!~": " not rlike ", "~*": " rlike '(?i)' || ", "!~*": " not rlike '(?i)' || ",
	"~~": " like ", "!~~": " not like ", "~~*": " ilike ", "!~~*": " not ilike ",
}

// renamed maps PostgreSQL functions to govd's names for them, where the same name means something else in govd.
var renamed = map[string]string{"version": "pg_version", "current_database": "current_catalog", "unnest": "explode"}

// rewrite translates the tokens of a statement, or of one bracketed group. inCast is set inside CAST(…), where a type
// follows AS.
func rewrite(tokens []token, inCast bool) (out []token) {
	tokens = unqualified(tokens)
	for len(tokens) > 0 {
		replacement, n := rewriteFirst(tokens, at(out, len(out)-1), inCast)
		if len(replacement) > 0 && replacement[0].space == "" {
			replacement[0].space = tokens[0].space
		}
		out, tokens = append(out, replacement...), tokens[n:]
	}
	return out
}

// unqualified removes the prefix "pg_catalog.", whose names always resolve without it, and unwraps
// OPERATOR(pg_catalog.…).
func unqualified(tokens []token) (out []token) {
	for i := 0; i < len(tokens); i++ {
		t := tokens[i]
		if t.kind <= quoted && strings.EqualFold(t.value, "pg_catalog") && at(tokens, i+1).is(".") && i+2 < len(tokens) {
			i += 2
			t = tokens[i]
		} else if next := at(tokens, i+1); t.is("operator") && starts(next.inside, "pg_catalog .") && len(next.inside) == 3 {
			i++
			t = next.inside[2]
		} else {
			out = append(out, t)
			continue
		}
		t.space = " "
		out = append(out, t)
	}
	return out
}

// rewriteFirst translates the start of tokens. It returns the replacement, and how many tokens that replaces.
func rewriteFirst(tokens []token, before token, inCast bool) (replacement []token, n int) {
	t, next := tokens[0], at(tokens, 1)
	switch {
	case isValue(t) && starts(tokens[1:], ":: regclass"):
		return fill("to_regclass($1)", tokens[:1]), 3
	case t.is("cast") && len(next.inside) == 3 && isValue(next.inside[0]) && starts(next.inside[1:], "as regclass"):
		return fill("to_regclass($1)", next.inside[:1]), 2
	case t.kind == text && starts(tokens[1:], ":: interval") && !at(tokens, 3).is("year", "month", "day", "hour", "minute", "second"):
		return fill("(interval $1)", tokens[:1]), 3
	case t.kind == text && starts(tokens[1:], ":: bytea") && strings.HasPrefix(t.value, `\x`):
		return fill("to_binary($1, 'hex')", []token{{kind: text, value: t.value[2:]}}), 3
	case t.is("::") || inCast && t.is("as"):
		name, n := typeName(tokens[1:])
		if len(name) > 0 && t.kind == word {
			name[0].space = " "
		}
		return append([]token{t}, name...), n + 1
	case t.is("collate") && (next.is("default") || next.kind == quoted && (next.value == "C" || next.value == "default")):
		return nil, 2
	case t.kind == symbol && matchOperators[t.value] != "" && endsOperand(before):
		if len(tokens) > 1 {
			tokens[1].space += " "
		}
		return fill(matchOperators[t.value]), 1
	case starts(tokens, "= any (") || starts(tokens, "<> all (") || starts(tokens, "!= all ("):
		template := " in $1"
		if next.is("all") {
			template = " not in $1"
		}
		return fill(template, members(tokens[2].inside)), 3
	case starts(tokens, "array ["):
		return fill("array($1)", rewrite(next.inside, false)), 2
	case t.is("current_schema", "current_catalog") && !next.is("(") && !before.is(".", "as"):
		return fill("$1()", tokens[:1]), 1
	case t.kind == word && next.is("(") && !before.is(".") && renamed[strings.ToLower(t.value)] != "":
		return fill(renamed[strings.ToLower(t.value)]), 1
	case t.kind == group:
		t.inside = rewrite(standInGroup(t.inside), before.is("cast", "try_cast"))
	}
	return []token{t}, 1
}

func isValue(t token) bool { return t.kind == text || t.kind == parameter }

func endsOperand(t token) bool {
	return t.kind != symbol && !t.is("select", "where", "and", "or", "not", "when", "then", "else", "by", "on")
}

// typeName translates the type at the start of tokens, and returns how many tokens it consumed.
func typeName(tokens []token) (name []token, n int) {
	switch first := at(tokens, 0); {
	case first.kind == quoted && first.value == "char":
		name, n = fill("string"), 1
	case first.is("numeric", "decimal") && !at(tokens, 1).is("("):
		// PostgreSQL's plain NUMERIC has any scale, whereas Spark's default scale of 0 would round.
		name, n = fill("decimal(38,10)"), 1
	case first.kind == word:
		name, n = []token{first}, 1
		if i := slices.IndexFunc(typeNames, func(pair [2]string) bool { return starts(tokens, pair[0]) }); i >= 0 {
			name, n = fill(typeNames[i][1]), strings.Count(typeNames[i][0], " ")+1
			if at(tokens, n).is("(") {
				n++
			}
		}
	}
	if brackets := at(tokens, n); n > 0 && brackets.is("[") && len(brackets.inside) == 0 {
		return fill("array<$1>", name), n + 1
	}
	return name, n
}

// plainArray matches the text of an array whose items hold no comma, quote or backslash.
var plainArray = regexp.MustCompile(`^\{(?:(?:[^",\\{}]+|"[^",\\{}]*"),)*(?:[^",\\{}]+|"[^",\\{}]*")\}$`)

// members turns the operand of ANY or ALL into that of IN.
func members(operand []token) []token {
	switch first := at(operand, 0); {
	case first.is("select", "with", "values"):
		return fill("($1)", rewrite(operand, false))
	case (len(operand) == 1 || len(operand) == 4 && starts(operand[1:], "::") && operand[3].is("[")) && first.kind == text &&
		plainArray.MatchString(first.value):
		var items []token
		for item := range strings.SplitSeq(strings.Trim(first.value, "{}"), ",") {
			if item = strings.TrimSpace(item); strings.EqualFold(item, "null") {
				items = append(items, fill(", null")...)
			} else {
				items = append(items, fill(", $1", []token{{kind: text, value: strings.Trim(item, `"`)}})...)
			}
		}
		return fill("($1)", items[1:])
	}
	return fill("(select explode($1))", rewrite(operand, false))
}
