package demo

import (
	"net/http"
	"time"

	"github.com/govd/govd/internal/server/api"
)

// Role is a user that a visitor can sign in as after the demo.
type Role struct{ User, Name, Token string }

// prepareForVisitors leaves something to do on every page of the console, and returns the roles.
func (t *tour) prepareForVisitors() []Role {
	t.sql("admin", `
		COMMENT ON TABLE shop.customers IS 'Everyone who has an account';
		COMMENT ON TABLE shop.orders IS 'One row for each order';
		COMMENT ON TABLE shop.analytics IS 'Customers by hashed email';
		COMMENT ON TABLE shop.mailing IS 'Tokens for the mail provider';
		ALTER TABLE shop.customers ALTER COLUMN region COMMENT 'Which team serves them';
		CREATE TABLE shop.region_sizes COMMENT 'Customers in each region' AS
			SELECT region, count(*) AS customers FROM shop.analytics GROUP BY region;
		CREATE TABLE shop.tickets (id INT, contact STRING, subject STRING) COMMENT 'From the help desk';
		INSERT INTO shop.tickets VALUES (1, 'help-me@example.net', 'Late parcel'), (2, 'j.doe@example.net', 'Wrong size');
		ALTER TABLE shop.customers ADD PRIMARY KEY (id);
		CREATE FUNCTION shop.hide_street(street STRING) RETURN if(is_member('support'), street, '***');
		ALTER TABLE shop.customers ALTER COLUMN street SET MASK shop.hide_street;
		GRANT USAGE ON CATALOG system TO `+"`"+officer+"`"+`;
		GRANT SELECT ON SCHEMA system.privacy TO `+"`"+officer+"`"+`;
		GRANT SELECT ON SCHEMA shop TO `+"`"+officer+"`")
	t.sql(officer, "CREATE HOLD dispute_17 FOR (email = 'oren.moreau@example.org') REASON 'A disputed refund'")
	for _, waiting := range []struct {
		kind, law, who string
		daysAgo        int
	}{{"access", "gdpr", "kofi.tanaka", 33}, {"erasure", "gdpr", "ines.lindqvist", 26}, {"portability", "ccpa", "lena.castillo", 4}} {
		t.call(officer, http.MethodPost, "/api/v1/requests",
			api.SubjectRequest{Type: waiting.kind, Regulation: waiting.law, AwaitApproval: true,
				Submitted:  time.Now().AddDate(0, 0, -waiting.daysAgo),
				Identities: []api.Identity{{Type: "email", Value: waiting.who + "@example.org"}}}, nil)
	}
	roles := []Role{{User: officer, Name: "privacy officer"}, {User: "admin", Name: "owner"},
		{User: auditor, Name: "auditor"}, {User: ana, Name: "analyst"}, {User: ben, Name: "analyst"}}
	for i := range roles {
		var made api.Token
		t.call("admin", http.MethodPost, "/api/v1/tokens", api.TokenRequest{User: roles[i].User, TTLSeconds: 24 * 60 * 60}, &made)
		roles[i].Token = made.Token
	}
	return roles
}
