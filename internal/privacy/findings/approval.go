package findings

import (
	"github.com/govd/govd/internal/privacy/requests/store"
	"github.com/govd/govd/internal/privacy/subjects"
)

// Extents returns, for each person in a search, how many people and rows acting on the search would affect.
func Extents(s *subjects.Search, folders []*subjects.Folder) []store.Extent {
	all := make([]store.Extent, len(s.People))
	for i := range all {
		all[i] = store.Extent{People: s.Question(i).People, Rows: map[string]int64{}}
	}
	for _, f := range folders {
		for _, h := range f.Hits() {
			for _, v := range h.Verdicts {
				// Count only live rows, since old copies multiply whenever files are compacted. A table with
				// only old rows is listed with a count of 0.
				if rows := all[v.Person].Rows; v.About() || v.Null != nil {
					n := rows[f.ID]
					if h.Live {
						n++
					}
					rows[f.ID] = n
				}
			}
		}
	}
	return all
}

// Approval says why a pending request must be approved, or "" if it need not be. reason is the search's own cause
// for asking, if it has one.
func Approval(r *store.Request, now store.Extent, reason string) string {
	switch {
	case r.Status != store.Pending:
		return ""
	case r.ApprovedBy == "" && reason == "":
		return r.NeedsApproval
	case r.ApprovedBy == "":
		return reason
	case now.Exceeds(r.Planned) && reason == "":
		return "the plan has grown since it was approved"
	case now.Exceeds(r.Planned):
		return "the plan has grown since it was approved, and " + reason
	}
	return ""
}
