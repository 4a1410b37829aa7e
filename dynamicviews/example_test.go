package dynamicviews_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/statements"
	"github.com/govd/govd/internal/warehouse"
	"github.com/govd/govd/internal/warehouse/warehousetest"
)

// The package is used through SQL: one view shows each caller what they may see.
func Example() {
	ctx := context.Background()
	dir, _ := os.MkdirTemp("", "govd")
	defer os.RemoveAll(dir)
	w, err := warehouse.Init(ctx, warehouse.Options{Dir: filepath.Join(dir, "state")})
	if err != nil {
		panic(err)
	}
	defer w.Close()
	run := func(user, statement string) []string {
		who, _ := w.Directory.Lookup(ctx, w.DB, user)
		var result warehousetest.Result
		if err := w.Statements.Execute(ctx, gate.Caller{ID: who.ID}, &statements.Session{}, statement, nil, &result); err != nil {
			panic(err)
		}
		return result.Lines()
	}
	for _, statement := range []string{
		"CREATE USER ana", "CREATE USER bo", "CREATE GROUP support", "ALTER GROUP support ADD USER ana",
		`CREATE VIEW contacts AS SELECT if(is_member('support'), email, 'hidden') AS email FROM VALUES ('cy@example.com') AS t (email)`,
		"GRANT USE CATALOG, USE SCHEMA, SELECT ON CATALOG main TO users",
	} {
		run("admin", statement)
	}
	fmt.Println(run("ana", "SELECT * FROM contacts"), run("bo", "SELECT * FROM contacts"))
	// Output: [cy@example.com] [hidden]
}
