package scim_test

import (
	"strings"
	"testing"
)

func TestAKeyThatIsTooLongIsTheCallersError(t *testing.T) {
	d := newDirectory(t)
	long := strings.Repeat("x", 5000)
	d.call(400, "POST", "/Users", `{"userName": "a", "externalId": "`+long+`"}`)
	d.call(400, "POST", "/Users", `{"userName": "a", "emails": [{"value": "`+long+`"}]}`)
	d.call(400, "POST", "/Groups", `{"displayName": "g", "externalId": "`+long+`"}`)
	id := d.post("/Users", `{"userName": "a", "externalId": "%s"}`, long[:1024])
	d.patch(400, "/Users/"+id, `{"op": "replace", "path": "externalId", "value": "%s"}`, long)
}
