package values

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/govd/govd/internal/storage"
	"github.com/govd/govd/internal/testenv"
)

// documents reads the variants of some rows, or with nil of all, from a file's only column.
func documents(t *testing.T, dir, name string, rows []int64) map[int64]any {
	f, err := Open(t.Context(), storage.Folder(dir), name, nil)
	must(t, err)
	defer f.Close()
	found := map[int64]any{}
	must(t, f.Read(t.Context(), f.Leaves[0], rows, func(row int64, text []byte) { found[row] = parsed(t, string(text)) }))
	return found
}

func parsed(t *testing.T, text string) (document any) {
	must(t, json.Unmarshal([]byte(text), &document))
	return document
}

func TestAVariantReadsAndIsEditedAlikeHoweverItIsShredded(t *testing.T) {
	const document = `{"n": %d, "day": "2020-02-29", "price": 1.5, "ok": true, "none": [], "to": [%s{"id": "bo", "tags": ["x", "y"]}], "note": "from %s"}`
	original := func(row int) any { return parsed(t, fmt.Sprintf(document, row, `{"id": "al", "tags": []}, `, "al")) }
	for _, shredding := range []string{"", `, SHREDDING {v: 'STRUCT(note VARCHAR, price DECIMAL(9, 2))'}`, `, SHREDDING {v: 'INTEGER[]'}`,
		`, SHREDDING {v: 'STRUCT("to" STRUCT(tags VARCHAR[])[], n VARCHAR, day DATE)'}`} {
		dir := t.TempDir()
		testenv.Peer(t, `import duckdb; duckdb.sql(args[0])`, `COPY (SELECT {'n': n, 'day': DATE '2020-02-29', 'price': 1.50::DECIMAL(9, 2), 'ok': true,
			'none': []::INT[], 'to': [{'id': 'al', 'tags': []::TEXT[]}, {'id': 'bo', 'tags': ['x', 'y']}], 'note': 'from al'}::VARIANT AS v
			FROM range(5000) r(n)) TO '`+dir+`/old' (FORMAT parquet, ROW_GROUP_SIZE 2048`+shredding+`)`)
		want := map[int64]any{0: original(0), 2047: original(2047), 4999: original(4999)}
		if got := documents(t, dir, "old", []int64{0, 2047, 4999}); !reflect.DeepEqual(got, want) {
			t.Fatalf("%s: got %v, want %v", shredding, got, want)
		}

		f, err := Open(t.Context(), storage.Folder(dir), "old", nil)
		must(t, err)
		out, err := os.Create(filepath.Join(dir, "new"))
		must(t, err)
		_, err = f.Rewrite(t.Context(), out, "test", map[int64]func(*Row){2048: func(r *Row) {
			f.Apply(r, "v", dropping("to.id", "al"))
			f.Apply(r, "v", replacing("note", "al"))
		}})
		must(t, errors.Join(err, out.Close(), f.Close()))
		want = documents(t, dir, "old", nil)
		want[2048] = parsed(t, fmt.Sprintf(document, 2048, "", "[erased]"))
		if got := documents(t, dir, "new", nil); len(got) != 5000 || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: the edited row is %v, want %v", shredding, got[2048], want[2048])
		}
		peer := testenv.Peer(t, `print(duckdb.sql(f"SELECT v::JSON FROM read_parquet('{args[0]}')").fetchall()[2048][0])`, out.Name())
		got := parsed(t, peer).(map[string]any)
		got["price"] = 1.5 // DuckDB spells a decimal as a string
		if !reflect.DeepEqual(got, want[2048]) {
			t.Errorf("%s: DuckDB reads %s", shredding, peer)
		}
	}
}
