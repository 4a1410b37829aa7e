package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/govd/govd/cmd/govd/internal/client"
	"github.com/govd/govd/internal/formats/charset"
	"github.com/govd/govd/internal/server/api"
	"github.com/govd/govd/internal/sql/syntax"
)

// sqlSession runs statements in one session.
type sqlSession struct {
	client   *client.Client
	next     api.Statement
	format   format
	verbatim bool
	out      io.Writer
}

func sqlCommand() *cobra.Command {
	con := &sqlSession{format: "table"}
	var script, file, encoding string
	var parameters []string
	cmd := new(target).command(&cobra.Command{Use: "sql [-e SQL | -f FILE]", Short: "Run SQL statements, or open a prompt"},
		func(cmd *cobra.Command, c *client.Client, _ []string) (err error) {
			con.client, con.out, con.next.Parameters = c, cmd.OutOrStdout(), map[string]json.RawMessage{}
			for _, pair := range parameters {
				name, value, ok := strings.Cut(pair, "=")
				if con.next.Parameters[name], _ = json.Marshal(value); !ok {
					return usageError("--param takes NAME=VALUE")
				}
			}
			switch {
			case cmd.Flags().Changed("execute"):
			case file != "" && file != "-":
				script, err = readText(file, encoding)
			case file == "" && isTerminal(cmd.InOrStdin()):
				return con.prompt(cmd, cmd.InOrStdin().(*os.File))
			default:
				script, err = charset.ReadAll(cmd.InOrStdin(), encoding)
			}
			if err != nil {
				return err
			}
			return con.run(cmd.Context(), script)
		})
	cmd.Flags().StringVarP(&script, "execute", "e", "", "the `SQL` to run")
	cmd.Flags().StringVarP(&file, "file", "f", "", "a `file` of statements, or - for standard input")
	cmd.Flags().StringVar(&encoding, "encoding", "", encodingUsage)
	cmd.Flags().Var(&con.format, "format", "table, csv or json")
	cmd.Flags().BoolVar(&con.verbatim, "verbatim", false, "in CSV, do not guard text that a spreadsheet would run as a formula")
	cmd.Flags().StringArrayVar(&parameters, "param", nil, "`NAME=VALUE`: the text that :NAME stands for")
	cmd.Flags().StringVar(&con.next.Catalog, "catalog", "", "the catalog to start in")
	cmd.Flags().StringVar(&con.next.Schema, "schema", "", "the schema to start in")
	cmd.MarkFlagsMutuallyExclusive("execute", "file")
	return cmd
}

const encodingUsage = "the file's, if it is not Unicode, such as windows-1252"

func readText(path, encoding string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := charset.ReadAll(file, encoding)
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	return text, nil
}

// run runs a script's statements. It stops at the first error, and reports its position in the script.
func (c *sqlSession) run(ctx context.Context, script string) error {
	// JSON encoding would silently turn invalid bytes into U+FFFD.
	if !utf8.ValidString(script) {
		return errors.New("the SQL is not UTF-8; save it in that encoding")
	}
	pieces := syntax.Split(script)
	for _, piece := range pieces {
		out := c.format.printer(c.out, c.verbatim)
		c.next.Statement = piece.Text
		err := c.client.SQL(ctx, &c.next, out)
		if err == nil {
			err = out.End()
		}
		if p := (*api.Problem)(nil); errors.As(err, &p) && p.Line > 0 {
			const place = " (line %d, column %d)"
			line, column := piece.Locate(p.Line, p.Column)
			p.Detail = strings.TrimSuffix(p.Detail, fmt.Sprintf(place, p.Line, p.Column)) + fmt.Sprintf(place, line, column)
		} else if p != nil && len(pieces) > 1 {
			p.Detail += fmt.Sprintf(" (in the statement at line %d)", piece.Line)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// prompt runs the interactive SQL prompt. Its history stays in memory, since statements hold personal values.
func (c *sqlSession) prompt(cmd *cobra.Command, in *os.File) error {
	fmt.Fprintln(cmd.ErrOrStderr(), "End a statement with ; and leave with Ctrl-D.")
	editor := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{in, cmd.ErrOrStderr()}, "")
	for typed := ""; cmd.Context().Err() == nil; {
		if editor.SetPrompt("govd> "); typed != "" {
			editor.SetPrompt("   -> ")
		}
		line, err := readLine(editor, int(in.Fd()))
		if word := strings.ToLower(strings.Trim(line, " ;")); errors.Is(err, io.EOF) ||
			typed == "" && (word == "exit" || word == "quit") {
			return nil
		} else if err != nil {
			return err
		}
		typed += line + "\n"
		pieces := syntax.Split(typed)
		if strings.TrimSpace(typed) != "" && (len(pieces) == 0 || !pieces[len(pieces)-1].Closed) {
			continue
		}
		if err := c.run(cmd.Context(), typed); err != nil {
			reportFailure(cmd.ErrOrStderr(), err)
		}
		typed = ""
	}
	return cmd.Context().Err()
}

func readLine(editor *term.Terminal, fd int) (string, error) {
	state, err := term.MakeRaw(fd)
	if err != nil {
		return "", err
	}
	defer func() { _ = term.Restore(fd, state) }()
	if columns, rows, err := term.GetSize(fd); err == nil && columns > 0 {
		_ = editor.SetSize(columns, rows)
	}
	return editor.ReadLine()
}
