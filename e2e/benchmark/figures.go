package main

type benchmark struct {
	pkg, pattern string
	turns        int
	figures      []figure
}

// figure is one metric of a benchmark, or of one of its parts.
type figure struct {
	part, unit string
	target     target
	text       string
}

func atMost(limit float64) target  { return target{atMost: limit} }
func atLeast(limit float64) target { return target{atLeast: limit} }

var none target

var benchmarks = []benchmark{
	{"./e2e", "Erasure", 1, []figure{
		{"10000000", "govd/deltalake", atMost(0.2), "Erasing a person from ten files, over deltalake's `DELETE` and full `VACUUM`"},
		{"10000000", "govd/duckdb", atMost(1), "The same, over DuckDB only rewriting those files"},
		{"10000000", "rewrite/copy", atMost(3), "Its rewrite step, over a synced copy of the files"},
		{"10000000", "all/one-file", none, "A person in all ten files, over a person in one"},
		{"10000000", "thousand/one", atMost(2), "1,000 people, over one who is in every file"},
		{"1000000", "thousand/one", atMost(2), "The same, in a table of 1 million rows"},
		{"10000000", "peak-MB", atMost(1024), "Peak memory, in MiB"},
	}},
	{"./e2e", "Index", 1, []figure{
		{"lake", "read-percent", atMost(2), "Bytes read to erase a person from a small table beside 200 others, in percent of the lake"},
		{"lake", "large/small", atMost(1.5), "Its time, over that with a tenth of the other tables' bytes"},
		{"bucket", "fetched-percent", atMost(2), "Bytes fetched for that erasure from a bucket, with an empty cache, in percent of the lake"},
		{"bucket", "large/small-requests", atMost(1.5), "Its requests, over those with a tenth of the other tables' bytes"},
		{"tpcds", "size-percent", atMost(10), "The index of TPC-DS at scale 1, in percent of the tables"},
		{"tpcds", "build/read", atMost(2), "A search that builds that index, over one that only reads every file"},
	}},
	{"./erasure", "Indexing", 1, []figure{
		{"write", "indexed/plain", atMost(1.1), "A write to an indexed table, over one with no index"},
		{"write", "building/plain", none, "The same, while the server is indexing the write before"},
		{"spark", "spark/alone", none, "govd's processor time to index text with Spark, over that without"},
	}},
	{"./erasure", "BulkErasure", 1, []figure{
		{"", "10000/1000", atMost(10), "Processor time of 10,000 erasures until the background work is idle, over that of 1,000"},
	}},
	{"./internal/privacy/rights", "Restrictions", 201, []figure{
		{"", "10000/10", atMost(1.5), "A point lookup under 10,000 restrictions, over one under 10"},
	}},
	{"./e2e", "Governed", 1, []figure{
		{"", "plain/minio", atMost(1.2), "Polars reading 10 million rows without rules through govd, over the same files from MinIO"},
		{"", "masked/minio", atMost(1.2), "The same with a masked column, when read again"},
		{"", "first/duckdb", atMost(1), "Its first read, over DuckDB only rewriting the table with that mask"},
		{"", "making/duckdb", none, "What the first read takes more than the next, over that rewrite"},
		{"", "made-after-append", atMost(1), "Files made after one is appended to ten"},
	}},
	{"./e2e", "TPCDS", 1, []figure{
		{"", "queries/duckdb", atMost(1.1), "TPC-DS at scale 1 over HTTP, over DuckDB in process (geometric mean)"},
		{"", "lookup/duckdb", atMost(2), "A point lookup, the same way"},
	}},
	{"./internal/statements", "GuardedScan", 21, []figure{
		{"group", "ratio", atMost(1.2), "A masked scan filtered by `is_member`, over the same logic in DuckDB"},
		{"mapping-table", "ratio", atMost(1.2), "The same, filtered by a mapping table"},
		{"computed-group", "ratio", atMost(1.2), "The same, by a group name computed for each row"},
		{"lookup", "ratio", none, "One row by its id, through the filter"},
	}},
	{"./internal/statements", "Decision", 500, []figure{
		{"", "ratio", atMost(1.5), "A decision among 100,000 grants, over one among 1,000"},
	}},
	{"./internal/statements", "ColumnReaders", 1, []figure{
		{"", "ratio", atMost(12), "All of `column_readers` with 20,000 users, over 2,000"},
	}},
	{"./internal/statements", "Listings", 21, []figure{
		{"columns", "ratio", atMost(1.5), "`information_schema.columns` for one named table among 10,000, over among 1,000"},
		{"show-tables", "ratio", atMost(12), "`SHOW TABLES` of 10,000, over 1,000"},
	}},
	{"./lakehouse", "Open", 1, []figure{
		{"commits/deltalake", "govd/peer", atMost(1), "Opening 10,000 commits and 100,000 files, over deltalake"},
		{"checkpoint/deltalake", "govd/peer", atMost(1), "The same, from a checkpoint and 50 commits"},
		{"commits/bare-read", "govd/peer", none, "From the commits, over DuckDB only loading them"},
		{"checkpoint/bare-read", "govd/peer", none, "From the checkpoint, over DuckDB only loading it"},
	}},
	{"./internal/statements", "Merge", 1, []figure{
		{"deltalake", "govd/peer", atMost(1), "`MERGE` of 100,000 rows into 10 million, over deltalake"},
		{"bare-rewrite", "govd/peer", none, "The same, over DuckDB only rewriting the files"},
	}},
	{"./e2e", "Export", 1, []figure{
		{"", "peak-MiB", atMost(1024), "Peak memory of printing 10 million rows as CSV, in MiB"},
	}},
	{"./e2e", "CSV", 7, []figure{
		{"", "govd/duckdb", atMost(1.3), "Loading 1 GB of CSV, over DuckDB converting it to Parquet"},
		{"", "peak-MiB", atMost(2048), "Peak memory, in MiB"},
	}},
	{"./e2e", "JSON", 7, []figure{
		{"", "govd/duckdb", none, "Loading 1 GB of JSON Lines, over DuckDB converting it to Parquet"},
	}},
	{"./internal/pipelines", "Refresh", 5, []figure{
		{"", "by_region-speedup", atLeast(6.5), "Recomputing a view over refreshing it after a 0.1% change: a count and a sum by region"},
		{"", "by_day-speedup", atLeast(6.5), "The same: a filter and three aggregates by region and day"},
	}},
	{"./internal/statements", "SaltedHash", 1, []figure{
		{"", "hash/sha256", atMost(1), "`salted_hash`, over DuckDB's unkeyed `sha256`"},
	}},
	{"./internal/statements", "Vault", 1, []figure{
		{"", "detokenize/join", atMost(3), "`detokenize`, over DuckDB's join to a lookup table in memory"},
		{"", "cold/join", atMost(3), "The same in a new process, which first decrypts the vault"},
		{"", "5M/500k", atMost(15), "Tokenizing 5 million new values, over 500,000"},
		{"", "peak-MiB", atMost(2048), "Peak memory, in MiB"},
	}},
	{"./internal/statements", "LargeVault", 1, []figure{
		{"", "peak-MiB", atMost(512), "Peak memory of filling, reading, searching and rotating a vault of 20 million values, in MiB"},
	}},
	{"./scim", "Scale", 2000, []figure{
		{"lookup", "x-of-1000-users", atMost(2), "A `userName` lookup among 100,000 users, over one among 1,000"},
		{"add_member", "x-of-1000-users", atMost(2), "Adding one member to a group of 50,000, the same way"},
	}},
	{"./audit", "DurableEvents", 5, []figure{
		{"", "x-of-one-sync-each", atLeast(5), "Durable audit events a second from 32 clients, over one sync for each"},
	}},
	{"./audit", "Verify/10000000", 1, []figure{
		{"10000000", "peak-MB", atMost(500), "Peak memory of verifying 10 million events, in MiB"},
	}},
}
