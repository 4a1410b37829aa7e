// Command govd governs Delta Lake tables. Run `govd help` for its commands.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/govd/govd/cmd/govd/internal/cli"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second signal ends the process at once.
	context.AfterFunc(ctx, stop)
	// Ignoring these signals turns them into errors that get audited: SIGPIPE from a reader that goes away, as `head`
	// does, and SIGXFSZ from a file size limit, which is fatal on the engine's threads.
	signal.Ignore(syscall.SIGPIPE, syscall.SIGXFSZ)
	os.Exit(cli.Run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
