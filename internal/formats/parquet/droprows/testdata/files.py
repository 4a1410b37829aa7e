"""Writes Parquet files in many layouts, and checks what splicing made of them."""
import datetime, decimal, json, pathlib, random

import deltalake, duckdb, pyarrow as pa, pyarrow.parquet as pq

SCHEMA = pa.schema([
    pa.field("id", pa.int64(), False), ("secret", pa.string()), ("few", pa.string()), ("small", pa.int32()), ("real", pa.float64()),
    ("flag", pa.bool_()), ("money", pa.decimal128(30, 2)), ("at", pa.timestamp("us", "UTC")), ("nothing", pa.string()),
    ("tags", pa.list_(pa.string())), ("pairs", pa.map_(pa.string(), pa.int32())),
    ("deep", pa.struct([("name", pa.string()), ("lists", pa.list_(pa.list_(pa.int64())))])),
])
ENCODINGS = {
    "id": ["PLAIN", "DELTA_BINARY_PACKED"], "secret": ["PLAIN", "DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"],
    "small": ["PLAIN", "DELTA_BINARY_PACKED"], "real": ["PLAIN", "BYTE_STREAM_SPLIT"], "flag": ["PLAIN", "RLE"], "money": ["PLAIN", "DELTA_BYTE_ARRAY"],
}


def row(r, i, doomed):
    # A doomed row's text sorts first or last, so that it is a bound, and is longer than some writers keep.
    text = f"{r.choice('!~')}gone-{i}-" + "x" * r.choice([0, 90]) if doomed else f"kept-{r.randrange(10 ** r.choice([1, 6]))}"
    maybe = lambda value: value if doomed or r.random() < 0.8 else None
    return {
        "id": i, "secret": maybe(text), "few": text if doomed and i % 2 else maybe("abc"[i // 50 % 3]), "small": maybe(r.randrange(-5, 2 ** r.choice([3, 31]))),
        "real": maybe(r.random()), "flag": maybe(i // 20 % 2 == 0 or r.random() < 0.1), "money": maybe(decimal.Decimal(r.randrange(10 ** 20)) / 100),
        "at": maybe(datetime.datetime.fromtimestamp(r.randrange(2 * 10 ** 9), datetime.UTC)), "nothing": text if doomed else None,
        "tags": maybe([maybe(text) for _ in range(r.choice([0, 1, 3, 40]))]), "pairs": maybe([(text, maybe(i))]),
        "deep": maybe({"name": maybe(text), "lists": maybe([maybe([i] * r.randrange(3)) for _ in range(r.randrange(3))])}),
    }


def write(seed, path):
    """Prints the positions to remove."""
    r = random.Random(seed)
    n = r.choice([3, 200, 2500])
    doomed = set(r.sample(range(n), r.choice([1, 2, n // 3])) + r.choice([[], [0], [n - 1], list(range(min(n - 1, 120)))]))
    doomed.discard(r.randrange(n) if len(doomed) == n else -1)
    table = pa.Table.from_pylist([row(r, i, i in doomed) for i in range(n)], SCHEMA)
    group = r.choice([100, 2048, 10 ** 6])
    if seed % 4 == 0:
        codec, version = r.choice(["snappy", "zstd", "gzip", "uncompressed", "lz4_raw", "brotli"]), r.choice(["V1", "V2"])
        duckdb.connect().register("t", table).execute(f"COPY t TO '{path}' (FORMAT parquet, COMPRESSION {codec}, ROW_GROUP_SIZE {group}, PARQUET_VERSION {version})")
    elif seed % 4 == 1:
        properties = deltalake.WriterProperties(compression=r.choice(["SNAPPY", "ZSTD", "UNCOMPRESSED"]), max_row_group_size=group, data_page_row_count_limit=64, write_batch_size=16,
                                                default_column_properties=deltalake.ColumnProperties(statistics_enabled="PAGE", bloom_filter_properties=deltalake.BloomFilterProperties(True, 0.1, 100)))
        deltalake.write_deltalake(path + ".delta", table, writer_properties=properties)
        next(pathlib.Path(path + ".delta").glob("*.parquet")).rename(path)
    else:
        options = {"use_dictionary": False, "column_encoding": {name: r.choice(all) for name, all in ENCODINGS.items()}} if seed % 4 == 2 else {"dictionary_pagesize_limit": r.choice([300, 10 ** 6])}
        if seed % 8 == 7:  # as from a pandas categorical: every row group gets the whole dictionary
            table = table.set_column(1, "secret", table["secret"].dictionary_encode()).set_column(8, "nothing", table["nothing"].dictionary_encode())
            group = min(group, n // 3)
        pq.write_table(table, path, row_group_size=group, compression=r.choice(["snappy", "zstd", "gzip", "none", "lz4", "brotli"]), data_page_size=r.choice([100, 10 ** 6]),
                       write_batch_size=r.choice([7, 1024]), data_page_version=r.choice(["1.0", "2.0"]), write_statistics=r.random() < 0.7, write_page_index=r.random() < 0.5,
                       write_page_checksum=r.random() < 0.5, use_deprecated_int96_timestamps=r.random() < 0.3, store_schema=False, **options)
    print(json.dumps(sorted(doomed)))


def check(path, doomed):
    doomed = set(doomed)
    readers = [lambda p: pq.read_table(p, page_checksum_verification=True).to_pylist(),
               lambda p: duckdb.execute(f"SELECT * REPLACE (epoch_us(\"at\") AS \"at\") FROM read_parquet('{p}')").fetchall()]
    for read in readers:
        before = read(path)
        assert read(path + ".rest") == [r for i, r in enumerate(before) if i not in doomed], "a bystander changed"
        assert read(path + ".taken") == [before[i] for i in sorted(doomed)], "the wrong rows were taken"
    # Readers skip by statistics and Bloom filters, so those must be true.
    for condition in ["secret IS NULL", "\"nothing\" IS NULL", "small IS NOT NULL", "deep.name IS NULL", "few = 'b'", "id >= 1", "secret > 'kept-5'", "NOT flag"]:
        count = lambda p: [i for (i,) in duckdb.execute(f"SELECT id FROM read_parquet('{p}') WHERE {condition} ORDER BY id").fetchall()]
        assert count(path + ".rest") == [i for i in count(path) if i not in doomed], condition
