"""Writes Delta tables with deltalake, and records whose each row is.

Every row gets a column `marker`, which govd is told nothing about. The checker looks a marker up here to learn what
may become of the row.
"""
import json
import pickle
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

import pyarrow as pa
from deltalake import DeltaTable, QueryBuilder, write_deltalake

Cells = dict[str, Any]


@dataclass(frozen=True)
class Claim:
    """What erasing one person does to a row.

    delete   The row is theirs, and goes.
    keep     The row is theirs, and stays as it is.
    redact   The row is theirs, and stays with `columns` null.
    share    The row is also someone else's. It loses `columns`, or the list element `text`, and may go with the last.
    parent   They point to the row, which goes with the last who does.
    unlink   The row is someone else's, and loses its key `columns`.
    mention  The row is someone else's, and loses `text` from its `columns`.
    """

    person: int
    action: Literal["delete", "keep", "redact", "share", "parent", "unlink", "mention"]
    columns: tuple[str, ...] = ()
    text: str = ""


@dataclass
class Question:
    """The one identity by which a person is asked for."""

    person: int
    identity_type: str
    identity_value: str
    # Why a request should wait for approval: "shared" if the identity is someone else's too, "pii" if only a pii
    # column holds it, and "" if it should not.
    waits: str = ""
    # What in the person's data may leave govd in doubt. With nothing here, they must end erased.
    doubt: str = ""


@dataclass
class Truth:
    # By marker. A row without claims is nobody's.
    claims: dict[str, list[Claim]] = field(default_factory=dict)
    # The people who have each personal value, in the form that lake_traces.traces gives.
    holders: dict[str, set[int]] = field(default_factory=dict)
    # Each table's latest version, by marker, before govd saw it.
    tables: dict[str, dict[str, Cells]] = field(default_factory=dict)


def table_folder(root: Path, table: str) -> Path:
    return root / "lake" / table.replace(".", "/")


def read_latest(root: Path, table: str) -> list[Cells]:
    query = QueryBuilder().register("t", DeltaTable(table_folder(root, table)))
    return pa.table(query.execute("SELECT * FROM t").read_all()).to_pylist()


def load_truth(root: Path) -> Truth:
    return pickle.loads((root / "truth.pickle").read_bytes())


class Lake:
    """A lake in the making, under root/lake. `finish` puts setup.sql, questions.json and truth.pickle beside it."""

    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self.truth = Truth()
        self.statements = [f"CREATE EXTERNAL LOCATION lake URL '{self.root / 'lake'}'"]

    def row(self, *claims: Claim, **cells: Any) -> Cells:
        marker = f"r{len(self.truth.claims)}"
        self.truth.claims[marker] = list(claims)
        return {**cells, "marker": marker}

    def has(self, person: int, traces: Iterable[str]) -> None:
        for trace in traces:
            self.truth.holders.setdefault(trace, set()).add(person)

    def write(self, table: str, rows: list[Cells], commits: int = 2, feed: bool = False,
              partition: str | None = None) -> DeltaTable:
        """Appends the rows in several commits, and registers the table."""
        schema, size = pa.Table.from_pylist(rows).schema, -(-len(rows) // commits)
        for start in range(0, len(rows), size):
            part = pa.Table.from_pylist(rows[start:start + size], schema)
            write_deltalake(table_folder(self.root, table), part, mode="append", partition_by=partition,
                            configuration={"delta.enableChangeDataFeed": "true"} if feed and start == 0 else None)
        self.truth.tables[table] = {}
        self.statements += [f"CREATE SCHEMA IF NOT EXISTS {table.split('.')[0]}",
                            f"CREATE TABLE {table} LOCATION '{table_folder(self.root, table)}'"]
        return DeltaTable(table_folder(self.root, table))

    def tag(self, column: str, **tags: str) -> None:
        """Tags schema.table.column, or a path inside it."""
        schema, table, path = column.split(".", 2)
        pairs = ", ".join(f"'{name}' = '{value}'" for name, value in tags.items())
        self.statements.append(f"ALTER TABLE {schema}.{table} ALTER COLUMN {path} SET TAGS ({pairs})")

    def subject(self, column: str, identity_type: str, **tags: str) -> None:
        self.tag(column, pii=identity_type, subject=identity_type, **tags)

    def primary_key(self, column: str) -> None:
        table, name = column.rsplit(".", 1)
        self.statements.append(f"ALTER TABLE {table} ADD PRIMARY KEY ({name})")

    def foreign_key(self, column: str, parent_column: str, on_erase: str) -> None:
        (table, name), (parent, key) = column.rsplit(".", 1), parent_column.rsplit(".", 1)
        self.statements.append(
            f"ALTER TABLE {table} ADD FOREIGN KEY ({name}) REFERENCES {parent} ({key}) ON ERASE {on_erase}")

    def finish(self, questions: list[Question]) -> None:
        for table in self.truth.tables:
            self.truth.tables[table] = {row["marker"]: row for row in read_latest(self.root, table)}
        (self.root / "truth.pickle").write_bytes(pickle.dumps(self.truth))
        (self.root / "setup.sql").write_text(";\n".join(self.statements))
        (self.root / "questions.json").write_text(json.dumps([asdict(question) for question in questions]))
