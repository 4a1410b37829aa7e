package rules_test

import (
	"strings"
	"testing"

	"github.com/govd/govd/internal/fault"
)

const sharing = `CREATE SHARE partners; CREATE RECIPIENT acme PROPERTIES (Region = 'eu');
	ALTER SHARE partners ADD TABLE shop.parted PARTITION (region = CURRENT_RECIPIENT('region'));
	GRANT SELECT ON SHARE partners TO RECIPIENT acme;`

func TestAPlanSaysWhatRecipientsGainAndLose(t *testing.T) {
	t.Parallel()
	s := newSite(t, lake, parted, "ALTER TABLE shop.parted ALTER COLUMN email SET TAGS ('pii' = 'email')")
	const column, some = " acme main.shop.parted.email: ", "in clear, in the share partners, some partitions"
	const readers = "SELECT column_name, through_share FROM system.access.column_readers WHERE principal = 'acme' ORDER BY 1"
	before := s.export()
	s.expectSight(sharing, "gain"+column+"no access -> "+some)
	s.apply(sharing)
	s.ExpectRows(readers, "email | partners", "region | partners")
	s.expectSight("ALTER RECIPIENT acme SET PROPERTIES (region = 'us')", "change"+column+some+" -> "+some+", redefined")
	s.expectSight("ALTER SHARE partners ADD TABLE shop.parted", "gain"+column+some+" -> in clear, in the share partners")
	s.expectSight("ALTER CATALOG main SET PROPERTIES ('govd.sharing.requireApproval' = 'true')", "lose"+column+some+" -> no access")
	s.expectSight(before, "lose"+column+some+" -> no access")
	s.refuses("admin", "ALTER SHARE partners REMOVE TABLE shop.parted", fault.Invalid, "leave it out")
	s.refuses("ana", "ALTER SHARE partners ADD TABLE shop.parted", fault.PermissionDenied, "")
	s.apply(before)
	s.ExpectRows(readers)
}

func TestAnExportKeepsTheApprovalThatOnlyAShareNeeds(t *testing.T) {
	t.Parallel()
	s := newSite(t, lake, parted, sharing+`ALTER TABLE shop.parted ALTER COLUMN email SET TAGS ('pii' = 'email');
		ALTER CATALOG main SET PROPERTIES ('govd.sharing.requireApproval' = 'true'); ALTER TABLE shop.parted APPROVE SHARING`)
	file, other := s.export(), newSite(t, lake, parted)
	if !strings.Contains(file, "parted APPROVE SHARING") {
		t.Error(file)
	}
	other.apply(file)
	other.ExpectRows("SELECT count(*) FROM system.access.column_readers WHERE principal = 'acme'", "2")
}
