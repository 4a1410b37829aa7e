package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/govd/govd/cmd/govd/internal/client"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/server/api"
)

func tokenCommand() *cobra.Command {
	return group("token", "Make, list and revoke govd's own tokens", tokenCreate(), tokenList(), tokenRevoke(), tokenRotateKey())
}

func tokenCreate() *cobra.Command {
	var asked api.TokenRequest
	var profile bool
	cmd := new(target).command(&cobra.Command{Use: "create (--user NAME | --recipient NAME | --scim)", Short: "Print a new token"},
		func(cmd *cobra.Command, c *client.Client, _ []string) error {
			if profile && asked.Recipient == "" {
				return fault.New(fault.Invalid, "--profile goes with --recipient")
			}
			var made api.Token
			if err := c.Call(cmd.Context(), http.MethodPost, "/api/v1/tokens", &asked, &made); err != nil {
				return err
			}
			if !profile {
				return printResult(cmd, made, made.Token+"\n")
			}
			out := json.NewEncoder(cmd.OutOrStdout())
			out.SetIndent("", "  ")
			return out.Encode(map[string]any{"shareCredentialsVersion": 1, "bearerToken": made.Token, "expirationTime": made.Expires,
				"endpoint": cmp.Or(made.Endpoint, strings.TrimRight(c.URL, "/")+api.SharingPath)})
		})
	cmd.Flags().StringVar(&asked.Recipient, "recipient", "", "the recipient whose token it is: it reads shares, and nothing else")
	cmd.Flags().BoolVar(&profile, "profile", false, "with --recipient, print a Delta Sharing profile file")
	cmd.Flags().BoolVar(&asked.RevokeOthers, "revoke-others", false, "with --recipient, end its other tokens")
	cmd.Flags().StringVar(&asked.User, "user", "", "the user or service principal whose token it is")
	cmd.Flags().BoolVar(&asked.SCIM, "scim", false, "for an identity provider: it can provision, and nothing else")
	cmd.Flags().Var((*lifetime)(&asked.TTLSeconds), "ttl", "how long it lives, such as 15m or 90d (default 1h; with --recipient, 90d; with --scim, 365d)")
	cmd.Flags().StringVar(&asked.Comment, "comment", "", "shown when tokens are listed")
	cmd.MarkFlagsOneRequired("user", "recipient", "scim")
	cmd.MarkFlagsMutuallyExclusive("user", "recipient", "scim")
	return cmd
}

// lifetime is a flag in seconds that also takes days.
type lifetime int64

func (*lifetime) Type() string   { return "duration" }
func (*lifetime) String() string { return "" }

func (l *lifetime) Set(text string) error {
	d, err := time.ParseDuration(text)
	if days, notDays := strconv.ParseUint(strings.TrimSuffix(text, "d"), 10, 16); notDays == nil && strings.HasSuffix(text, "d") {
		d, err = time.Duration(days)*24*time.Hour, nil
	}
	if *l = lifetime(d / time.Second); err != nil || *l < 1 {
		return fmt.Errorf("give a time of at least 1s, such as 15m, 12h or 90d")
	}
	return nil
}

func tokenList() *cobra.Command {
	f := format("table")
	cmd := new(target).command(&cobra.Command{Use: "list", Short: "List the tokens that have not expired"},
		func(cmd *cobra.Command, c *client.Client, _ []string) error {
			var all []api.Token
			if err := c.Call(cmd.Context(), http.MethodGet, "/api/v1/tokens", nil, &all); err != nil {
				return err
			}
			var columns []api.Column
			for _, name := range []string{"id", "user", "state", "created", "expires", "comment"} {
				columns = append(columns, api.Column{Name: name, Type: "STRING"})
			}
			out := f.printer(cmd.OutOrStdout(), false)
			err := out.Columns(columns)
			for _, t := range all {
				if t.SCIM {
					t.User = "(scim)"
				}
				var row []json.RawMessage
				for _, cell := range []string{t.ID, t.User, t.State,
					t.Created.Format(time.RFC3339), t.Expires.Format(time.RFC3339), t.Comment} {
					quoted, _ := json.Marshal(cell) // a string always encodes
					row = append(row, quoted)
				}
				if err == nil {
					err = out.Row(row)
				}
			}
			if err != nil {
				return err
			}
			return out.End()
		})
	cmd.Flags().Var(&f, "format", "table, csv or json")
	return cmd
}

func tokenRevoke() *cobra.Command {
	return new(target).command(&cobra.Command{Use: "revoke ID", Short: "End a token for good", Args: cobra.ExactArgs(1)},
		func(cmd *cobra.Command, c *client.Client, args []string) error {
			return c.Call(cmd.Context(), http.MethodDelete, "/api/v1/tokens/"+url.PathEscape(args[0]), nil, nil)
		})
}

func tokenRotateKey() *cobra.Command {
	var rotation api.KeyRotation
	cmd := new(target).command(&cobra.Command{Use: "rotate-key", Short: "Sign later tokens with a new key"},
		func(cmd *cobra.Command, c *client.Client, _ []string) error {
			if err := c.Call(cmd.Context(), http.MethodPost, "/api/v1/token-keys", rotation, &rotation); err != nil {
				return err
			}
			fmt.Fprintf(cmd.ErrOrStderr(), "New tokens are signed with key %d.\n", rotation.Version)
			return printResult(cmd, rotation, "")
		})
	cmd.Flags().BoolVar(&rotation.RevokeEarlier, "revoke-earlier", false, "also revoke every token made so far, the SCIM ones too")
	return cmd
}
