package cli

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/spf13/cobra"

	"github.com/govd/govd/cmd/govd/internal/client"
	"github.com/govd/govd/internal/keys"
	"github.com/govd/govd/internal/server/api"
)

func keyCommand() *cobra.Command {
	generate := &cobra.Command{Use: "generate", Short: "Print a new master key, for GOVD_MASTER_KEY",
		RunE: func(cmd *cobra.Command, _ []string) error {
			line := keys.NewMasterLine()
			return printResult(cmd, map[string]string{"master_key": strings.TrimSpace(line)}, line)
		}}
	rotate := new(target).command(&cobra.Command{Use: "rotate", Short: "Wrap every key under a new master key, while govd runs"},
		func(cmd *cobra.Command, c *client.Client, _ []string) error {
			var done api.MasterKeyRotation
			if err := c.Call(cmd.Context(), http.MethodPost, "/api/v1/master-keys", nil, &done); err != nil {
				return err
			}
			fmt.Fprintf(cmd.ErrOrStderr(),
				"Wrapped %d keys under the master key that is listed first. Keep a copy of it, and take a backup.\n"+
					"The keys after it open only older backups.\n", done.Rewrapped)
			if !done.Scrubbed {
				fmt.Fprintln(cmd.ErrOrStderr(),
					"govd: warning: until it is next emptied, the metastore's log still opens with the old key")
			}
			return printResult(cmd, done, "")
		})
	return group("key", "Make and rotate the master key", generate, rotate)
}
