package rights_test

import (
	"testing"
	"time"

	"github.com/govd/govd/internal/warehouse"
)

func TestDeadlines(t *testing.T) {
	s := newSite(t)
	for options, due := range map[string]string{
		"received = '2026-01-31'": "2026-02-28", "received = '2024-01-31'": "2024-02-29", "received = '2025-12-15'": "2026-01-15",
		"received = '2026-03-31'": "2026-04-30", "received = '2026-01-31', regulation = 'CCPA'": "2026-03-17",
	} {
		id := s.file("CREATE REQUEST ACCESS" + forAnn + " OPTIONS (" + options + ")")
		s.ExpectRows("SELECT due_date, overdue, days_left < 0 FROM system.privacy.requests WHERE subject_request_id = '"+id+"'", due+" | true | true")
		s.refused("before the first deadline", "ALTER REQUEST '"+id+"' EXTEND REASON 'too late'")
	}
	for regulation, due := range map[string]string{"gdpr": "add_months(received_time, 3)", "ccpa": "date_add(received_time, 90)"} {
		s.SQL("CREATE REQUEST ERASURE" + forAnn + " OPTIONS (id = '" + regulation + "', regulation = '" + regulation + "'); ALTER REQUEST '" + regulation + "' EXTEND REASON 'many systems'")
		s.ExpectRows("SELECT due_date = "+due+", overdue, extension_reason FROM system.privacy.requests WHERE subject_request_id = '"+regulation+"'", "true | false | many systems")
		s.refused("already", "ALTER REQUEST '"+regulation+"' EXTEND REASON 'again'")
	}
}

func TestASecondPersonApprovesOrRefuses(t *testing.T) {
	s := newSite(t, func(o *warehouse.Options) { o.SecondApproval = true })
	s.SQL("CREATE USER second; GRANT MANAGE PRIVACY ON METASTORE TO second")
	erasure, access := s.do("CREATE REQUEST ERASURE"+forAnn, "", "awaiting_approval", `"rows_deleted":2`), s.do("CREATE REQUEST ACCESS"+forAnn, "", "awaiting_approval")
	s.refused("other than its filer", "ALTER REQUEST '"+access+"' APPROVE")
	s.refused("must not hold", "ALTER REQUEST '"+access+"' VERIFY METHOD 'a reply from "+ann+"'")
	s.Run("second", "ALTER REQUEST '"+access+"' VERIFY METHOD 'passport'; ALTER REQUEST '"+access+"' APPROVE; ALTER REQUEST '"+erasure+"' REFUSE REASON 'a legal duty'")
	s.ends(access, "fulfilled", `"approved_by":"second"`, "passport")
	s.ends(erasure, "refused", "a legal duty", `"holds_identities":false`)
	s.refused("only a pending request", "ALTER REQUEST '"+access+"' REFUSE REASON 'late'")
	s.ExpectRows("SELECT count(*) FROM people", "2")
	s.Must(s.Privacy.Maintain(t.Context(), time.Now()))
	s.ExpectRows("SELECT count(days_left) FROM system.privacy.requests", "0")
}
