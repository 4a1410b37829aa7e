package cli

import (
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/govd/govd/cmd/govd/internal/client"
)

func loadCommand() *cobra.Command {
	var options []string
	var force, evolve, bar bool
	output := format("table")
	cmd := new(target).command(&cobra.Command{Use: "load FILE TABLE",
		Short: "Upload a file into a table, creating it if needed", Args: cobra.ExactArgs(2)},
		func(cmd *cobra.Command, c *client.Client, args []string) error {
			if slices.ContainsFunc(options, func(option string) bool { return !strings.Contains(option, "=") }) {
				return usageError("--option takes NAME=VALUE")
			}
			file, err := os.Open(args[0])
			if err != nil {
				return err
			}
			defer file.Close()
			info, err := file.Stat()
			if err != nil {
				return err
			} else if info.IsDir() {
				return usageError("%s is a folder; load one file, or use COPY INTO", args[0])
			}
			var content io.Reader = file
			if bar || !cmd.Flags().Changed("progress") && isTerminal(cmd.ErrOrStderr()) {
				content = &progress{Reader: file, out: cmd.ErrOrStderr(), size: info.Size()}
			}
			out := output.printer(cmd.OutOrStdout(), false)
			query := url.Values{"table": args[1:], "file": {filepath.Base(args[0])}, "option": options,
				"force": {strconv.FormatBool(force)}, "merge_schema": {strconv.FormatBool(evolve)}}
			if err := c.Load(cmd.Context(), query, content, out); err != nil {
				return err
			}
			return out.End()
		})
	cmd.Flags().StringArrayVarP(&options, "option", "o", nil,
		"`NAME=VALUE`: an option of read_files, such as sep=';' or dateFormat=dd/MM/yyyy")
	cmd.Flags().BoolVar(&force, "force", false, "load the file even if the table has had the same content")
	cmd.Flags().BoolVar(&evolve, "merge-schema", false, "add the columns that the table lacks")
	cmd.Flags().BoolVar(&bar, "progress", false, "show a progress bar (default on a terminal)")
	cmd.Flags().Var(&output, "format", "of the reply: table, csv or json")
	return cmd
}

// progress draws a bar as a file is read.
type progress struct {
	io.Reader
	out        io.Writer
	size, read int64
	drawn      time.Time
	ended      bool
}

func (p *progress) Read(buffer []byte) (int, error) {
	const width = 30
	n, err := p.Reader.Read(buffer)
	if p.read += int64(n); !p.ended && (err != nil || time.Since(p.drawn) > 100*time.Millisecond) {
		share := float64(p.read) / float64(max(p.size, p.read, 1))
		fmt.Fprintf(p.out, "\r[%-*s] %3.0f%% of %.1f MB", width,
			strings.Repeat("=", int(share*width)), 100*share, float64(max(p.size, p.read))/1e6)
		if p.drawn, p.ended = time.Now(), err != nil; p.ended {
			fmt.Fprintln(p.out, " sent; loading")
		}
	}
	return n, err
}
