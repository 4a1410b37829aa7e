package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/govd/govd/audit"
	"github.com/govd/govd/cmd/govd/internal/client"
	"github.com/govd/govd/internal/server/api"
)

func auditCommand() *cobra.Command {
	checkpoint := calls(&cobra.Command{Use: "checkpoint", Short: "Print a signed checkpoint, to keep somewhere else"},
		"GET /audit/checkpoint", nil, func(c api.Checkpoint) string { return c.Checkpoint })
	key := calls(&cobra.Command{Use: "key", Short: "Print the public key that checks the log"},
		"GET /audit/checkpoint", nil, func(c api.Checkpoint) string { return c.PublicKey + "\n" })
	prove := calls(&cobra.Command{Use: "prove EVENT_ID",
		Short: "Print an event with the proof that it is in the log", Args: cobra.ExactArgs(1)},
		"GET /audit/events/{id}/proof", nil, func(proof json.RawMessage) string { return string(proof) + "\n" })
	return group("audit", "Check and export the audit log", checkpoint, key, auditVerify(), prove, auditTail())
}

func auditVerify() *cobra.Command {
	var asked api.VerifyRequest
	var found api.Verification
	var checkpoints []string
	var copied, keyFile string
	cmd := new(target).command(&cobra.Command{Use: "verify", Short: "Check that no event was changed, removed or added"},
		func(cmd *cobra.Command, c *client.Client, _ []string) error {
			return c.Call(cmd.Context(), http.MethodPost, "/api/v1/audit/verify", asked, &found)
		})
	live := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if asked.Checkpoints, err = readCheckpoints(cmd.Context(), checkpoints); err != nil {
			return err
		}
		if copied != "" {
			found.Log, err = verifyCopy(cmd.Context(), copied, keyFile, asked.Checkpoints)
		} else {
			err = live(cmd, args)
		}
		if err != nil {
			return err
		}
		return printVerification(cmd, found, asked.Tables)
	}
	cmd.Flags().StringArrayVar(&checkpoints, "checkpoint", nil,
		"a `file` with an earlier checkpoint that the log must extend, or a folder of them")
	cmd.Flags().BoolVar(&asked.Tables, "tables", false,
		"also look for commits that govd did not make, and altered files, in every table")
	cmd.Flags().StringVar(&copied, "copy", "", "check the copy of the audit table in this `folder`, with no server or state folder")
	cmd.Flags().StringVar(&keyFile, "key", "", "with --copy, the `file` that holds the public key")
	cmd.MarkFlagsRequiredTogether("copy", "key")
	for _, other := range []string{"dir", "url", "tables"} {
		cmd.MarkFlagsMutuallyExclusive("copy", other)
	}
	return cmd
}

func readCheckpoints(ctx context.Context, paths []string) (all []string, _ error) {
	for _, path := range paths {
		path, err := filepath.Abs(path)
		if err != nil {
			return nil, err
		}
		if info, err := os.Stat(path); err != nil || !info.IsDir() {
			content, err := os.ReadFile(path)
			if err != nil {
				return nil, err
			}
			all = append(all, string(content))
			continue
		}
		some, err := audit.ReadCheckpoints(ctx, path)
		if err != nil {
			return nil, err
		}
		if len(some) == 0 {
			return nil, fmt.Errorf("%s holds no *.checkpoint file", path)
		}
		all = append(all, some...)
	}
	return all, nil
}

func verifyCopy(ctx context.Context, folder, keyFile string, checkpoints []string) (audit.Report, error) {
	key, err := os.ReadFile(keyFile)
	if err == nil {
		folder, err = filepath.Abs(folder)
	}
	if err != nil {
		return audit.Report{}, err
	}
	return audit.Verify(ctx, folder, string(key), checkpoints...)
}

func printVerification(cmd *cobra.Command, v api.Verification, tables bool) error {
	out := cmd.OutOrStdout()
	if wantsJSON(cmd) {
		if err := printResult(cmd, v, ""); err != nil {
			return err
		}
		out = io.Discard
	}
	for _, p := range v.Log.Problems {
		fmt.Fprintln(out, printable(p.String()))
	}
	if len(v.Log.Problems) > 0 {
		return errors.New("the audit log fails verification")
	}
	fmt.Fprintf(out, "ok: %d events, signed through seq %d", v.Log.Events, v.Log.Size)
	if v.Log.Retired > 0 {
		fmt.Fprintf(out, "; retention dropped those through seq %d", v.Log.Retired)
	}
	fmt.Fprintf(out, "; earlier checkpoints extended: %d\n", v.Log.Checkpoints)
	if v.Log.Checkpoints == 0 {
		fmt.Fprintln(cmd.ErrOrStderr(), "Without an earlier checkpoint, a rollback would go unseen: pass --checkpoint.")
	}
	for _, p := range v.TableProblems {
		fmt.Fprintf(out, "%s: %s\n", printable(p.Table), printable(p.Message))
	}
	if len(v.TableProblems) > 0 {
		return errors.New("tables were changed in ways that the audit log does not account for")
	}
	if tables {
		fmt.Fprintf(out, "ok: %d tables\n", v.Tables)
	}
	return nil
}
