package gate

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/govd/govd/scim"
)

// asksAboutCaller matches calls of the SQL functions whose result depends on the caller's identity. It captures the
// function's name and, if it is one plain string literal, the argument.
var asksAboutCaller = regexp.MustCompile(`(?i)\b(is_member|is_account_group_member|user_attribute|current_recipient|` +
	`current_user|session_user|user|identifier)\b(?:\s*\(\s*'([ -&(-\[\]-~]*)'\s*\))?`)

// answers spells all that the SQL of views and rules can learn about a caller. Two callers with the same answers get
// the same result from it.
func answers(sql string, who scim.Identity) string {
	var all strings.Builder
	for _, call := range asksAboutCaller.FindAllStringSubmatch(sql, -1) {
		facts, name := who.Attributes, strings.ToLower(call[2])
		switch strings.ToLower(call[1]) {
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
