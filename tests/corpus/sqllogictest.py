"""Runs sqllogictest files with every table behind gpusort, and checks their expected results.

Each query runs on gpusort(table) mirrors, and again as gpusort(SELECT ...) if gpusort accepts it.
The library is GPUSORT_LIBRARY (./gpusort.so by default), and the backend GPUSORT_BACKEND.
"""

import argparse
import gzip
import hashlib
import os
import re
import sqlite3
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

Value = int | float | str | bytes | None


@dataclass
class Record:
    """A statement or a query. The header is its first line, such as `query II rowsort`."""

    header: list[str]
    sql: str
    expected: list[str]


def read_records(path: Path) -> Iterator[Record]:
    """The records that apply to SQLite."""
    data = path.read_bytes()
    text = (gzip.decompress(data) if path.suffix == ".gz" else data).decode()
    for block in re.split(r"\n{2,}", text.replace("\r", "")):
        lines = [line for line in block.splitlines() if not line.startswith("#")]
        applies = True
        while lines and lines[0].startswith(("skipif", "onlyif")):
            condition, engine = lines.pop(0).split()[:2]
            applies &= (engine == "sqlite") == (condition == "onlyif")
        if not lines or not applies or lines[0].startswith("hash-threshold"):
            continue
        if lines[0] == "halt":
            return
        end = lines.index("----") if "----" in lines else len(lines)
        yield Record(lines[0].split(), "\n".join(lines[1:end]), lines[end + 1 :])


def show(db: sqlite3.Connection, value: Value, kind: str) -> str:
    """A value as the corpus writes one of a column whose kind is I, R or T."""
    if value is None:
        return "NULL"
    if kind == "I" and isinstance(value, int):
        return str(value)
    conversion = {"I": "printf('%d', ?)", "R": "printf('%.3f', ?)", "T": "CAST(? AS TEXT)"}[kind]
    (text,) = db.execute(f"SELECT {conversion}", (value,)).fetchone()
    return re.sub(r"[^ -~]", "@", text) or "(empty)"


def find_fault(db: sqlite3.Connection, sql: str, record: Record) -> str | None:
    """What is wrong with the answer to `sql`, which should be the record's."""
    kinds, order = record.header[1:3]
    try:
        rows = [
            [show(db, value, kind) for value, kind in zip(row, kinds, strict=True)]
            for row in db.execute(sql).fetchall()
        ]
    except (sqlite3.Error, ValueError) as error:
        return str(error)
    if order == "rowsort":
        rows.sort()
    values = [value for row in rows for value in row]
    if order == "valuesort":
        values.sort()
    digest = hashlib.md5("".join(f"{value}\n" for value in values).encode()).hexdigest()
    if record.expected in (values, [f"{len(values)} values hashing to {digest}"]):
        return None
    return f"expected {record.expected[:12]}, got {values[:12]}"


class Run:
    """One file's database. Its tables are in main; mirrors of the same names hide them from temp."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.counts: Counter[str] = Counter()
        self.mirrors: list[str] = []
        self.db = sqlite3.connect(":memory:", isolation_level=None)
        self.db.enable_load_extension(True)
        self.db.load_extension(os.environ.get("GPUSORT_LIBRARY", "./gpusort.so"))

    def report(self, sql: str, fault: str | None) -> None:
        if fault:
            self.counts["wrong"] += 1
            print(f"{self.path.name}: {fault}\n  {sql}")

    def statement(self, record: Record) -> None:
        while self.mirrors:
            self.db.execute(f'DROP TABLE temp."{self.mirrors.pop()}"')
        try:
            self.db.execute(record.sql)
            outcome = "ok"
        except sqlite3.Error:
            outcome = "error"
        if outcome != record.header[1]:
            self.report(record.sql, f"expected {record.header[1]}, got {outcome}")

    def query(self, record: Record) -> None:
        if not self.mirrors:
            tables = self.db.execute("SELECT name FROM main.sqlite_schema WHERE type = 'table'")
            self.mirrors = [name for (name,) in tables]
            for name in self.mirrors:
                self.db.execute(f'CREATE VIRTUAL TABLE temp."{name}" USING gpusort(main."{name}")')
        self.counts["queries"] += 1
        self.report(record.sql, find_fault(self.db, record.sql, record))

        # Stored in main, so that its FROM finds the table and not the mirror.
        create = f"CREATE VIRTUAL TABLE main.as_select USING gpusort({record.sql})"
        try:
            self.db.execute(create)
        except sqlite3.OperationalError:
            return
        self.counts["accepted"] += 1
        self.report(create, find_fault(self.db, "SELECT * FROM as_select", record))
        self.db.execute("DROP TABLE as_select")


def run_file(path: Path) -> bool:
    """Whether the file had queries, and every answer was right."""
    run = Run(path)
    with closing(run.db):
        for record in read_records(path):
            {"statement": run.statement, "query": run.query}[record.header[0]](record)
    counts = run.counts
    print(
        f"{path.name}: {counts['queries']} queries on gpusort(table), "
        f"{counts['accepted']} accepted as gpusort(SELECT ...), {counts['wrong']} wrong",
        flush=True,
    )
    return counts["queries"] > 0 and not counts["wrong"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, help=".test or .test.gz files")
    results = [run_file(path) for path in parser.parse_args().files]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
