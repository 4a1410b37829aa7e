package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/govd/govd/audit"
	"github.com/govd/govd/cmd/govd/internal/client"
	"github.com/govd/govd/erasure"
	"github.com/govd/govd/internal/config"
	"github.com/govd/govd/internal/engine/spark"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/keys"
	"github.com/govd/govd/internal/privacy/rights"
	"github.com/govd/govd/internal/storage/s3"
	"github.com/govd/govd/internal/warehouse"
)

// tidyTimeout bounds what a command does for the audit table before it exits.
const tidyTimeout = 30 * time.Second

// folder is the flags that name a state folder.
type folder struct{ dir, file string }

func (f *folder) flags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.dir, "dir", "", "state `folder` (or GOVD_DIR)")
	cmd.Flags().StringVar(&f.file, "config", "", "configuration `file` (or GOVD_CONFIG; default govd.yaml in the state folder)")
}

func (f *folder) load() (config.Config, error) {
	if f.dir = cmp.Or(f.dir, os.Getenv("GOVD_DIR")); f.dir == "" {
		return config.Config{}, wrongCall("name the state folder with --dir")
	}
	return config.Load(f.dir, cmp.Or(f.file, os.Getenv("GOVD_CONFIG")), os.Getenv)
}

// target is the flags that say which govd a command talks to.
type target struct {
	folder
	url, as, purpose string
	// work makes a command that runs on a state folder also run the background jobs.
	work bool
}

// command gives cmd the flags, and runs it with a client.
func (t *target) command(cmd *cobra.Command, run func(*cobra.Command, *client.Client, []string) error) *cobra.Command {
	t.flags(cmd)
	cmd.Flags().StringVar(&t.url, "url", "", "server's `URL` (or GOVD_URL), with the token in GOVD_TOKEN")
	cmd.Flags().StringVar(&t.as, "as", "", "with --dir, the `user` to act as (default admin)")
	cmd.Flags().StringVar(&t.purpose, "purpose", "", "what the request is for, for policies and the audit log")
	cmd.MarkFlagsMutuallyExclusive("url", "dir")
	if cmd.Args == nil {
		cmd.Args = cobra.NoArgs
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		connect := t.inProcess
		if t.dir == "" {
			t.url = cmp.Or(t.url, os.Getenv("GOVD_URL"))
		}
		if t.url != "" {
			connect = t.remote
		} else if t.dir == "" && os.Getenv("GOVD_DIR") == "" {
			return wrongCall("name a server with --url, or a state folder with --dir")
		}
		return connect(cmd, func(c *client.Client) error {
			c.Purpose = t.purpose
			if screen, ok := cmd.ErrOrStderr().(*os.File); ok && term.IsTerminal(int(screen.Fd())) && cmd.Name() != "tail" {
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
		return wrongCall("--url must look like https://HOST:PORT")
	case t.as != "":
		return wrongCall("--as works only with --dir; over a network, the token says who you are")
	case token == "":
		return wrongCall("--url needs a token in GOVD_TOKEN")
	}
	if ip, _ := netip.ParseAddr(u.Hostname()); u.Scheme == "http" && !ip.IsLoopback() && u.Hostname() != "localhost" {
		fmt.Fprintln(cmd.ErrOrStderr(), "govd: warning: the token crosses the network in clear; use https")
	}
	return run(&client.Client{Transport: http.DefaultTransport, URL: t.url, Token: token})
}

func (t *target) inProcess(cmd *cobra.Command, run func(*client.Client) error) (err error) {
	c, err := t.load()
	if err != nil {
		return err
	}
	w, err := warehouse.Open(cmd.Context(), options(t.dir, c))
	if err != nil {
		return err
	}
	defer func() {
		tidy(cmd, w)
		err = errors.Join(err, w.Close())
	}()
	who, err := w.Directory.Lookup(cmd.Context(), w.DB, cmp.Or(t.as, warehouse.Admin))
	if err != nil {
		return err
	}
	if t.work {
		defer w.Start(cmd.Context())()
	}
	return run(client.InProcess(newAPI(w, c).As(who.ID)))
}

// tidy flushes and compacts the audit table, and publishes its newest checkpoint, since there may be no server
// running to do that. The events are durable either way, so a failure is only a warning.
func tidy(cmd *cobra.Command, w *warehouse.Warehouse) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(cmd.Context()), tidyTimeout)
	defer cancel()
	if err := cmp.Or(w.Audit.Flush(ctx), w.Audit.Publish(ctx), w.Audit.Compact(ctx)); err != nil {
		fmt.Fprintln(cmd.ErrOrStderr(), "govd: warning: the audit table is not up to date:", fault.From(err))
	}
}

func options(dir string, c config.Config) warehouse.Options {
	return warehouse.Options{
		Dir: dir, Master: keys.Master{File: string(c.MasterKeyFile), Text: os.Getenv("GOVD_MASTER_KEY")},
		PolicyDir: string(c.Policies), Issuers: c.Issuers, StatementTimeout: c.Limits.StatementTimeout,
		MemoryLimit: int64(c.Engine.MemoryLimit), Threads: c.Engine.Threads,
		Erasure: erasure.Options{Ledger: string(c.Erasure.Ledger),
			ApprovalAbove: c.Erasure.ApprovalAbove, ConsumerGrace: c.Erasure.ConsumerGrace,
			StatementWait: c.Erasure.StatementWait, StrayWait: c.Erasure.StrayWait},
		Privacy: rights.Options{ExportLifetime: c.Privacy.ExportLifetime,
			RetentionEvery: c.Privacy.RetentionEvery, StatementWait: c.Erasure.StatementWait},
		SecondApproval: c.Privacy.SecondApproval, Notices: c.Endpoints(),
		MetastoreURL: c.Metastore.URL, Root: string(c.Storage.Root),
		S3: s3.Options{Endpoint: c.Storage.S3Endpoint, Region: c.Storage.S3Region}, CacheBytes: int64(c.Storage.CacheSize),
		Spark: spark.Config{URL: c.Engine.SparkURL, Folder: string(c.Engine.SparkFolder), Above: int64(c.Engine.SparkAbove)},
		Audit: audit.Options{Checkpoints: string(c.Audit.Checkpoints), CheckpointEvery: c.Audit.CheckpointEvery,
			RetainDays: c.Audit.RetainDays, MaxBacklog: c.Audit.MaxBacklog},
	}
}
