package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// addConventions gives each command under cmd its examples, --format json and completions. A command takes no
// arguments unless it says so.
func addConventions(cmd *cobra.Command) {
	for _, sub := range cmd.Commands() {
		addConventions(sub)
	}
	path := strings.TrimPrefix(cmd.CommandPath(), "govd ")
	if cmd.HasSubCommands() {
		return
	}
	if cmd.Args == nil {
		cmd.Args = cobra.NoArgs
	}
	for _, arguments := range examples[path] {
		cmd.Example = strings.TrimPrefix(cmd.Example+"\n  "+strings.TrimSpace(cmd.CommandPath()+" "+arguments), "\n")
	}
	if cmd.Flags().Lookup("format") == nil && path != "serve" {
		addFormat(cmd)
	}
	// These calls fail only for a command that lacks the flag.
	_ = cmd.MarkFlagDirname("dir")
	_ = cmd.RegisterFlagCompletionFunc("format", func(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
		usage := cmd.Flags().Lookup("format").Usage
		return slices.DeleteFunc([]string{"table", "text", "csv", "json",
			"html"}, func(f string) bool { return !strings.Contains(usage, f) }), cobra.ShellCompDirectiveNoFileComp
	})
}

// reportFormat is the flag that picks text or JSON.
type reportFormat struct{ json bool }

func (*reportFormat) Type() string   { return "format" }
func (*reportFormat) String() string { return "" }

func (f *reportFormat) Set(name string) error {
	if f.json = name == "json"; !f.json && name != "text" && name != "table" {
		return errors.New("the formats are text and json")
	}
	return nil
}

// addFormat adds --format to a command. With JSON, a command that succeeds without output prints {"ok":true}.
func addFormat(cmd *cobra.Command) {
	cmd.Flags().Var(new(reportFormat), "format", "text or json")
	run := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !wantsJSON(cmd) || cmd.Name() == "tail" {
			return run(cmd, args)
		}
		out := &usedWriter{Writer: cmd.OutOrStdout()}
		cmd.SetOut(out)
		if err := run(cmd, args); err != nil || out.used {
			return err
		}
		_, err := fmt.Fprintln(out, `{"ok":true}`)
		return err
	}
}

type usedWriter struct {
	io.Writer
	used bool
}

func (w *usedWriter) Write(content []byte) (int, error) {
	w.used = true
	return w.Writer.Write(content)
}

func wantsJSON(cmd *cobra.Command) bool {
	chosen, ok := cmd.Flags().Lookup("format").Value.(*reportFormat)
	return ok && chosen.json
}

// confirm returns err. If that is nil, it first tells the user what was done.
func confirm(cmd *cobra.Command, err error, format string, args ...any) error {
	if err == nil {
		fmt.Fprintf(cmd.ErrOrStderr(), format+"\n", args...)
	}
	return err
}

// progressOutput is where a command reports its progress: standard output, or standard error if JSON was asked for.
func progressOutput(cmd *cobra.Command) io.Writer {
	if wantsJSON(cmd) {
		return cmd.ErrOrStderr()
	}
	return cmd.OutOrStdout()
}

// printResult writes a command's result as a line of JSON if that was asked for, and else the text.
func printResult(cmd *cobra.Command, value any, text string) error {
	if wantsJSON(cmd) {
		return json.NewEncoder(cmd.OutOrStdout()).Encode(value)
	}
	_, err := fmt.Fprint(cmd.OutOrStdout(), text)
	return err
}
