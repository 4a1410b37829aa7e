package findings

import (
	"github.com/govd/govd/internal/requests/docket"
	"github.com/govd/govd/internal/subjects"
)

// Extents gives, for each of some people, what acting on a search would take.
func Extents(s *subjects.Search, folders []*subjects.Folder) []docket.Extent {
	all := make([]docket.Extent, len(s.People))
	for i := range all {
		all[i] = docket.Extent{People: s.Question(i).People, Rows: map[string]int64{}}
	}
	for _, f := range folders {
		for _, file := range f.Files {
			for _, h := range file.Hits {
				for _, v := range h.Verdicts {
					// Old rows multiply whenever files are compacted, so only a table that is new counts for them.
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
	}
	return all
}

// Approval says why a pending request must be approved, or "". reason is what the search has to ask, if anything.
func Approval(r *docket.Request, now docket.Extent, reason string) string {
	switch {
	case r.Status != docket.Pending:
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
