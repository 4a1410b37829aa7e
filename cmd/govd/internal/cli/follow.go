package cli

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/spf13/cobra"

	"github.com/govd/govd/cmd/govd/internal/client"
	"github.com/govd/govd/internal/privacy/requests"
)

// maxFailures is how often a request may fail before --wait gives up on it.
const maxFailures = 3

// follow prints requests, after waiting for them if asked, and gives the exit
// status of the worst.
func follow(cmd *cobra.Command, c *client.Client, all []requests.Request, wait bool) (worst error) {
	for i := range all {
		if wait && i > 0 && !all[i].Settled() {
			if err := refresh(cmd, c, all[i:min(i+500, len(all))]); err != nil {
				return err
			}
		}
		r := all[i]
		for step := ""; wait && !r.Settled() && r.Failures < maxFailures; {
			id := r.ID
			r = requests.Request{}
			if err := c.Call(cmd.Context(), http.MethodGet, requestsPath+"/"+url.PathEscape(id)+"?wait=2", nil, &r); err != nil {
				return err
			}
			if r.Step != step && !r.Settled() {
				step = r.Step
				fmt.Fprintf(cmd.ErrOrStderr(), "%s: %s\n", r.ID, strings.ReplaceAll(step, "_", " "))
			}
		}
		// JSON is printed for each request at once. Text waits until all requests can be summarized.
		if all[i] = r; wantsJSON(cmd) {
			if err := printRequest(cmd, r); err != nil {
				return err
			}
		}
		switch {
		case wait && r.AwaitsApproval():
			worst = fmt.Errorf("the request awaits approval: govd request approve %s", r.ID)
		case wait && r.Status == "cancelled":
			worst = errors.New("the request was cancelled")
		case wait && !r.Settled():
			worst = fmt.Errorf("the request keeps failing, and stays filed: %s", r.LastError)
		case r.Outcome == "partial" && worst == nil:
			worst = exit{statusPartial, fmt.Errorf("the outcome is partial; remove the obstacles, then: govd request retry %s", r.ID)}
		}
	}
	if wantsJSON(cmd) {
		return worst
	}
	return cmp.Or(printRequests(cmd, all), worst)
}

// refresh fetches many requests in one call, since requests that were filed together mostly finish together.
func refresh(cmd *cobra.Command, c *client.Client, stale []requests.Request) error {
	ids := make([]string, len(stale))
	for i, r := range stale {
		ids[i] = r.ID
	}
	var fresh []requests.Request
	err := c.Call(cmd.Context(), http.MethodGet, requestsPath+"?id="+url.QueryEscape(strings.Join(ids, ",")), nil, &fresh)
	copy(stale, fresh)
	return err
}
