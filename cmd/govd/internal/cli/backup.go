package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/warehouse"
)

// with opens the state folder, calls use, and closes the folder.
func (f *folder) with(cmd *cobra.Command, use func(*warehouse.Warehouse) error) error {
	c, err := f.load()
	if err != nil {
		return err
	}
	w, err := warehouse.Open(cmd.Context(), options(f.dir, c))
	if err != nil {
		return err
	}
	err = use(w)
	tidy(cmd, w)
	return errors.Join(err, w.Close())
}

func backupCommand() *cobra.Command {
	var f folder
	cmd := &cobra.Command{Use: "backup FILE", Short: "Write the metastore and its wrapped keys to a new file", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return f.with(cmd, func(w *warehouse.Warehouse) error {
				err := w.Backup(cmd.Context(), args[0])
				if err == nil {
					fmt.Fprintf(cmd.ErrOrStderr(), "Wrote %s. The master key, the tables, the audit table, the erasure ledger "+
						"and the record of protections are not in it.\n", args[0])
				}
				return err
			})
		}}
	f.flags(cmd)
	return cmd
}

func restoreCommand() *cobra.Command {
	var f folder
	var replace bool
	cmd := &cobra.Command{Use: "restore FILE", Short: "Put a backup's metastore into a state folder, " +
		"and replay later erasures and protections", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			c, err := f.load()
			if err != nil {
				return err
			}
			if _, err := os.Stat(filepath.Join(f.dir, metastore.FileName)); err == nil && !replace {
				return fault.New(fault.AlreadyExists, "%s has a metastore. --replace discards it, "+
					"and with it every token, vault entry and grant newer than the backup.", f.dir)
			}
			restored, err := warehouse.Restore(cmd.Context(), options(f.dir, c), args[0])
			if err != nil {
				return err
			}
			for _, warning := range restored.Warnings {
				fmt.Fprintln(cmd.ErrOrStderr(), "govd: warning:", printable(warning))
			}
			fmt.Fprintf(cmd.ErrOrStderr(), "Restored the metastore of %s.\n", restored.Taken.Format(time.RFC3339))
			if restored.Closed != nil {
				fmt.Fprintln(cmd.ErrOrStderr(), "govd: warning:", printable(fault.From(restored.Closed).Error()))
			} else {
				fmt.Fprintln(cmd.ErrOrStderr(), "What was revoked, deactivated, masked, tagged, held or restricted since then still is.")
			}
			return nil
		}}
	f.flags(cmd)
	cmd.Flags().BoolVar(&replace, "replace", false, "discard the metastore that the folder has")
	return cmd
}

func reopenCommand() *cobra.Command {
	var f folder
	cmd := &cobra.Command{Use: "reopen", Short: "Serve again after a restore that found no record of later protections", Args: cobra.NoArgs,
		Example: "  govd reopen --dir state",
		RunE: func(cmd *cobra.Command, _ []string) error {
			return f.with(cmd, func(w *warehouse.Warehouse) error {
				err := w.Reopen(cmd.Context())
				if err == nil {
					fmt.Fprintln(cmd.ErrOrStderr(), "Open, with the grants, masks and holds that the metastore has now.")
				}
				return err
			})
		}}
	f.flags(cmd)
	return cmd
}

func migrateCommand() *cobra.Command {
	var f folder
	cmd := &cobra.Command{Use: "migrate",
		Short: "Move a state folder's tables to storage.root, and its metastore to metastore.url", Args: cobra.NoArgs,
		Example: "  govd migrate --dir state",
		RunE: func(cmd *cobra.Command, _ []string) error {
			c, err := f.load()
			if err == nil {
				err = warehouse.Migrate(cmd.Context(), options(f.dir, c))
			}
			if err == nil {
				fmt.Fprintln(cmd.ErrOrStderr(), "Moved. Each replica needs this configuration, the master key and the policies.")
			}
			return err
		}}
	f.flags(cmd)
	return cmd
}
