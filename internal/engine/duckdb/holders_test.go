package duckdb_test

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/govd/govd/internal/engine"
	"github.com/govd/govd/internal/engine/duckdb"
	"github.com/govd/govd/internal/engine/enginetest"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/sql/plan"
)

const (
	// wideRows holds some tens of megabytes for as long as it is not read.
	wideRows = "SELECT concat(cast(id AS STRING), repeat('a', 4000)) FROM range(1000000)"
	// wideValues needs about 100 MB for a moment.
	wideValues = "SELECT max(length(concat(cast(id AS STRING), repeat('a', 50000)))) AS n FROM range(2048)"
)

// fillBudget starts statements, and reads none, until one is refused memory.
func fillBudget(ctx context.Context, t *testing.T, e engine.Engine) (held []engine.Rows) {
	t.Helper()
	for range 100 {
		q, err := enginetest.Bind(ctx, e, wideRows, nil)
		if err != nil {
			t.Fatal(err)
		}
		rows, err := e.Query(ctx, q)
		if fault.Is(err, fault.LimitExceeded) {
			return held
		} else if err != nil {
			t.Fatal(err)
		}
		held = append(held, rows)
	}
	t.Skip("another engine is open in this process, and adds to the budget")
	return nil
}

// countStopped closes results, and counts those that were stopped to make room.
func countStopped(results ...engine.Rows) (stopped int) {
	for _, rows := range results {
		for i := 0; i < 2100 && rows.Next(); i++ {
		}
		if err := rows.Err(); err != nil && strings.Contains(err.Error(), "held most of the engine's memory") {
			stopped++
		}
		_ = rows.Close()
	}
	return stopped
}

func TestWhoeverHoldsMostOfTheMemoryMakesRoomForOthers(t *testing.T) {
	e := openWith(t, duckdb.Config{MemoryLimit: 64 << 20, Threads: 1})
	as := func(principal string) context.Context { return engine.ForPrincipal(t.Context(), principal) }
	query := func(ctx context.Context) error {
		_, rows, err := enginetest.Run(ctx, e, wideValues, nil)
		if err == nil && fmt.Sprint(rows) != "[[50004]]" {
			t.Errorf("got %v", rows)
		}
		return err
	}
	write := func(ctx context.Context) error {
		q, err := enginetest.Bind(ctx, e, wideValues, nil)
		if err == nil {
			_, err = e.Write(ctx, q, engine.Output{Dir: filepath.Join(t.TempDir(), "files"), FileSize: 1 << 20,
				Codec: "snappy", Columns: []plan.Stored{{Name: "n"}}})
		}
		return err
	}
	for _, c := range []struct {
		name          string
		holder, needy context.Context
		run           func(context.Context) error
		getsRoom      bool
	}{
		{"another's query", as("eve"), as("ana"), query, true},
		{"govd's own write", as("eve"), engine.ForOwnWork(as("eve")), write, true},
		{"the holder's own query", as("eve"), as("eve"), query, false},
		{"a query beside govd's own work", engine.ForOwnWork(t.Context()), as("ana"), query, false},
	} {
		bystander := begin(as("bo"), t, e, endless)
		held := fillBudget(c.holder, t, e)
		err := c.run(c.needy)
		if stopped := countStopped(held...); (err == nil) != c.getsRoom || (stopped > 0) != c.getsRoom || stopped == len(held) {
			t.Errorf("%s: %v, and %d of %d statements were stopped", c.name, err, stopped, len(held))
		}
		if countStopped(bystander) > 0 {
			t.Errorf("%s: a small statement was stopped", c.name)
		}
	}
}
