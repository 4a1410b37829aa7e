// Package metastoretest opens throwaway metastores for tests.
package metastoretest

import (
	"context"
	"crypto/rand"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/testenv"
)

// OnPostgres reports whether tests that do not care which metastore they get are to use PostgreSQL.
func OnPostgres() bool { return os.Getenv("GOVD_TEST_METASTORE") == "postgres" }

// PostgresURL creates an empty schema in the database at GOVD_TEST_POSTGRES, and returns a URL for it.
func PostgresURL(t testing.TB) string {
	t.Helper()
	url, schema := os.Getenv("GOVD_TEST_POSTGRES"), "test_"+strings.ToLower(rand.Text())
	if url == "" {
		testenv.Missing(t, "GOVD_TEST_POSTGRES, the URL of PostgreSQL on loopback (see .ci/services)")
	}
	conn, err := pgx.Connect(t.Context(), url)
	if err == nil {
		defer conn.Close(t.Context())
		_, err = conn.Exec(t.Context(), "CREATE SCHEMA "+schema)
	}
	if err != nil {
		t.Fatal(err)
	}
	return url + "&search_path=" + schema
}

// New opens an empty metastore that is closed when the test ends.
func New(t testing.TB) *metastore.DB { return Open(t, t.TempDir()) }

// urls has the PostgreSQL schema that stands for each folder.
var urls sync.Map

// Open opens the metastore in dir, as another process would.
func Open(t testing.TB, dir string) *metastore.DB {
	t.Helper()
	open := metastore.Open
	if OnPostgres() {
		url, _ := urls.LoadOrStore(dir, PostgresURL(t))
		open = func(ctx context.Context, dir string) (*metastore.DB, error) {
			return metastore.OpenPostgres(ctx, dir, url.(string))
		}
	}
	db, err := open(t.Context(), dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	return db
}
