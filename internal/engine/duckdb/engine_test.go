package duckdb_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/govd/govd/internal/engine"
	"github.com/govd/govd/internal/engine/duckdb"
	"github.com/govd/govd/internal/engine/enginetest"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/sql/bind"
)

func openWith(t testing.TB, config duckdb.Config) *duckdb.Engine {
	t.Helper()
	e, err := duckdb.Open(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = e.Close() })
	return e
}

func begin(ctx context.Context, t testing.TB, e engine.Engine, sql string) engine.Rows {
	t.Helper()
	q, err := enginetest.Bind(ctx, e, sql, nil)
	if err != nil {
		t.Fatal(err)
	}
	rows, err := e.Query(ctx, q)
	if err != nil {
		t.Fatal(err)
	}
	return rows
}

const endless = "SELECT id FROM range(1000000000000000)"

func TestResultsStreamAndNeverEndShortInSilence(t *testing.T) {
	e := enginetest.Engine(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	for _, c := range []struct {
		sql  string
		stop func()
		code fault.Code
	}{
		{endless, cancel, fault.Cancelled},
		{"SELECT 1 DIV (3000000 - id) FROM range(4000000)", func() {}, fault.Data},
		{endless, func() { _ = e.Close() }, fault.Cancelled},
	} {
		rows := begin(ctx, t, e, c.sql)
		if !rows.Next() {
			t.Fatal(rows.Err())
		}
		for c.stop(); rows.Next(); {
		}
		if _ = rows.Close(); !fault.Is(rows.Err(), c.code) {
			t.Errorf("%s ended with %v", c.sql, rows.Err())
		}
		ctx = t.Context()
	}
}

func TestLimitsOnTimeAndMemory(t *testing.T) {
	e := openWith(t, duckdb.Config{MemoryLimit: 32 << 20})
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, _, err := enginetest.Run(ctx, e, "SELECT max(id) FROM ("+endless+")", nil); !fault.Is(err, fault.LimitExceeded) {
		t.Errorf("past the deadline: %v", err)
	}
	if _, _, err := enginetest.Run(t.Context(), e, "SELECT count(DISTINCT id) FROM range(30000000)", nil); !fault.Is(err, fault.LimitExceeded) {
		t.Errorf("past the memory limit: %v", err)
	}
	if _, rows, err := enginetest.Run(t.Context(), e, "SELECT 1", nil); err != nil || len(rows) != 1 {
		t.Errorf("afterwards: %v", err)
	}
}

func TestFilesAreReadAfreshAndOnlyWhereAllowed(t *testing.T) {
	db := enginetest.Direct(t)
	file, other := enginetest.Parquet(t, db, "SELECT 'zoe' AS s", "s STRING"), enginetest.Parquet(t, db, "SELECT 'xxx' AS s", "s STRING")
	e := openWith(t, duckdb.Config{Directories: []string{filepath.Dir(file.Path)}})
	read := func(f *enginetest.File) string {
		_, rows, err := enginetest.Run(t.Context(), e, "SELECT s FROM t", bind.Inputs{"t": f.Relation()})
		if err != nil {
			return string(fault.From(err).Code) + " " + fault.From(err).ForCaller()
		}
		return fmt.Sprint(rows)
	}
	if got := read(other); !strings.HasPrefix(got, "PERMISSION_DENIED") || strings.Contains(got, "/") {
		t.Errorf("outside the directories: %s", got)
	}
	// Erasure replaces a file with one of the same name, size and time.
	before, past := read(file), time.Now().Add(-time.Hour)
	for _, err := range []error{os.Chtimes(file.Path, past, past), os.Chtimes(other.Path, past, past)} {
		if err != nil {
			t.Fatal(err)
		}
	}
	read(file)
	if err := os.Rename(other.Path, file.Path); err != nil {
		t.Fatal(err)
	}
	if after := read(file); before != "[[zoe]]" || after != "[[xxx]]" {
		t.Errorf("read %s, then %s", before, after)
	}
}
