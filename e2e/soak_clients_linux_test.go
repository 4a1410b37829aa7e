package e2e

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/uuid"
)

func (k *soak) insert() { k.insertRows(k.newRows("orders", 1+rand.N(4))...) }

// insertFor gives someone a row for sure.
func (k *soak) insertFor(person *modelPerson) (row *modelRow) {
	k.insist(func() bool {
		k.change(func() { row = k.addRow("orders", person) })
		return k.insertRows(row)
	})
	return row
}

func (k *soak) insertRows(rows ...*modelRow) bool {
	var values []string
	for _, r := range rows {
		values = append(values, fmt.Sprintf("(%d, '%s', '%s', 'secret', 0)", r.id, r.person.email, r.region))
	}
	a := k.run("inserts", "INSERT INTO orders VALUES "+strings.Join(values, ", "))
	switch a.status {
	case 200:
		k.acknowledge(rows)
	case 409:
		k.change(func() {
			for _, r := range rows {
				r.refused = true
			}
		})
	}
	return a.status == 200
}

// update changes one row, and so rewrites a file that an erasure may be at work on.
func (k *soak) update() {
	var row *modelRow
	k.change(func() {
		if all := k.rows["orders"]; len(all) > 0 {
			if r := all[len(all)-1-rand.N(min(len(all), 50))]; !r.written.IsZero() && r.person != k.objector {
				row = r
			}
		}
	})
	if row != nil {
		k.updateRow(row)
	}
}

func (k *soak) updateRow(row *modelRow) {
	k.change(func() { row.tried++ })
	a := k.run("updates", fmt.Sprint("UPDATE orders SET updates = updates + 1 WHERE id = ", row.id), 400)
	k.change(func() {
		if a.status == 200 {
			row.updated = append(row.updated, time.Now())
		} else if a.status == 400 && row.person.filed.IsZero() {
			k.t.Errorf("only someone who is being erased cannot be updated: %s", a.body)
		}
	})
}

func (k *soak) optimize() {
	k.run("compactions", "OPTIMIZE "+[]string{"orders", "bronze", "silver"}[rand.N(3)])
}

func (k *soak) switchHistory() {
	k.run("changes of history mode", fmt.Sprintf("ALTER TABLE orders SET TBLPROPERTIES ('govd.erasure.history' = '%s')", []string{"stand-ins", "keep", "vacuum"}[rand.N(3)]))
}

// land puts a whole file of new rows into the source's folder, and has a statement load it.
func (k *soak) land(source, what, statement string) {
	rows, text := k.newRows(source, 5), "id,email,region,note,updates\n"
	for _, r := range rows {
		text += fmt.Sprintf("%d,%s,%s,secret,0\n", r.id, r.person.email, r.region)
	}
	draft := filepath.Join(k.landing, source+".draft")
	must(0, os.WriteFile(draft, []byte(text), 0o600))
	must(0, os.Rename(draft, filepath.Join(k.landing, source, fmt.Sprint(rows[0].id, ".csv"))))
	if k.insist(func() bool { return k.run(what, statement).status == 200 }) {
		k.acknowledge(rows)
	}
}

func (k *soak) load() {
	k.land("orders", "loads", "COPY INTO orders FROM '"+k.landing+"/orders' FILEFORMAT = CSV")
}

func (k *soak) refresh() { k.land("clicks", "pipeline runs", "REFRESH PIPELINE flow") }

func (k *soak) provision() {
	name := uuid.NewString()
	if k.send("SCIM users made", k.scim, "POST", "/scim/v2/Users", `{"userName": "`+name+`"}`).status == 201 {
		k.change(func() { k.users = append(k.users, name) })
	}
}

// switchAccess changes one of the things that decide what the reader sees.
func (k *soak) switchAccess() {
	f := []*fact{&k.granted, &k.active, &k.global, &k.support}[rand.N(4)]
	// A refused reader tests little, so access is soon given back.
	for _, needed := range []*fact{&k.granted, &k.active} {
		if !needed.on && rand.N(4) > 0 {
			f = needed
		}
	}
	k.setAccess(f, !f.on)
}

func (k *soak) setAccess(f *fact, on bool) {
	patch := func(path, operation string) answer {
		return k.send("SCIM changes", k.scim, "PATCH", "/scim/v2/"+path, `{"schemas": ["urn:ietf:params:scim:api:messages:2.0:PatchOp"], "Operations": [`+operation+`]}`)
	}
	f.set(on, func() bool {
		return k.insist(func() bool {
			var a answer
			switch {
			case f == &k.granted && on:
				a = k.run("grants and revokes", "GRANT SELECT ON TABLE orders TO reader")
			case f == &k.granted:
				a = k.run("grants and revokes", "REVOKE SELECT ON TABLE orders FROM reader")
			case f == &k.active:
				a = patch("Users/"+k.readerID, fmt.Sprintf(`{"op": "replace", "path": "active", "value": %t}`, on))
			default:
				a = patch("Groups/"+k.groups[f], fmt.Sprintf(`{"op": %q, "path": "members", "value": [{"value": %q}]}`, map[bool]string{true: "add", false: "remove"}[on], k.readerID))
			}
			return a.status/100 == 2
		})
	})
}

// read fills in a reading, of a table or anything else with the same columns.
func (k *soak) read(what, token, source, from string, expected ...int) (reading, answer) {
	r := reading{source: source, query: "SELECT named_struct('id', id, 'region', region, 'note', note, 'updates', updates) FROM " + from, began: time.Now()}
	a := k.send(what, token, "POST", "/api/v1/sql", statementBody(r.query), expected...)
	if a.status == 200 {
		var rows [][1]seenRow
		must(0, json.Unmarshal([]byte(a.field("rows")), &rows))
		for _, row := range rows {
			r.rows = append(r.rows, row[0])
		}
	}
	return r, a
}

// query reads as someone whose rights keep changing.
func (k *soak) query() {
	part, history := rand.N(3), rand.N(4) == 0
	from, expected := fmt.Sprint("orders WHERE id % 3 = ", part), []int{401, 403, 404}
	if history {
		// An erasure may have taken that version.
		expected = append(expected, 400, 409, 500)
		var rows [][]int
		if json.Unmarshal([]byte(k.run("history listings", "SELECT version FROM (DESCRIBE HISTORY orders LIMIT 8)").field("rows")), &rows) != nil {
			return
		}
		from = fmt.Sprintf([]string{"orders VERSION AS OF %d", "table_changes('orders', %d)"}[rand.N(2)], rows[rand.N(len(rows))][0])
	}
	r, a := k.read("reader's queries", k.reader, "orders", from, expected...)
	if a.status != 200 {
		if !history && a.status/100 == 4 && k.granted.was(true, r.began) && k.active.was(true, r.began) {
			k.t.Errorf("lost: the reader has a grant and is active, but got %s", a.body)
		}
		return
	}
	if k.granted.was(false, r.began) || k.active.was(false, r.began) {
		k.t.Errorf("forbidden: %s answered without a grant, or to an inactive user", r.query)
	}
	filtered, unfiltered := k.global.was(false, r.began), k.global.was(true, r.began)
	masked, unmasked := k.support.was(false, r.began), k.support.was(true, r.began)
	for _, row := range r.rows {
		if filtered && row.Region != "eu" || masked && row.Note != "***" {
			k.t.Errorf("forbidden: %s showed %+v", r.query, row)
		} else if unmasked && row.Note != "secret" {
			k.t.Errorf("lost: %s masked %+v for a member of support", r.query, row)
		}
	}
	if !history {
		r.covers = func(row *modelRow) bool { return row.id%3 == part && (unfiltered || row.region == "eu") }
	}
	k.check(r)
}

// soakTables has the source of each table's rows.
var soakTables = [][2]string{{"orders", "orders"}, {"bronze", "clicks"}, {"silver", "clicks"}}

// inspect reads all of a table as its owner.
func (k *soak) inspect(table [2]string) bool {
	r, a := k.read("owner's queries", k.admin, table[1], table[0])
	if r.covers = func(*modelRow) bool { return true }; a.status == 200 {
		k.check(r)
	}
	return a.status == 200
}

// checkpoint keeps one that the final log must extend.
func (k *soak) checkpoint() {
	if a := k.send("checkpoints", k.admin, "GET", "/api/v1/audit/checkpoint", ""); a.status == 200 {
		k.checkpoints = append(k.checkpoints, "--checkpoint", k.site.file(a.field("checkpoint")))
	}
}
