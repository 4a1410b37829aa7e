package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/google/uuid"
)

// file sends a request until it is taken, and returns its id.
func (k *soak) file(kind string, person *modelPerson) string {
	id := uuid.NewString()
	body := fmt.Sprintf(`{"subject_request_id": %q, "subject_request_type": %q, "regulation": "gdpr",
		"subject_identities": [{"identity_type": "email", "identity_value": %q}]}`, id, kind, person.email)
	k.insist(func() bool { return k.send(kind+"s filed", k.admin, "POST", "/api/v1/requests", body).status/100 == 2 })
	return id
}

// await reports whether a request ended with one of the outcomes.
func (k *soak) await(id string, outcomes ...string) bool {
	var a answer
	if !k.insist(func() bool {
		a = k.send("polls of requests", k.admin, "GET", "/api/v1/requests/"+id, "")
		return a.field("request_status") == "completed"
	}) {
		k.t.Logf("a request did not end: %s", a.body)
		return false
	}
	for _, outcome := range outcomes {
		if a.field("outcome") == outcome {
			k.count(a.field("subject_request_type") + "s that ended " + outcome)
			return true
		}
	}
	k.t.Errorf("a request did not end %s: %s", strings.Join(outcomes, " or "), a.body)
	return false
}

func (k *soak) nextDoomed() (person *modelPerson) {
	k.change(func() {
		person = k.people[len(k.people)-doomed]
		k.addPerson()
	})
	return person
}

func (k *soak) fileErasure(person *modelPerson) string {
	k.change(func() { person.filed = time.Now() })
	return k.file("erasure", person)
}

// erase takes the next person, who is sometimes under a hold at first.
func (k *soak) erase() {
	person, held := k.nextDoomed(), rand.N(3) == 0
	if held {
		k.insertFor(person)
		k.setHold(person, true)
	}
	id := k.fileErasure(person)
	if held && k.await(id, "partial") {
		k.inspect(soakTables[0])
		k.setHold(person, false)
	}
	if k.await(id, "erased", "not_found") {
		k.change(func() { person.erased = time.Now() })
	}
}

func holdName(person *modelPerson) string { return "of_" + strings.Split(person.email, "@")[0] }

func (k *soak) setHold(person *modelPerson, on bool) {
	statement := "DROP HOLD " + holdName(person)
	if on {
		statement = fmt.Sprintf("CREATE HOLD %s FOR (email = '%s') REASON 'a claim'", holdName(person), person.email)
	}
	person.held.set(on, func() bool {
		return k.insist(func() bool {
			// An earlier try may have worked, though its answer was lost.
			a := k.run("holds", statement, 404)
			return a.status == 200 || strings.Contains(a.body, "already") || strings.Contains(a.body, "there is no hold")
		})
	})
}

func (k *soak) switchRestriction() {
	k.objector.restricted.set(k.restriction == "", func() bool {
		if k.restriction == "" {
			k.restriction = k.file("restriction", k.objector)
			return k.await(k.restriction, "fulfilled", "not_found")
		}
		path := "/api/v1/requests/" + k.restriction + "/lift"
		k.restriction = ""
		return k.insist(func() bool {
			a := k.send("restrictions lifted", k.admin, "POST", path, "{}", 409)
			return a.status == 200 || a.status == 409
		})
	})
}

func (k *soak) backUp() {
	began, path := time.Now(), filepath.Join(k.t.TempDir(), "backup")
	if o := (&site{t: k.t, env: k.site.env}).try("backup", "--dir", k.site.dir, path); o.status == 0 {
		k.backups = append(k.backups, path)
		k.count("backups")
	} else if k.healthy.was(true, began) {
		k.t.Errorf("a backup failed: %+v", o)
	}
}

// restore takes access away and protects rows, loses the metastore, and puts back
// any of the backups. The model is then as true as before.
func (k *soak) restore() {
	k.setAccess([]*fact{&k.granted, &k.active, &k.global, &k.support}[rand.N(4)], false)
	k.insertFor(k.objector)
	if k.restriction == "" {
		k.switchRestriction()
	}
	held := k.nextDoomed()
	k.insertFor(held)
	k.setHold(held, true)
	k.stop(syscall.SIGTERM)
	for _, path := range must(filepath.Glob(filepath.Join(k.site.dir, "metastore.db*"))) {
		must(0, os.Remove(path))
	}
	k.site.govd("restore", "--dir", k.site.dir, k.backups[rand.N(len(k.backups))])
	k.count("restores")
	k.start()
	if k.granted.on {
		k.granted.since = time.Time{} // the backup may lack it
	}
	k.checkUsers()
	for range 10 {
		k.query()
	}
	k.await(k.fileErasure(held), "partial")
	for _, table := range soakTables {
		k.inspect(table)
	}
}
