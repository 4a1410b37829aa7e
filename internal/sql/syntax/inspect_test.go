package syntax

import (
	"regexp"
	"slices"
	"testing"
)

// Each @ becomes a subquery of a table of its own, and each # a table of its own. Inspect must reach them all.
func TestInspectReachesEveryPartOfAQuery(t *testing.T) {
	for _, text := range []string{
		"WITH w AS (SELECT @ FROM #) SELECT @ FROM # WHERE @ GROUP BY @ HAVING @ QUALIFY @ ORDER BY @ LIMIT @ OFFSET @",
		"SELECT -@, f(@, n => @), CAST(@ AS INT), @[@], @.f, g(x -> @), CASE @ WHEN @ THEN @ ELSE @ END",
		"SELECT @ IN (@, @), 1 IN (SELECT 1 FROM #), EXISTS (SELECT 1 FROM #), f(1) WITHIN GROUP (ORDER BY @)",
		"SELECT f(1) FILTER (WHERE @), g(1) OVER (PARTITION BY @ ORDER BY @ ROWS BETWEEN @ PRECEDING AND @ FOLLOWING)",
		"SELECT 1 FROM # WINDOW w AS (ORDER BY @)",
		"SELECT 1 FROM # a JOIN (SELECT 1 FROM #) b ON @, f(@) LATERAL VIEW explode(@) v AS c UNION VALUES (@), (@)",
		"SELECT 1 FROM # TIMESTAMP AS OF @",
		"SELECT * FROM # PIVOT (sum(@) FOR a IN (1))",
		"SELECT * FROM # UNPIVOT (v FOR l IN (a, b))",
		"CREATE VIEW v AS SELECT @",
		"CREATE FLOW f AS INSERT INTO target BY NAME SELECT @",
		"CREATE MATERIALIZED VIEW v (CONSTRAINT c EXPECT (@)) AS SELECT @",
	} {
		var want, got []string
		statement, err := Parse(regexp.MustCompile("[@#]").ReplaceAllStringFunc(text, func(mark string) string {
			table := "t" + string(rune('a'+len(want)))
			if want = append(want, table); mark == "@" {
				return "(SELECT 1 FROM " + table + ")"
			}
			return table
		}))
		if err != nil {
			t.Errorf("%s: %v", text, err)
			continue
		}
		Inspect(statement, func(n Node) bool {
			if table, ok := n.(*Table); ok {
				got = append(got, table.Name.Last())
			}
			return true
		})
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Errorf("%s: reached %v of %v", text, got, want)
		}
	}
}
