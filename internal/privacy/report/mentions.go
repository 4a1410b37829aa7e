package report

import "strings"

// Mentioned is in the cause of an obstacle that is a column's mentions of the person.
const Mentioned = "mention the person"

// HasMentionsIn reports whether mentions in a column, given by its full name, are among the obstacles.
func (r *Report) HasMentionsIn(column string) bool {
	for _, o := range r.Obstacles {
		if strings.EqualFold(o.Place, column) && (strings.Contains(o.Cause, Mentioned) || strings.HasSuffix(o.Cause, singular(Mentioned))) {
			return true
		}
	}
	return false
}
