package duckdb

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/formats/parquet/fileschema"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/types"
)

// scan renders a SELECT that gives r.Name(c) for each of n's columns.
func (r *renderer) scan(n *plan.Scan) (string, error) {
	set, err := n.Source.Files(r.ctx, plan.Request{Columns: n.Ordinals, Conditions: n.Conditions})
	if err != nil {
		return "", err
	}
	if set.Release != nil {
		r.releases = append(r.releases, set.Release)
	}
	for i := 0; set.Unchecked && i < len(set.Files); i++ {
		r.unchecked = append(r.unchecked, path.Base(set.Files[i].Path))
	}
	if len(set.Files) == 0 {
		items := make([]string, len(n.Columns))
		for i, c := range n.Columns {
			items[i] = cast("NULL", c.Type) + " AS " + r.Name(c)
		}
		return clauses{from: "range(0)"}.selecting(items), nil
	}
	groups, err := r.groupFiles(set, n.Columns)
	if err != nil {
		return "", err
	}
	selects := make([]string, len(groups))
	for i, g := range groups {
		if selects[i], err = r.scanGroup(set, n.Columns, g); err != nil {
			return "", err
		}
	}
	return "(" + strings.Join(selects, ") UNION ALL (") + ")", nil
}

// fileGroup is files that one call of DuckDB's reader can take.
type fileGroup struct {
	indexes []int
	marked  plan.Marked
	// declared has each stored column's entry in the reader's schema.
	declared []declaration
}

func (r *renderer) groupFiles(set *plan.FileSet, columns []*plan.Column) ([]*fileGroup, error) {
	// DuckDB matches flat columns by name by itself. For the rest, the files must
	// be asked what they hold.
	needsFooters := set.CSV == nil && (set.ByID || slices.ContainsFunc(columns, func(c *plan.Column) bool {
		return c.Type.Contains(types.KindStruct) || c.Type.Contains(types.KindVariant)
	}))
	dated := set.CSV == nil && slices.ContainsFunc(columns, func(c *plan.Column) bool { return hasCalendar(c.Type) })
	var groups []*fileGroup
	var declared []declaration
	var layout string
	var legacy bool
	byKind := map[string]*fileGroup{}
	for index, f := range set.Files {
		var calendar fileschema.Calendar
		if dated {
			calendar = readCalendar(f.Path)
		}
		wasLegacy := legacy
		if legacy = calendar != (fileschema.Calendar{}); needsFooters || index == 0 || legacy || wasLegacy {
			var err error
			d := &declarer{renderer: r, byID: set.ByID, calendar: calendar}
			if declared, err = d.all(set, columns, f.Path, needsFooters || legacy); err != nil {
				return nil, err
			}
			layout = fmt.Sprint(declared)
		}
		kind := strconv.Itoa(int(f.Marked)) + layout
		if byKind[kind] == nil {
			byKind[kind] = &fileGroup{marked: f.Marked, declared: declared}
			groups = append(groups, byKind[kind])
		}
		byKind[kind].indexes = append(byKind[kind].indexes, index)
	}
	return groups, nil
}

var globEscapes = strings.NewReplacer("[", "[[]", "*", "[*]", "?", "[?]")

// literalPath spells a path so that DuckDB does not take it for a pattern.
func literalPath(path string) (string, error) {
	escaped := globEscapes.Replace(path)
	if escaped != path && strings.Contains(path, `\`) || path != strings.ToValidUTF8(path, "") {
		return "", fault.New(fault.Unsupported,
			`the engine cannot open %s: a path must be UTF-8, and cannot have both \ and one of [*?`, personal.Of(path))
	}
	return quote(escaped), nil
}

func (r *renderer) scanGroup(set *plan.FileSet, columns []*plan.Column, g *fileGroup) (string, error) {
	paths := make([]string, len(g.indexes))
	for i, index := range g.indexes {
		var err error
		if paths[i], err = literalPath(set.Files[index].Path); err != nil {
			return "", err
		}
	}
	items := make([]string, len(columns))
	sample, err := g.sample(set)
	if err != nil {
		return "", err
	}
	var schema []string
	for i, c := range columns {
		var sources []string
		column, d := set.Columns[i], g.declared[i]
		if column.Constant != nil {
			sources = append(sources, g.perFile(c.Type, func(index int) any { return set.Files[index].Constants[*column.Constant] }))
		}
		switch {
		case column.Stored != nil && set.CSV != nil:
			sources = append(sources, "s"+strconv.Itoa(column.Stored.ID))
		case d.name != "" && sample.uniform:
			sources = append(sources, strings.ReplaceAll(d.value, valueMark, `CAST("`+column.Stored.Name+`" AS `+d.typ+")"))
		case d.name != "":
			schema = append(schema, fmt.Sprintf("%s: {name: 's%d', type: %s, default_value: NULL}", quote(d.name), i, quote(d.typ)))
			sources = append(sources, strings.ReplaceAll(d.value, valueMark, "s"+strconv.Itoa(i)))
		case column.Position:
			sources = append(sources, "file_row_number")
		}
		if len(sources) > 1 {
			sources = []string{"coalesce(" + strings.Join(sources, ", ") + ")"}
		}
		items[i] = cast(append(sources, "NULL")[0], c.Type) + " AS " + r.Name(c)
	}
	if set.CSV != nil {
		return clauses{from: readCSV(set.CSV, paths)}.selecting(items), nil
	}
	if schema == nil {
		schema = []string{"'govd$none': {name: 's', type: 'INTEGER', default_value: NULL}"}
	}
	options := fmt.Sprintf("explicit_cardinality = %d, schema = MAP {%s}", sample.rows, strings.Join(schema, ", "))
	if sample.uniform {
		options = "union_by_name = true"
	}
	// A file's bounds leave NaN out, so the engine must not skip by those of floats.
	from := clauses{from: fmt.Sprintf("read_parquet([%s], hive_partitioning = false, can_have_nan = true, %s)",
		strings.Join(paths, ", "), options)}
	if g.marked == plan.NoMarks {
		return from.selecting(items), nil
	}
	marks, err := literalPath(set.Marks)
	join := map[plan.Marked]string{plan.SkipMarked: "ANTI", plan.OnlyMarked: "SEMI"}[g.marked]
	from.from = fmt.Sprintf(`(SELECT *, file_index, file_row_number FROM %s) f %s JOIN (FROM read_parquet(%s, hive_partitioning = false)) m ON m.file = %s AND m.row = file_row_number`,
		from.from, join, marks, g.perFile(types.BigInt, func(index int) any { return int64(index) }))
	// The fence keeps the query's own expressions from failing on a deleted row.
	from.tail = " OFFSET 0"
	return from.selecting(items), err
}

// perFile is an expression for a value that depends on the row's file.
func (g *fileGroup) perFile(t types.Type, value func(index int) any) string {
	values := make([]any, len(g.indexes))
	same, first := true, literal(value(g.indexes[0]), t)
	for i, index := range g.indexes {
		values[i] = value(index)
		same = same && literal(values[i], t) == first
	}
	if same {
		return first
	}
	return literal(values, types.ArrayOf(t)) + "[CAST(file_index AS BIGINT) + 1]"
}

// readCSV renders a read_csv call with every option explicit, so that DuckDB detects nothing and skips no
// malformed line.
func readCSV(csv *plan.CSV, paths []string) string {
	fields := make([]string, csv.Width)
	for i := range fields {
		fields[i] = fmt.Sprintf("'s%d': 'VARCHAR'", i)
	}
	return fmt.Sprintf(`read_csv([%s], auto_detect = false, hive_partitioning = false, compression = 'none', strict_mode = true, allow_quoted_nulls = %t, header = %t, `+
		`delim = %s, quote = '"', escape = '"', columns = {%s})`, strings.Join(paths, ", "), !csv.QuotedEmpty, csv.Header,
		quote(string(csv.Separator)), strings.Join(fields, ", "))
}
