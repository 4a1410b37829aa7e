package gate

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/govd/govd/scim"
)

var (
	// asksAboutCaller matches the names of the SQL functions whose result depends on the caller's identity.
	asksAboutCaller = regexp.MustCompile(`(?i)\b(is_member|is_account_group_member|user_attribute|current_recipient|` +
		`current_user|session_user|user|identifier)\b`)
	// plainArgument matches one plain string literal in parentheses. It is matched apart from the name, which may itself
	// be inside a literal: what looks like its argument is then SQL, and may have a call.
	plainArgument = regexp.MustCompile(`^\s*\(\s*'([ -&(-\[\]-~]*)'\s*\)`)
)

// answers spells all that the SQL of views and rules can learn about a caller. Two callers with the same answers get
// the same result from it.
func answers(sql string, who scim.Identity) string {
	var all strings.Builder
	for _, call := range asksAboutCaller.FindAllStringIndex(sql, -1) {
		facts, name := who.Attributes, ""
		if argument := plainArgument.FindStringSubmatch(sql[call[1]:]); argument != nil {
			name = strings.ToLower(argument[1])
		}
		switch strings.ToLower(sql[call[0]:call[1]]) {
		case "is_member", "is_account_group_member":
			facts = groupNames(who)
		case "user_attribute", "current_recipient":
		case "identifier": // it can name any of the others
			facts, name = map[string]string{"": fmt.Sprint(who.Name, groupNames(who), who.Attributes)}, ""
		default:
			facts, name = map[string]string{"": who.Name}, ""
		}
		if fact, has := facts[name]; name != "" {
			fmt.Fprintf(&all, "%t %t %q\n", who.Kind == scim.Recipient, has, fact)
		} else {
			fmt.Fprintf(&all, "%t %q\n", who.Kind == scim.Recipient, facts)
		}
	}
	return all.String()
}

func groupNames(who scim.Identity) map[string]string {
	names := map[string]string{}
	for _, g := range who.Groups {
		if names[strings.ToLower(g.Name)] = "member"; g.ID == scim.EveryoneID {
			names["account users"] = "member"
		}
	}
	return names
}
