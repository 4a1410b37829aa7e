"""Tables whose files hold a person in less usual encodings. It is loaded after shapes.py."""
import base64

import duckdb

Z85 = bytes.maketrans(bytes(range(33, 118)), b"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#")


def start_table(path, columns, *features):
    fields = [{"name": n, "type": t, "nullable": True, "metadata": {}} for n, t in columns.items()]
    log(path, "").mkdir(parents=True)
    protocol = {"minReaderVersion": 3, "minWriterVersion": 7, "readerFeatures": features, "writerFeatures": features}
    metadata = {"id": str(uuid.uuid4()), "format": {"provider": "parquet", "options": {}}, "partitionColumns": [], "configuration": {},
                "schemaString": json.dumps({"type": "struct", "fields": fields}), "createdTime": 1}
    return [{"protocol": protocol}, {"metaData": metadata}]


def added(path, name, stats=None):
    add = {"path": name, "partitionValues": {}, "size": Path(path, name).stat().st_size, "modificationTime": 1, "dataChange": True}
    return add | ({"stats": json.dumps(stats)} if stats else {})


def variants(path, shredding, stats=None):
    """Three people as DuckDB shreds them. With "auto" it chooses how."""
    head = start_table(path, {"id": "integer", "payload": "variant"}, "variantType", "variantShredding")
    option = "" if shredding == "auto" else f", SHREDDING {{payload: '{shredding}'}}"
    duckdb.sql(f"""COPY (SELECT id, {{'uid': 4710 + id, 'email': e, 'home': {{'street': s, 'floor': id}},
                                      'visits': [{{'by': e, 'n': 1}}, {{'by': NULL, 'n': 2}}]}}::VARIANT AS payload
        FROM (VALUES (2, 'p2@example.org', 'Elm Road 2'), (1, '{EMAIL}', '{STREET}'), (3, 'p3@example.org', 'Elm Road 3')) v(id, e, s)
        UNION ALL SELECT 4, NULL) TO '{path}/a.parquet' (FORMAT parquet{option})""")
    write_log(path, f"{0:020}.json", [*head, {"add": added(path, "a.parquet", stats)}])


def variant_of(key, text):
    """The metadata and the value of an object with one string."""
    value = bytes([len(text.encode()) << 2 | 1]) + text.encode()
    return bytes([1, 1, 0, len(key)]) + key.encode(), bytes([2, 1, 0, 0, len(value)]) + value


def z85_bound(key, text):
    return base64.a85encode(b"".join(variant_of(key, text)), pad=True).replace(b"z", b"!!!!!").translate(Z85).decode()


def variant_bounds(path, where, key, text):
    """Puts a variant's maximum in one kind of log file only."""
    stats = {"numRecords": 4, "maxValues": {"payload": z85_bound(key, text)}}
    variants(path, "auto", stats if where == "commit" else None)
    protocol, metadata, _ = actions(path, 0)
    add = added(path, "a.parquet", stats)
    if where == "checksum":
        log(path, f"{0:020}.crc").write_text(json.dumps({"numFiles": 1, **protocol, "allFiles": [add]}))
    elif where != "commit":
        if where == "parsed":
            del add["stats"]
            add["stats_parsed"] = {"numRecords": 4, "maxValues": {"payload": dict(zip(("metadata", "value"), variant_of(key, text)))}}
        del add["partitionValues"]
        metadata = {k: metadata["metaData"][k] for k in ("id", "schemaString", "createdTime")} | {"format": {"provider": "parquet"}}
        table = pa.table({"protocol": [protocol["protocol"], None, None], "metaData": [None, metadata, None], "add": [None, None, add]})
        pq.write_table(table, log(path, f"{0:020}.checkpoint.parquet"), compression="none")


def bounded(path, column, minimum, maximum):
    """Her file has the bounds given for one column, and no others."""
    write_deltalake(path, rows(4, 5))
    pq.write_table(rows(2, 1, 3), Path(path, "a.parquet"))
    stats = {"numRecords": 3, "minValues": {column: minimum}, "maxValues": {column: maximum}}
    write_log(path, f"{1:020}.json", [{"add": added(path, "a.parquet", stats)}])


def in_log(path, text):
    return [str(f.name) for f in log(path, "").iterdir() if f.suffix != ".parquet" and any(
        spelled in f.read_text() for spelled in (text, json.dumps(json.dumps(text)[1:-1])[1:-1]))]


def hadoop_lz4(path):
    from deltalake import WriterProperties
    plain(path, writer_properties=WriterProperties(compression="LZ4", data_page_row_count_limit=1, write_batch_size=1))


def raw_lz4(path):
    write_deltalake(path, rows(4, 5))
    commit_file(path, rows(2, 1, 3), compression="lz4", data_page_version="2.0")


def bare_lz4(path):
    """Bare blocks under the number of the deprecated codec, as early Arrow wrote them."""
    write_deltalake(path, rows(4, 5))
    before = set(Path(path).glob("*.parquet"))
    commit_file(path, rows(2, 1, 3), compression="lz4")
    file, = set(Path(path).glob("*.parquet")) - before
    content = file.read_bytes()
    for name in rows(1).column_names:
        # In a column's metadata the codec follows the path: 7 and 5 are 14 and 10 in Thrift's zigzag.
        assert content.count(name.encode() + b"\x15\x0e") == 1
        content = content.replace(name.encode() + b"\x15\x0e", name.encode() + b"\x15\x0a")
    file.write_bytes(content)


def categorical(path, everyone, kept):
    """Commits some rows of a table whose streets are a categorical column. The file's dictionary has every street."""
    table = rows(*everyone)
    table = table.set_column(2, "street", table.column(2).dictionary_encode())
    commit_file(path, table.take(pa.array(kept, pa.int32())), store_schema=False, compression="none")
