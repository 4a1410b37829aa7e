package e2e

import (
	"regexp"
	"strings"
	"testing"

	"github.com/govd/govd/internal/testenv"
)

// unityClient opens the catalog in Polars. The static keys keep a client that is refused a credential from looking
// for others.
const unityClient = show + `
import os, sys, warnings
os.environ.update(AWS_ACCESS_KEY_ID="none", AWS_SECRET_ACCESS_KEY="none", AWS_EC2_METADATA_DISABLED="true", AWS_REGION="us-east-1")
warnings.simplefilter("ignore")
import deltalake, polars as pl
url, s3, token = sys.argv[1:4]
endpoint = {"aws_endpoint_url": "http://" + s3, "aws_region": "us-east-1", "aws_allow_http": "true"}
catalog = pl.Catalog(url, bearer_token=token, require_https=False)
def scan(*name, **more):
    return catalog.scan_table(*name, storage_options=endpoint, **more)
`

const oddNames = "CREATE SCHEMA `på lager`; GRANT USAGE, SELECT ON SCHEMA `på lager` TO ana;" +
	"CREATE TABLE `på lager`.`a+b c` AS SELECT 1 AS n; CREATE TABLE `på lager`.`50%25 #1?` AS SELECT 2 AS n;" +
	"CREATE TABLE `på lager`.`表 (x=y&z)` AS SELECT 3 AS `my n`; CREATE TABLE shop.closed (n INT); DENY SELECT ON TABLE shop.closed TO ana;" +
	"CREATE TABLE `på lager`.parts PARTITIONED BY (s, at, d, b) AS SELECT * FROM VALUES " +
	"(1, 'a/b=c +%20é*', TIMESTAMP'2024-01-02 03:04:05.678', 1.50, true), (2, NULL, NULL, NULL, NULL) t(n, s, at, d, b);" +
	"CREATE TABLE `på lager`.years PARTITIONED BY (`år`) AS SELECT 4 AS n, 2024 AS `år`"

const readThroughUnity = unityClient + `
import json, subprocess, urllib.parse, urllib.request
print([c.name for c in catalog.list_catalogs()], [s.name for s in catalog.list_namespaces("main")])
for t in catalog.list_tables("main", "shop"):
    frame = scan("main", "shop", t.name).collect()
    show(t.name, frame.to_dicts())
    assert list(t.get_polars_schema()) == frame.columns, t

def credential(table):
    request = urllib.request.Request(url + "/api/2.1/unity-catalog/temporary-table-credentials",
        json.dumps({"table_id": table.table_id, "operation": "READ"}).encode(), {"Authorization": "Bearer " + token})
    return endpoint | {"aws_" + k: v for k, v in json.load(urllib.request.urlopen(request))["aws_temp_credentials"].items()}

def read(table, options):
    try:
        return deltalake.DeltaTable(table.storage_location, storage_options=options).to_pyarrow_table().to_pylist()
    except Exception as e:
        return "refused" if "403" in str(e) else e

# Polars puts a table's name in its URL as it is.
for t in catalog.list_tables("main", "på lager"):
    name = urllib.parse.quote(t.name) if "%" in t.name else t.name
    show(t.name, scan("main", "på lager", name).collect().to_dicts() + read(t, credential(t)))

people, plain = (catalog.get_table_info("main", "shop", name) for name in ["people", "plain"])
options = credential(plain)
print("another table:", read(people, options))
print("wrong secret:", read(plain, options | {"aws_secret_access_key": "wrong"}))
print("forged session:", read(plain, options | {"aws_session_token": options["aws_session_token"][::-1]}))
for change in ["REVOKE SELECT ON SCHEMA shop FROM ana", "GRANT SELECT ON SCHEMA shop TO ana", "ALTER USER ana DEACTIVATE"]:
    subprocess.run([sys.argv[4], "sql", "--dir", sys.argv[5], "-e", change], check=True, capture_output=True)
    rows = read(plain, options)
    print(change.split()[0], len(rows) if isinstance(rows, list) else rows)
`

func TestEnginesReadThroughTheUnityCatalogAPI(t *testing.T) {
	t.Parallel()
	testenv.PythonWith(t, "polars")
	s := newSite(t)
	s.admin(sharedShop + ";" + oddNames)
	s.serve("--s3-listen", "127.0.0.1:0")
	got := testenv.RunPython(t, readThroughUnity, s.url, s.s3, s.token("ana"), binary, s.dir)
	if got != "['main'] ['på lager', 'shop']\n"+sharedRows+strings.ReplaceAll(`50%25 #1?: 2; 2
		a+b c: 1; 1
		parts: 1 a/b=c +%20é* 2024-01-02 03:04:05.678000 1.50 True; 1 a/b=c +%20é* 2024-01-02 03:04:05.678000 1.50 True; `+
		`2 None None None None; 2 None None None None
		years: 4 2024; 4 2024
		表 (x=y&z): 3; 3
		another table: refused
		wrong secret: refused
		forged session: refused
		REVOKE refused
		GRANT 3
		ALTER refused
		`, "\t", "") {
		t.Errorf("the engines read\n%s", got)
	}
}

// queryInPolars runs queries on one table each, and prints what accessCases has for them.
const queryInPolars = unityClient + `
import re
for sql in sys.argv[4:]:
    try:
        if "information_schema" in sql:
            rows = [[t.name] for t in catalog.list_tables("main", "s") if f"'{t.name}'" in sql]
        else:
            table = scan("main", "s", re.search(r"FROM s\.(\w+)", sql)[1]).collect()
            rows = table.sql(re.sub(r"FROM s\.\w+", "FROM self", sql)).rows()
        print(";".join(",".join(map(str, row)) for row in rows).replace("True", "true"))
    except Exception as e:
        print("PERMISSION_DENIED" if "403" in str(e) else repr(e))
`

func TestPolarsGivesTheSameAccess(t *testing.T) {
	t.Parallel()
	testenv.PythonWith(t, "polars")
	s := newSite(t)
	s.admin(guarded)
	s.serve("--s3-listen", "127.0.0.1:0")
	// The S3 endpoint has no earlier versions, and whether a division by zero fails is the engine's own affair.
	readsNow := regexp.MustCompile(`^SELECT .* FROM (s\.\w+|information_schema\.tables)($| WHERE| ORDER)`)
	for _, user := range []string{"ana", "ben"} {
		var queries, want []string
		for _, c := range accessCases {
			if result := map[string]string{"ana": c.ana, "ben": c.ben}[user]; readsNow.MatchString(c.sql) && result != "DATA_ERROR" {
				queries, want = append(queries, c.sql), append(want, result)
			}
		}
		got := testenv.RunPython(t, queryInPolars, append([]string{s.url, s.s3, s.token(user)}, queries...)...)
		if len(queries) < 6 || got != strings.Join(want, "\n")+"\n" {
			t.Errorf("%q as %s\n got %q\nwant %q", queries, user, got, want)
		}
	}
}
