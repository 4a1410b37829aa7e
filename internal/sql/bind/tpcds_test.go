package bind_test

import (
	"context"
	"database/sql"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/duckdb/duckdb-go/v2"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/engine"
	"github.com/govd/govd/internal/engine/enginetest"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/internal/tables"
	"github.com/govd/govd/internal/warehouse/warehousetest"
	"github.com/govd/govd/lakehouse"
)

// tpcds is the benchmark's data in Delta tables, and a plain DuckDB over the same files.
type tpcds struct {
	engine  engine.Engine
	inputs  bind.Inputs
	direct  *sql.DB
	queries []string
}

func direct(t testing.TB, db *sql.DB, query string) (all [][]any) {
	t.Helper()
	rows, err := db.QueryContext(t.Context(), query)
	if err != nil {
		t.Fatal(err)
	}
	defer rows.Close()
	for width := len(must(rows.Columns())); rows.Next(); {
		row, places := make([]any, width), make([]any, width)
		for i := range row {
			places[i] = &row[i]
		}
		if all = append(all, row); rows.Scan(places...) != nil {
			t.Fatal("cannot scan a row")
		}
	}
	if err := rows.Err(); err != nil {
		t.Fatal(err)
	}
	return all
}

func loadTPCDS(t testing.TB, scale string) *tpcds {
	e, ctx := enginetest.Engine(t), t.Context()
	d := &tpcds{engine: e, inputs: bind.Inputs{}, direct: enginetest.Direct(t, "CALL dsdgen(sf = "+scale+")", "SET GLOBAL default_null_order = 'nulls_first_on_asc_last_on_desc'")}
	lake := warehousetest.New(t)
	for _, table := range direct(t, d.direct, "SELECT table_name, string_agg(column_name || ' ' || data_type, ', ' ORDER BY column_index) FROM duckdb_columns() WHERE NOT internal GROUP BY 1") {
		name, location := table[0].(string), t.TempDir()
		rows := must(enginetest.Bind(ctx, e, "TABLE t", bind.Inputs{"t": enginetest.Parquet(t, d.direct, "FROM "+name, table[1].(string)).Relation()}))
		var definition lakehouse.Definition
		var places []int
		for i, f := range rows.Fields() {
			definition.Schema, places = append(definition.Schema, must(tables.NewField(f))), append(places, i)
		}
		must(0, lake.Gate.Unattended(ctx, gate.Call{Action: "load"}, nil, func(ctx context.Context, p *gate.Permit) error {
			access := p.Raw().Access(&catalog.Object{ID: name, Details: catalog.Details{Location: location}})
			must(0, tables.Commit(ctx, p, must(lake.Tables.Open(access)), tables.Options{}, tables.Operation{Name: "WRITE"},
				func(w *tables.Writer) error {
					must(0, w.Define(ctx, definition))
					return w.Insert(ctx, rows, places)
				}))
			d.inputs[name] = must(lake.Tables.Snapshot(ctx, access, nil)).Relation()
			return nil
		}))
		direct(t, d.direct, fmt.Sprintf("DROP TABLE %s; CREATE VIEW %[1]s AS FROM '%s'", name, filepath.Join(location, "*.parquet")))
	}
	for _, row := range direct(t, d.direct, "SELECT query FROM tpcds_queries() ORDER BY query_nr") {
		d.queries = append(d.queries, row[0].(string))
	}
	return d
}

func (d *tpcds) run(t testing.TB, query string) ([]types.Field, [][]any, error) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute) // a bad join order would run for hours
	defer cancel()
	return enginetest.Run(ctx, d.engine, strings.ReplaceAll(query, `"`, "`"), d.inputs)
}

// cell is a value as a number if it is one, and else as text.
func cell(v any) any {
	switch v := v.(type) {
	case nil, string:
		return v
	case time.Time:
		return v.Format(time.DateOnly)
	case duckdb.Decimal:
		return v.Float64()
	}
	return types.TryCast(fmt.Sprint(v), types.String, types.Double)
}

// sameRows allows for the order of ties, and for Spark's decimal quotients, which are rounded.
func sameRows(fields []types.Field, got, want [][]any) bool {
	want = slices.Clone(want)
	for _, row := range got {
		i := slices.IndexFunc(want, func(other []any) bool {
			for c, f := range fields {
				a, b := cell(row[c]), cell(other[c])
				x, isNumber := a.(float64)
				y, both := b.(float64)
				slack := math.Abs(y) * 1e-9
				if f.Type.Scale >= 6 {
					slack = 1e-5 * (1 + math.Abs(y))
				}
				if a != b && (!isNumber || !both || math.Abs(x-y) > slack) {
					return false
				}
			}
			return true
		})
		if i < 0 {
			return false
		}
		want = slices.Delete(want, i, i+1)
	}
	return len(want) == 0
}

func TestTPCDS(t *testing.T) {
	d, answered := loadTPCDS(t, "0.1"), 0
	if len(d.queries) != 99 {
		t.Fatalf("there are %d queries", len(d.queries))
	}
	for i, query := range d.queries {
		fields, got, err := d.run(t, query)
		want := direct(t, d.direct, query)
		if err != nil {
			t.Errorf("query %d: %s", i+1, fault.From(err).ForCaller())
		} else if !sameRows(fields, got, want) {
			t.Errorf("query %d gave %d rows for %d\n\t got %.300s\n\twant %.300s", i+1, len(got), len(want), fmt.Sprint(got), fmt.Sprint(want))
		}
		answered += min(len(want), 1)
	}
	t.Logf("%d queries have rows", answered)
}
