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

func (p *play) provision() membership {
	create := func(kind string, resource object) string {
		var made struct{ ID string }
		resource["schemas"] = []string{"urn:ietf:params:scim:schemas:core:2.0:" + kind}
		p.call("scim", http.MethodPost, "/scim/v2/"+kind+"s", resource, &made)
		return made.ID
	}
	ids := map[string]string{}
	for _, user := range users {
		ids[user] = create("User", object{"userName": user})
	}
	support := create("Group", object{"displayName": "support", "members": []object{{"value": ids[ana]}}})
	file := func(name string) string { return syntax.QuoteString(filepath.Join(p.Landing, name)) }
	p.sql("admin", `
		CREATE EXTERNAL LOCATION landing URL `+file("")+`;
		CREATE SCHEMA shop;
		CREATE TABLE shop.customers AS SELECT * FROM read_files(`+file("customers.csv")+`);
		CREATE TABLE shop.orders AS SELECT * FROM read_files(`+file("orders.csv")+`);
		ALTER TABLE shop.customers ALTER COLUMN email SET TAGS ('pii' = 'email', 'subject' = 'email');
		ALTER TABLE shop.customers ALTER COLUMN street SET TAGS ('pii' = 'address');
		ALTER TABLE shop.orders ALTER COLUMN ship_to SET TAGS ('pii' = 'address');
		ALTER TABLE shop.orders ADD FOREIGN KEY (customer_id) REFERENCES shop.customers (id) ON ERASE REDACT`)
	p.refused(ana, "SELECT * FROM shop.customers")
	p.say("1. Provision\n   An identity provider pushes four users by SCIM, and puts ana in the group support.")
	p.say("   Two CSV files become Delta tables: %d customers and %d orders. ana may read neither.", customers, orders)
	return membership{support, ids[ana]}
}

func (p *play) grant(m membership) {
	const view = "CASE WHEN is_member('support') THEN email ELSE 'REDACTED' END"
	const lookup = "SELECT email FROM shop.contacts WHERE id = 1"
	p.sql("admin", `
		CREATE VIEW shop.contacts AS SELECT id, region, `+view+` AS email FROM shop.customers;
		GRANT USAGE ON SCHEMA shop TO users;
		GRANT SELECT ON VIEW shop.contacts TO users`)
	member, other := p.value(ana, lookup), p.value(ben, lookup)
	p.check("what ana sees", member, email)
	p.check("what ben sees", other, "REDACTED")
	p.refused(ben, "SELECT * FROM shop.customers")
	p.say("\n2. Grant and redact\n   Everyone is granted a view with %s.", view)
	p.say("   ana sees %s, and ben sees %s. The table stays closed to both.", member, other)
	p.call("scim", http.MethodPatch, "/scim/v2/Groups/"+m.group, object{
		"schemas":    []string{"urn:ietf:params:scim:api:messages:2.0:PatchOp"},
		"Operations": []object{{"op": "remove", "path": fmt.Sprintf("members[value eq %q]", m.member)}},
	}, nil)
	former := p.value(ana, lookup)
	p.check("what ana sees once out of support", former, "REDACTED")
	p.say("   The provider takes ana out of support. Her next query gives %s.", former)
}

func (p *play) pseudonymize() (token string) {
	hash := p.value("admin", `
		CREATE SECRET shop.salt;
		CREATE VAULT shop.emails;
		CREATE TABLE shop.analytics AS SELECT salted_hash(email, 'shop.salt') AS email, region FROM shop.customers;
		CREATE TABLE shop.mailing AS SELECT id, tokenize(email, 'shop.emails') AS email FROM shop.customers;
		SELECT email FROM shop.analytics WHERE email = salted_hash('`+email+`', 'shop.salt')`)
	token = p.value("admin", "SELECT email FROM shop.mailing WHERE id = 1")
	p.check("the token's value", p.value("admin", "SELECT detokenize('"+token+"', 'shop.emails')"), email)
	p.say("\n3. Pseudonymize\n   Two copies are made, and nobody tags them. In one her email is %.12s…,\n   in the other %s.", hash, token)
	return token
}

func (p *play) erase(token, total string) {
	p.sql("admin", "GRANT MANAGE PRIVACY ON METASTORE TO `"+officer+"`")
	who := []api.Identity{{Type: "email", Value: email}}
	traces := func() (found []erasure.Mention) {
		p.call(officer, http.MethodPost, "/api/v1/subjects/find",
			api.Subject{Identities: append(who[:1:1], api.Identity{Type: "address", Value: street})}, &found)
		return found
	}
	before := len(traces())
	p.check("whether the files hold her at first", before > 0, true)
	var r requests.Request
	p.call(officer, http.MethodPost, "/api/v1/requests", api.SubjectRequest{Type: "erasure", Identities: who}, &r)
	for p.err == nil && !r.Settled() && r.Failures == 0 {
		p.call(officer, http.MethodGet, "/api/v1/requests/"+r.ID+"?wait=5", nil, &r)
	}
	if p.check("the outcome", r.Outcome+r.LastError, "erased"); p.err != nil {
		return
	}
	p.say("\n4. Erase\n   A privacy officer files a request for %s. The outcome is: %s.", email, r.Outcome)
	for _, t := range r.Report.Tables {
		p.say("     %-20s %d deleted, %d redacted, %d old files purged", t.Name, t.Deleted, t.Redacted, t.Files)
	}
	for _, table := range []string{"customers", "analytics", "mailing"} {
		p.check("the count of "+table, p.value("admin", "SELECT count(*) FROM shop."+table), customers-1)
	}
	p.check("the orders' count and sum", p.value("admin", "SELECT count(*), sum(total) FROM shop.orders"), fmt.Sprint(orders, ", ", total))
	p.check("her token's value", p.value("admin", "SELECT detokenize('"+token+"', 'shop.emails')"), "null")
	p.check("what is left of her", traces(), "[]")
	p.say("   All %d orders remain, and still sum to %s. Her token now gives NULL.", orders, total)
	p.say("   Reading every file found her email, street, hash or token in %d places before, and in none now.", before)

	var signed json.RawMessage
	var key api.PublicKey
	p.call(officer, http.MethodGet, "/api/v1/requests/"+r.ID+"/certificate", nil, &signed)
	if p.call(officer, http.MethodGet, "/api/v1/certificate-key", nil, &key); p.err == nil {
		var c erasure.Certificate
		c, p.err = erasure.VerifyCertificate(signed, []byte(key.PEM))
		p.check("the sources out of reach", len(c.OutOfReach), 2)
	}
	p.say("   The signed certificate verifies, and names the two CSV files as out of reach.")
}

func (p *play) audit() {
	p.sql("admin", "GRANT USAGE ON CATALOG system TO `"+auditor+"`; GRANT SELECT ON SCHEMA system.access TO `"+auditor+"`")
	counts := p.sql(auditor, `SELECT count_if(action_name = 'grant'), count_if(decision = 'deny'), count_if(action_name = 'erasure.certify')
		FROM system.access.audit`)
	if p.check("the grants, denials and erasures on record", counts, "[5 2 1]"); p.err != nil {
		return
	}
	var verified api.Verification
	p.call("admin", http.MethodPost, "/api/v1/audit/verify", api.VerifyRequest{Tables: true}, &verified)
	p.check("what is wrong with the audit log", verified.Log.Problems, "[]")
	p.check("what is wrong with the tables", verified.TableProblems, "[]")
	p.say("\n5. Audit\n   An auditor's SQL on system.access.audit shows %s grants, %s denied reads and %s erasure.",
		counts[0], counts[1], counts[2])
	p.say("   The log's signature verifies, and every table's commits and files match it.")
}
