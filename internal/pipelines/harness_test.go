package pipelines_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/govd/govd/internal/privacy/report"
	"github.com/govd/govd/internal/warehouse"
	"github.com/govd/govd/internal/warehouse/warehousetest"
)

// lake is a warehouse whose landing folder is an external location. Its
// statements run as admin, with $LANDING for that folder.
type lake struct{ *warehousetest.Warehouse }

func newLake(t testing.TB, configure ...func(*warehouse.Options)) lake {
	t.Helper()
	l := lake{warehousetest.New(t, append(configure, func(o *warehouse.Options) { o.Erasure.StrayWait = time.Millisecond })...)}
	l.run("CREATE EXTERNAL LOCATION landing URL '$LANDING'")
	return l
}

func (l lake) run(format string, args ...any) []string {
	l.T.Helper()
	if len(args) > 0 {
		format = fmt.Sprintf(format, args...)
	}
	return l.Run("admin", strings.ReplaceAll(format, "$LANDING", l.Landing))
}

func (l lake) expect(sql string, want ...string) {
	l.T.Helper()
	l.Expect("admin", strings.ReplaceAll(sql, "$LANDING", l.Landing), want...)
}

// refresh returns the mode and the reason.
func (l lake) refresh(table string) (mode, reason string) {
	l.T.Helper()
	cells := strings.Split(l.run("REFRESH STREAMING TABLE " + table)[0], " | ")
	return cells[1], cells[2]
}

// request files one, carries it out, and returns its report once it has the outcome.
func (l lake) request(sql, outcome string) *report.Report {
	l.T.Helper()
	id, _, _ := strings.Cut(l.run("CREATE REQUEST " + sql)[0], " | ")
	ctx := l.T.Context()
	sure(0, l.Erasure.Work(ctx))
	sure(0, l.Privacy.Work(ctx))
	done := sure(l.Requests.Get(ctx, l.Caller("admin"), id))[0]
	if done.Outcome != outcome {
		l.T.Fatalf("%s ended %q, not %s: %+v %+v", sql, done.Outcome, outcome, done, done.Report)
	}
	return done.Report
}

func (l lake) erase(email, outcome string) *report.Report {
	l.T.Helper()
	return l.request("ERASURE FOR (email = '"+email+"')", outcome)
}

func sure[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// rounds is few, unless the long runs are asked for.
func rounds(few int) int {
	if os.Getenv("GOVD_TEST_EXHAUSTIVE") != "" {
		return 15 * few
	}
	return few
}
