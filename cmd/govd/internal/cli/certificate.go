package cli

import (
	"fmt"
	"net/url"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/govd/govd/cmd/govd/internal/client"
	"github.com/govd/govd/erasure"
	"github.com/govd/govd/internal/governance/access"
	"github.com/govd/govd/internal/server/api"
)

func certificateCommand() *cobra.Command {
	key := calls(&cobra.Command{Use: "key", Short: "Print the public key that certificates verify with"},
		"GET /certificate-key", nil, func(key api.PublicKey) string { return key.PEM })
	return group("certificate", "Get and check certificates of erasure, and records of access reviews",
		certificateGet(), certificateReview(), key, certificateVerify())
}

func certificateGet() *cobra.Command {
	var format string
	cmd := new(target).command(&cobra.Command{Use: "get ID", Short: "Print a completed request's certificate",
		Args: cobra.ExactArgs(1)},
		func(cmd *cobra.Command, c *client.Client, args []string) error {
			path := requestsPath + "/" + url.PathEscape(args[0]) + "/certificate?format=" + url.QueryEscape(format)
			document, err := c.Download(cmd.Context(), path)
			if err == nil {
				_, err = cmd.OutOrStdout().Write(document)
			}
			return err
		})
	cmd.Flags().StringVar(&format, "format", "json", "json, which is signed, or html, to print")
	return cmd
}

func certificateReview() *cobra.Command {
	return new(target).command(&cobra.Command{Use: "review ID", Short: "Print a closed access review's signed record",
		Args: cobra.ExactArgs(1)},
		func(cmd *cobra.Command, c *client.Client, args []string) error {
			document, err := c.Download(cmd.Context(), "/api/v1/access-reviews/"+url.PathEscape(args[0])+"/record")
			if err == nil {
				_, err = cmd.OutOrStdout().Write(document)
			}
			return err
		})
}

func verifyReview(cmd *cobra.Command, document, key []byte) error {
	v, err := access.VerifyRecord(document, key)
	if err != nil {
		return err
	}
	return printResult(cmd, v, fmt.Sprintf("The record is genuine: access review %d closed on %s, with %d kept and %d revoked.\n",
		v.ID, v.Ended.Format(time.DateOnly), v.Counts.Kept, v.Counts.Revoked))
}

func certificateVerify() *cobra.Command {
	var keyFile string
	cmd := &cobra.Command{Use: "verify FILE --key FILE", Short: "Check a certificate or a review's record, with no server",
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			document, err := os.ReadFile(args[0])
			if err != nil {
				return err
			}
			key, err := os.ReadFile(keyFile)
			if err != nil {
				return err
			}
			if access.IsRecord(document) {
				return verifyReview(cmd, document, key)
			}
			c, err := erasure.VerifyCertificate(document, key)
			if err != nil {
				return err
			}
			return printResult(cmd, c, fmt.Sprintf("The certificate is genuine: request %s ended %s on %s.\n",
				c.Request, c.Outcome, c.Completed.Format(time.DateOnly)))
		}}
	cmd.Flags().StringVar(&keyFile, "key", "", "`file` with the public key")
	_ = cmd.MarkFlagRequired("key") // the flag exists
	return cmd
}
