package cli

import (
	"cmp"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/govd/govd/cmd/govd/internal/client"
	"github.com/govd/govd/internal/warehouse"
)

// target is the flags that say which govd a command talks to.
type target struct {
	folder
	url, as, purpose string
	// runJobs makes a command that runs on a state folder also run the background jobs.
	runJobs bool
}

// command gives cmd the flags, and runs it with a client.
func (t *target) command(cmd *cobra.Command, run func(*cobra.Command, *client.Client, []string) error) *cobra.Command {
	t.flags(cmd)
	cmd.Flags().StringVar(&t.url, "url", "", "server's `URL` (or GOVD_URL), with the token in GOVD_TOKEN")
	cmd.Flags().StringVar(&t.as, "as", "", "with --dir, the `user` to act as (default admin)")
	cmd.Flags().StringVar(&t.purpose, "purpose", "", "what the request is for, for policies and the audit log")
	cmd.MarkFlagsMutuallyExclusive("url", "dir")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		connect := t.inProcess
		if t.dir == "" {
			t.url = cmp.Or(t.url, os.Getenv("GOVD_URL"))
		}
		if t.url != "" {
			connect = t.remote
		} else if t.dir == "" && os.Getenv("GOVD_DIR") == "" {
			return usageError("name a server with --url, or a state folder with --dir")
		}
		return connect(cmd, func(c *client.Client) error {
			c.Purpose = t.purpose
			if screen := cmd.ErrOrStderr(); isTerminal(screen) && cmd.Name() != "tail" {
				c.Transport = client.Progress{RoundTripper: c.Transport, Terminal: screen, After: 3 * time.Second}
			}
			return run(cmd, c, args)
		})
	}
	return cmd
}

func (t *target) remote(cmd *cobra.Command, run func(*client.Client) error) error {
	u, err := url.Parse(t.url)
	token := strings.TrimSpace(os.Getenv("GOVD_TOKEN"))
	switch {
	case err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https":
		return usageError("--url must look like https://HOST:PORT")
	case t.as != "":
		return usageError("--as works only with --dir; over a network, the token says who you are")
	case token == "":
		return usageError("--url needs a token in GOVD_TOKEN")
	}
	if ip, _ := netip.ParseAddr(u.Hostname()); u.Scheme == "http" && !ip.IsLoopback() && u.Hostname() != "localhost" {
		fmt.Fprintln(cmd.ErrOrStderr(), "govd: warning: the token crosses the network in clear; use https")
	}
	return run(&client.Client{Transport: http.DefaultTransport, URL: t.url, Token: token})
}

func (t *target) inProcess(cmd *cobra.Command, run func(*client.Client) error) error {
	if err := t.load(); err != nil {
		return err
	}
	return t.with(cmd, warehouse.Open, func(w *warehouse.Warehouse) error {
		who, err := w.Directory.Lookup(cmd.Context(), w.DB, cmp.Or(t.as, warehouse.Admin))
		if err != nil {
			return err
		}
		if t.runJobs {
			defer w.Start(cmd.Context())()
		}
		return run(client.InProcess(newAPI(w, t.config).As(who.ID)))
	})
}

// isTerminal reports whether a command's input or output is one.
func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// calls is a command that makes one call to the API, and prints the reply: as JSON if that was asked for, and
// otherwise as text spells it. In route, such as "GET /tokens/{id}", {id} stands for the command's argument.
func calls[Reply any](cmd *cobra.Command, route string, body any, text func(Reply) string) *cobra.Command {
	return new(target).command(cmd, func(cmd *cobra.Command, c *client.Client, args []string) error {
		method, path, _ := strings.Cut(strings.Replace(route, "{id}", url.PathEscape(strings.Join(args, "")), 1), " ")
		var reply Reply
		if err := c.Call(cmd.Context(), method, "/api/v1"+path, body, &reply); err != nil {
			return err
		}
		return printResult(cmd, reply, text(reply))
	})
}
