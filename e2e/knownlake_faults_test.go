package e2e

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/govd/govd/internal/testenv"
)

// These tests commit each fault on purpose, without govd, to show that the check for it would notice.

// expectFaults fails the test unless there are faults of each of these kinds, or none at all if no kind is given.
func expectFaults(t *testing.T, faults []string, kinds ...string) {
	t.Helper()
	if len(kinds) == 0 && len(faults) > 0 {
		t.Errorf("want no fault, got %.1000s", strings.Join(faults, "\n"))
	}
	for _, kind := range kinds {
		if !slices.ContainsFunc(faults, func(fault string) bool { return strings.HasPrefix(fault, kind) }) {
			t.Errorf("want %q, got %.1000s", kind, strings.Join(faults, "\n"))
		}
	}
}

func TestTheLakeChecksNoticeEachFault(t *testing.T) {
	const person = 20 // Their customer id is 1021.
	lake := generatedLake(t, 30, 1)
	folder := filepath.Join(lake.root, "lake")
	testenv.Peer(t, `
import deltalake, lake_people, lake_traces, lake_truth, random, zipfile
def table(name):
    return deltalake.DeltaTable(lake_truth.table_folder(root, name))
def write_archive(name, rows):
    with zipfile.ZipFile(root / name, "w") as archive:
        archive.writestr("data/rows.json", json.dumps(rows))

spell = lake_people.Speller(random.Random(1))
for p in lake_people.make_people(random.Random(1), 30) * 10:
    for spelling in spell.email(p.work_email), spell.phone(p.mobile), spell.user_id(p), spell.loyalty(p):
        for text in spelling, json.dumps(json.dumps(spelling)), lake.quote(lake.quote(spelling)):
            assert p.number in map(checker.owner.get, lake_traces.traces(text)), f"{text} is not noticed"

rows = [checker.truth.tables[name][marker] for marker, name in checker.rows_of[20].items()]
accounts = list(checker.truth.tables["crm.accounts"].values())
account = next(row for row in accounts if row in rows)
write_archive("one.zip", [account])
write_archive("leak.zip", [{**account, "others": [row["user_id"] for row in accounts]}])
write_archive("blank.zip", [{"marker": row["marker"]} for row in rows])
write_archive("other.zip", accounts)`)

	archive := func(name string, complete bool) []string {
		return lake.archive(person, filepath.Join(lake.root, name), complete)
	}
	expectFaults(t, archive("one.zip", false))
	expectFaults(t, archive("one.zip", true), "archive lacks a row")
	expectFaults(t, archive("blank.zip", true), "archive lacks a value")
	expectFaults(t, archive("leak.zip", false), "archive has another's value")
	expectFaults(t, archive("other.zip", false), "archive has another's row")

	// A delete leaves old files behind. A vacuum then leaves what a statement said in the log.
	testenv.Peer(t, `table("crm.accounts").delete("customer_id = 1021")`)
	expectFaults(t, lake.bystanders([]int{person}))
	expectFaults(t, lake.bystanders(nil), "row lost from crm.accounts")
	expectFaults(t, lake.residue(folder, nil))
	expectFaults(t, lake.residue(folder, []int{person}),
		"value left in crm.accounts", "row left in crm.accounts", "row left in crm.addresses", "cell left in shop.orders")
	testenv.Peer(t, `
table("crm.accounts").update({"customer_id": "customer_id"}, predicate=f"user_id <> '{account['user_id']}'")
table("crm.accounts").vacuum(0, dry_run=False, enforce_retention_duration=False)`)
	expectFaults(t, lake.residue(filepath.Join(folder, "crm", "accounts"), []int{person}), "value left in _delta_log")

	// Even if everyone is erased, these are no changes that erasure makes.
	testenv.Peer(t, `
table("shop.orders").update({"total": "0"})
table("support.notes").update({"note": "'[erased]'"})
table("web.pageviews").update({"url": "replace(url, 'LY-', 'no card ')"})
table("shop.order_lines").delete()
deltalake.write_deltalake(table("shop.products"), table("shop.products").to_pyarrow_table(), mode="append")`)
	everyone := make([]int, 30)
	for i := range everyone {
		everyone[i] = i
	}
	expectFaults(t, lake.bystanders(everyone), "cell changed in shop.orders", "cell changed in support.notes",
		"cell changed in web.pageviews", "row lost from shop.order_lines", "rows added to shop.products")
	testenv.Peer(t, `table("marketing.sends").update({"recipients": "array_pop_back(recipients)"})`)
	expectFaults(t, lake.bystanders([]int{person}), "cell changed in marketing.sends")
}

func TestTheOutcomeChecksNoticeEachFault(t *testing.T) {
	ended := func(outcome string) requestState { return requestState{Status: "completed", Outcome: outcome} }
	waited := requestState{Status: "cancelled", waitedFor: "two people"}
	plan := requestReport{Expected: "erased"}
	expectFaults(t, planFaults(question{}, plan, ended("erased")))
	expectFaults(t, planFaults(question{}, plan, ended("partial")), "plan said erased and run said partial")
	expectFaults(t, planFaults(question{}, plan, waited), "plan differs on approval")

	expectFaults(t, outcomeFaults("erasure", question{Doubt: "a placeholder"}, ended("partial")))
	expectFaults(t, outcomeFaults("erasure", question{}, ended("partial")), "erasure is partial for no reason")
	expectFaults(t, outcomeFaults("erasure", question{}, ended("not_found")), "erasure is not_found for no reason")
	expectFaults(t, outcomeFaults("erasure", question{}, waited), "erasure awaits approval for no reason")
	expectFaults(t, outcomeFaults("erasure", question{Waits: "pii"}, ended("erased")), "erasure did not await approval")
}
