package rules

import (
	"regexp"
	"slices"
	"strings"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/gate"
)

// A view or function finds short names in the catalog and schema that were current when it was defined: its session.
// Most name nothing that way, and a file should not redefine those just because it has another USE.

// mention matches a word, with any dot before it. It matches in strings too, since some functions take names so.
var mention = regexp.MustCompile("(\\.`?)?([\\pL\\pN_]*)")

// sessionWords depend on the session without naming an object.
var sessionWords = []string{"current_catalog", "current_schema", "current_database", gate.InformationSchema}

// relevantSession returns a function that blanks the parts of a session on which a definition cannot depend.
func (s *state) relevantSession(d catalog.Details) func([2]string) [2]string {
	sql := d.Definition
	for _, parameter := range d.Columns {
		sql += "\n" + parameter.Default
	}
	var named, bare []*catalog.Object
	always := false
	for _, m := range mention.FindAllStringSubmatch(strings.ToLower(sql), -1) {
		always, named = always || slices.Contains(sessionWords, m[2]), append(named, s.byFirstWord[m[2]]...)
		if m[1] == "" {
			bare = append(bare, s.byFirstWord[m[2]]...)
		}
	}
	return func(session [2]string) [2]string {
		session = [2]string{strings.ToLower(session[0]), strings.ToLower(session[1])}
		switch {
		case always || slices.ContainsFunc(bare, func(o *catalog.Object) bool {
			return strings.EqualFold(o.Parent.Name, session[1]) && strings.EqualFold(o.Parent.Parent.Name, session[0])
		}):
			return session
		case named != nil:
			return [2]string{session[0]}
		}
		return [2]string{}
	}
}

// firstWord is how mention sees the start of a name. It is empty if the name starts with anything else, and such a name
// counts as mentioned everywhere.
func firstWord(name string) string { return mention.FindStringSubmatch(strings.ToLower(name))[2] }
