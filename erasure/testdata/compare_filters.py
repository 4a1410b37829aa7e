"""Prints each answer of deltalake's or Polars' that differs from govd's. See readers_test.go."""
import datetime
import decimal
import json
import operator
import sys

import deltalake
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

COMPARISONS = {"=": operator.eq, "!=": operator.ne, "<": operator.lt, ">=": operator.ge}
PARSERS = {
    "FLOAT": float, "DOUBLE": float, "DECIMAL(38, 2)": decimal.Decimal, "STRING": str, "BINARY": str.encode,
    "BOOLEAN": lambda text: text == "true", "DATE": datetime.date.fromisoformat,
    "TIMESTAMP": lambda text: datetime.datetime.fromisoformat(text + "+00:00"),
}


def parse(text, kind):
    return None if text is None else PARSERS.get(kind, int)(text)


def condition(column, op, values, is_in):
    if op == "IN":
        return is_in(column, values)
    if op == "BETWEEN":
        return (column >= values[0]) & (column <= values[1])
    if op in COMPARISONS:
        return COMPARISONS[op](column, values[0])
    return column.is_null() if op == "IS NULL" else ~column.is_null()


def polars_column(name):
    top, *inside = name.split(".")
    return pl.col(top).struct.field(inside[0]) if inside else pl.col(top)


def compare(case, reader, what, got, want):
    if got != want:
        print(f"after {case['Label']}: {reader} gives {got!s:.200} for {what:.200}, and govd {want!s:.200}")


def check(case):
    table = deltalake.DeltaTable(case["Dir"])
    builder = deltalake.QueryBuilder().register("t", table)
    frame = pl.scan_delta(table)

    def query(sql):
        return pa.table(builder.execute(sql).read_all())

    for probe in case["Probes"]:
        name, op, sql = probe["Column"], probe["Op"], probe["SQL"]
        values = [parse(text, probe["Type"]) for text in probe["Values"]]
        arrow_filter = condition(pc.field(*name.split(".")), op, values, lambda c, v: c.isin(v))
        polars_filter = condition(polars_column(name), op, values, lambda c, v: c.is_in(v))
        answers = {
            "to_pyarrow_table": table.to_pyarrow_table(columns=["id"], filters=arrow_filter)["id"].to_pylist(),
            "QueryBuilder": query("SELECT id FROM t WHERE " + sql.replace("AS BINARY", "AS BYTEA"))["id"].to_pylist(),
            "Polars": frame.filter(polars_filter).select("id").collect()["id"].to_list(),
        }
        for reader, ids in answers.items():
            compare(case, reader, sql, sorted(ids), sorted(map(int, probe["IDs"] or [])))

        if name not in case["Totals"]:
            continue
        low, high, count = case["Totals"][name]
        want = (parse(low, probe["Type"]), parse(high, probe["Type"]), count)
        totals = query(f"SELECT min({name}), max({name}), count({name}) FROM t")
        compare(case, "QueryBuilder", "totals of " + name, tuple(totals.to_pylist()[0].values()), want)
        column = polars_column(name)
        totals = frame.select(low=column.min(), high=column.max(), count=column.count()).collect()
        compare(case, "Polars", "totals of " + name, totals.row(0), want)


with open(sys.argv[1]) as cases:
    for case in json.load(cases):
        check(case)
