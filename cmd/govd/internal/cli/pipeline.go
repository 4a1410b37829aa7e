package cli

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/govd/govd/cmd/govd/internal/client"
	"github.com/govd/govd/internal/sql/syntax"
)

func pipelineCommand() *cobra.Command {
	var full bool
	run := pipelineStatement("run NAME", "Bring a pipeline's tables up to date", 1,
		func(name syntax.Name, _ []string, _ *sqlSession) (string, error) {
			return "REFRESH PIPELINE " + name.String() + map[bool]string{true: " FULL"}[full], nil
		})
	run.Flags().BoolVar(&full, "full", false, "empty the tables, and read every source from its start")
	return group("pipeline", "Declare and run pipelines", createPipelineCommand(), run,
		pipelineStatement("events NAME", "Print a pipeline's event log", 1,
			func(name syntax.Name, _ []string, _ *sqlSession) (string, error) {
				return "SELECT * EXCEPT (seq, pipeline) FROM event_log(" + syntax.QuoteString(name.String()) + ") ORDER BY seq", nil
			}),
		pipelineStatement("list", "List the pipelines", 0,
			func(syntax.Name, []string, *sqlSession) (string, error) { return "SHOW PIPELINES", nil }))
}

// pipelineStatement is a command that runs one statement about the pipeline that it names first.
func pipelineStatement(use, summary string, arguments int,
	spell func(syntax.Name, []string, *sqlSession) (string, error)) *cobra.Command {
	con := &sqlSession{format: "table"}
	cmd := new(target).command(&cobra.Command{Use: use, Short: summary, Args: cobra.ExactArgs(arguments)},
		func(cmd *cobra.Command, c *client.Client, args []string) (err error) {
			var name syntax.Name
			if arguments > 0 {
				if name, err = syntax.ParseName(args[0]); err != nil {
					return usageError("a pipeline's name looks like shop.nightly")
				}
			}
			con.client, con.out = c, cmd.OutOrStdout()
			sql, err := spell(name, args, con)
			if err != nil {
				return err
			}
			return con.run(cmd.Context(), sql)
		})
	cmd.Flags().Var(&con.format, "format", "table, csv or json")
	return cmd
}

func createPipelineCommand() *cobra.Command {
	var every, cron, maintain, encoding string
	var continuous bool
	var retries int
	var settings []string
	cmd := pipelineStatement("create NAME FILE", "Create or replace a pipeline from a file of SQL",
		2, func(name syntax.Name, args []string, con *sqlSession) (string, error) {
			script, err := readScript(args[1], encoding, settings)
			text, _ := json.Marshal(script) // a string cannot fail
			con.next.Parameters = map[string]json.RawMessage{"script": text}
			sql := "CREATE OR REPLACE PIPELINE " + name.String()
			switch {
			case continuous:
				sql += " CONTINUOUS"
			case cron != "":
				sql += " SCHEDULE CRON " + syntax.QuoteString(cron)
			case every != "":
				sql += " SCHEDULE EVERY " + every
			}
			if maintain != "" {
				sql += " MAINTAIN EVERY " + maintain
			}
			return fmt.Sprintf("%s RETRIES %d AS :script", sql, retries), err
		})
	cmd.Flags().StringVar(&every, "every", "", "run at this `period`, such as '15 minutes'")
	cmd.Flags().StringVar(&cron, "cron", "", "run at these `times`, in UTC, such as '30 2 * * *'")
	cmd.Flags().BoolVar(&continuous, "continuous", false, "run again two seconds after each run")
	cmd.Flags().StringVar(&maintain, "maintain", "", "run OPTIMIZE and VACUUM at this `period`, such as '1 day'")
	cmd.Flags().IntVar(&retries, "retries", 2, "how often a scheduled run that fails is tried again")
	cmd.Flags().StringArrayVar(&settings, "set", nil, "`NAME=VALUE`: the text that ${NAME} stands for in the file")
	cmd.Flags().StringVar(&encoding, "encoding", "", encodingUsage)
	cmd.MarkFlagsMutuallyExclusive("every", "cron", "continuous")
	return cmd
}

var setting = regexp.MustCompile(`\$\{[\w.]+\}`)

func readScript(path, encoding string, settings []string) (string, error) {
	text, err := readText(path, encoding)
	return setting.ReplaceAllStringFunc(text, func(found string) string {
		for _, pair := range settings {
			if value, ok := strings.CutPrefix(pair, found[2:len(found)-1]+"="); ok {
				return value
			}
		}
		err = usageError("the file uses %s; give it a value with --set", found)
		return ""
	}), err
}
