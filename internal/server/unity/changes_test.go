package unity_test

import (
	"net/url"
	"os"
	"strconv"
	"strings"
	"testing"
)

func TestObjectsAreMadeChangedAndDropped(t *testing.T) {
	f := newFixture(t, "CREATE USER ana")
	const odd = "x`; -- 'é' +%\\"
	text, inPath := strconv.Quote(odd), url.PathEscape(odd)
	in := `"catalog_name": ` + text + `, "schema_name": "select", "comment": ` + text
	f.expect("admin", `POST /catalogs {"name": `+text+`, "comment": `+text+`, "properties": {`+text+`: `+text+`}}`, 200,
		`"name":`+text, `"comment":`+text, `"properties":{`+text+`:`+text+`}`, `"owner":"admin"`)
	f.expect("admin", `POST /schemas {"name": "select", "catalog_name": `+text+`}`, 200, `"schema_id"`)
	f.expect("admin", `POST /tables {`+in+`, "name": "t", "table_type": "MANAGED", "data_source_format": "DELTA", "columns": [
		{"name": "n", "type_text": "decimal(5,2) -- note", "nullable": false, "comment": `+text+`},
		{"name": "from", "type_text": "date", "partition_index": 0}], "properties": {"delta.appendOnly": "true"}}`, 200,
		`"type_name":"DECIMAL","type_precision":5,"type_scale":2,"position":0,"comment":`+text, `"partition_index":0`)
	f.expect("admin", `POST /tables {`+in+`, "name": "v", "table_type": "VIEW", "columns": [{"name": "m"}],
		"view_definition": "SELECT n FROM t"}`, 200, `"name":"m"`, `"view_definition":"SELECT n FROM t"`)
	f.expect("admin", `POST /tables {`+in+`, "name": "w", "table_type": "VIEW", "view_definition": "SELECT 1 AS n; DROP TABLE t"}`, 400)
	f.expect("admin", `POST /functions {"function_info": {`+in+`, "name": "f", "routine_body": "SQL", "full_data_type": "bigint",
		"input_params": {"parameters": [{"name": "a", "type_text": "int", "parameter_default": "2"}]}, "routine_definition": "a + 1"}}`, 200,
		`"data_type":"LONG"`, `"parameter_default":"2"`, `"routine_definition":"a + 1"`)
	f.expect("admin", `POST /functions {"function_info": {`+in+`, "name": "g", "routine_body": "SQL", "data_type": "TABLE_TYPE",
		"return_params": {"parameters": [{"name": "k", "type_text": "int"}]}, "routine_definition": "SELECT 1 AS k"}}`, 200,
		`"data_type":"TABLE_TYPE"`, `"return_params":{"parameters":[{"name":"k"`)

	f.expect("admin", `PATCH /catalogs/`+inPath+` {"properties": {"govd.sharing.requireApproval": "true"}}`, 200,
		`"properties":{"govd.sharing.requireApproval":"true"}`)
	f.expect("admin", `PATCH /catalogs/`+inPath+` {"comment": "lost", "new_name": "main"}`, 400, "ALREADY_EXISTS")
	f.expect("admin", `PATCH /catalogs/`+inPath+` {"properties": {"a": "b"}, "new_name": "c"}`, 200,
		`"name":"c"`, `"comment":`+text, `"properties":{"a":"b","govd.sharing.requireApproval":"true"}`)
	f.expect("admin", `PATCH /schemas/c.select {"comment": "new", "properties": {"a": "b"}, "new_name": "s"}`, 200, `"full_name":"c.s"`, `"new"`)
	f.ExpectRows("SELECT c.s.f()", "3")
	f.ExpectRows("SELECT is_nullable FROM c.information_schema.columns WHERE table_name = 't' ORDER BY ordinal_position", "NO", "YES")

	f.expect("admin", "DELETE /tables/c.s.v", 200)
	f.expect("admin", "DELETE /functions/c.s.f", 200)
	f.expect("admin", "DELETE /tables/c.s.t", 200)
	f.expect("admin", "GET /tables?catalog_name=c&schema_name=s", 200, `"tables":[]`)
	f.expect("admin", "DELETE /schemas/c.s", 400, "not empty")
	f.expect("admin", "DELETE /catalogs/c?force=true", 200)
	f.expect("admin", "GET /catalogs/c", 404, "CATALOG_NOT_FOUND")
}

func TestAnExternalTableKeepsItsFolderToItself(t *testing.T) {
	f := newFixture(t, "CREATE USER ana")
	f.Run("admin", "CREATE EXTERNAL LOCATION IF NOT EXISTS landing URL '"+f.Landing+"'")
	f.expect("admin", `POST /tables {"catalog_name": "main", "schema_name": "default", "name": "på", "table_type": "EXTERNAL",
		"storage_location": "`+f.Landing+`/t", "columns": [{"name": "n", "type_text": "int"}]}`, 200,
		`"table_type":"EXTERNAL"`, `"storage_location":"s3://govd/main/default/p.C3.A5"`, "!"+f.Landing)
	f.Must(os.RemoveAll(f.Landing + "/t"))
	if reply := f.call("admin", "GET /tables/main.default.p%C3%A5"); reply.Code == 200 || strings.Contains(reply.Body.String(), f.Landing) {
		t.Errorf("without its folder, the table gives %d: %s", reply.Code, reply.Body)
	}
	f.expect("admin", "GET /tables?catalog_name=main&schema_name=default", 200, `"name":"på"`, "!"+f.Landing)
}

func TestPermissionsChangeAllOrNotAtAll(t *testing.T) {
	f := newFixture(t, "CREATE USER ana; CREATE USER `b``en`; CREATE SCHEMA s; GRANT USAGE, MODIFY ON SCHEMA s TO ana;"+
		"CREATE TABLE s.t (n INT); CREATE VIEW s.v AS SELECT 1 AS n")
	const patch, ben = `PATCH /permissions/table/main.s.t {"changes": [`, "{\"principal\":\"b`en\",\"privileges\":[\"MODIFY\"]}"
	f.expect("admin", patch+`{"principal": "ana", "add": ["SELECT"]}, {"principal": "missing", "add": ["SELECT"]}]}`, 404)
	f.expect("admin", patch+`{"principal": "ana", "add": ["SELECT", "SELECT ON SCHEMA s TO ana --"]}]}`, 400)
	f.expect("admin", "GET /permissions/table/main.s.t", 200, `"privilege_assignments":[]`)

	reply := f.call("admin", patch+"{\"principal\": \"ana\", \"add\": [\"SELECT\"]}, {\"principal\": \"b`en\", \"add\": [\"MODIFY\"]}]}")
	if got := f.events(reply); got != "grant allow, grant allow, showGrants allow, updatePermissions allow" {
		t.Errorf("the events are %s", got)
	}
	f.expect("admin", "GET /permissions/table/main.s.t", 200, `[{"principal":"ana","privileges":["SELECT"]},`+ben)
	f.expect("admin", "GET /permissions/table/main.s.t?principal=ana", 200, `"ana"`, "!MODIFY")
	f.expect("ana", "GET /permissions/table/main.s.t", 200, `"ana"`, "!MODIFY")
	f.expect("ana", patch+`{"principal": "ana", "add": ["MANAGE"]}]}`, 403)
	f.expect("admin", `PATCH /permissions/table/main.s.v {"changes": [{"principal": "ana", "add": ["SELECT"]}]}`, 200, "SELECT")
	f.expect("admin", `PATCH /permissions/metastore/any {"changes": [{"principal": "ana", "add": ["CREATE CATALOG"]}]}`, 200, "CREATE CATALOG")

	// As with REVOKE, a removal also takes what an access request gave.
	f.expect("admin", patch+`{"principal": "ana", "remove": ["SELECT"]}]}`, 200, "!ana")
	f.Run("ana", "REQUEST SELECT ON TABLE s.t UNTIL now() + INTERVAL 1 DAY REASON 'a report'")
	f.Run("admin", "ALTER ACCESS REQUEST 1 APPROVE")
	f.expect("admin", "GET /permissions/table/main.s.t", 200, `"ana"`)
	f.expect("admin", patch+`{"principal": "ana", "remove": ["SELECT"]}]}`, 200, "!ana")
}
