package e2e

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/govd/govd/internal/testenv"
)

// sharedShop has a table with every kind of rule and of hidden bytes, one with none, and a view.
const sharedShop = `
	CREATE SCHEMA shop; CREATE USER ana; GRANT USAGE, SELECT ON SCHEMA shop TO ana;
	CREATE TABLE shop.people (id INT PRIMARY KEY, email STRING, region STRING, old STRING, home STRUCT<street: STRING, city: STRING>)
		PARTITIONED BY (region) TBLPROPERTIES ('delta.enableChangeDataFeed' = 'true',
		'delta.columnMapping.mode' = 'name');
	INSERT INTO shop.people VALUES (1, 'masked-1@example.org', 'eu', 'dropped-value', named_struct('street', 'masked-street', 'city', 'Oslo')),
		(2, 'masked-2@example.org', 'eu', NULL, named_struct('street', '', 'city', 'deleted-city')),
		(3, 'masked-3@example.org', 'filtered-region', NULL, named_struct('street', '', 'city', 'filtered-city'));
	ALTER TABLE shop.people DROP COLUMN old;
	DELETE FROM shop.people WHERE id = 2;
	INSERT INTO shop.people VALUES (4, 'masked-4@example.org', 'eu', NULL);
	ALTER TABLE shop.people ALTER COLUMN email SET TAGS ('pii' = 'email', 'subject' = 'email');
	ALTER TABLE shop.people ALTER COLUMN home.street SET TAGS ('pii' = 'address');
	CREATE FUNCTION shop.hide(v STRING) RETURN 'hidden';
	CREATE POLICY personal ON SCHEMA shop COLUMN MASK shop.hide TO users EXCEPT admin FOR TABLES MATCH COLUMNS has_tag('pii') AS p ON COLUMN p;
	CREATE FUNCTION shop.own(r STRING) RETURN current_user() = 'admin' OR r = coalesce(current_recipient('region'), 'eu');
	ALTER TABLE shop.people SET ROW FILTER shop.own ON (region);
	CREATE TABLE shop.plain PARTITIONED BY (day) AS SELECT id, 1.5 * id AS amount, TIMESTAMP'2024-01-02 03:04:05' AS at,
		array('a', NULL) AS tags, if(id = 0, NULL, DATE'2024-01-31') AS day FROM range(3);
	CREATE VIEW shop.totals AS SELECT region, count(*) AS n, max(email) AS email, parse_json('{"a":"b"}') AS doc FROM shop.people GROUP BY region;
	CREATE SHARE partners; ALTER SHARE partners ADD TABLE shop.people WITH HISTORY;
	ALTER SHARE partners ADD TABLE shop.plain; ALTER SHARE partners ADD VIEW shop.totals AS bi.totals;
	CREATE RECIPIENT acme PROPERTIES ('region' = 'eu'); GRANT SELECT ON SHARE partners TO RECIPIENT acme`

// sharedRows is what ana and acme each see of it, as show prints it.
const sharedRows = `people: 1 hidden eu {'street': 'hidden', 'city': 'Oslo'}; 4 hidden eu None
plain: 0 0.0 2024-01-02 03:04:05 ['a', None] None; 1 1.5 2024-01-02 03:04:05 ['a', None] 2024-01-31; 2 3.0 2024-01-02 03:04:05 ['a', None] 2024-01-31
totals: eu 2 hidden {"a":"b"}
`

var hiddenInShop = []string{"masked-", "dropped-value", "deleted-city", "filtered-region", "filtered-city"}

// show prints a table's rows, which are given as dictionaries, the same for every client.
const show = `
def show(name, rows):
    def text(v):
        v = v.tolist() if hasattr(v, "tolist") else v
        return "None" if v != v else str(v).removesuffix("+00:00")
    print(name + ":", "; ".join(sorted(" ".join(map(text, row.values())) for row in rows)))
`

const readShares = show + `
import sys, json, requests, delta_sharing
profile, saved = sys.argv[1:]
for t in sorted(delta_sharing.SharingClient(profile).list_all_tables(), key=lambda t: t.name):
    show(t.name, delta_sharing.load_as_pandas(f"{profile}#{t.share}.{t.schema}.{t.name}").to_dict("records"))
people = profile + "#partners.shop.people"
show("then", delta_sharing.load_as_pandas(people, version=2)[["id", "email"]].to_dict("records"))
show("changes", delta_sharing.load_table_changes_as_pandas(people, starting_version=3)[["id", "email", "_change_type", "_commit_version"]].to_dict("records"))
show("limit", delta_sharing.load_as_pandas(profile + "#partners.shop.plain", limit=1)[["amount"]].isna().to_dict("records"))

# Every byte that the recipient gets of the latest version is saved.
p = json.load(open(profile))
for i, name in enumerate(["shop/tables/people", "bi/tables/totals"]):
    reply = requests.post(f"{p['endpoint']}/shares/partners/schemas/{name}/query", json={}, headers={"Authorization": "Bearer " + p["bearerToken"]})
    open(f"{saved}/{i}.json", "wb").write(reply.content)
    for j, line in enumerate(reply.text.splitlines()[2:]):
        open(f"{saved}/{i}-{j}.parquet", "wb").write(requests.get(json.loads(line)["file"]["url"]).content)
`

// s3Options gives deltalake a token as its key.
const s3Options = `
import sys, deltalake
options = {"aws_endpoint_url": "http://" + sys.argv[1], "aws_access_key_id": sys.argv[2], "aws_secret_access_key": "unused",
    "aws_region": "eu-north-1", "aws_allow_http": "true", "aws_ec2_metadata_disabled": "true"}
`

const readOverS3 = show + s3Options + `
import subprocess
tables = {name: deltalake.DeltaTable("s3://govd/main/shop/" + name, storage_options=options) for name in ["people", "plain", "totals"]}
for name, table in tables.items():
    show(name, table.to_pyarrow_table().to_pylist())
print("filtered:", tables["people"].to_pyarrow_table(filters=[("id", "=", 4)]).num_rows, tables["plain"].to_pyarrow_table(filters=[("id", ">", 0)]).num_rows)

# Every byte of two folders is saved: their listings, logs, checkpoints and data. A session token that an engine takes
# from its environment does not stand in a bearer token's way.
import re, requests
headers = {"X-Amz-Security-Token": "unrelated",
    "Authorization": f"AWS4-HMAC-SHA256 Credential={sys.argv[2]}/20240101/any/s3/aws4_request, SignedHeaders=host, Signature={'0' * 64}"}
def save(path, name):
    reply = requests.get(f"http://{sys.argv[1]}/govd{path}", headers=headers)
    reply.raise_for_status()
    open(f"{sys.argv[5]}/{name}", "wb").write(reply.content)
    return reply.content
for name in ["people", "totals"]:
    for key in re.findall("<Key>(.*?)</Key>", save(f"?list-type=2&prefix=main/shop/{name}/", name + ".xml").decode()):
        save("/" + key, name + "-" + key.split("/")[-1])

# An engine that keeps the table open gets neither stale nor mixed rows.
for change in ["INSERT INTO shop.people (id, region) VALUES (5, 'eu')", "CREATE OR REPLACE FUNCTION shop.hide(v STRING) RETURN 'gone'"]:
    subprocess.run([sys.argv[3], "sql", "--dir", sys.argv[4], "-e", change], check=True, capture_output=True)
    try:
        show("before", tables["people"].to_pyarrow_table(columns=["id", "email"]).to_pylist())
    except Exception:
        print("before: refused")
    tables["people"].update_incremental()
    show("after", tables["people"].to_pyarrow_table(columns=["id", "email"]).to_pylist())
`

func TestOtherEnginesReadGovernedFiles(t *testing.T) {
	t.Parallel()
	testenv.PythonWith(t, "delta_sharing")
	s := newSite(t)
	s.admin(sharedShop)
	s.serve("--s3-listen", "127.0.0.1:0")

	profile, saved := s.file(s.govd("token", "create", "--dir", s.dir, "--recipient", "acme", "--profile")), t.TempDir()
	if got := testenv.RunPython(t, readShares, profile, saved); got != sharedRows+
		"then: 1 hidden; 2 hidden\nchanges: 2 hidden delete 3; 4 hidden insert 4\nlimit: False\n" {
		t.Errorf("delta-sharing reads\n%s", got)
	}
	s.expectNoResidue(saved, hiddenInShop...)
	if status, _ := s.check("residue.py", saved, "Oslo"); status == 0 {
		t.Error("the saved files lack what the recipient may see")
	}

	saved = t.TempDir()
	if got := testenv.RunPython(t, readOverS3, s.s3, s.token("ana"), binary, s.dir, saved); got != sharedRows+strings.ReplaceAll(`filtered: 1 2
		before: 1 hidden; 4 hidden
		after: 1 hidden; 4 hidden; 5 hidden
		before: refused
		after: 1 gone; 4 gone; 5 gone
		`, "\t", "") {
		t.Errorf("deltalake reads\n%s", got)
	}
	s.expectNoResidue(saved, hiddenInShop...)
	for _, kind := range []string{"people.xml", "people-*.json", "people-*.checkpoint.parquet", "people-[a-z2-7]*.parquet"} {
		if len(must(filepath.Glob(filepath.Join(saved, kind)))) == 0 {
			t.Errorf("no %s was saved", kind)
		}
	}
	s.expectNoResidue(s.dir+"/governed-files", "masked-", "dropped-value", "filtered-region", "filtered-city")
}

// govd writes no deletion vector, so this one is in a table of Spark's.
func TestARowUnderADeletionVectorIsInNoServedFile(t *testing.T) {
	t.Parallel()
	const check = `
import sys, io, glob, json, deltalake, requests, pyarrow as pa, pyarrow.parquet as pq
folder, url, token = sys.argv[1:]
def rows(tables): return sorted(json.dumps(r, default=str) for t in tables for r in t.to_pylist())
live = rows([pa.table(deltalake.QueryBuilder().register("t", deltalake.DeltaTable(folder)).execute("SELECT * FROM t").read_all())])
reply = requests.post(url + "/delta-sharing/shares/s/schemas/default/tables/t/query", json={}, headers={"Authorization": "Bearer " + token})
served = rows(pq.read_table(io.BytesIO(requests.get(json.loads(line)["file"]["url"]).content)) for line in reply.text.splitlines()[2:])
print(served == live, len(live) < len(rows(map(pq.read_table, glob.glob(folder + "/*.parquet")))), end="")`
	all := testenv.PublicTables(t)
	table := all[slices.IndexFunc(all, func(p testenv.PublicTable) bool { return strings.Contains(p.Name, "with-dv-small") })]
	s := newSite(t)
	s.admin("CREATE EXTERNAL LOCATION lake URL '" + table.Dir + "'; CREATE TABLE t LOCATION '" + table.Dir + `';
		CREATE SHARE s; ALTER SHARE s ADD TABLE t; CREATE RECIPIENT acme; GRANT SELECT ON SHARE s TO RECIPIENT acme`)
	s.serve()
	if got := testenv.RunPython(t, check, table.Dir, s.url, s.govd("token", "create", "--dir", s.dir, "--recipient", "acme")); got != "True True" {
		t.Errorf("the served rows are the live ones, and the stored file has more: %s", got)
	}
}
