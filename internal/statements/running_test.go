package statements_test

import (
	"context"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/internal/statements"
	"github.com/govd/govd/internal/warehouse"
	"github.com/govd/govd/internal/warehouse/warehousetest"
)

const runningRows = 5000

// runningSite has ana read through the group team. The second opening of its
// state folder is as another process would have it.
func runningSite(t *testing.T) (w, other *warehousetest.Warehouse) {
	var options warehouse.Options
	w = warehousetest.New(t, func(o *warehouse.Options) { options = *o })
	w.Run("admin", `CREATE USER ana; CREATE USER bo; CREATE GROUP team WITH USER ana; CREATE GROUP chess WITH USER ana;
		CREATE GROUP europe WITH USER ana; GRANT USAGE, CREATE TABLE ON SCHEMA default TO users;
		CREATE TABLE t TBLPROPERTIES ('delta.enableChangeDataFeed' = 'true') AS SELECT id, concat('p', id, '@example.org') AS email FROM range(5000);
		CREATE TABLE filtered AS SELECT * FROM range(5000); CREATE TABLE target (id BIGINT);
		CREATE FUNCTION hide(s STRING) RETURN 'x'; CREATE FUNCTION few(id BIGINT) RETURN id < 9;
		CREATE FUNCTION members(id BIGINT) RETURN is_account_group_member('europe');
		ALTER TABLE filtered SET ROW FILTER members ON (id);
		ALTER TABLE t ALTER COLUMN email SET TAGS ('pii' = 'email', 'subject' = 'email');
		GRANT SELECT ON TABLE t TO team; GRANT SELECT ON TABLE filtered TO team; GRANT SELECT, MODIFY ON TABLE target TO team;
		GRANT SELECT ON TABLE t TO bo; CREATE TABLE copied AS SELECT * FROM t; GRANT SELECT ON TABLE copied TO team`)
	w.Run("bo", "CREATE VIEW v AS SELECT id FROM t; GRANT SELECT ON VIEW v TO team")
	return w, warehousetest.Open(t, options, w.Landing)
}

// meanwhile does something once the first row has arrived.
type meanwhile struct {
	do   func()
	rows int
}

func (*meanwhile) Columns([]types.Field) error { return nil }

func (m *meanwhile) Row([]any) error {
	if m.rows++; m.rows == 1 {
		m.do()
	}
	return nil
}

func codeOf(err error) fault.Code {
	if err == nil {
		return ""
	}
	return fault.From(err).Code
}

func TestTakingAccessAwayStopsAResultAndOtherChangesDoNot(t *testing.T) {
	t.Parallel()
	w, other := runningSite(t)
	const table, view, filtered = "SELECT * FROM t", "SELECT * FROM v", "SELECT * FROM filtered"
	const policy = "CREATE POLICY p ON SCHEMA default COLUMN MASK hide TO %s FOR TABLES MATCH COLUMNS has_tag('pii') AS c ON COLUMN c"
	for _, c := range []struct {
		query, change, undo string
		want                fault.Code
	}{
		{table, "REVOKE SELECT ON TABLE t FROM team", "GRANT SELECT ON TABLE t TO team", fault.PermissionDenied},
		{table, "DENY USE CATALOG ON CATALOG main TO ana", "REVOKE USE CATALOG ON CATALOG main FROM ana", fault.PermissionDenied},
		{table, "ALTER GROUP team DROP USER ana", "ALTER GROUP team ADD USER ana", fault.PermissionDenied},
		{table, "ALTER USER ana DEACTIVATE", "ALTER USER ana ACTIVATE", fault.Unauthenticated},
		{table, "ALTER TABLE t ALTER COLUMN email SET MASK hide", "ALTER TABLE t ALTER COLUMN email DROP MASK", fault.Conflict},
		{table, strings.Replace(policy, "%s", "team", 1), "DROP POLICY p ON SCHEMA default", fault.Conflict},
		{"SELECT * FROM table_changes('t', 0)", "ALTER TABLE t SET ROW FILTER few ON (id)", "ALTER TABLE t DROP ROW FILTER", fault.Conflict},
		{view, "ALTER TABLE t SET ROW FILTER few ON (id)", "ALTER TABLE t DROP ROW FILTER", fault.Conflict},
		{view, "REVOKE SELECT ON TABLE t FROM bo", "GRANT SELECT ON TABLE t TO bo", fault.PermissionDenied},
		{view, "CREATE OR REPLACE VIEW v AS SELECT id FROM t WHERE id >= 0", "GRANT SELECT ON VIEW v TO team", fault.Conflict},
		{filtered, "ALTER GROUP europe DROP USER ana", "ALTER GROUP europe ADD USER ana", fault.Conflict},
		{"SELECT * FROM copied", "ALTER TABLE t ALTER COLUMN email SET MASK hide", "ALTER TABLE t ALTER COLUMN email DROP MASK", fault.Conflict},
		{filtered, "CREATE OR REPLACE FUNCTION members(id BIGINT) RETURN is_member('europe') AND id >= 0", "", fault.Conflict},

		{filtered, "ALTER GROUP chess DROP USER ana; ALTER USER bo DEACTIVATE", "ALTER USER bo ACTIVATE", ""},
		{filtered, "ALTER TABLE filtered DROP ROW FILTER", "", ""},
		{table, "GRANT SELECT ON TABLE t TO ana; REVOKE SELECT ON TABLE t FROM team", "", ""},
		{table, strings.Replace(policy, "%s", "bo", 1), "DROP POLICY p ON SCHEMA default", ""},
		{table, "ALTER TABLE t RENAME TO u; CREATE TABLE t (a INT)", "DROP TABLE t; ALTER TABLE u RENAME TO t", ""},
		{view, "REVOKE SELECT ON TABLE filtered FROM team; UPDATE t SET email = 'q@example.org' WHERE id = 1", "", ""},

		{table, "DROP USER ana", "", fault.Unauthenticated},
	} {
		out := &meanwhile{do: func() { other.Run("admin", c.change) }}
		err := w.Statements.Execute(t.Context(), w.Caller("ana"), &statements.Session{}, c.query, nil, out)
		if codeOf(err) != c.want || err == nil && out.rows != runningRows || err != nil && (out.rows == 0 || out.rows > 2048) {
			t.Errorf("%s, then %s: %d rows and %v, want %q", c.query, c.change, out.rows, err, c.want)
		}
		if c.undo != "" {
			w.Run("admin", c.undo)
		}
	}
}

func TestARestrictionStopsTheResultsThatCouldHoldThePerson(t *testing.T) {
	t.Parallel()
	w, other := runningSite(t)
	defer other.Start(t.Context())()
	restrict := func(email string) func() {
		return func() {
			other.Run("admin", "CREATE REQUEST RESTRICTION FOR (email = '"+email+"')")
			for w.Run("admin", "SELECT count(*) FROM t WHERE email = '"+email+"'")[0] != "0" {
				time.Sleep(10 * time.Millisecond)
			}
		}
	}
	for _, c := range []struct {
		query, email string
		want         fault.Code
	}{{"SELECT * FROM t", "p4999@example.org", fault.Conflict}, {"SELECT * FROM v", "p4998@example.org", fault.Conflict},
		{"SELECT * FROM filtered", "p4997@example.org", ""}} {
		err := w.Statements.Execute(t.Context(), w.Caller("ana"), &statements.Session{}, c.query, nil, &meanwhile{do: restrict(c.email)})
		if codeOf(err) != c.want {
			t.Errorf("%s: %v, want %q", c.query, err, c.want)
		}
	}
}

// runAfter runs a statement, and does something between its being allowed and its work.
func runAfter(w *warehousetest.Warehouse, caller gate.Caller, sql string, do func(event string)) error {
	var once sync.Once
	call := statements.Call{SQL: sql, Started: func(_ context.Context, p *gate.Permit) { once.Do(func() { do(p.EventID()) }) }}
	return w.Statements.Run(w.T.Context(), caller, &statements.Session{}, call, &warehousetest.Result{})
}

func TestAWriteIsCheckedAgainAsItCommits(t *testing.T) {
	t.Parallel()
	w, other := runningSite(t)
	const insert = "INSERT INTO target SELECT id FROM t"
	for _, c := range []struct {
		write, change, undo string
		want                fault.Code
	}{
		{insert, "REVOKE MODIFY ON TABLE target FROM team", "GRANT MODIFY ON TABLE target TO team", fault.PermissionDenied},
		{"CREATE TABLE copy AS SELECT * FROM t", "REVOKE SELECT ON TABLE t FROM team", "GRANT SELECT ON TABLE t TO team", fault.PermissionDenied},
		{insert, "DROP USER ana", "", fault.Unauthenticated},
	} {
		if err := runAfter(w, w.Caller("ana"), c.write, func(string) { other.Run("admin", c.change) }); codeOf(err) != c.want {
			t.Errorf("%s, then %s: %v, want %q", c.write, c.change, err, c.want)
		}
		w.Expect("admin", "SELECT count(*) FROM target", "0")
		if w.Expect("admin", "SHOW TABLES LIKE 'copy'"); c.undo != "" {
			w.Run("admin", c.undo)
		}
	}
}

func TestAStatementThatHasHadNoEffectStartsAgainUnderNewRules(t *testing.T) {
	t.Parallel()
	w, other := runningSite(t)
	err := runAfter(w, w.Caller("ana"), "INSERT INTO target SELECT id FROM t", func(string) {
		other.Run("admin", "ALTER TABLE t SET ROW FILTER few ON (id)")
	})
	if w.Expect("admin", "SELECT count(*) FROM target", "9"); err != nil {
		t.Error(err)
	}
}

const endless = "SELECT sum(a.id * b.id % 7), 'a secret' FROM range(100000000) a, range(100000000) b"

func TestARevokedTokenStopsAStatementThatGivesNoRow(t *testing.T) {
	t.Parallel()
	w := warehousetest.New(t)
	caller := w.Caller("admin")
	update := func(change func(*metastore.Tx) error) {
		if err := w.DB.Update(t.Context(), change); err != nil {
			t.Fatal(err)
		}
	}
	update(func(tx *metastore.Tx) error {
		token, _, err := w.Tokens.Issue(t.Context(), tx, caller.ID, "", time.Hour)
		caller.TokenID = token.ID
		return err
	})
	err := runAfter(w, caller, endless, func(string) {
		update(func(tx *metastore.Tx) error { return w.Tokens.Revoke(t.Context(), tx, caller.TokenID) })
	})
	if codeOf(err) != fault.Unauthenticated {
		t.Error(err)
	}
}

func TestListingAndCancellingStatements(t *testing.T) {
	t.Parallel()
	w, other := runningSite(t)
	for _, canceller := range []string{"ana", "admin"} {
		err := runAfter(w, w.Caller("ana"), endless, func(id string) {
			other.Expect("bo", "SHOW STATEMENTS")
			if _, err := other.Try("bo", "CANCEL STATEMENT '"+id+"'"); codeOf(err) != fault.NotFound {
				t.Errorf("bo cancels ana's statement: %v", err)
			}
			listed := other.Run(canceller, "SHOW STATEMENTS")
			if len(listed) != 1 || !strings.HasPrefix(listed[0], id+" | ana | ") || !strings.Contains(listed[0], "range(") ||
				strings.Contains(listed[0], "secret") || strings.Contains(listed[0], "100000000") {
				t.Errorf("%s is shown %q", canceller, listed)
			}
			other.Run(canceller, "CANCEL STATEMENT '"+id+"'")
		})
		if codeOf(err) != fault.Cancelled {
			t.Error(err)
		}
	}
	w.Expect("admin", "SHOW STATEMENTS")
	w.Expect("admin", `SELECT user_identity.email, request_params['cancelled_user'] FROM system.access.audit
		WHERE action_name = 'cancelStatement' AND response.status_code = 200 ORDER BY 1`, "admin | ana", "ana | ana")
}

func TestADownloadIsCheckedAgain(t *testing.T) {
	t.Parallel()
	w := warehousetest.New(t)
	w.Run("admin", "CREATE USER ana; GRANT MANAGE PRIVACY ON METASTORE TO ana")
	ana := w.Caller("ana")
	if err := w.Gate.StillHolds(t.Context(), ana, acl.ManagePrivacy); err != nil {
		t.Error(err)
	}
	w.Run("admin", "REVOKE MANAGE PRIVACY ON METASTORE FROM ana")
	if err := w.Gate.StillHolds(t.Context(), ana, acl.ManagePrivacy); !fault.Is(err, fault.PermissionDenied) {
		t.Error(err)
	}
}
