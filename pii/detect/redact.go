package detect

import (
	"encoding/json"
	"slices"
	"strings"
)

// Redact replaces each piece of personal data by its type in brackets, such as [EMAIL]. If only is not empty, it
// replaces only those types. JSON stays valid: a number that is replaced becomes a string.
func Redact(text string, patterns []Pattern, only []string) string {
	var out strings.Builder
	start := strings.TrimSpace(text)
	isJSON := start != "" && (start[0] == '{' || start[0] == '[') && json.Valid([]byte(text))
	done, inString := 0, false
	for _, s := range Text(text, patterns) {
		if len(only) > 0 && !slices.Contains(only, s.Type) || s.End <= done {
			continue
		}
		label := "[" + strings.ToUpper(s.Type) + "]"
		if s.Start = max(s.Start, done); isJSON {
			inString = endsInString(text[done:s.Start], inString)
			if inNumber := strings.Trim(text[s.Start:s.End], numberCharacters) == ""; !inString && inNumber {
				s.Start = done + len(strings.TrimRight(text[done:s.Start], numberCharacters))
				s.End, label = len(text)-len(strings.TrimLeft(text[s.End:], numberCharacters)), `"`+label+`"`
			}
			inString = endsInString(text[s.Start:s.End], inString)
		}
		out.WriteString(text[done:s.Start] + label)
		done = s.End
	}
	return out.String() + text[done:]
}

const numberCharacters = "0123456789+-.eE"

// endsInString reports whether a piece of JSON ends inside a string, given whether it starts in one.
func endsInString(piece string, inside bool) bool {
	for i := 0; i < len(piece); i++ {
		switch piece[i] {
		case '\\':
			i++
		case '"':
			inside = !inside
		}
	}
	return inside
}
