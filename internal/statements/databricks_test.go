package statements_test

import (
	"testing"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/warehouse/warehousetest"
)

// Each grant turns one refusal into a success for ana, and leaves another standing.
func TestDatabricksGrantsRunAsTyped(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ before, grant, allowed, user, refused string }{
		{"", "GRANT USAGE, SELECT, READ_METADATA ON DATABASE hr TO `HR`",
			"SELECT * FROM hr.employees; DESCRIBE hr.salaries", "ana", "DELETE FROM hr.employees"},
		{"GRANT USAGE ON DATABASE hr TO `HR`; USE hr;", "GRANT SELECT, READ_METADATA ON TABLE employees TO `HR`",
			"SELECT * FROM hr.employees", "ana", "SELECT * FROM hr.salaries"},
		{"", "GRANT USAGE, CREATE ON DATABASE project_data TO `Data Analysts`",
			"CREATE TABLE project_data.mine AS SELECT 1 AS a; SELECT * FROM project_data.mine", "bo", "SELECT * FROM project_data.mine"},
		{"", "ALTER DATABASE hr OWNER TO `HR Admins`",
			"GRANT USAGE ON DATABASE hr TO bo", "bo", "GRANT SELECT ON DATABASE hr TO bo"},
		{"", "GRANT CREATE ON CATALOG TO `Data Admins`",
			"CREATE DATABASE fresh", "ana", "CREATE TABLE hr.intruder (a INT)"},
		{"", "GRANT USAGE, SELECT, READ_METADATA ON CATALOG TO `users`",
			"SELECT * FROM hr.salaries", "ana", "INSERT INTO hr.salaries VALUES (2)"},
	} {
		t.Run(c.grant, func(t *testing.T) {
			w := warehousetest.New(t)
			w.Run("admin", "CREATE USER ana; CREATE USER bo; CREATE GROUP `HR` WITH USER ana; CREATE GROUP `Data Analysts` WITH USER ana, bo;"+
				"CREATE GROUP `HR Admins` WITH USER ana; CREATE GROUP `Data Admins` WITH USER ana; CREATE DATABASE hr; CREATE DATABASE project_data;"+
				"CREATE TABLE hr.employees (id INT); CREATE TABLE hr.salaries (id INT);"+c.before)
			w.Refuses("ana", c.allowed, fault.PermissionDenied, "")
			w.Run("admin", c.before+c.grant)
			w.Run("ana", c.allowed)
			w.Refuses(c.user, c.refused, fault.PermissionDenied, "")
		})
	}
}
