package governedfiles_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/governance/governedfiles"
	"github.com/govd/govd/internal/metastore/metastoretest"
	"github.com/govd/govd/internal/warehouse"
	"github.com/govd/govd/internal/warehouse/warehousetest"
)

func TestARestoreGivesARecipientNothingBack(t *testing.T) {
	if metastoretest.OnPostgres() {
		t.Skip("a backup is restored to SQLite")
	}
	for change, want := range map[string]string{
		"COMMENT ON SHARE s IS 'the same'":                    "1 | al@example.org | eu",
		"ALTER RECIPIENT acme SET PROPERTIES (region = 'uk')": "",
		"REVOKE SELECT ON SHARE s FROM RECIPIENT acme":        "refused",
		"ALTER SHARE s REMOVE TABLE t":                        "refused",
		"ALTER RECIPIENT acme DEACTIVATE":                     "refused",
		"DROP RECIPIENT acme":                                 "refused",
		"DROP SHARE s":                                        "refused",
	} {
		t.Run(change, func(t *testing.T) {
			s := newSite(t)
			s.SQL(ownRows)
			acme, backup := s.Caller("acme"), filepath.Join(t.TempDir(), "backup")
			s.Must(s.Backup(t.Context(), backup))
			s.SQL(change)
			s.Must(s.Close())
			_, err := warehouse.Restore(t.Context(), warehouse.Options{Dir: s.Dir}, backup)
			s.Must(err)
			s = site{warehousetest.Open(t, warehouse.Options{Dir: s.Dir}, s.Landing)}
			if _, err := s.Files.List(t.Context(), acme, target("acme", "t"), governedfiles.Query{}); want != "refused" {
				s.expect("acme", "t", want)
			} else if err == nil {
				t.Error("the table is still listed")
			}
		})
	}
}

func TestAReviewSeesARecipientsUseAndRevokesIt(t *testing.T) {
	s := newSite(t)
	s.SQL("CREATE RECIPIENT idle; GRANT SELECT ON SHARE s TO RECIPIENT idle")
	s.expect("acme", "t", everything)
	s.SQL("CREATE ACCESS REVIEW ON SHARE s")
	items := s.SQL("DESCRIBE ACCESS REVIEW 1")
	if len(items) < 2 || !strings.Contains(items[0], "| acme |") || !strings.Contains(items[0], "| used |") ||
		!strings.Contains(items[1], "| unused |") {
		t.Errorf("%q", items)
	}
	s.SQL("ALTER ACCESS REVIEW 1 REVOKE REST; ALTER ACCESS REVIEW 1 CLOSE")
	if _, err := s.try("acme", "t", governedfiles.Query{}); !fault.Is(err, fault.PermissionDenied) {
		t.Error(err)
	}
	s.Refuses("admin", "REQUEST SELECT ON SHARE s UNTIL now() + INTERVAL 1 DAY REASON 'a report'", fault.Invalid, "only recipients")
}
