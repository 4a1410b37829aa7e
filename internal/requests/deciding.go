package requests

import (
	"strings"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/requests/docket"
)

// decide records an officer's word on a table's rows in doubt, and gives the table's full name.
// The table is named as the report has it, or by the end of that name.
func decide(trail *docket.Trail, table string, theirs bool) (string, error) {
	table = strings.ToLower(strings.ReplaceAll(strings.TrimSpace(table), "`", ""))
	var named []docket.Question
	for _, q := range trail.Questions {
		if name := strings.ToLower(q.Name); name == table || strings.HasSuffix(name, "."+table) {
			named = append(named, q)
		}
	}
	switch {
	case len(named) == 0:
		return "", fault.New(fault.NotFound, "the request has no rows in doubt in %s; its obstacles name the tables that have", personal.Of(table))
	case named[0].Name != named[len(named)-1].Name:
		return "", fault.New(fault.Invalid, "%s fits several tables; give its catalog and schema too", personal.Of(table))
	}
	for _, q := range named {
		if theirs && !q.Claimable {
			return "", fault.New(fault.Invalid, "nothing ties those rows to this person rather than another, so they can only be excluded, or deleted by hand")
		}
		trail.Person.Decide(q.Table, theirs)
	}
	return named[0].Name, nil
}
