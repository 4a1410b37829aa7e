package bind_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/govd/govd/internal/engine/spark"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
)

func TestGoFuncs(t *testing.T) {
	w := shop(t)
	funcs := &bind.GoFuncs{Inputs: w.Inputs}
	describe := funcs.Add(types.String, func() plan.RowFunc {
		return func(args plan.Args) (any, error) {
			text, filled := args.Text(0)
			return fmt.Sprintf("%q %v %v", text, filled, args.Value(1)), nil
		}
	})
	own := func(sql string) *plan.Query { return must(bind.OwnSQL(t.Context(), bind.Session{}, funcs, sql)) }

	got := w.show(own("SELECT "+describe+"(s, a) FROM VALUES ('a' || char(0), array(1, 2)), ('', NULL), (NULL, array(3)) t(s, a)"), nil)
	if want := `"a\x00" true [1 2];"" true <nil>;"" false [3]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}

	q := own("SELECT " + describe + "(email, 1) FROM people")
	if from := q.Columns[0].Lineage; len(from) != 1 || from[0].Steps != nil || from[0].Hashed || from[0].Flow != plan.Derived {
		t.Errorf("the lineage is %+v, want a plain derivation", from)
	}
	if choice := new(spark.Engine).Choice(q); !strings.Contains(choice, "only govd can make") {
		t.Errorf("the engine is %s", choice)
	}

	// A user cannot call the function, even in a query of a table whose filter does.
	w.Inputs["people"].Filters = []bind.Rule{{Expr: must(syntax.ParseExpr(describe + "(email, 1) LIKE '%a@x%'")), Resolver: funcs}}
	w.expect(
		"SELECT email FROM people", "a@x",
		"SELECT "+describe+"(email, 1) FROM people", "NOT_FOUND…function",
	)
}
