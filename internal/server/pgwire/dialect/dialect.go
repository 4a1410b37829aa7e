// Package dialect translates the SQL that PostgreSQL clients send into govd's SQL: quoted names, strings, parameters,
// type names and a few operators. The result is parsed and bound like any other statement, so nothing here can widen
// access.
package dialect

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/govd/govd/internal/fault"
)

// MaxParameters is as many as the protocol can count.
const MaxParameters = 1<<16 - 1

// Statement is one statement, translated to govd's SQL.
type Statement struct {
	// SQL is the translated text, in which $1 has become :p1, and so on.
	SQL string
	// Words are the statement's first tokens before translation, for commands such as SET that the connection handles
	// itself. Unquoted words are in lower case, and quotes are removed.
	Words []string
	// Parameters has a Hint for each of $1 and on.
	Parameters []Hint
}

// Hint is what a parameter's position in the statement says about its type.
type Hint uint8

// The hints.
const (
	Unknown Hint = iota
	Count        // after LIMIT or OFFSET
	Bytes        // cast to bytea
	List         // in ANY or ALL
)

const maxWords = 64

// ParameterName returns the name of the parameter at a zero-based index: "p1" for 0.
func ParameterName(index int) string { return "p" + strconv.Itoa(index+1) }

// Split splits a script into statements, and translates each.
func Split(script string) ([]Statement, error) {
	if !utf8.ValidString(script) {
		return nil, fault.New(fault.Syntax, "the statement is not valid UTF-8")
	}
	l := &lexer{rest: script}
	tokens := l.until("", 0)
	if l.err != nil {
		return nil, l.err
	}
	var all []Statement
	for _, piece := range split(tokens, ";") {
		if len(piece) == 0 {
			continue
		}
		var s Statement
		for _, t := range piece[:min(len(piece), maxWords)] {
			if t.kind == word {
				t.value = strings.ToLower(t.value)
			}
			s.Words = append(s.Words, t.value)
		}
		if err := s.noteParameters(piece, token{}); err != nil {
			return nil, err
		}
		var sql strings.Builder
		spell(&sql, rewrite(standIn(piece), false))
		s.SQL = sql.String()
		all = append(all, s)
	}
	return all, nil
}

func (s *Statement) noteParameters(tokens []token, before token) error {
	for i, t := range tokens {
		if err := s.noteParameters(t.inside, at(tokens, i-1)); err != nil {
			return err
		}
		if t.kind != parameter {
			continue
		}
		n, err := strconv.Atoi(t.value)
		if err != nil || n < 1 || n > MaxParameters {
			return fault.New(fault.Syntax, "parameters run from $1 to $%d", MaxParameters)
		}
		tokens[i].value = strconv.Itoa(n)
		s.Parameters = append(s.Parameters, make([]Hint, max(0, n-len(s.Parameters)))...)
		switch {
		case at(tokens, i-1).is("limit", "offset"):
			s.Parameters[n-1] = Count
		case i == 0 && before.is("any", "all"):
			s.Parameters[n-1] = List
		case starts(tokens[i+1:], ":: bytea"):
			s.Parameters[n-1] = Bytes
		}
	}
	return nil
}

// at is the token at an index, or one that matches nothing.
func at(tokens []token, i int) token {
	if i < 0 || i >= len(tokens) {
		return token{kind: symbol}
	}
	return tokens[i]
}

// starts reports whether tokens begin with a phrase of words and symbols.
func starts(tokens []token, phrase string) bool {
	i := 0
	for part := range strings.FieldsSeq(phrase) {
		if !at(tokens, i).is(part) {
			return false
		}
		i++
	}
	return true
}

func split(tokens []token, separator string) (pieces [][]token) {
	start := 0
	for i, t := range tokens {
		if t.is(separator) {
			pieces, start = append(pieces, tokens[start:i]), i+1
		}
	}
	return append(pieces, tokens[start:])
}

// fill tokenizes a template, which must be a constant of govd's, and puts the arguments in place of $1, $2 and so on.
func fill(template string, args ...[]token) []token {
	var substitute func([]token) []token
	substitute = func(tokens []token) (out []token) {
		for _, t := range tokens {
			if t.inside = substitute(t.inside); t.kind != parameter {
				out = append(out, t)
			} else if arg := args[t.value[0]-'1']; len(arg) > 0 {
				out = append(out, arg...)
				out[len(out)-len(arg)].space = t.space
			}
		}
		return out
	}
	return substitute((&lexer{rest: template}).until("", 0))
}
