package demo

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"

	"github.com/govd/govd/erasure"
	"github.com/govd/govd/internal/privacy/requests"
	"github.com/govd/govd/internal/server/api"
	"github.com/govd/govd/internal/sql/syntax"
)

type object = map[string]any

// membership is a group and the one member that the story takes out of it.
type membership struct{ group, member string }

func (t *tour) provision() membership {
	create := func(kind string, resource object) string {
		var made struct{ ID string }
		resource["schemas"] = []string{"urn:ietf:params:scim:schemas:core:2.0:" + kind}
		t.call("scim", http.MethodPost, "/scim/v2/"+kind+"s", resource, &made)
		return made.ID
	}
	ids := map[string]string{}
	for _, user := range users {
		ids[user] = create("User", object{"userName": user})
	}
	support := create("Group", object{"displayName": "support", "members": []object{{"value": ids[ana]}}})
	file := func(name string) string { return syntax.QuoteString(filepath.Join(t.Landing, name)) }
	t.sql("admin", `
		CREATE EXTERNAL LOCATION landing URL `+file("")+`;
		CREATE SCHEMA shop;
		CREATE TABLE shop.customers AS SELECT * FROM read_files(`+file("customers.csv")+`);
		CREATE TABLE shop.orders AS SELECT * FROM read_files(`+file("orders.csv")+`);
		ALTER TABLE shop.customers ALTER COLUMN email SET TAGS ('pii' = 'email', 'subject' = 'email');
		ALTER TABLE shop.customers ALTER COLUMN street SET TAGS ('pii' = 'address');
		ALTER TABLE shop.orders ALTER COLUMN ship_to SET TAGS ('pii' = 'address');
		ALTER TABLE shop.orders ADD FOREIGN KEY (customer_id) REFERENCES shop.customers (id) ON ERASE REDACT`)
	t.refused(ana, "SELECT * FROM shop.customers")
	t.say("1. Provision\n   An identity provider pushes four users by SCIM, and puts ana in the group support.")
	t.say("   Two CSV files become Delta tables: %d customers and %d orders. ana may read neither.", customers, orders)
	return membership{support, ids[ana]}
}

func (t *tour) grant(m membership) {
	const view = "CASE WHEN is_member('support') THEN email ELSE 'REDACTED' END"
	const lookup = "SELECT email FROM shop.contacts WHERE id = 1"
	t.sql("admin", `
		CREATE VIEW shop.contacts AS SELECT id, region, `+view+` AS email FROM shop.customers;
		GRANT USAGE ON SCHEMA shop TO users;
		GRANT SELECT ON VIEW shop.contacts TO users`)
	member, other := t.value(ana, lookup), t.value(ben, lookup)
	t.check("what ana sees", member, email)
	t.check("what ben sees", other, "REDACTED")
	t.refused(ben, "SELECT * FROM shop.customers")
	t.say("\n2. Grant and redact\n   Everyone is granted a view with %s.", view)
	t.say("   ana sees %s, and ben sees %s. The table stays closed to both.", member, other)
	t.call("scim", http.MethodPatch, "/scim/v2/Groups/"+m.group, object{
		"schemas":    []string{"urn:ietf:params:scim:api:messages:2.0:PatchOp"},
		"Operations": []object{{"op": "remove", "path": fmt.Sprintf("members[value eq %q]", m.member)}},
	}, nil)
	former := t.value(ana, lookup)
	t.check("what ana sees once out of support", former, "REDACTED")
	t.say("   The provider takes ana out of support. Her next query gives %s.", former)
}

func (t *tour) pseudonymize() (token string) {
	hash := t.value("admin", `
		CREATE SECRET shop.salt;
		CREATE VAULT shop.emails;
		CREATE TABLE shop.analytics AS SELECT salted_hash(email, 'shop.salt') AS email, region FROM shop.customers;
		CREATE TABLE shop.mailing AS SELECT id, tokenize(email, 'shop.emails') AS email FROM shop.customers;
		SELECT email FROM shop.analytics WHERE email = salted_hash('`+email+`', 'shop.salt')`)
	token = t.value("admin", "SELECT email FROM shop.mailing WHERE id = 1")
	t.check("the token's value", t.value("admin", "SELECT detokenize('"+token+"', 'shop.emails')"), email)
	t.say("\n3. Pseudonymize\n   Two copies are made, and nobody tags them. In one her email is %.12s…,\n   in the other %s.", hash, token)
	return token
}

func (t *tour) erase(token, total string) {
	t.sql("admin", "GRANT MANAGE PRIVACY ON METASTORE TO `"+officer+"`")
	who := []api.Identity{{Type: "email", Value: email}}
	traces := func() (found []erasure.Mention) {
		t.call(officer, http.MethodPost, "/api/v1/subjects/find",
			api.Subject{Identities: append(who[:1:1], api.Identity{Type: "address", Value: street})}, &found)
		return found
	}
	before := len(traces())
	t.check("whether the files hold her at first", before > 0, true)
	var r requests.Request
	t.call(officer, http.MethodPost, "/api/v1/requests", api.SubjectRequest{Type: "erasure", Identities: who}, &r)
	for t.err == nil && !r.Settled() && r.Failures == 0 {
		t.call(officer, http.MethodGet, "/api/v1/requests/"+r.ID+"?wait=5", nil, &r)
	}
	if t.check("the outcome", r.Outcome+r.LastError, "erased"); t.err != nil {
		return
	}
	t.say("\n4. Erase\n   A privacy officer files a request for %s. The outcome is: %s.", email, r.Outcome)
	for _, table := range r.Report.Tables {
		t.say("     %-20s %d deleted, %d redacted, %d old files purged", table.Name, table.Deleted, table.Redacted, table.Files)
	}
	for _, table := range []string{"customers", "analytics", "mailing"} {
		t.check("the count of "+table, t.value("admin", "SELECT count(*) FROM shop."+table), customers-1)
	}
	t.check("the orders' count and sum", t.value("admin", "SELECT count(*), sum(total) FROM shop.orders"), fmt.Sprint(orders, ", ", total))
	t.check("her token's value", t.value("admin", "SELECT detokenize('"+token+"', 'shop.emails')"), "null")
	t.check("what is left of her", traces(), "[]")
	t.say("   All %d orders remain, and still sum to %s. Her token now gives NULL.", orders, total)
	t.say("   Reading every file found her email, street, hash or token in %d places before, and in none now.", before)

	var signed json.RawMessage
	var key api.PublicKey
	t.call(officer, http.MethodGet, "/api/v1/requests/"+r.ID+"/certificate", nil, &signed)
	if t.call(officer, http.MethodGet, "/api/v1/certificate-key", nil, &key); t.err == nil {
		var c erasure.Certificate
		c, t.err = erasure.VerifyCertificate(signed, []byte(key.PEM))
		t.check("the sources out of reach", len(c.OutOfReach), 2)
	}
	t.say("   The signed certificate verifies, and names the two CSV files as out of reach.")
}

func (t *tour) audit() {
	t.sql("admin", "GRANT USAGE ON CATALOG system TO `"+auditor+"`; GRANT SELECT ON SCHEMA system.access TO `"+auditor+"`")
	counts := t.sql(auditor, `SELECT count_if(action_name = 'grant'), count_if(decision = 'deny'), count_if(action_name = 'erasure.certify')
		FROM system.access.audit`)
	if t.check("the grants, denials and erasures on record", counts, "[5 2 1]"); t.err != nil {
		return
	}
	var verified api.Verification
	t.call("admin", http.MethodPost, "/api/v1/audit/verify", api.VerifyRequest{Tables: true}, &verified)
	t.check("what is wrong with the audit log", verified.Log.Problems, "[]")
	t.check("what is wrong with the tables", verified.TableProblems, "[]")
	t.say("\n5. Audit\n   An auditor's SQL on system.access.audit shows %s grants, %s denied reads and %s erasure.",
		counts[0], counts[1], counts[2])
	t.say("   The log's signature verifies, and every table's commits and files match it.")
}
