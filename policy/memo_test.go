package policy

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"testing"
	"time"
)

func TestAMemoDecidesAsTheRulesDoOnTheWholeInput(t *testing.T) {
	set, err := Compile(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	random, memo, allowed := rand.New(rand.NewPCG(3, 4)), &Memo{}, 0
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	rarely := func() bool { return random.IntN(8) == 0 }
	principal := func() string { return pick("ana", "bo", "hr", "sales", "admin", "admin") }
	canonical := func(d Decision, err error) string {
		var reasons []string
		for _, why := range d.Reasons {
			text, _ := json.Marshal(why)
			reasons = append(reasons, string(text))
		}
		slices.Sort(reasons)
		return fmt.Sprint(d.Allow, d.Missing, d.Policies, reasons, err)
	}
	for range 200 {
		in := Input{Action: pick("SELECT", "SELECT", "MANAGE", "CREATE TABLE", See, Describe, Share)}
		for _, kind := range []string{"METASTORE", "CATALOG", "SCHEMA", "TABLE"} {
			in.Chain = append(in.Chain, Securable{ID: kind, Name: kind, Type: kind, Owner: principal(),
				System: rarely(), AwaitsApproval: rarely(), DirectGrantsOnly: rarely()})
		}
		for range random.IntN(8) {
			in.Grants = append(in.Grants, Grant{Level: random.IntN(4), Principal: principal(), Deny: rarely(),
				Privilege: pick("ALL PRIVILEGES", "SELECT", "USE SCHEMA", "BROWSE", "MANAGE"), UntilMS: int64(random.IntN(2) * 5)})
		}
		in.Policies = []TagPolicy{{ID: "p", To: []string{principal()}, Except: []string{principal()}}}
		for range 5 { // several callers and times meet the same facts
			in.Caller = Caller{ID: pick("ana", "bo", "cy", "di"), Kind: "user", Active: !rarely(),
				Groups: []Group{{ID: pick("hr", "sales", "other")}}}
			in.Context.Time = time.UnixMilli(int64(random.IntN(2) * 10))
			want, err := set.Decide(t.Context(), in)
			if got := canonical(memo.Decide(t.Context(), set, in)); got != canonical(want, err) {
				t.Fatalf("%+v:\n got %s\nwant %s", in, got, canonical(want, err))
			}
			if want.Allow {
				allowed++
			}
		}
	}
	if allowed < 100 || memo.Evaluations() > 950 {
		t.Errorf("of 1,000 inputs, %d were allowed and %d evaluated", allowed, memo.Evaluations())
	}
}

// A rule that begins to read one of these needs it back in Input.essentials.
func TestTheBuiltInRulesReadNothingThatAMemoLeavesOut(t *testing.T) {
	rules, err := compileBuiltIn()
	if err != nil {
		t.Fatal(err)
	}
	leftOut := regexp.MustCompile(`\.(name|tags|attributes|columns|via|address|purpose)\b|(link|object|\])\.id\b|\btime\.`)
	if found := leftOut.FindAllString(rules.text, -1); found != nil {
		t.Errorf("the rules read %q", found)
	}
}
