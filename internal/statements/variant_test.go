package statements_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/uuid"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/variant"

	"github.com/govd/govd/internal/formats/parquet/values"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/internal/testenv"
)

type variantRow struct {
	V struct {
		Metadata []byte `parquet:"metadata"`
		Value    []byte `parquet:"value"`
	} `parquet:"v,optional"`
}

func TestAVariantKeepsItsTypesThroughQueriesAndClones(t *testing.T) {
	t.Parallel()
	original := variant.MakeObject([]variant.Field{
		{Name: "bin", Value: variant.Binary([]byte{0, 1, 0xff})},
		{Name: "day", Value: variant.Date(19782)},
		{Name: "dec", Value: variant.Decimal4(1250, 2)},
		{Name: "list", Value: variant.MakeArray([]variant.Value{
			variant.Float(0.1), variant.Double(2), variant.Int8(2), variant.Decimal4(2, 0), variant.String("2024-02-29\x01d"), variant.Null(),
			variant.Decimal16([16]byte{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 0xf0}, 4), variant.Date(-800000),
			variant.Time(1), variant.TimestampNanos(1), variant.TimestampNTZNanos(-1), variant.UUID(uuid.UUID{15: 1}),
		})},
		{Name: "ntz", Value: variant.TimestampNTZ(1)},
		{Name: "ts", Value: variant.Timestamp(1709200800000001)},
	})
	var names variant.MetadataBuilder
	var row variantRow
	row.V.Value = variant.Encode(&names, original)
	row.V.Metadata = names.AppendTo(nil)
	var content bytes.Buffer
	if err := parquet.Write(&content, []variantRow{row}); err != nil {
		t.Fatal(err)
	}
	w := withLanding(t)
	w.Run("admin", "CREATE TABLE source (v VARIANT); CREATE VIEW seen AS SELECT named_struct('all', array(v)) AS s FROM source")
	adopt(t, locationOf(w, "source"), content.Bytes())

	const one = "CREATE TABLE %[1]s AS SELECT parse_json('1') AS v; "
	for name, sql := range map[string]string{
		"cloned":   "CREATE TABLE %s CLONE source",
		"selected": "CREATE TABLE %s AS SELECT coalesce(v, parse_json('1')) AS v FROM source",
		"inserted": "CREATE TABLE %[1]s (v VARIANT); INSERT INTO %[1]s SELECT explode(s.all) FROM seen",
		"updated":  one + "UPDATE %[1]s SET v = (SELECT first(v) FROM source)",
		"merged":   one + "MERGE INTO %[1]s USING source ON true WHEN MATCHED THEN UPDATE SET *",
		"rebuilt": `CREATE TABLE %s AS SELECT to_variant_object(named_struct('bin', v:bin::binary, 'day', v:day, 'dec', v:dec::decimal(4, 2),
			'list', v:list, 'ntz', CAST(v:ntz::timestamp_ntz AS VARIANT), 'ts', v:ts::timestamp)) AS v FROM source`,
	} {
		w.Run("admin", fmt.Sprintf(sql, name))
		dir := locationOf(w, name)
		stored := sure(os.ReadFile(filepath.Join(dir, latest(t, dir).Files()[0].Path)))
		got := sure(parquet.Read[variantRow](bytes.NewReader(stored), int64(len(stored))))[0].V
		if decoded := sure(variant.Decode(sure(variant.DecodeMetadata(got.Metadata)), got.Value)); !decoded.Equal(original) {
			t.Errorf("%s:\n got %x\nwant %x", name, got.Value, row.V.Value)
		}
	}
	w.Expect("admin", "SELECT schema_of_variant(v) FROM cloned",
		"OBJECT<bin: BINARY, day: DATE, dec: DECIMAL(3,1), list: ARRAY<VARIANT>, ntz: TIMESTAMP_NTZ, ts: TIMESTAMP>")
	for _, asText := range []string{"v:day", "to_json(v:day)"} {
		if got := sure(w.Try("admin", "SELECT "+asText+" FROM cloned")).Rows[0][0]; got != `"2024-02-29"` {
			t.Errorf("%s reaches the caller as %q", asText, got)
		}
	}
}

func TestAVariantFromDuckDBKeepsItsTypes(t *testing.T) {
	t.Parallel()
	w := withLanding(t)
	path := filepath.Join(w.Landing, "duck.parquet")
	testenv.RunPython(t, `import duckdb, sys
duckdb.sql("""SELECT {'day': DATE '2024-02-29', 'bin': 'ann@example.org'::BLOB, 'dec': 12.55, 'f': 0.5::FLOAT,
    'ntz': TIMESTAMP '2024-01-01 10:00:00', 'ts': TIMESTAMPTZ '2024-01-01 10:00:00+00'}::VARIANT AS v""").write_parquet(sys.argv[1])`, path)
	w.Run("admin", "CREATE TABLE t AS SELECT * FROM read_files('"+path+"')")
	w.Expect("admin", "SELECT schema_of_variant(v) FROM t",
		"OBJECT<bin: BINARY, day: DATE, dec: DECIMAL(4,2), f: FLOAT, ntz: TIMESTAMP_NTZ, ts: TIMESTAMP>")

	// Restrictions and suppression must still see an identity that is stored as bytes.
	var seen []string
	text := sure(w.Try("admin", "SELECT "+values.AsText("v", types.Variant)+" FROM t")).Rows[0][0].(string)
	values.InText(text, types.Variant, "bin", func(value string) { seen = append(seen, value) })
	if !slices.Contains(seen, "ann@example.org") {
		t.Errorf("a query's text of the binary gives %q", seen)
	}
}
