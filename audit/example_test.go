package audit_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/govd/govd/audit"
)

// An auditor needs a copy of the table, and the output of "govd audit key" and "govd audit checkpoint".
func ExampleVerify() {
	table, _ := filepath.Abs("testdata/example/audit")
	publicKey, _ := os.ReadFile("testdata/example/key")
	checkpoint, _ := os.ReadFile("testdata/example/checkpoint")

	report, err := audit.Verify(context.Background(), table, string(publicKey), string(checkpoint))
	fmt.Println(report.Events, "events,", len(report.Problems), "problems", err)
	// Output: 6 events, 0 problems <nil>
}
