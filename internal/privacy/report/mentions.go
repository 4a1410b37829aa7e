package report

import "strings"

// Mentioned is the phrase that marks an obstacle's cause as being about mentions of the person in a column.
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
