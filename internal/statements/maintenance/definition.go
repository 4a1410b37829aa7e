package maintenance

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/internal/statements"
	"github.com/govd/govd/internal/statements/tablewrite"
	"github.com/govd/govd/internal/tables"
	"github.com/govd/govd/lakehouse"
	"github.com/govd/govd/policy"
)

// showCreate handles SHOW CREATE TABLE, from the definition in the table's Delta log. Tags, keys, filters and masks
// are kept in the catalog instead, and are listed by information_schema.
func (h handlers) showCreate(ctx context.Context, r *statements.Request, s *syntax.ShowCreateTable) (gate.Step, error) {
	o, err := r.Use(ctx, policy.Describe, acl.Table, s.Table)
	if err != nil {
		return gate.Step{}, err
	}
	if o.Location == "" {
		return gate.Step{}, fault.New(fault.Invalid, "%v is not a Delta table; use DESCRIBE EXTENDED", o)
	}
	if o.Dataset != nil {
		return r.Reply(statements.Columns("createtab_stmt STRING"), [][]any{{strings.Join(o.Dataset.Statements, ";\n")}}), nil
	}
	t, err := h.store.Open(ctx, r, o)
	if err != nil {
		return gate.Step{}, err
	}
	return r.Reply(statements.Columns("createtab_stmt STRING"), [][]any{{createStatement(t)}}), nil
}

func createStatement(t *tablewrite.Table) string {
	var elements, properties, partitions []string
	for _, f := range t.Schema() {
		elements = append(elements, columnDefinition(f))
	}
	configuration := t.Metadata().Configuration
	for _, key := range slices.Sorted(maps.Keys(configuration)) {
		if name, ok := strings.CutPrefix(key, tables.CheckPrefix); ok {
			elements = append(elements, fmt.Sprintf("CONSTRAINT %s CHECK (%s)", types.QuoteName(name), configuration[key]))
		} else if !slices.ContainsFunc(bookkeeping, func(prefix string) bool { return strings.HasPrefix(key, prefix) }) {
			properties = append(properties, syntax.QuoteString(key)+" = "+syntax.QuoteString(configuration[key]))
		}
	}
	for _, f := range t.PartitionFields() {
		partitions = append(partitions, types.QuoteName(f.Name))
	}
	sql := fmt.Sprintf("CREATE TABLE %s (\n  %s)\nUSING DELTA", syntax.Name(t.Object.Path()), strings.Join(elements, ",\n  "))
	if partitions != nil {
		sql += "\nPARTITIONED BY (" + strings.Join(partitions, ", ") + ")"
	}
	if t.Object.Comment != "" {
		sql += "\nCOMMENT " + syntax.QuoteString(t.Object.Comment)
	}
	if !t.Object.Managed {
		sql += "\nLOCATION " + syntax.QuoteString(t.Object.Location)
	}
	if properties != nil {
		sql += "\nTBLPROPERTIES (\n  " + strings.Join(properties, ",\n  ") + ")"
	}
	return sql
}

// bookkeeping has the prefixes of the table properties that Delta writers maintain, and no statement may set.
var bookkeeping = []string{"delta.columnMapping.maxColumnId", "delta.rowTracking.", "delta.inCommitTimestampEnablement"}

func columnDefinition(f lakehouse.Field) string {
	sql := types.QuoteName(f.Name) + " "
	if declared := f.Text(tables.DeclaredTypeKey); declared != "" {
		sql += declared
	} else {
		sql += tables.SQLType(f.Type).String()
	}
	if !f.Nullable {
		sql += " NOT NULL"
	}
	switch {
	case f.Text(tables.GeneratedKey) != "":
		sql += " GENERATED ALWAYS AS (" + f.Text(tables.GeneratedKey) + ")"
	case f.Text(tables.DefaultKey) != "":
		sql += " DEFAULT " + f.Text(tables.DefaultKey)
	case f.Text(tables.IdentityStartKey) != "":
		when := "BY DEFAULT"
		if f.Text(tables.IdentityManualKey) == "false" {
			when = "ALWAYS"
		}
		sql += fmt.Sprintf(" GENERATED %s AS IDENTITY (START WITH %s INCREMENT BY %s)",
			when, f.Text(tables.IdentityStartKey), f.Text(tables.IdentityStepKey))
	}
	if clause := f.Text(tables.SealClauseKey); clause != "" {
		sql += " " + clause
	}
	if comment := f.Text(tables.CommentKey); comment != "" {
		sql += " COMMENT " + syntax.QuoteString(comment)
	}
	return sql
}
