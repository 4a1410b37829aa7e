package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/govd/govd/cmd/govd/internal/client"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/server/api"
	"github.com/govd/govd/internal/sql/types"
)

func discoverCommand() *cobra.Command {
	var sample int64
	cmd := new(target).command(&cobra.Command{Use: "discover [CATALOG]", Args: cobra.MaximumNArgs(1),
		Short: "Scan a catalog, and print tags, keys and masks to review; change nothing"},
		func(cmd *cobra.Command, c *client.Client, args []string) error {
			name := types.QuoteName(append(args, catalog.DefaultCatalog)[0])
			sql := "SCAN CATALOG " + name + " FOR GOVERNANCE"
			if cmd.Flags().Changed("sample") {
				sql += fmt.Sprintf(" SAMPLE %d ROWS", sample)
			}
			found := suggestions{}
			if err := c.SQL(cmd.Context(), &api.Statement{Statement: sql}, &found); err != nil {
				return err
			}
			return printResult(cmd, map[string]suggestions{"suggestions": found}, found.file(name))
		})
	cmd.Flags().Int64Var(&sample, "sample", 0, "how many `rows` of each table to sample (default 10000)")
	return cmd
}

type suggestion struct {
	Table     string `json:"table_name,omitempty"`
	Statement string `json:"statement,omitempty"`
	Evidence  string `json:"evidence"`
	Doubt     string `json:"doubt,omitempty"`
}

// suggestions collects the rows of SCAN … FOR GOVERNANCE.
type suggestions []suggestion

func (*suggestions) Columns([]api.Column) error { return nil }

func (all *suggestions) Row(cells []json.RawMessage) error {
	var s suggestion
	for i, text := range []*string{&s.Table, &s.Statement, &s.Evidence, &s.Doubt} {
		if err := json.Unmarshal(cells[i], text); err != nil {
			return err
		}
	}
	*all = append(*all, s)
	return nil
}

// file spells the governance file. No name can end a comment, since each of its lines is marked.
func (all suggestions) file(catalogName string) string {
	var body strings.Builder
	comment := func(text string) {
		for line := range strings.SplitSeq(text, "\n") {
			body.WriteString("-- " + printable(line) + "\n")
		}
	}
	var sure, doubtful int
	for _, s := range all {
		if s.Doubt != "" {
			doubtful++
		} else if s.Statement != "" {
			sure++
		}
	}
	comment(fmt.Sprintf("Suggestions for the catalog %s: %d statements, and %d in doubt.", catalogName, sure, doubtful))
	if sure+doubtful > 0 {
		comment("Read each before you apply this file: erasure deletes rows by subject tags and ON ERASE.\n" +
			"A statement under DOUBT is commented out. If it is right, remove the two dashes before it.")
	}
	for i, s := range all {
		if i == 0 || s.Table != all[i-1].Table {
			body.WriteString("\n")
			comment("==== " + cmp.Or(s.Table, "Masks"))
		}
		switch {
		case s.Statement == "":
			comment("NOTE: " + s.Evidence)
		case s.Doubt != "":
			comment(s.Evidence + "\nDOUBT: " + s.Doubt + "\n" + s.Statement + ";")
		default:
			comment(s.Evidence)
			body.WriteString(s.Statement + ";\n")
		}
	}
	return body.String()
}
