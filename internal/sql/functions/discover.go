package functions

import (
	"strings"
	"unicode/utf8"

	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/pii/detect"
)

// These entries only declare the signatures. Discover implements them, since it needs the operator's
// patterns.
func init() {
	add(
		Function{Names: "detect_pii", Sig: "string -> array<struct<type:string,start:int,`end`:int>>"},
		Function{Names: "redact_pii", Sig: "string, const string... -> string"},
	)
}

// Discover is Apply for detect_pii and redact_pii. Neither counts as anonymizing, since both miss things.
func Discover(name string, patterns []detect.Pattern, args []plan.Expr) (_ plan.Expr, err error) {
	defer catch(&err)
	_, args, result := resolve(name, args)
	only := mapped(args[1:], func(arg plan.Expr) string {
		kind, _ := ValueOf(arg).(string)
		if kind = strings.ToLower(kind); !detect.Known(kind, patterns) {
			invalid("redact_pii takes types of personal data, such as 'email' or 'credit_card'")
		}
		return kind
	})
	row := func(a Values) any { return detect.Redact(a.str(0), patterns, only) }
	if name == "detect_pii" {
		row = func(a Values) any { return spans(a.str(0), patterns) }
	}
	return finish(inGo(scalar(name, args...), result, row), false), nil
}

// spans returns the personal data found in text, with positions in characters rather than bytes.
func spans(text string, patterns []detect.Pattern) []any {
	found, bytes, characters := []any{}, 0, 0
	position := func(at int) int64 {
		bytes, characters = at, characters+utf8.RuneCountInString(text[bytes:at])
		return int64(characters)
	}
	for _, s := range detect.Text(text, patterns) {
		found = append(found, []any{s.Type, position(s.Start), position(s.End)})
	}
	return found
}
