"""Finds personal values in text and in files, however they are spelled. It shares no code with govd."""
import json
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

import pyarrow.parquet as pq

JSON_ESCAPES = re.compile(r'(?:\\u[0-9a-fA-F]{4}|\\["\\/bfnrt])+')
INVISIBLE = re.compile("[\u200b-\u200f\u202a-\u202e\ufeff]")
OTHER_DIGIT = re.compile(r"(?![0-9])\d")
EMAIL = re.compile(r"(?<![\w.'])[\w.']+@[\w.-]*\w")
UUID = re.compile(r"[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12}")
NUMBER = re.compile(r"\d(?:[ ().-]{0,2}\d){8,}")
WORD = re.compile(r"\bly-\d{8}|[a-z]{10,}")


def traces(text: str) -> set[str]:
    """The emails, UUIDs, long numbers, loyalty numbers and long words in a text, each in one plain form."""
    for _ in range(2):  # A log has JSON inside JSON, and URLs of folder names that are escaped already.
        text = unquote(JSON_ESCAPES.sub(lambda escape: json.loads(f'"{escape[0]}"'), text))
    if not text.isascii():
        text = INVISIBLE.sub("", unicodedata.normalize("NFKC", text))
        text = OTHER_DIGIT.sub(lambda digit: str(unicodedata.digit(digit[0])), text)
    text = text.casefold().replace("xn--bcher-kva", "bücher")
    return {*(email.lstrip("'") for email in EMAIL.findall(text)),
            *(uuid.replace("-", "") for uuid in UUID.findall(text)),
            *(re.sub(r"\D", "", number) for number in NUMBER.findall(text)),
            *WORD.findall(text)}


def leaves(value: object) -> Iterator[str]:
    """The texts and numbers in a row, a struct or a list."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, (list, tuple)):
        for item in value:
            yield from leaves(item)
    elif value is not None:
        yield value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def traces_in(value: object) -> set[str]:
    return traces("\n".join(set(leaves(value))))


def read_file(path: Path) -> tuple[set[str], list[dict]]:
    """A file's traces, and its rows if it is Parquet. Statistics and unused dictionary entries count."""
    content = path.read_bytes()
    found = traces(content.decode(errors="replace"))
    if not content.startswith(b"PAR1"):
        return found, []
    # Compression can cut o'neil@ down to neil@, so emails count only once they are decoded.
    found = {trace for trace in found if "@" not in trace}
    file = pq.ParquetFile(path)
    rows = file.read().to_pylist()
    values: list[object] = [rows, file.metadata.metadata]
    for group in map(file.metadata.row_group, range(file.num_row_groups)):
        for column in map(group.column, range(group.num_columns)):
            if column.statistics is not None and column.statistics.has_min_max:
                values += [column.statistics.min_raw, column.statistics.max_raw]
    texts = [column.path for column in file.schema if column.physical_type == "BYTE_ARRAY" and "." not in column.path]
    for column in pq.ParquetFile(path, read_dictionary=texts).read(texts).columns:
        values += [chunk.dictionary.to_pylist() for chunk in column.chunks if hasattr(chunk, "dictionary")]
    return found | traces_in(values), rows
