package cli

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/govd/govd/cmd/govd/internal/client"
	"github.com/govd/govd/cmd/govd/internal/demo"
	"github.com/govd/govd/internal/config"
	"github.com/govd/govd/internal/server/console"
	"github.com/govd/govd/internal/warehouse"
)

func demoCommand() *cobra.Command {
	var dir string
	var thenServe bool
	c := config.Default()
	c.Log = config.Log{Format: "text", Level: "warn"}
	cmd := &cobra.Command{Use: "demo", Short: "Tell the whole story on made-up data, checking each step",
		RunE: func(cmd *cobra.Command, _ []string) error {
			scratch, err := os.MkdirTemp("", "govd-demo-")
			if err != nil {
				return err
			}
			defer os.RemoveAll(scratch)
			f := &folder{dir: cmp.Or(dir, filepath.Join(scratch, "state")), config: c}
			roles, err := runDemo(cmd, f, filepath.Join(scratch, "landing"), thenServe)
			if err != nil || !thenServe {
				return err
			}
			return serve(cmd, f, func(url string, pages *console.Console) {
				if wantsJSON(cmd) {
					entries := make([]map[string]string, len(roles))
					for i, role := range roles {
						entries[i] = map[string]string{"part": role.Name, "user": role.User,
							"token": role.Token, "link": url + pages.Link(role.Token)}
					}
					_ = printResult(cmd, map[string]any{"url": url, "roles": entries}, "") // fails only if nobody reads it
					cmd.SetOut(cmd.ErrOrStderr())
					return
				}
				out := cmd.OutOrStdout()
				fmt.Fprintln(out, "\nFor `govd sql --url "+url+"`, or as a PostgreSQL password, take a token:")
				for _, role := range roles {
					fmt.Fprintf(out, "  %s\n    export GOVD_TOKEN=%s\n", role.User, role.Token)
				}
				fmt.Fprintln(out, "\nOpen the console as one of them:")
				for _, role := range roles {
					fmt.Fprintf(out, "  %-16s %-17s %s\n", role.Name, role.User, url+pages.Link(role.Token))
				}
				fmt.Fprintln(out)
			})
		}}
	cmd.Flags().StringVar(&dir, "dir", "", "make the state `folder` here, and keep it")
	cmd.Flags().BoolVar(&thenServe, "serve", false, "keep serving afterwards")
	cmd.Flags().StringVar(&c.Server.Listen, "listen", "127.0.0.1:0", "with --serve, `HOST:PORT`")
	cmd.Flags().StringVar(&c.Server.PGListen, "pg-listen", "127.0.0.1:0", "with --serve, `HOST:PORT` for PostgreSQL's clients")
	return cmd
}

func runDemo(cmd *cobra.Command, f *folder, landing string, forVisitors bool) (roles []demo.Role, err error) {
	err = f.with(cmd, warehouse.Init, func(w *warehouse.Warehouse) error {
		defer w.Start(cmd.Context())()
		admin, err := w.Directory.Lookup(cmd.Context(), w.DB, warehouse.Admin)
		if err != nil {
			return err
		}
		api := newAPI(w, f.config)
		roles, err = demo.Run(cmd.Context(),
			demo.Setup{Admin: client.InProcess(api.As(admin.ID)), API: api, Landing: landing, Out: progressOutput(cmd)}, forVisitors)
		return err
	})
	return roles, err
}
