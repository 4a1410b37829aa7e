package cli

import (
	"bufio"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/spf13/cobra"

	"github.com/govd/govd/cmd/govd/internal/client"
	"github.com/govd/govd/internal/formats/charset"
	"github.com/govd/govd/internal/governance/rules"
	"github.com/govd/govd/internal/server/api"
)

const rulesPath = "/api/v1/rules"

func exportCommand() *cobra.Command {
	var catalogs, schemas []string
	cmd := new(target).command(&cobra.Command{Use: "export", Short: "Print the rules in force as a governance file"},
		func(cmd *cobra.Command, c *client.Client, _ []string) error {
			var exported api.ExportedRules
			scope := url.Values{"catalog": catalogs, "schema": schemas}
			if err := c.Call(cmd.Context(), http.MethodGet, rulesPath+"?"+scope.Encode(), nil, &exported); err != nil {
				return err
			}
			return printResult(cmd, exported, exported.File)
		})
	cmd.Flags().StringArrayVar(&catalogs, "catalog", nil, "a `catalog` to export, in place of the whole metastore")
	cmd.Flags().StringArrayVar(&schemas, "schema", nil, "a `schema` to export, in place of the whole metastore")
	return cmd
}

// governanceFile is the flags that name a governance file.
type governanceFile struct {
	path, encoding string
	variables      []string
}

// command gives cmd the flags, and runs it with the file.
func (g *governanceFile) command(cmd *cobra.Command, run func(*cobra.Command, *client.Client, api.GovernanceFile) error) *cobra.Command {
	new(target).command(cmd, func(cmd *cobra.Command, c *client.Client, _ []string) (err error) {
		file := api.GovernanceFile{Variables: map[string]string{}}
		for _, pair := range g.variables {
			name, value, ok := strings.Cut(pair, "=")
			if file.Variables[name] = value; !ok {
				return usageError("--set takes NAME=VALUE")
			}
		}
		if g.path == "-" {
			file.File, err = charset.ReadAll(cmd.InOrStdin(), g.encoding)
		} else {
			file.File, err = readText(g.path, g.encoding)
		}
		if err != nil {
			return err
		}
		return run(cmd, c, file)
	})
	cmd.Flags().StringVarP(&g.path, "file", "f", "", "the governance `file`, or - for standard input")
	cmd.Flags().StringVar(&g.encoding, "encoding", "", encodingUsage)
	cmd.Flags().StringArrayVar(&g.variables, "set", nil, "`NAME=VALUE`: the text that :NAME stands for")
	_ = cmd.MarkFlagRequired("file") // the flag exists
	return cmd
}

func planCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "plan -f FILE", Short: "Print what applying a governance file would change; exit with 4 if anything"}
	return new(governanceFile).command(cmd, func(cmd *cobra.Command, c *client.Client, file api.GovernanceFile) error {
		var plan rules.Plan
		if err := c.Call(cmd.Context(), http.MethodPost, rulesPath+"/plan", file, &plan); err != nil {
			return err
		}
		if err := printResult(cmd, plan, planText(plan)); err != nil || len(plan.Changes) == 0 {
			return err
		}
		return exit{statusChanges, errors.New("the rules in force differ from the file; nothing was changed")}
	})
}

func applyCommand() *cobra.Command {
	var yes bool
	flags := new(governanceFile)
	cmd := &cobra.Command{Use: "apply -f FILE", Short: "Make all of a governance file's changes or none, after asking"}
	flags.command(cmd, func(cmd *cobra.Command, c *client.Client, file api.GovernanceFile) (err error) {
		var plan rules.Plan
		text := ""
		switch {
		case yes:
			err = c.Call(cmd.Context(), http.MethodPost, rulesPath+"/apply", file, &plan)
			text = planText(plan)
		case flags.path == "-":
			err = usageError("the file takes up standard input, so govd cannot ask; add --yes")
		default:
			plan, err = applyAfterAsking(cmd, c, file)
		}
		if err != nil {
			return err
		}
		if err = printResult(cmd, plan, text); len(plan.Changes) == 0 {
			return err
		}
		return confirm(cmd, err, "Applied.")
	})
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	return cmd
}

// applyAfterAsking applies only a plan that the user has seen and agreed to. If it changes meanwhile, it asks again.
func applyAfterAsking(cmd *cobra.Command, c *client.Client, file api.GovernanceFile) (rules.Plan, error) {
	for answers := bufio.NewScanner(cmd.InOrStdin()); ; {
		var plan, applied rules.Plan
		if err := c.Call(cmd.Context(), http.MethodPost, rulesPath+"/plan", file, &plan); err != nil {
			return plan, err
		}
		if _, err := fmt.Fprint(progressOutput(cmd), planText(plan)); err != nil || len(plan.Changes) == 0 {
			return plan, err
		}
		fmt.Fprint(cmd.ErrOrStderr(), "Apply these changes? [y/N] ")
		answered := make(chan bool, 1)
		go func() { answered <- answers.Scan() }()
		select {
		case <-cmd.Context().Done():
			return plan, errors.New("nothing was applied")
		case ok := <-answered:
			if !ok {
				fmt.Fprintln(cmd.ErrOrStderr())
				return plan, errors.New("nothing was applied, since there was no answer; add --yes to apply without asking")
			}
		}
		if answer := strings.ToLower(strings.TrimSpace(answers.Text())); answer != "y" && answer != "yes" {
			return plan, errors.New("nothing was applied")
		}
		file.Digest = plan.Digest
		err := c.Call(cmd.Context(), http.MethodPost, rulesPath+"/apply", file, &applied)
		if p := (*api.Problem)(nil); !errors.As(err, &p) || p.Detail != rules.ErrChanged.Error() {
			return applied, err
		}
		fmt.Fprintln(cmd.ErrOrStderr(), "The plan has changed since it was shown, and nothing was applied. It is now:")
	}
}

// planText spells a plan as a diff, followed by its effect on people.
func planText(plan rules.Plan) string {
	if len(plan.Changes) == 0 {
		return "No changes.\n"
	}
	var out strings.Builder
	lines := func(mark, text string) {
		for line := range strings.Lines(text) {
			out.WriteString(mark + printable(strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "  ")) + "\n")
		}
	}
	var added, removed int
	for i, c := range plan.Changes {
		if i == 0 || c.Object != plan.Changes[i-1].Object {
			lines("", c.Object)
		}
		lines("- ", c.Before)
		lines("+ ", c.After)
		if c.Before == "" {
			added++
		} else if c.After == "" {
			removed++
		}
	}
	out.WriteString("\nSight of personal columns:\n")
	for _, s := range plan.Sight {
		lines("  ", fmt.Sprintf("%s: %s", strings.ToUpper(s.Effect), strings.Join(s.Principals, ", ")))
		lines("    ", fmt.Sprintf("%s -> %s", s.Before, s.After))
		lines("      ", strings.Join(s.Columns, "\n"))
	}
	if plan.Withheld {
		out.WriteString("  It also changes in tables that are not listed, since you do not manage them.\n")
	} else if len(plan.Sight) == 0 {
		out.WriteString("  Nobody gains or loses any.\n")
	}
	fmt.Fprintf(&out, "\n%d to add, %d to change, %d to remove.\n", added, len(plan.Changes)-added-removed, removed)
	return out.String()
}
