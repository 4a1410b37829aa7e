package rights_test

import (
	"testing"

	"github.com/govd/govd/internal/testenv"
)

func TestAnArchiveSaysWhatItLeavesOut(t *testing.T) {
	s := newSite(t)
	s.SQL("CREATE EXTERNAL LOCATION landing URL '" + s.Landing + "'")
	for _, table := range []string{"copy<1>", "for " + ann, "for bo@example.org"} {
		s.WriteFile(table+"/_delta_log/00000000000000000000.json", "{}")
	}
	s.Upload("admin", "visits", "march.csv", "email\n"+ann+"\n")
	s.Upload("admin", "weather", "rain.csv", "mm\n3\n")
	s.SQL(`ALTER TABLE visits ALTER COLUMN email SET TAGS ('subject' = 'email');
		CREATE TABLE notes AS SELECT 'text' AS note; ALTER TABLE notes ALTER COLUMN note SET TAGS ('pii' = 'other');
		CREATE TABLE badges AS SELECT 'b-7' AS badge; ALTER TABLE badges ALTER COLUMN badge SET TAGS ('subject' = 'badge')`)
	files := s.archive(s.do("CREATE REQUEST ACCESS"+forAnn, "partial", "march.csv", "is not registered", "!"+ann, "!rain.csv"))
	for _, index := range []string{"index.json", "index.html"} {
		s.has(files[index], "/copy", "not registered for searching", "march.csv", "The original is kept elsewhere", "main.default.notes.note",
			"nothing in it says whose", "main.default.badges", "not known for you",
			"name is withheld", "!"+ann, "!bo@", "!rain.csv", "!<1>", "!ON ERASE", "!CREATE TABLE")
	}
}

func TestAnArchiveHasTheWholeOfAShreddedVariant(t *testing.T) {
	s := newSite(t)
	log := s.WriteFile("t/_delta_log/00000000000000000000.json", "")
	testenv.Peer(t, `
import duckdb, json, os
log, file, email = args
duckdb.sql(f"""COPY (SELECT {{'email': e, 'tags': [t]}}::VARIANT AS v FROM (VALUES ('{email}', 'hers'), ('bo@example.org', 'his')) r(e, t))
    TO '{file}' (FORMAT parquet, SHREDDING {{v: 'STRUCT(email VARCHAR)'}})""")
features = ["variantType", "variantShredding"]
schema = {"type": "struct", "fields": [{"name": "v", "type": "variant", "nullable": True, "metadata": {}}]}
with open(log, "w") as out:
    for action in ({"protocol": {"minReaderVersion": 3, "minWriterVersion": 7, "readerFeatures": features, "writerFeatures": features}},
            {"metaData": {"id": "t", "format": {"provider": "parquet"}, "schemaString": json.dumps(schema), "partitionColumns": [], "configuration": {}}},
            {"add": {"path": "a.parquet", "partitionValues": {}, "size": os.path.getsize(file), "modificationTime": 1, "dataChange": True}}):
        print(json.dumps(action), file=out)
`, log, s.Landing+"/t/a.parquet", ann)
	s.SQL("CREATE EXTERNAL LOCATION landing URL '" + s.Landing + "'; CREATE TABLE t LOCATION '" + s.Landing + `/t';
		ALTER TABLE t ALTER COLUMN v.email SET TAGS ('subject' = 'email')`)
	s.has(s.archive(s.do("CREATE REQUEST ACCESS"+forAnn, "fulfilled"))["data/main.default.t.json"], ann, `["hers"]`, "!bo@", `!"his"`)
}
