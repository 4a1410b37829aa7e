package e2e

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/govd/govd/internal/storage/s3/s3test"
	"github.com/govd/govd/internal/testenv"
)

// timeGovernedReads has Polars read every row from MinIO and through govd in turn, and prints the ratios.
const timeGovernedReads = `
import sys, glob, json, os, statistics, subprocess, tempfile, time, duckdb, polars as pl
bucket, minio, key, secret, govd, token, binary, state, folder = sys.argv[1:]
def options(url, key, secret):
    return {"aws_endpoint_url": url, "aws_access_key_id": key, "aws_secret_access_key": secret, "aws_region": "us-east-1",
            "aws_allow_http": "true"}
def timed(run):
    began = time.perf_counter()
    run()
    return time.perf_counter() - began
def read(url, options):
    assert pl.scan_delta(url, storage_options=options, credential_provider=None).collect().height >= 10_000_000
def direct(): read(bucket + "/people", options(minio, key, secret))
def governed(): read("s3://govd/main/default/people", options(govd, token, "unused"))
def ratio(): return statistics.median(timed(governed) / timed(direct) for _ in range(7))
def sql(text): subprocess.run([binary, "sql", "--dir", state, "-e", text], check=True, capture_output=True)
def rewrite():
    with tempfile.TemporaryDirectory() as out:
        duckdb.sql(f"""COPY (SELECT * REPLACE ('***' || right(email, 12) AS email) FROM '{folder}/*.parquet')
            TO '{out}/rows' (FORMAT parquet, FILE_SIZE_BYTES 128000000)""")

duckdb.sql("SET enable_progress_bar = false")
direct(), governed()
figures, firsts, makings = {"plain/minio": ratio()}, [], []
for turn in range(3):
    sql(f"""CREATE OR REPLACE FUNCTION hide(v STRING) RETURN if(is_member('g{turn}'), v, concat('***', right(v, 12)));
        ALTER TABLE people ALTER COLUMN email SET MASK hide""")
    first, again, peer = timed(governed), timed(governed), timed(rewrite)
    firsts.append(first / peer), makings.append((first - again) / peer)
figures |= {"first/duckdb": statistics.median(firsts), "making/duckdb": statistics.median(makings), "masked/minio": ratio()}
sql("INSERT INTO people (id) VALUES (-1)")
governed()
print(json.dumps(figures))`

func BenchmarkGoverned(b *testing.B) {
	s, bucket, lake := newSite(b), s3test.New(b), b.TempDir()
	folder := filepath.Join(lake, "people")
	s.admin("CREATE EXTERNAL LOCATION lake URL '" + lake + "'; CREATE TABLE people (id BIGINT, email STRING, city STRING, amount DOUBLE, day DATE) " +
		"LOCATION '" + folder + "'; CREATE USER ana; GRANT USAGE, SELECT ON SCHEMA default TO ana")
	for i := range 10 {
		s.admin(fmt.Sprintf(`INSERT INTO people SELECT id, concat('user', id, '@example.org'), concat('city ', id %% 500), id * 0.37,
			date_add(DATE'2020-01-01', int(id %% 1000)) FROM range(%d, %d)`, i*1_000_000, (i+1)*1_000_000))
	}
	bucket.Upload(folder, "people")
	s.serve("--s3-listen", "127.0.0.1:0")
	for b.Loop() {
		var figures map[string]float64
		must(0, json.Unmarshal([]byte(testenv.RunPython(b, timeGovernedReads, bucket.URL, bucket.Endpoint, s3test.Key, s3test.Secret,
			"http://"+s.s3, s.token("ana"), binary, s.dir, folder)), &figures))
		for unit, figure := range figures {
			b.ReportMetric(figure, unit)
		}
		made := s.admin("SELECT request_params['files_made'] FROM system.access.audit WHERE request_params['files_made'] IS NOT NULL " +
			"ORDER BY event_time DESC LIMIT 1")
		b.ReportMetric(must(strconv.ParseFloat(strings.Fields(made)[1], 64)), "made-after-append")
	}
}
