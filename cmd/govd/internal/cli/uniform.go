package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// makeUniform gives each command under cmd its examples, --format json and completions.
func makeUniform(cmd *cobra.Command) {
	for _, sub := range cmd.Commands() {
		makeUniform(sub)
	}
	path := strings.TrimPrefix(cmd.CommandPath(), "govd ")
	if cmd.HasSubCommands() {
		return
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

// addFormat adds --format to a command. With JSON, a command that succeeds without output prints {"ok":true}.
func addFormat(cmd *cobra.Command) {
	new(reportFormat).add(cmd)
	run := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !wantsJSON(cmd) || cmd.Name() == "tail" {
			return run(cmd, args)
		}
		out := &watched{Writer: cmd.OutOrStdout()}
		cmd.SetOut(out)
		if err := run(cmd, args); err != nil || out.used {
			return err
		}
		_, err := fmt.Fprintln(out, `{"ok":true}`)
		return err
	}
}

type watched struct {
	io.Writer
	used bool
}

func (w *watched) Write(content []byte) (int, error) {
	w.used = true
	return w.Writer.Write(content)
}

func wantsJSON(cmd *cobra.Command) bool {
	chosen, ok := cmd.Flags().Lookup("format").Value.(*reportFormat)
	return ok && chosen.json
}

// narration is where a command reports its progress: standard output, or standard error if JSON was asked for.
func narration(cmd *cobra.Command) io.Writer {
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
