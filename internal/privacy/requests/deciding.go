package requests

import (
	"slices"
	"strings"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/privacy/requests/store"
)

// decide records an officer's decision on whether a table's rows or texts in doubt are the person's, and returns
// the table's full name. table is the name in the report, or its last parts, such as "orders" for main.shop.orders.
func decide(record *store.SubjectRecord, table string, theirs bool) (string, error) {
	table = strings.ToLower(strings.ReplaceAll(strings.TrimSpace(table), "`", ""))
	var named []store.Question
	for _, q := range record.Questions {
		if name := strings.ToLower(q.Name); name == table || strings.HasSuffix(name, "."+table) {
			named = append(named, q)
		}
	}
	switch {
	case len(named) == 0:
		return "", fault.New(fault.NotFound,
			"the request has no rows in doubt in %s; its obstacles name the tables that have", personal.Of(table))
	case named[0].Name != named[len(named)-1].Name:
		return "", fault.New(fault.Invalid, "%s fits several tables; give its catalog and schema too", personal.Of(table))
	}
	// If both rows and texts are in doubt, "include" applies to the rows only. The texts are asked about again
	// afterwards.
	hasRows := slices.ContainsFunc(named, func(q store.Question) bool { return q.Claimable })
	hasTexts := slices.ContainsFunc(named, func(q store.Question) bool { return q.Texts })
	for _, q := range named {
		switch {
		case q.Texts && theirs && hasRows:
		case q.Texts:
			record.AnswerTexts(q, theirs)
		case !theirs || q.Claimable:
			record.Person.Decide(q.Table, theirs)
		case !hasTexts:
			return "", fault.New(fault.Invalid, "nothing ties those rows to this person rather than another, so they "+
				"can only be excluded, or deleted by hand")
		}
	}
	return named[0].Name, nil
}
