package cli

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/govd/govd/cmd/govd/internal/client"
	"github.com/govd/govd/erasure"
	"github.com/govd/govd/internal/privacy/requests"
	"github.com/govd/govd/internal/server/api"
)

func requestCommand() *cobra.Command {
	cmd := group("request", "File, follow and steer people's requests",
		requestFile(), requestList(), requestExport(), requestReadmit(), requestRecheck(), requestRedact(),
		onRequest(requests.Verb{Name: "show", Summary: "Print a request's status and report"}))
	for _, verb := range requests.Verbs {
		cmd.AddCommand(onRequest(verb))
	}
	return cmd
}

func onRequest(verb requests.Verb) *cobra.Command {
	var t target
	var text string
	waits := slices.Contains([]string{"show", "approve", "retry", "include", "exclude"}, verb.Name)
	cmd := t.command(&cobra.Command{Use: verb.Name + " ID", Short: verb.Summary, Args: cobra.ExactArgs(1)},
		func(cmd *cobra.Command, c *client.Client, args []string) error {
			method, path := http.MethodPost, requestsPath+"/"+url.PathEscape(args[0])
			var body any
			if other := map[string]string{"show": http.MethodGet, "cancel": http.MethodDelete}[verb.Name]; other != "" {
				method = other
			} else if path += "/" + verb.Name; verb.Takes != "" {
				body = map[string]string{verb.Takes: text}
			}
			var r requests.Request
			if err := c.Call(cmd.Context(), method, path, body, &r); err != nil {
				return err
			}
			if !waits {
				return printRequest(cmd, r)
			}
			return follow(cmd, c, []requests.Request{r}, t.runJobs)
		})
	if waits {
		cmd.Flags().BoolVar(&t.runJobs, "wait", false, "wait for the outcome")
	}
	if verb.Takes != "" {
		usage := "`text` that is kept for good, and so must not name the person"
		if verb.Takes == "table" {
			usage = "the `name` of a table that an obstacle gives"
		}
		cmd.Flags().StringVar(&text, verb.Takes, "", usage)
		_ = cmd.MarkFlagRequired(verb.Takes) // the flag exists
	}
	return cmd
}

func requestRedact() *cobra.Command {
	var t target
	cmd := t.command(&cobra.Command{
		Use: "redact TABLE.COLUMN", Short: "Replace the mentions in a column, and retry every erasure that they held up",
		Args:    cobra.ExactArgs(1),
		Example: "  govd request redact shop.visits.url --dir state --wait",
	}, func(cmd *cobra.Command, c *client.Client, args []string) error {
		var reopened []requests.Request
		if err := c.Call(cmd.Context(), http.MethodPost, requestsPath+"/redact", api.Redaction{Column: args[0]}, &reopened); err != nil {
			return err
		}
		if len(reopened) == 0 {
			return confirm(cmd, nil, "No open request is held up by mentions in that column.")
		}
		return follow(cmd, c, reopened, t.runJobs)
	})
	cmd.Flags().BoolVar(&t.runJobs, "wait", false, "wait for the outcomes")
	return cmd
}

func requestExport() *cobra.Command {
	return new(target).command(&cobra.Command{Use: "export ID FILE",
		Short: "Save an access request's archive, as a zip file", Args: cobra.ExactArgs(2)},
		func(cmd *cobra.Command, c *client.Client, args []string) error {
			zipped, err := c.Download(cmd.Context(), requestsPath+"/"+url.PathEscape(args[0])+"/export")
			if err != nil {
				return err
			}
			return os.WriteFile(args[1], zipped, 0o600)
		})
}

func requestList() *cobra.Command {
	return new(target).command(&cobra.Command{Use: "list", Short: "List the requests"},
		func(cmd *cobra.Command, c *client.Client, _ []string) error {
			var all []requests.Request
			if err := c.Call(cmd.Context(), http.MethodGet, requestsPath, nil, &all); err != nil {
				return err
			}
			return printReport(cmd, all, func(line lineFunc) {
				line("id\ttype\tstate\treceived\tdue\tfiled by\tcase")
				for _, r := range all {
					line("%s\t%s\t%s\t%s\t%s\t%s\t%s", r.ID, r.Type, state(r),
						r.Received.Format(time.DateOnly), r.Due.Format(time.DateOnly), r.FiledBy, r.Case)
				}
			})
		})
}

// onSubject is a command that sends a person's identities to a route.
func onSubject[Reply any](cmd *cobra.Command, path string, text func(line lineFunc, reply Reply)) *cobra.Command {
	var ids identityFlags
	new(target).command(cmd, func(cmd *cobra.Command, c *client.Client, _ []string) error {
		identities, err := ids.parse()
		if err != nil {
			return err
		}
		var reply Reply
		if err := c.Call(cmd.Context(), http.MethodPost, path, api.Subject{Identities: identities}, &reply); err != nil {
			return err
		}
		return printReport(cmd, reply, func(line lineFunc) { text(line, reply) })
	})
	ids.add(cmd)
	return cmd
}

func requestReadmit() *cobra.Command {
	return onSubject(&cobra.Command{Use: "readmit --id TYPE=VALUE",
		Short: "Let an erased person be written again, as when they sign up anew"},
		"/api/v1/subjects/readmit", func(line lineFunc, lifted api.Lifted) {
			if len(lifted.Requests) == 0 {
				line("That identity was not being kept out.")
			}
			for _, id := range lifted.Requests {
				line("Readmitted, after request %s.", id)
			}
		})
}

func findCommand() *cobra.Command {
	return onSubject(&cobra.Command{Use: "find --id TYPE=VALUE …", Short: "Search every file of every table for mentions of a person"},
		"/api/v1/subjects/find", func(line lineFunc, found []erasure.Mention) {
			if len(found) == 0 {
				line("No file mentions the person.")
				return
			}
			line("place\twhere\tvalues")
			for _, m := range found {
				line("%s\t%s\t%d", m.Place, m.Where, m.Count)
			}
		})
}

func requestRecheck() *cobra.Command {
	return calls(&cobra.Command{Use: "recheck", Short: "File a request for each erased person who is back in the tables"},
		"POST /subjects/recheck", nil, func(reply api.Rechecked) string { return fmt.Sprintf("%d requests filed.\n", reply.Filed) })
}
