package erasure_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"

	"github.com/govd/govd/internal/testenv"
)

func loadFormats(t testing.TB) {
	t.Helper()
	loadShapes(t)
	program, err := os.ReadFile("testdata/formats.py")
	if err != nil {
		t.Fatal(err)
	}
	testenv.Peer(t, string(program))
}

// foreign has the peer write a table at args[0], and registers it.
func (s site) foreign(name, mode, program string, args ...string) (path string) {
	s.T.Helper()
	path = filepath.Join(s.Landing, name)
	testenv.Peer(s.T, program, append([]string{path}, args...)...)
	s.SQL(fmt.Sprintf("CREATE TABLE s.%s LOCATION '%s'; ALTER TABLE s.%[1]s SET TBLPROPERTIES (%[3]s)", name, path, history(mode)))
	return path
}

const tagEmailAndStreet = `ALTER TABLE s.t ALTER COLUMN email SET TAGS ('pii' = 'email', 'subject' = 'email');
	ALTER TABLE s.t ALTER COLUMN street SET TAGS ('pii' = 'address')`

// erasedAsPlanned erases someone from tables whose history must fare as their mode says.
func (s site) erasedAsPlanned(mode string, identities ...string) {
	s.T.Helper()
	if plan := s.plan(identities...); plan.Outcome() != "erased" {
		s.T.Fatalf("the plan: %s", show(plan))
	}
	for _, table := range s.erase(identities...).Tables {
		if table.Mode != mode {
			s.T.Errorf("want the history %s: %s", mode, show(table))
		}
	}
}

// keptVersions gives the clauses for the latest version, and for the first if a mode keeps it.
func keptVersions(mode string) []string {
	if mode == "vacuum" {
		return []string{""}
	}
	return []string{"", "VERSION AS OF 0"}
}

var shreddings = map[string]string{
	"fully":  "auto",
	"partly": "STRUCT(uid INTEGER)",
	"nested": "STRUCT(home STRUCT(street VARCHAR), visits STRUCT(\"by\" VARCHAR)[])",
	"unfit":  "STRUCT(email INTEGER, uid VARCHAR, visits INTEGER[])",
}

func eachShredding(t *testing.T, test func(s site, mode, path string)) {
	loadFormats(t)
	everyMode(t, func(t *testing.T, mode string) {
		for name, shredding := range shreddings {
			t.Run(name, func(t *testing.T) {
				s := newSite(t)
				test(s, mode, s.foreign("t", mode, "variants(*args)", shredding))
			})
		}
	})
}

func TestAShreddedVariantIsSearchedByPath(t *testing.T) {
	eachShredding(t, func(s site, mode, path string) {
		s.SQL(`ALTER TABLE s.t ALTER COLUMN payload.uid SET TAGS ('subject' = 'customer_id');
			ALTER TABLE s.t ALTER COLUMN payload.visits.by SET TAGS ('subject' = 'email')`)
		const others = "SELECT id, payload:email::string, payload:home.street::string, payload:visits[1].n::int FROM s.t %s WHERE id <> 1 ORDER BY id"
		want := []string{"2 | p2@example.org | Elm Road 2 | 2", "3 | p3@example.org | Elm Road 3 | 2", "4 | NULL | NULL | NULL"}
		s.holds(zoe, zoeStreet)
		if plan := s.plan(zoe); len(plan.Tables) != 1 || plan.Tables[0].Deleted != 1 {
			s.T.Errorf("by the email in a list: %s", show(plan))
		}
		s.erasedAsPlanned(mode, "customer_id=4711")
		s.clean(zoe, zoeStreet)
		s.ExpectRows(fmt.Sprintf(others, ""), want...)
		if mode != "vacuum" {
			s.ExpectRows(fmt.Sprintf(others, "VERSION AS OF 0"), want...)
		}
		if mode == "keep" {
			if got := testenv.Peer(s.T, `print(duckdb.sql(f"SELECT payload.home.street::TEXT FROM '{args[0]}/a.parquet'").fetchall())`, path); got != "[('Elm Road 2',), (None,), ('Elm Road 3',), (None,)]" {
				s.T.Errorf("DuckDB reads %s", got)
			}
		}
	})
}

func TestAShreddedVariantLosesOnlyTheRedactedPaths(t *testing.T) {
	eachShredding(t, func(s site, mode, path string) {
		s.people(history(mode)).SQL(`ALTER TABLE s.t ADD CONSTRAINT whose FOREIGN KEY (id) REFERENCES s.people (id) ON ERASE REDACT;
			ALTER TABLE s.t ALTER COLUMN payload.email SET TAGS ('pii' = 'email');
			ALTER TABLE s.t ALTER COLUMN payload.visits.by SET TAGS ('pii' = 'email');
			ALTER TABLE s.t ALTER COLUMN payload.home.street SET TAGS ('pii' = 'address')`)
		s.erasedAsPlanned(mode, zoe)
		s.clean(zoe, zoeStreet)
		for _, version := range keptVersions(mode) {
			s.ExpectRows(`SELECT payload:uid::int AS u, payload:email::string, payload:home.street::string, payload:home.floor::int, payload:visits[0].by::string,
				payload:visits[1].n::int FROM s.t `+version+" WHERE payload:uid::int < 4713 ORDER BY u",
				"4711 | NULL | NULL | 1 | NULL | 2", "4712 | p2@example.org | Elm Road 2 | 2 | p2@example.org | 2")
		}
		if mode == "keep" {
			if got := testenv.Peer(s.T, `print(duckdb.sql(f"SELECT payload.uid::INT, payload.email::TEXT FROM '{args[0]}/a.parquet' LIMIT 2").fetchall())`, path); got != "[(4712, 'p2@example.org'), (4711, None)]" {
				s.T.Errorf("DuckDB reads %s", got)
			}
		}
	})
}

func TestAnUntaggedShreddedVariantIsSwept(t *testing.T) {
	loadFormats(t)
	for _, shredding := range shreddings {
		s := newSite(t).people()
		s.foreign("t", "vacuum", "variants(*args)", shredding)
		s.mentions(s.ends(s.file(zoe), "partial").Report.Obstacles, "s.t.payload", "1 stored value mentions")
	}
}

func TestAVariantsBoundsLeaveTheLog(t *testing.T) {
	loadFormats(t)
	everyMode(t, func(t *testing.T, mode string) {
		for _, where := range []string{"commit", "checksum", "checkpoint", "parsed"} {
			for key, value := range map[string]string{"$['email']": zoe, "$['home']['street']": zoeStreet} {
				t.Run(where+key, func(t *testing.T) {
					s := newSite(t)
					s.foreign("t", mode, "variant_bounds(*args)", where, key, value)
					// The JSON in the log escapes nothing of Z85, unless govd has written it again.
					encoded := testenv.Peer(t, "import re; print(max(re.split('[<>&]', z85_bound(*args)), key=len))", key, value)
					s.holds(map[bool]string{true: value, false: encoded}[where == "parsed"])
					s.SQL("ALTER TABLE s.t ALTER COLUMN payload.uid SET TAGS ('subject' = 'customer_id')")
					s.erasedAsPlanned(mode, "customer_id=4711")
					s.clean(value, encoded)
					s.ExpectRows("SELECT count(*) FROM s.t", "3")
				})
			}
		}
	})
}

// vacuumed deletes Zoë's row from s.t and removes its file, so that only the log can know her.
func (s site) vacuumed(path string) {
	s.T.Helper()
	s.SQL("DELETE FROM s.t WHERE id = 1")
	s.Must(os.Remove(filepath.Join(path, "a.parquet")))
}

func TestVerificationFindsAnIdentifierInZ85(t *testing.T) {
	loadFormats(t)
	everyMode(t, func(t *testing.T, mode string) {
		for _, where := range []string{"commit", "checksum", "checkpoint"} {
			s := newSite(t)
			s.vacuumed(s.foreign("t", mode, "variant_bounds(*args)", where, "$['email']", zoe))
			encoded := testenv.Peer(t, "import re; print(max(re.split('[<>&]', z85_bound(*args)), key=len))", "$['email']", zoe)
			s.holds(encoded)
			s.erase(zoe)
			s.clean(encoded)
		}
	})
}

func TestACutStatisticLeavesTheLog(t *testing.T) {
	loadFormats(t)
	everyMode(t, func(t *testing.T, mode string) {
		for _, maximum := range []string{"Zyzzyva Cs", "Zyzzyva Cres\U0010FFFF", "Zyzzyva C\x7f", "Zyzzyw"} {
			s := newSite(t)
			path := s.foreign("t", mode, "bounded(args[0], 'street', 'Elm', args[1])", maximum)
			s.SQL(tagEmailAndStreet)
			s.erasedAsPlanned(mode, zoe)
			if left := testenv.Peer(t, "print(in_log(args[0], 'Zyzzy'))", path); left != "[]" {
				t.Errorf("%q is still in %s", maximum, left)
			}
		}
		// deltalake cuts at 64 bytes, and increments the last character of a maximum.
		for _, other := range []string{"あ", "神奈川県"} {
			const address = "東京都港区六本木六丁目十番一号六本木ヒルズレジデンスＢ棟千二百三号室"
			s := newSite(t)
			s.foreign("t", mode, `write_deltalake(args[0], pa.table({"email": ["m@example.org", "a@example.org", "z@example.org"], "street": args[1:]}))`, address, other, other)
			s.SQL(tagEmailAndStreet)
			s.erasedAsPlanned(mode, "m@example.org")
			s.clean("東京都港区")
		}
	})
}

func TestVerificationFindsACutIdentifierOnlyWhereItsFileIsGone(t *testing.T) {
	loadFormats(t)
	everyMode(t, func(t *testing.T, mode string) {
		s := newSite(t)
		s.vacuumed(s.foreign("t", mode, "bounded(args[0], 'email', 'p', args[1])", "zoë.quillfeather.vb"))
		s.holds("quillfeather")
		s.erase(zoe)
		s.clean("quillfeather")

		// p3@example.org is a maximum, and all of someone else's address.
		s = newSite(t)
		s.foreign("t", mode, "write_deltalake(args[0], rows(2, 3))")
		s.SQL(tagEmailAndStreet)
		s.ends(s.file("p3@example.org.uk"), "not_found")
		s.ExpectRows("SELECT count(*) FROM s.t VERSION AS OF 0", "2")
	})
}

func TestEveryFramingOfLZ4IsSearchedAndRewritten(t *testing.T) {
	loadFormats(t)
	everyMode(t, func(t *testing.T, mode string) {
		for _, shape := range []string{"hadoop_lz4", "bare_lz4", "raw_lz4"} {
			t.Run(shape, func(t *testing.T) {
				s := newSite(t)
				path := filepath.Join(s.Landing, "t")
				testenv.Peer(t, shape+"(args[0])", path)
				s.SQL("CREATE TABLE s.t LOCATION '" + path + "'")
				s.eraseFromShape(shape, mode)
			})
		}
	})
}

// framedLZ4 writes LZ4 frames under the number of the deprecated codec, as Arrow for Rust once did.
type framedLZ4 struct{ compress.Codec }

func (framedLZ4) CompressionCodec() format.CompressionCodec { return format.Lz4 }

func (framedLZ4) Encode(dst, src []byte) ([]byte, error) {
	out := bytes.NewBuffer(dst[:0])
	frame := lz4.NewWriter(out)
	_, err := frame.Write(src)
	err = errors.Join(err, frame.Close())
	return out.Bytes(), err
}

func TestLZ4FramesAreSearchedAndRewritten(t *testing.T) {
	loadFormats(t)
	everyMode(t, func(t *testing.T, mode string) {
		type row struct {
			ID     int64  `parquet:"id"`
			Email  string `parquet:"email,plain"`
			Street string `parquet:"street,dict"`
		}
		s, file := newSite(t), filepath.Join(t.TempDir(), "a.parquet")
		s.Must(parquet.WriteFile(file, []row{{1, zoe, zoeStreet}, {2, "bo@example.org", "Birch Lane 2"}},
			parquet.Compression(framedLZ4{&parquet.Lz4Raw}), parquet.DataPageVersion(1)))
		s.foreign("t", mode, `write_deltalake(args[0], rows(4)); shutil.copy(args[1], args[0])
write_log(args[0], f"{1:020}.json", [{"add": added(args[0], "a.parquet")}])`, file)
		s.SQL(tagEmailAndStreet)
		s.erasedAsPlanned(mode, zoe)
		s.clean(zoe, zoeStreet)
		s.ExpectRows("SELECT street FROM s.t ORDER BY id", "Birch Lane 2", "Elm Road 4")
	})
}

func TestJSONInABinaryColumnIsSearchedAndNulledByPath(t *testing.T) {
	loadFormats(t)
	everyMode(t, func(t *testing.T, mode string) {
		const write = `write_deltalake(args[0], pa.table({"id": pa.array([1, 2], pa.int32()),
			"body": [json.dumps({"from": {"email": e}, "n": 7}).encode() for e in (EMAIL, "bo@example.org")]}))`
		s := newSite(t).people(history(mode))
		s.foreign("t", mode, write)
		s.foreign("u", mode, write)
		s.SQL("ALTER TABLE s.t ALTER COLUMN body.`from`.email SET TAGS ('subject' = 'email');" +
			"ALTER TABLE s.u ALTER COLUMN body.`from`.email SET TAGS ('pii' = 'email');" +
			"ALTER TABLE s.u ADD CONSTRAINT whose FOREIGN KEY (id) REFERENCES s.people (id) ON ERASE REDACT")
		s.erasedAsPlanned(mode, zoe)
		s.clean(zoe)
		s.ExpectRows("SELECT id FROM s.t", "2")
		for _, version := range keptVersions(mode) {
			s.ExpectRows("SELECT CAST(body AS STRING) AS b FROM s.u "+version+" ORDER BY b",
				`{"from": {"email": "bo@example.org"}, "n": 7}`, `{"from": {"email": null}, "n": 7}`)
		}
	})
}

func TestAValueOfThePersonsLeavesTheDictionariesThatDoNotUseIt(t *testing.T) {
	loadFormats(t)
	everyMode(t, func(t *testing.T, mode string) {
		s := newSite(t)
		s.foreign("t", mode, "write_deltalake(args[0], rows(1, 4)); categorical(args[0], (2, 1, 3), (0, 2)); categorical(args[0], (1, 5), ())")
		s.foreign("filtered", mode, "write_deltalake(args[0], rows(4)); categorical(args[0], (2, 1, 3), (0,))")
		s.SQL(tagEmailAndStreet)
		if plan := s.plan(zoe); len(plan.Tables) != 2 {
			t.Errorf("the plan: %s", show(plan))
		}
		s.erasedAsPlanned(mode, zoe)
		s.clean(zoe, zoeStreet)
		s.ExpectRows("SELECT street FROM s.t ORDER BY id", "Elm Road 2", "Elm Road 3", "Elm Road 4")
		s.ExpectRows("SELECT street FROM s.filtered ORDER BY id", "Elm Road 2", "Elm Road 4")
		if mode != "vacuum" {
			s.ExpectRows("SELECT street FROM s.filtered VERSION AS OF 1 ORDER BY id", "Elm Road 2", "Elm Road 4")
		}
	})
}

func TestAValueThatOthersUseStaysInDictionaries(t *testing.T) {
	loadFormats(t)
	s := newSite(t).people()
	s.SQL("INSERT INTO s.people VALUES (9, 'housemate@example.org', '" + zoeStreet + "')")
	s.foreign("filtered", "vacuum", "write_deltalake(args[0], rows(4)); categorical(args[0], (2, 1, 3), (0,))")
	before := s.version("s.filtered")
	if done := s.erase(zoe); len(done.Tables) != 1 || s.version("s.filtered") != before {
		t.Errorf("the other table was changed: %s", show(done))
	}
}
