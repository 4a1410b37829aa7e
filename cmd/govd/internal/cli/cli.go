// Package cli is govd's command line. Each command has a function that returns it, and Run lists those functions.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/server/api"
	"github.com/govd/govd/internal/version"
	"github.com/govd/govd/policy"
)

// The exit statuses besides 0.
const (
	statusFailed  = 1
	statusUsage   = 2
	statusPartial = 3
	statusChanges = 4
)

// exit is an error that carries its own exit status.
type exit struct {
	status int
	error
}

func (e exit) Unwrap() error { return e.error }

func usageError(format string, args ...any) error {
	return exit{statusUsage, fmt.Errorf(format, args...)}
}

// Run carries out a command line, and returns the exit status.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := group("govd", "Govern Delta Lake tables: identity, access, erasure and audit",
		initCommand(), serveCommand(), demoCommand(), sqlCommand(), loadCommand(), discoverCommand(),
		pipelineCommand(), eraseCommand(), requestCommand(), findCommand(), certificateCommand(),
		tokenCommand(), keyCommand(), backupCommand(), restoreCommand(), reopenCommand(),
		exportCommand(), planCommand(), applyCommand(),
		migrateCommand(), auditCommand(), policyCommand(), versionCommand())
	root.SilenceErrors, root.SilenceUsage, root.Version = true, true, version.String()
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	addConventions(root)
	started := false
	markStart(root, &started)
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	outcome := exit{statusFailed, err}
	if !errors.As(err, &outcome) && !started {
		outcome.status = statusUsage
	}
	if !errors.Is(err, syscall.EPIPE) {
		reportFailure(stderr, err)
	}
	if outcome.status == statusUsage {
		fmt.Fprintf(stderr, "See `%s --help`.\n", cmd.CommandPath())
	}
	return outcome.status
}

// markStart sets *started when a command's RunE begins. Any error before that is a usage error.
func markStart(cmd *cobra.Command, started *bool) {
	if run := cmd.RunE; run != nil {
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			*started = true
			return run(cmd, args)
		}
	}
	for _, sub := range cmd.Commands() {
		markStart(sub, started)
	}
}

func reportFailure(w io.Writer, err error) {
	if coded := (*fault.Error)(nil); errors.As(err, &coded) {
		err = api.ProblemOf(coded)
	}
	lines := strings.Split(err.Error(), "\n")
	for i := range lines {
		lines[i] = printable(lines[i])
	}
	fmt.Fprintln(w, "govd:", strings.Join(lines, "\n"))
}

// group is a command that only holds others.
func group(name, summary string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: name, Short: summary, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
		fmt.Fprint(cmd.ErrOrStderr(), cmd.UsageString())
		return usageError("name a command")
	}}
	// With this, the error for a mistyped command names the command, and not its first flag.
	cmd.FParseErrWhitelist.UnknownFlags = true
	cmd.AddCommand(commands...)
	return cmd
}

func versionCommand() *cobra.Command {
	return &cobra.Command{Use: "version", Short: "Print the version", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return printResult(cmd, map[string]string{"version": version.String(), "go": runtime.Version()}, "govd "+version.String()+"\n")
		}}
}

func policyCommand() *cobra.Command {
	return group("policy", "Work on your own Rego", &cobra.Command{
		Use: "test [DIR]", Short: "Compile a folder of Rego and run its tests, as loading it would", Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return policy.Test(cmd.Context(), append(args, ".")[0], progressOutput(cmd))
		},
	})
}
