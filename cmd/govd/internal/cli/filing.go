package cli

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/govd/govd/cmd/govd/internal/client"
	"github.com/govd/govd/cmd/govd/internal/requestfile"
	"github.com/govd/govd/erasure"
	"github.com/govd/govd/internal/privacy/requests"
	"github.com/govd/govd/internal/server/api"
)

const requestsPath = "/api/v1/requests"

// identityFlags is --id, repeated.
type identityFlags []string

func (f *identityFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar((*[]string)(f), "id", nil, "one of the person's identities, as `TYPE=VALUE`; repeat it for more")
}

func (f identityFlags) parse() ([]api.Identity, error) {
	all := make([]api.Identity, len(f))
	for i, text := range f {
		var ok bool
		if all[i].Type, all[i].Value, ok = strings.Cut(text, "="); !ok {
			return nil, usageError("--id takes TYPE=VALUE, as in --id email=ana@example.com")
		}
	}
	if len(all) == 0 {
		return nil, usageError("name the person with --id TYPE=VALUE")
	}
	return all, nil
}

// filingFlags are those of a command that files requests.
type filingFlags struct {
	target
	request                         api.SubjectRequest
	ids                             identityFlags
	file, encoding, sheet, received string
	set, null, old                  []string
	dryRun                          bool
}

func (f *filingFlags) command(cmd *cobra.Command) *cobra.Command {
	f.target.command(cmd, f.run)
	f.ids.add(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.file, "ids", "", "CSV or .xlsx `file` with one person a line, under a heading of identity types")
	flags.StringVar(&f.encoding, "encoding", "", "that file's, if it is not Unicode, such as windows-1252")
	flags.StringVar(&f.sheet, "sheet", "", "that workbook's, if several have values")
	flags.StringVar(&f.request.Case, "case", "",
		"your own `reference` for the request; it is kept for good, and so must not name the person")
	flags.StringVar(&f.request.Regulation, "regulation", "gdpr", "gdpr or ccpa, which sets the deadline")
	flags.StringVar(&f.received, "received", "", "the `date` of receipt, as 2026-01-31 (default today)")
	flags.StringVar(&f.request.IdentityCheck, "identity-check", "", "the `method` by which the person proved who they are")
	flags.BoolVar(&f.request.AwaitApproval, "await-approval", false, "start the clock, and do nothing until approved")
	flags.BoolVar(&f.request.ReadAll, "read-all", false, "read every file, whatever the index says")
	flags.BoolVar(&f.runJobs, "wait", false, "wait for the outcome")
	cmd.MarkFlagsOneRequired("id", "ids")
	cmd.MarkFlagsMutuallyExclusive("id", "ids")
	cmd.PreRun = func(*cobra.Command, []string) { f.runJobs = f.runJobs && !f.dryRun }
	return cmd
}

func eraseCommand() *cobra.Command {
	f := &filingFlags{request: api.SubjectRequest{Type: "erasure"}}
	cmd := f.command(&cobra.Command{
		Use: "erase (--id TYPE=VALUE … | --ids FILE)", Short: "Erase a person from every table and every old file",
		Example: "  govd erase --dir state --id email=ana@example.com --dry-run\n" +
			"  govd erase --dir state --id email=ana@example.com --id phone=+15550100 --wait",
	})
	cmd.Flags().BoolVar(&f.dryRun, "dry-run", false, "print the plan, and change nothing")
	return cmd
}

func requestFile() *cobra.Command {
	f := &filingFlags{}
	cmd := f.command(&cobra.Command{
		Use: "file [TYPE] (--id TYPE=VALUE … | --ids FILE)", Short: "File a request: " + strings.Join(requests.Types, ", "),
		Args: cobra.MaximumNArgs(1), ValidArgs: requests.Types,
		Example: "  govd request file access --dir state --id email=ana@example.com --wait\n" +
			"  govd request file rectification --dir state --id email=ana@example.com --set shop.customer.city=Porto\n" +
			"  govd request file --dir state --ids requests.csv",
	})
	cmd.Flags().StringVar(&f.request.Purpose, "to", "", "the `purpose` that an objection is to, or a restriction is limited to")
	cmd.Flags().StringArrayVar(&f.set, "set", nil, "a correction, as `TABLE.COLUMN=VALUE`; repeat it for more")
	cmd.Flags().StringArrayVar(&f.null, "set-null", nil, "a `TABLE.COLUMN` to correct to NULL")
	cmd.Flags().StringArrayVar(&f.old, "old", nil,
		"the wrong value that a correction replaces, as `TABLE.COLUMN=VALUE`; a list needs it")
	return cmd
}

func (f *filingFlags) lines(cmd *cobra.Command, c *client.Client, args []string) (lines []requestfile.Line, err error) {
	r, fixed := f.request, f.request.Type
	if len(args) > 0 {
		r.Type = strings.ToLower(args[0])
	}
	if f.received != "" {
		if r.Submitted, err = requests.ParseReceived(f.received); err != nil {
			return nil, usageError("--received takes a date such as 2026-01-31, or a time such as 2026-01-31T17:00:00-08:00")
		}
	}
	for _, text := range f.set {
		column, value, ok := strings.Cut(text, "=")
		if r.Corrections = append(r.Corrections, api.Correction{Column: column, Value: &value}); !ok {
			return nil, usageError("--set takes TABLE.COLUMN=VALUE")
		}
	}
	for _, column := range f.null {
		r.Corrections = append(r.Corrections, api.Correction{Column: column})
	}
	for _, text := range f.old {
		column, value, ok := strings.Cut(text, "=")
		i := slices.IndexFunc(r.Corrections, func(c api.Correction) bool { return c.Column == column && c.Old == nil })
		if !ok || i < 0 {
			return nil, usageError("--old takes TABLE.COLUMN=VALUE, for a column that --set or --set-null names")
		}
		r.Corrections[i].Old = &value
	}
	switch {
	case f.file == "" && r.Type == "":
		return nil, usageError("name the type of request: %s", strings.Join(requests.Types, ", "))
	case f.file == "":
		r.Identities, err = f.ids.parse()
		return []requestfile.Line{{SubjectRequest: r}}, err
	case r.Corrections != nil:
		return nil, usageError("a correction is for one person, named with --id")
	}
	content, err := os.ReadFile(f.file)
	if err != nil {
		return nil, err
	}
	lines, err = requestfile.Read(requestfile.File{Content: content, Encoding: f.encoding, Sheet: f.sheet}, r, func() ([]string, error) {
		var known api.IdentityTypes
		err := c.Call(cmd.Context(), http.MethodGet, "/api/v1/subjects/types", nil, &known)
		return known.Types, err
	})
	for _, line := range lines {
		if err == nil && line.Type == "" {
			err = fmt.Errorf("line %d: it has no type; add a column `type`, or name one in the command", line.Number)
		} else if err == nil && fixed != "" && line.Type != fixed {
			err = fmt.Errorf("line %d: it is no erasure; use `govd request file`", line.Number)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w; nothing was filed", f.file, err)
	}
	return lines, nil
}

var requestNumber = regexp.MustCompile(`(?s)^(?:request (\d+): )?(.*)`)

// atLine adds the file's line number to the server's refusal of one request.
func (f *filingFlags) atLine(lines []requestfile.Line, err error) error {
	problem := (*api.Problem)(nil)
	if f.file == "" || !errors.As(err, &problem) {
		return err
	}
	parts := requestNumber.FindStringSubmatch(problem.Detail)
	if n, _ := strconv.Atoi(parts[1]); n > 0 && n <= len(lines) || len(lines) == 1 && problem.Status == http.StatusBadRequest {
		return fmt.Errorf("%s: line %d: %s; nothing was filed", f.file, lines[max(n-1, 0)].Number, parts[2])
	}
	return err
}

// plan prints one person's plan in full, and those of several as a summary. JSON has each in full.
func (f *filingFlags) plan(cmd *cobra.Command, c *client.Client, lines []requestfile.Line) error {
	all, inFull := newSummary(), wantsJSON(cmd) || len(lines) == 1
	for i, line := range lines {
		var plan erasure.Report
		if err := c.Call(cmd.Context(), http.MethodPost, requestsPath+"/plan", line.SubjectRequest, &plan); err != nil {
			return f.atLine(lines[i:i+1], err)
		}
		if !inFull {
			all.add(fmt.Sprint("line ", line.Number), plan.Outcome(), &plan)
		} else if err := printPlan(cmd, &plan); err != nil {
			return err
		}
	}
	if inFull {
		return nil
	}
	return printPlans(cmd, all)
}

func (f *filingFlags) run(cmd *cobra.Command, c *client.Client, args []string) error {
	lines, err := f.lines(cmd, c, args)
	if err != nil {
		return err
	}
	if f.dryRun {
		return f.plan(cmd, c, lines)
	}
	var batch api.SubjectRequests
	for _, line := range lines {
		batch.Requests = append(batch.Requests, line.SubjectRequest)
	}
	var filed []requests.Request
	if err := c.Call(cmd.Context(), http.MethodPost, requestsPath+"/batch", batch, &filed); err != nil {
		return f.atLine(lines, err)
	}
	if !f.runJobs && f.url == "" {
		fmt.Fprintln(cmd.ErrOrStderr(), "Filed. A running `govd serve` carries it out; with none, run `govd request show ID --wait`.")
	}
	return follow(cmd, c, filed, f.runJobs)
}
