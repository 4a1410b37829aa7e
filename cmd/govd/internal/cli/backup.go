package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/warehouse"
)

func backupCommand() *cobra.Command {
	return onFolder(&cobra.Command{Use: "backup FILE", Short: "Write the metastore and its wrapped keys to a new file",
		Args: cobra.ExactArgs(1)}, func(cmd *cobra.Command, f *folder, args []string) error {
		err := f.with(cmd, warehouse.Open, func(w *warehouse.Warehouse) error { return w.Backup(cmd.Context(), args[0]) })
		return confirm(cmd, err, "Wrote %s. The master key, the tables, the audit table, the erasure ledger "+
			"and the record of protections are not in it.", args[0])
	})
}

func restoreCommand() *cobra.Command {
	var replace bool
	cmd := onFolder(&cobra.Command{Use: "restore FILE", Args: cobra.ExactArgs(1),
		Short: "Put a backup's metastore into a state folder, and replay later erasures and protections",
	}, func(cmd *cobra.Command, f *folder, args []string) error {
		if _, err := os.Stat(filepath.Join(f.dir, metastore.FileName)); err == nil && !replace {
			return fault.New(fault.AlreadyExists, "%s has a metastore. --replace discards it, "+
				"and with it every token, vault entry and grant newer than the backup.", f.dir)
		}
		restored, err := warehouse.Restore(cmd.Context(), f.options(), args[0])
		if err != nil {
			return err
		}
		for _, warning := range restored.Warnings {
			fmt.Fprintln(cmd.ErrOrStderr(), "govd: warning:", printable(warning))
		}
		last := "What was revoked, deactivated, masked, tagged, held or restricted since then still is."
		if restored.Closed != nil {
			last = "govd: warning: " + printable(fault.From(restored.Closed).Error())
		}
		return confirm(cmd, nil, "Restored the metastore of %s.\n%s", restored.Taken.Format(time.RFC3339), last)
	})
	cmd.Flags().BoolVar(&replace, "replace", false, "discard the metastore that the folder has")
	return cmd
}

func reopenCommand() *cobra.Command {
	return onFolder(&cobra.Command{Use: "reopen", Short: "Serve again after a restore that found no record of later protections",
		Example: "  govd reopen --dir state"}, func(cmd *cobra.Command, f *folder, _ []string) error {
		err := f.with(cmd, warehouse.Open, func(w *warehouse.Warehouse) error { return w.Reopen(cmd.Context()) })
		return confirm(cmd, err, "Open, with the grants, masks and holds that the metastore has now.")
	})
}

func migrateCommand() *cobra.Command {
	return onFolder(&cobra.Command{Use: "migrate", Example: "  govd migrate --dir state",
		Short: "Move a state folder's tables to storage.root, and its metastore to metastore.url",
	}, func(cmd *cobra.Command, f *folder, _ []string) error {
		err := warehouse.Migrate(cmd.Context(), f.options())
		return confirm(cmd, err, "Moved. Each replica needs this configuration, the master key and the policies.")
	})
}
