package unity_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
)

const hidden = `CREATE USER nobody; CREATE RECIPIENT acme; CREATE CATALOG kept COMMENT 'secret'; CREATE SCHEMA kept.s COMMENT 'secret';
	CREATE TABLE kept.s.t (secret INT); CREATE FUNCTION kept.s.f() RETURN 'secret'`

// requests has one for each route, about the catalog CAT or the table with the id TABLE.
var requests = map[string]string{
	"GET /catalogs":            "GET /catalogs",
	"POST /catalogs":           `POST /catalogs {"name": "CAT"}`,
	"GET /catalogs/{name}":     "GET /catalogs/CAT",
	"PATCH /catalogs/{name}":   `PATCH /catalogs/CAT {}`,
	"DELETE /catalogs/{name}":  "DELETE /catalogs/CAT?force=true",
	"GET /schemas":             "GET /schemas?catalog_name=CAT",
	"POST /schemas":            `POST /schemas {"catalog_name": "CAT", "name": "s"}`,
	"GET /schemas/{name}":      "GET /schemas/CAT.s",
	"PATCH /schemas/{name}":    `PATCH /schemas/CAT.s {"comment": "mine"}`,
	"DELETE /schemas/{name}":   "DELETE /schemas/CAT.s",
	"GET /tables":              "GET /tables?catalog_name=CAT&schema_name=s",
	"POST /tables":             `POST /tables {"catalog_name": "CAT", "schema_name": "s", "name": "t", "table_type": "VIEW", "view_definition": "SELECT 1 AS n"}`,
	"GET /tables/{name}":       "GET /tables/CAT.s.t",
	"DELETE /tables/{name}":    "DELETE /tables/CAT.s.t",
	"GET /functions":           "GET /functions?catalog_name=CAT&schema_name=s",
	"GET /functions/{name}":    "GET /functions/CAT.s.f",
	"DELETE /functions/{name}": "DELETE /functions/CAT.s.f",
	"GET /metastore_summary":   "GET /metastore_summary",
	"POST /functions": `POST /functions {"function_info": {"catalog_name": "CAT", "schema_name": "s", "name": "f",
		"routine_body": "SQL", "full_data_type": "int", "routine_definition": "1"}}`,
	"GET /permissions/{type}/{name}":    "GET /permissions/table/CAT.s.t",
	"PATCH /permissions/{type}/{name}":  `PATCH /permissions/table/CAT.s.t {"changes": [{"principal": "nobody", "add": ["SELECT"]}]}`,
	"POST /temporary-table-credentials": `POST /temporary-table-credentials {"table_id": "TABLE", "operation": "READ"}`,
}

func TestEveryRouteAsksThePolicy(t *testing.T) {
	f := newFixture(t, hidden)
	existing := strings.NewReplacer("CAT", "kept", "TABLE", field(f.expect("admin", "GET /tables/kept.s.t", 200), "table_id"))
	missing := strings.NewReplacer("CAT", "gone", "TABLE", "no-such-id")
	recipient, err := catalog.Child(t.Context(), f.DB, catalog.Root(), acl.Recipient, "acme")
	f.Must(err)
	f.signIn("acme", recipient.ID)
	f.tokens["stranger"] = ""
	for _, route := range f.api.Routes() {
		if requests[route] == "" {
			t.Fatalf("add a request for %s", route)
		}
		request, status, decision := existing.Replace(requests[route]), 403, "deny"
		if route == "GET /catalogs" || route == "GET /metastore_summary" {
			status, decision = 200, "allow"
		}
		reply := f.call("nobody", request)
		body, events := reply.Body.String(), f.events(reply)
		if reply.Code != status || strings.Contains(body, "secret") || strings.Contains(events, ",") || !strings.HasSuffix(events, decision) {
			t.Errorf("%s: %d, with the events %q: %s", route, reply.Code, events, body)
		}
		if other := f.expect("nobody", missing.Replace(requests[route]), status); strings.ReplaceAll(other, "gone", "kept") != body {
			t.Errorf("%s tells hidden from missing:\n%s%s", route, body, other)
		}
		f.expect("acme", request, 403, "only with Delta Sharing")
		f.expect("stranger", request, 401, `"error_code":"UNAUTHENTICATED"`)
	}
}

func TestWhatGovdCannotDoIsRefusedAndAudited(t *testing.T) {
	f := newFixture(t, "CREATE TABLE t (n INT)")
	id := field(f.expect("admin", "GET /tables/main.default.t", 200), "table_id")
	const inMain = `"catalog_name": "main", "schema_name": "default", "name": "u"`
	f.serve("")
	for _, c := range []struct {
		request string
		status  int
		cause   string
	}{
		{`POST /temporary-table-credentials {"table_id": "` + id + `", "operation": "READ"}`, 501, "--s3-listen"},
		{`POST /temporary-table-credentials {"table_id": "` + id + `", "operation": "READ_WRITE"}`, 501, "only to read"},
		{`POST /temporary-table-credentials {}`, 400, "table_id"},
		{`POST /temporary-path-credentials {}`, 501, "only for tables"},
		{`POST /temporary-volume-credentials {}`, 501, "no volumes"},
		{`GET /models/a.b.c/versions`, 501, "no models"},
		{`GET /permissions/volume/a.b.c`, 501, "UNIMPLEMENTED"},
		{`POST /tables {` + inMain + `, "table_type": "EXTERNAL", "data_source_format": "CSV"}`, 501, "Delta"},
		{`POST /tables {` + inMain + `, "table_type": "MANAGED", "storage_location": "/x"}`, 400, "storage_location"},
		{`POST /tables {` + inMain + `, "table_type": "MANAGED", "columns": [{"name": "a", "type_text": "int, b int"}]}`, 400, "not valid SQL"},
		{`POST /functions {"function_info": {` + inMain + `, "routine_body": "EXTERNAL"}}`, 501, "SQL"},
		{`POST /catalogs {"name": "c", "storage_root": "/x"}`, 501, "storage_root"},
		{`POST /catalogs {"name": "main"}`, 400, "CATALOG_ALREADY_EXISTS"},
		{`POST /catalogs [`, 400, "JSON"},
		{`PATCH /catalogs/main {"owner": "users"}`, 501, "OWNER TO"},
		{`GET /tables/t`, 400, "catalog_name.schema_name.name"},
		{`GET /tables/main.default.u`, 404, "TABLE_NOT_FOUND"},
		{`GET /tables?catalog_name=main`, 400, "schema_name"},
		{`GET /catalogs?max_results=-1`, 400, "INVALID_ARGUMENT"},
		{`PUT //catalogs`, 404, "no such route"},
	} {
		reply := f.call("admin", c.request)
		if events := f.events(reply); reply.Code != c.status || !strings.Contains(reply.Body.String(), c.cause) || len(strings.Fields(events)) != 2 {
			t.Errorf("%s: %d, with the events %q: %s", c.request, reply.Code, events, reply.Body)
		}
	}
}

func TestEachCallerGetsTheirOwnDescription(t *testing.T) {
	f := newFixture(t, `CREATE USER ana; CREATE USER browser; CREATE USER outsider; CREATE SCHEMA s;
		CREATE TABLE s.t (n BIGINT NOT NULL COMMENT 'counts', doc VARIANT, home STRUCT<city: STRING>, region STRING, day DATE)
			PARTITIONED BY (region, day);
		CREATE FUNCTION s.hide(v STRING DEFAULT 'secret') RETURN if(current_user() = 'admin', v, 'x');
		CREATE POLICY p ON TABLE s.t COLUMN MASK s.hide TO ana FOR TABLES MATCH COLUMNS has_tag('pii') AS c ON COLUMN c;
		ALTER TABLE s.t ALTER COLUMN region SET TAGS ('pii' = 'address');
		CREATE VIEW s.v AS SELECT n FROM s.t WHERE region <> 'secret'; CREATE TABLE s.closed (n INT);
		GRANT USAGE, SELECT, EXECUTE ON SCHEMA s TO ana; DENY SELECT ON TABLE s.closed TO ana;
		GRANT BROWSE ON CATALOG main TO browser; GRANT SELECT ON TABLE s.t TO outsider; GRANT USAGE ON SCHEMA s TO outsider`)
	common := []string{`"storage_location":"s3://govd/main/s/t"`, "!tables/", `"type_name":"LONG"`, `"comment":"counts"`, "!variant",
		`{\"name\":\"city\",\"type\":\"string\",\"nullable\":true,\"metadata\":{}}`}
	for _, request := range []string{"GET /tables/main.s.t", "GET /tables?catalog_name=main&schema_name=s"} {
		f.expect("admin", request, 200, append(common, `"position":4,"nullable":true,"partition_index":1`)...)
		f.expect("ana", request, 200, append(common, `"position":4,"nullable":true,"partition_index":0`, "!closed", "!secret")...)
		f.expect("browser", request, 200, append(common, "!secret")...)
	}
	f.expect("admin", "GET /tables/main.s.v", 200, `"table_type":"VIEW"`, "secret")
	f.expect("admin", "GET /functions/main.s.hide", 200, "secret", "current_user")
	f.expect("ana", "GET /functions?catalog_name=main&schema_name=s", 200, `"name":"v"`, "!secret", "!current_user")

	// Without USE SCHEMA, one sees that the table is there, and no more.
	f.Run("admin", "DENY USE SCHEMA ON SCHEMA s TO outsider")
	f.expect("outsider", "GET /tables/main.s.t", 403)
	if body := f.call("outsider", "GET /tables?catalog_name=main&schema_name=s").Body.String(); strings.Contains(body, "region") {
		t.Errorf("the listing has columns: %s", body)
	}

	credential := `POST /temporary-table-credentials {"operation": "READ", "table_id": "` +
		field(f.expect("ana", "GET /tables/main.s.t", 200), "table_id") + `"}`
	f.expect("browser", credential, 403, "lacks")
	var given struct {
		Expires int64 `json:"expiration_time"`
	}
	f.Must(json.Unmarshal([]byte(f.expect("ana", credential, 200, "session_token")), &given))
	if left := time.Until(time.UnixMilli(given.Expires)); left <= 0 || left > 11*time.Minute {
		t.Errorf("the credential lasts %v, and the token that got it ten minutes", left)
	}
}

func TestPagesSkipNothing(t *testing.T) {
	f := newFixture(t, "CREATE CATALOG c; CREATE SCHEMA c.a; CREATE SCHEMA c.`B +`; CREATE SCHEMA c.z")
	const list = "GET /schemas?catalog_name=c&max_results=2&page_token="
	next := field(f.expect("admin", list, 200, `"c.B +"`, `"c.a"`, "!default"), "next_page_token")
	f.Run("admin", "DROP SCHEMA c.a")
	f.expect("admin", list+next, 200, `"c.default"`, `"c.z"`, "!B +", `"next_page_token":null`)
}
