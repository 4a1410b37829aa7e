package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// officer answers the requests of the people in a known lake, over HTTP, and has every answer checked.
type officer struct {
	*site
	lake  *knownLake
	token string
	// faults are lines of the form "kind: details".
	faults map[string]bool
	// tally counts requests by type and outcome, and by type, outcome and cause.
	tally map[string]int
	// spent is the time that each step took, for the log.
	spent map[string]time.Duration
}

// requestReport is a plan, or the account of a request.
type requestReport struct {
	Tables    []struct{ Table string }
	Obstacles []struct{ Place, Cause string }
	Approval  string
	Expected  string `json:"expected_outcome"`
}

// requestState is what the API says of a request.
type requestState struct {
	ID        string `json:"subject_request_id"`
	Status    string `json:"request_status"`
	Step      string
	Outcome   string
	Failures  int
	LastError string `json:"last_error"`
	Report    requestReport
	// waitedFor is why it awaited approval, if it did.
	waitedFor string
}

// answerEveryone registers a lake, gives each person who asks their archive, and then erases them, a batch at a time.
func answerEveryone(t *testing.T, lake *knownLake, batchSize int) {
	o := &officer{site: newSite(t), lake: lake,
		faults: map[string]bool{}, tally: map[string]int{}, spent: map[string]time.Duration{}}
	o.admin(string(must(os.ReadFile(filepath.Join(lake.root, "setup.sql")))))
	o.token = o.site.token("admin")
	o.serve()
	defer o.report()
	questions := lake.questions()
	for batch := range slices.Chunk(questions, batchSize) {
		o.giveAccess(batch)
	}
	// Something of the touched may have been erased. Nothing may be left of the gone.
	var touched, gone []int
	for batch := range slices.Chunk(questions, batchSize) {
		for i, r := range o.erase(batch) {
			if r.Status == "completed" {
				touched = append(touched, batch[i].Person)
			}
			if r.Outcome == "erased" || r.Outcome == "not_found" {
				gone = append(gone, batch[i].Person)
			}
		}
		// Each batch is checked at once, since the next could remove what this one left.
		o.timed("checks", func() {
			o.note(lake.residue(filepath.Join(lake.root, "lake"), gone)...)
			o.note(lake.bystanders(touched)...)
		})
	}
	server := o.server
	o.signal(syscall.SIGTERM)
	o.spent["the server's CPU"] = server.ProcessState.UserTime() + server.ProcessState.SystemTime()
	o.note(lake.residue(o.dir, gone)...)
}

func (o *officer) giveAccess(batch []question) {
	for i, r := range o.run("access", batch) {
		if r.Status != "completed" {
			continue
		}
		path := filepath.Join(o.lake.root, r.ID+".zip")
		if r.Outcome != "not_found" {
			export := o.expect(o.call(o.token, "GET", "/api/v1/requests/"+r.ID+"/export", ""), 200)
			must(0, os.WriteFile(path, []byte(export.body), 0o600))
			o.api("POST", "/"+r.ID+"/close", struct{}{}, &r)
		}
		o.timed("checks", func() { o.note(o.lake.archive(batch[i].Person, path, r.Outcome != "partial")...) })
	}
}

func (o *officer) erase(batch []question) []requestState {
	plans := make([]requestReport, len(batch))
	o.timed("plans", func() {
		for i, q := range batch {
			o.api("POST", "/plan", q.request("erasure"), &plans[i])
		}
	})
	ended := o.run("erasure", batch)
	for i, r := range ended {
		o.note(planFaults(batch[i], plans[i], r)...)
		if r.Outcome == "partial" {
			o.api("POST", "/"+r.ID+"/close", struct{}{}, &r)
		}
	}
	return ended
}

// run files a batch and sees it to its end. It approves a request that waits only if that leads to one person.
func (o *officer) run(kind string, batch []question) (states []requestState) {
	var requests []any
	for _, q := range batch {
		requests = append(requests, q.request(kind))
	}
	o.timed(kind, func() {
		o.api("POST", "/batch", map[string]any{"requests": requests}, &states)
		for i := range states {
			o.await(&states[i])
		}
		for i, q := range batch {
			r := &states[i]
			if r.Status == "completed" {
				continue
			}
			if r.waitedFor = cmp.Or(r.Report.Approval, r.Step); q.Waits != "pii" {
				o.api("DELETE", "/"+r.ID, nil, r)
				continue
			}
			if len(r.Report.Tables) == 0 {
				o.note(fmt.Sprintf("%s awaits approval with no match shown: %+v: %+v", kind, q, r.Report))
			}
			o.api("POST", "/"+r.ID+"/approve", struct{}{}, r)
		}
		for i := range states {
			o.await(&states[i])
		}
	})
	for i, r := range states {
		o.note(outcomeFaults(kind, batch[i], r)...)
		o.count(kind, batch[i], r)
	}
	return states
}

// await returns once a request has ended, or awaits approval.
func (o *officer) await(r *requestState) {
	for r.Status != "completed" && r.Status != "cancelled" {
		*r = requestState{ID: r.ID, waitedFor: r.waitedFor}
		o.api("GET", "/"+r.ID+"?wait=10", nil, r)
		if r.Failures > 0 {
			o.t.Fatalf("a request failed while %s: %s", r.Step, r.LastError)
		}
		if r.Status == "pending" && strings.Contains(r.Step, "approval") {
			return
		}
	}
}

// api calls a route under /api/v1/requests, which must succeed.
func (o *officer) api(method, path string, body, reply any) {
	o.t.Helper()
	var sent []byte
	if body != nil {
		sent = must(json.Marshal(body))
	}
	a := o.call(o.token, method, "/api/v1/requests"+path, string(sent))
	if a.status/100 != 2 || json.Unmarshal([]byte(a.body), reply) != nil {
		o.t.Fatalf("%s %s %.300s: %d %.1000s", method, path, sent, a.status, a.body)
	}
}

// planFaults compares a plan with the run that followed it.
func planFaults(q question, plan requestReport, r requestState) (faults []string) {
	if (plan.Approval != "") != (r.waitedFor != "") {
		faults = append(faults, fmt.Sprintf("plan differs on approval: %+v: %q, then %q", q, plan.Approval, r.waitedFor))
	}
	if r.Status == "completed" && plan.Expected != r.Outcome {
		faults = append(faults, fmt.Sprintf("plan said %s and run said %s: %+v: %+v, then %+v",
			plan.Expected, r.Outcome, q, plan.Obstacles, r.Report.Obstacles))
	}
	return faults
}

// outcomeFaults holds govd to asking only where the data gives cause. Otherwise it could pass by never finishing.
func outcomeFaults(kind string, q question, r requestState) (faults []string) {
	if r.waitedFor != "" && q.Waits == "" {
		faults = append(faults, fmt.Sprintf("%s awaits approval for no reason: %+v: %s", kind, q, r.waitedFor))
	}
	if r.waitedFor == "" && q.Waits == "pii" {
		faults = append(faults, fmt.Sprintf("%s did not await approval: %+v: %s", kind, q, r.Outcome))
	}
	if r.Outcome == "not_found" || r.Outcome == "partial" && q.Doubt == "" {
		faults = append(faults, fmt.Sprintf("%s is %s for no reason: %+v: %+v", kind, r.Outcome, q, r.Report.Obstacles))
	}
	return faults
}

func (o *officer) note(faults ...string) {
	for _, fault := range faults {
		o.faults[fault] = true
	}
}

func (o *officer) timed(step string, do func()) {
	start := time.Now()
	do()
	o.spent[step] += time.Since(start)
}

// countInCause matches the numbers that make one cause read differently from one request to the next.
var countInCause = regexp.MustCompile(`\b\d+\b`)

// count adds a request to the tally: once for its outcome, and once for each cause that it gives.
func (o *officer) count(kind string, q question, r requestState) {
	outcome := kind + " " + cmp.Or(r.Outcome, r.Status)
	lines := map[string]bool{outcome: true}
	if r.waitedFor != "" {
		lines[kind+" awaited approval: "+countInCause.ReplaceAllString(r.waitedFor, "N")] = true
	}
	if r.Outcome == "partial" {
		lines[outcome+", of a person with "+cmp.Or(q.Doubt, "nothing in doubt")] = true
		for _, obstacle := range r.Report.Obstacles {
			lines[outcome+": "+countInCause.ReplaceAllString(obstacle.Cause, "N")] = true
		}
	}
	for line := range lines {
		o.tally[line]++
	}
}

// report logs the shares, and fails the test with a few examples of each kind of fault.
func (o *officer) report() {
	var summary strings.Builder
	asked := len(o.lake.questions())
	for _, line := range slices.Sorted(maps.Keys(o.tally)) {
		fmt.Fprintf(&summary, "%5.1f%% %4d  %s\n", 100*float64(o.tally[line])/float64(asked), o.tally[line], line)
	}
	o.t.Logf("of %d people:\n%stime: %v", asked, &summary, o.spent)
	byKind := map[string][]string{}
	for _, fault := range slices.Sorted(maps.Keys(o.faults)) {
		kind, details, _ := strings.Cut(fault, ": ")
		byKind[kind] = append(byKind[kind], fmt.Sprintf("%.600s", details))
	}
	for _, kind := range slices.Sorted(maps.Keys(byKind)) {
		examples := byKind[kind]
		o.t.Errorf("%s (%d times):\n%s", kind, len(examples), strings.Join(examples[:min(3, len(examples))], "\n"))
	}
}
