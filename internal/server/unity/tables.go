package unity

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/governance/governedfiles"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/statements/show"
)

const delta = "DELTA"

type tableInfo struct {
	info
	ID         string            `json:"table_id"`
	Type       string            `json:"table_type"`
	Format     string            `json:"data_source_format"`
	Location   string            `json:"storage_location"`
	Columns    []column          `json:"columns,omitempty"`
	Properties map[string]string `json:"properties,omitempty"`
	Definition string            `json:"view_definition,omitempty"`
}

// describeTable gives a table or view as the Delta table that it is on the S3 endpoint.
func (s *Server) describeTable(ctx context.Context, g *gate.Request, o *catalog.Object, common info, details bool) (any, error) {
	t := tableInfo{info: common, ID: o.ID, Type: show.TableType(o), Format: delta, Location: governedfiles.Location(o)}
	if !details {
		return t, nil
	}
	fields, partitions, err := s.Files.Columns(ctx, g, o)
	if err != nil {
		return nil, withoutFolder(err, g.Layout().Of(o))
	}
	if t.Columns, err = columnsOf(fields); err != nil {
		return nil, err
	}
	for i, c := range t.Columns {
		if at := slices.Index(partitions, c.Name); at >= 0 {
			t.Columns[i].PartitionIndex = &at
		}
	}
	t.Properties = o.Properties
	t.Definition, err = show.Definition(ctx, g, o)
	return t, err
}

// withoutFolder keeps a table's real folder out of an error, along with the private part, which may name its files.
func withoutFolder(err error, folder string) error {
	f := fault.From(err)
	if folder == "" || f.Code == fault.Internal || f.Code == fault.Corrupt { // of which a caller gets no details
		return err
	}
	return fault.New(f.Code, "%s", strings.ReplaceAll(f.Error(), folder, "the table's folder"))
}

func (s *Server) createTable(r request) (any, error) {
	var t tableInfo
	if err := r.decode(&t); err != nil {
		return nil, err
	}
	name, err := t.full(r.kind)
	if err != nil {
		return nil, err
	}
	var sql string
	switch {
	case cmp.Or(t.Format, delta) != delta:
		err = reject(fault.Unsupported, "govd's tables are Delta tables; load other formats with COPY INTO")
	case t.Type != "MANAGED" && t.Type != "EXTERNAL" && t.Type != "VIEW":
		err = reject(fault.Unsupported, "table_type must be MANAGED, EXTERNAL or VIEW; declare other tables in SQL")
	case (t.Type == "EXTERNAL") != (t.Location != ""):
		err = reject(fault.Invalid, "an external table needs a storage_location, and no other may have one")
	case (t.Type == "VIEW") != (t.Definition != ""):
		err = reject(fault.Invalid, "a view needs a view_definition, and a table may not have one")
	case t.Type == "VIEW":
		sql = t.viewSQL(name)
	default:
		sql, err = t.tableSQL(name)
	}
	if err != nil {
		return nil, err
	}
	return s.create(r, name, sql)
}

// viewSQL takes only names and comments from the columns: a view's query decides their types.
func (t tableInfo) viewSQL(name syntax.Name) string {
	var columns []string
	for _, c := range t.Columns {
		columns = append(columns, syntax.Backticked(c.Name)+commentClause(c.Comment))
	}
	return "CREATE VIEW " + name.Quoted() + listClause("", columns) + commentClause(t.Comment) +
		propertiesClause("TBLPROPERTIES", t.Properties) + " AS " + t.Definition
}

func (t tableInfo) tableSQL(name syntax.Name) (sql string, err error) {
	if len(t.Columns) > 0 {
		if sql, err = declare(t.Columns); err != nil {
			return "", err
		}
	}
	partitions := slices.DeleteFunc(slices.Clone(t.Columns), func(c column) bool { return c.PartitionIndex == nil || *c.PartitionIndex < 0 })
	slices.SortStableFunc(partitions, func(a, b column) int { return cmp.Compare(*a.PartitionIndex, *b.PartitionIndex) })
	var names []string
	for _, c := range partitions {
		names = append(names, syntax.Backticked(c.Name))
	}
	if sql += listClause("PARTITIONED BY", names); t.Location != "" {
		sql += " LOCATION " + syntax.QuoteString(t.Location)
	}
	sql += commentClause(t.Comment) + propertiesClause("TBLPROPERTIES", t.Properties)
	return "CREATE TABLE " + name.Quoted() + " " + strings.TrimSpace(sql), nil
}
