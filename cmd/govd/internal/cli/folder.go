package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/govd/govd/audit"
	"github.com/govd/govd/erasure"
	"github.com/govd/govd/internal/config"
	"github.com/govd/govd/internal/engine/spark"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/keys"
	"github.com/govd/govd/internal/privacy/rights"
	"github.com/govd/govd/internal/storage/s3"
	"github.com/govd/govd/internal/warehouse"
)

// flushTimeout bounds what a command does for the audit table before it exits.
const flushTimeout = 30 * time.Second

// folder is a state folder that flags name, and once loaded, its configuration.
type folder struct {
	dir, file string
	config    config.Config
}

func (f *folder) flags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.dir, "dir", "", "state `folder` (or GOVD_DIR)")
	cmd.Flags().StringVar(&f.file, "config", "", "configuration `file` (or GOVD_CONFIG; default govd.yaml in the state folder)")
}

func (f *folder) load() (err error) {
	if f.dir = cmp.Or(f.dir, os.Getenv("GOVD_DIR")); f.dir == "" {
		return usageError("name the state folder with --dir")
	}
	f.config, err = config.Load(f.dir, cmp.Or(f.file, os.Getenv("GOVD_CONFIG")), os.Getenv)
	return err
}

// onFolder gives cmd the flags of a state folder, and runs it with that folder loaded.
func onFolder(cmd *cobra.Command, run func(*cobra.Command, *folder, []string) error) *cobra.Command {
	f := &folder{}
	f.flags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := f.load(); err != nil {
			return err
		}
		return run(cmd, f, args)
	}
	return cmd
}

// with opens the state folder, calls use, and closes the folder. Before closing, it brings the audit table and its
// checkpoint up to date, since there may be no server to do that. The events are durable either way, so a failure of
// that is only a warning.
func (f *folder) with(cmd *cobra.Command, open func(context.Context, warehouse.Options) (*warehouse.Warehouse, error),
	use func(*warehouse.Warehouse) error) error {
	w, err := open(cmd.Context(), f.options())
	if err != nil {
		return err
	}
	err = use(w)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(cmd.Context()), flushTimeout)
	defer cancel()
	if err := cmp.Or(w.Audit.Flush(ctx), w.Audit.Publish(ctx), w.Audit.Compact(ctx)); err != nil {
		fmt.Fprintln(cmd.ErrOrStderr(), "govd: warning: the audit table is not up to date:", fault.From(err))
	}
	return errors.Join(err, w.Close())
}

func (f *folder) options() warehouse.Options {
	c := f.config
	return warehouse.Options{
		Dir: f.dir, Master: keys.Master{File: string(c.MasterKeyFile), Text: os.Getenv("GOVD_MASTER_KEY")},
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
		GovernedBytes: int64(c.Storage.GovernedFilesSize),
		Spark: spark.Config{URL: c.Engine.SparkURL, Folder: string(c.Engine.SparkFolder), Above: int64(c.Engine.SparkAbove),
			Scheme: c.Engine.SparkScheme},
		Audit: audit.Options{Checkpoints: string(c.Audit.Checkpoints), CheckpointEvery: c.Audit.CheckpointEvery,
			RetainDays: c.Audit.RetainDays, MaxBacklog: c.Audit.MaxBacklog},
	}
}
