"""Runs sqllogictest files with every table behind gpusort, and checks their expected results.

Each query runs on gpusort(table) mirrors; as gpusort(SELECT ...) if gpusort accepts it; and on
the ordinary tables through gpu_route, with route = 'always'. A refusal is not a wrong answer, so
each file must also have enough of its SELECTs accepted, and enough routed to the kernels.
The library is GPUSORT_LIBRARY (./gpusort.so by default), and the backend GPUSORT_BACKEND.
"""

import argparse
import ctypes
import gzip
import hashlib
import os
import re
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

SQLITE_NULL, SQLITE_ROW, SQLITE_DONE = 5, 100, 101

# The fewest SELECTs that gpusort must accept, by the file's name. Raise these as it accepts more.
LEAST_ACCEPTED = {"aggregates.test": 9905, "orderby.test": 10020, "select1.test": 1000}
LEAST_ROUTED = {"aggregates.test": 10000, "orderby.test": 10020, "select1.test": 1000}


class SqlError(Exception):
    """SQLite's message."""


class Database:
    """An in-memory database with gpusort, through ctypes: many Pythons cannot load extensions."""

    def __init__(self) -> None:
        self.api = api = ctypes.CDLL("libsqlite3.so.0", ctypes.RTLD_GLOBAL)
        api.sqlite3_errmsg.restype = api.sqlite3_column_text.restype = ctypes.c_char_p
        api.sqlite3_column_int64.restype = ctypes.c_int64
        api.sqlite3_column_double.restype = ctypes.c_double
        self.db = ctypes.c_void_p()
        api.sqlite3_open(b":memory:", ctypes.byref(self.db))
        api.sqlite3_enable_load_extension(self.db, 1)
        library, error = os.environb.get(b"GPUSORT_LIBRARY", b"./gpusort.so"), ctypes.c_char_p()
        if api.sqlite3_load_extension(self.db, library, None, ctypes.byref(error)):
            raise SqlError(error.value)

    def close(self) -> None:
        self.api.sqlite3_close(self.db)

    def show(self, statement: ctypes.c_void_p, column: int, kind: str) -> str:
        """A value as the corpus writes one of a column whose kind is I, R or T."""
        if self.api.sqlite3_column_type(statement, column) == SQLITE_NULL:
            return "NULL"
        if kind == "I":
            return str(self.api.sqlite3_column_int64(statement, column))
        if kind == "R":
            return f"{self.api.sqlite3_column_double(statement, column):.3f}"
        text = self.api.sqlite3_column_text(statement, column).decode("latin-1")
        return re.sub(r"[^ -~]", "@", text) or "(empty)"

    def execute(self, sql: str, kinds: str = "") -> list[list[str]]:
        """The statement's rows, which must have a column for each of `kinds`."""
        api, statement, rows = self.api, ctypes.c_void_p(), []
        try:
            code = api.sqlite3_prepare_v2(self.db, sql.encode(), -1, ctypes.byref(statement), None)
            if not code and api.sqlite3_column_count(statement) != len(kinds):
                raise SqlError(f"expected {len(kinds)} columns")
            while statement and (code := api.sqlite3_step(statement)) == SQLITE_ROW:
                rows.append([self.show(statement, i, kind) for i, kind in enumerate(kinds)])
            if code != SQLITE_DONE:
                raise SqlError(api.sqlite3_errmsg(self.db).decode())
        finally:
            api.sqlite3_finalize(statement)
        return rows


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


def find_fault(db: Database, sql: str, record: Record) -> str | None:
    """What is wrong with the answer to `sql`, which should be the record's."""
    kinds, order = record.header[1:3]
    try:
        rows = db.execute(sql, kinds)
    except SqlError as error:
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
    """One file's database. Its tables are in main, hidden by mirrors of the same names in temp."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.counts: Counter[str] = Counter()
        self.mirrors: list[str] = []
        self.db = Database()
        self.plain = Database()  # the same tables, with no mirrors
        self.plain.execute("SELECT gpu_config('route', 'always')", "T")

    def report(self, sql: str, fault: str | None) -> None:
        if fault:
            self.counts["wrong"] += 1
            print(f"{self.path.name}: {fault}\n  {sql}")

    def statement(self, record: Record) -> None:
        while self.mirrors:
            self.db.execute(f'DROP TABLE temp."{self.mirrors.pop()}"')
        try:
            self.db.execute(record.sql)
            self.plain.execute(record.sql)
            outcome = "ok"
        except SqlError:
            outcome = "error"
        if outcome != record.header[1]:
            self.report(record.sql, f"expected {record.header[1]}, got {outcome}")

    def route(self, record: Record) -> None:
        def last_in_kernels() -> list[list[str]]:
            return self.plain.execute(
                "SELECT max(id) FROM gpu_stats WHERE backend != 'sqlite'", "T"
            )

        before, literal = last_in_kernels(), record.sql.replace("'", "''")
        [[routed]] = self.plain.execute(f"SELECT hex(gpu_route('{literal}'))", "T")
        sql = bytes.fromhex(routed).decode()
        self.report(sql, find_fault(self.plain, sql, record))
        self.counts["routed"] += last_in_kernels() != before

    def query(self, record: Record) -> None:
        self.route(record)
        if not self.mirrors:
            tables = self.db.execute(
                "SELECT name FROM main.sqlite_schema WHERE type = 'table'", "T"
            )
            self.mirrors = [name for (name,) in tables]
            for name in self.mirrors:
                self.db.execute(f'CREATE VIRTUAL TABLE temp."{name}" USING gpusort(main."{name}")')
        self.counts["queries"] += 1
        self.report(record.sql, find_fault(self.db, record.sql, record))

        # Stored in main, so that its FROM finds the table and not the mirror.
        create = f"CREATE VIRTUAL TABLE main.as_select USING gpusort({record.sql})"
        try:
            self.db.execute(create)
        except SqlError:
            return
        self.counts["accepted"] += 1
        self.report(create, find_fault(self.db, "SELECT * FROM as_select", record))
        self.db.execute("DROP TABLE as_select")


def run_file(path: Path) -> bool:
    """Whether every answer was right, and enough SELECTs were accepted."""
    run = Run(path)
    with closing(run.db), closing(run.plain):
        for record in read_records(path):
            {"statement": run.statement, "query": run.query}[record.header[0]](record)
    counts = run.counts
    print(
        f"{path.name}: {counts['queries']} queries on gpusort(table), "
        f"{counts['accepted']} accepted as gpusort(SELECT ...), "
        f"{counts['routed']} routed to the kernels, {counts['wrong']} wrong",
        flush=True,
    )
    enough = True
    for kind, floors in (("accepted", LEAST_ACCEPTED), ("routed", LEAST_ROUTED)):
        if counts[kind] < (least := floors.get(path.name.removesuffix(".gz"), 1)):
            print(f"{path.name}: too few were {kind}; expected at least {least}", flush=True)
            enough = False
    return enough and not counts["wrong"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, help=".test or .test.gz files")
    results = [run_file(path) for path in parser.parse_args().files]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
