package bind_test

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"testing"
	"time"

	"github.com/govd/govd/internal/engine/enginetest"
	"github.com/govd/govd/internal/sql/bind"
)

// Each ratio is govd's time over that of the same logic written for DuckDB, on 10 million rows.
func BenchmarkScan(b *testing.B) {
	w, db := newWorld(b), enginetest.Direct(b)
	file := enginetest.Parquet(b, db, "SELECT range AS id, ['eu', 'us'][range % 2 + 1] AS region, 'person' || range AS ssn, range % 1000 AS pay FROM range(10000000)", peopleSchema)
	guarded := file.Relation()
	guarded.Filters, guarded.Columns[2].Mask = []bind.Rule{w.rule("is_member('admins') OR region = user_attribute('region')")}, new(w.rule("'***' || right(ssn, 4)"))
	w.Inputs["raw"], w.Inputs["guarded"] = file.Relation(), guarded
	w.keyed = func(_ context.Context, values []string, _ []bool) error {
		text := make([]byte, 0, 64*len(values))
		for _, v := range values {
			sum := sha256.Sum256([]byte(v))
			text = hex.AppendEncode(text, sum[:])
		}
		for i, all := 0, string(text); i < len(values); i++ {
			values[i] = all[64*i:][:64]
		}
		return nil
	}
	for name, queries := range map[string][2]string{
		"filtered and masked": {"SELECT max(ssn), sum(pay) FROM guarded", "SELECT max('***' || right(ssn, 4)), sum(pay) FROM '%s' WHERE region = 'eu'"},
		"sha256 in Go":        {"SELECT max(salted_hash(ssn, 's')) FROM raw", "SELECT max(sha256(ssn)) FROM '%s'"},
	} {
		b.Run(name, func(b *testing.B) {
			var ours, theirs time.Duration
			for b.Loop() {
				start := time.Now()
				want := direct(b, db, fmt.Sprintf(queries[1], file.Path))[0][0].(string)
				middle := time.Now()
				got := w.run(queries[0])
				if theirs, ours = theirs+middle.Sub(start), ours+time.Since(middle); got[:len(want)] != want {
					b.Fatalf("got %s, want %s", got, want)
				}
			}
			b.ReportMetric(float64(ours)/float64(theirs), "x-duckdb")
		})
	}
}
