package syntax

import (
	"slices"
	"strings"
	"unicode"
)

// Piece is one statement of a script.
type Piece struct {
	Text string
	// Pos is where Text begins in the script.
	Pos
	// Closed reports whether a semicolon ended it.
	Closed bool
}

// Locate turns a line and column of the piece into those of the script.
func (p Piece) Locate(line, column int) (int, int) {
	if line == 1 {
		column += p.Column - 1
	}
	return line + p.Line - 1, column
}

// Split cuts a script at the semicolons outside quotes and comments, and drops
// empty statements. Text that does not lex is left for Parse to report.
func Split(script string) []Piece {
	var pieces []Piece
	var first, last token
	for l := newLexer(script); ; {
		t := l.next()
		if t.kind != tokEOF && t.key != ";" {
			if last = t; first.kind == tokEOF {
				first = t
			}
			continue
		}
		if first.kind != tokEOF {
			pieces = append(pieces, Piece{script[first.start:last.end], first.pos, t.key == ";"})
		}
		if first = (token{}); t.kind == tokEOF {
			return pieces
		}
	}
}

// Redact drops comments and replaces with "?" every literal, and every name
// that has no letter or starts with a digit. Other names stay, so use it only
// for a statement whose names all resolved.
// It also replaces the names in hide, which are sorted and in lower case.
func Redact(text string, hide ...string) string {
	return redact(text, func(t token) bool {
		if _, hidden := slices.BinarySearch(hide, strings.ToLower(t.text)); hidden && !keywords[t.key] {
			return false
		}
		if strings.HasPrefix(t.text, "/") || strings.Contains(t.text, ":/") { // a path, as in parquet.`/data`
			return false
		}
		return strings.ContainsFunc(t.text, unicode.IsLetter) && !unicode.IsDigit(rune(t.text[0]))
	})
}

// Skeleton is Redact that also replaces every word but the keywords. It is safe
// for any text, such as a statement in which a value lost its quotes.
// The names in keep, which the caller vouches for, stay too.
func Skeleton(text string, keep ...string) string {
	return redact(text, func(t token) bool {
		return keywords[t.key] || slices.ContainsFunc(keep, func(name string) bool { return strings.EqualFold(name, t.text) })
	})
}

func redact(text string, keepName func(token) bool) string {
	var out strings.Builder
	for l, end := newLexer(text), 0; ; {
		t := l.next()
		if t.kind == tokEOF {
			return out.String()
		}
		if t.start > end && end > 0 {
			out.WriteByte(' ')
		}
		if end = t.end; t.kind == tokSymbol || (t.kind == tokWord || t.kind == tokQuoted) && keepName(t) {
			out.WriteString(text[t.start:t.end])
		} else {
			out.WriteByte('?')
		}
	}
}

// QuoteString spells s as a string literal.
func QuoteString(s string) string {
	return "'" + strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(s) + "'"
}
