"""Builds the databases on first use and keeps them."""

import gzip
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from pathlib import Path

from . import duck, workloads
from .building import BUILDING, whole_or_not_at_all
from .queries import Query
from .session import Session
from .tpch import Tpch

_GENERATED = {
    "standard": """
        CREATE TABLE t(id INTEGER PRIMARY KEY, k INTEGER, ts INTEGER, x REAL, s TEXT);
        INSERT INTO t SELECT NULL, k, ts, x, s FROM generated""",
    # As the shell's .import leaves a file with missing values.
    "text": """
        CREATE TABLE t(k TEXT, x TEXT);
        INSERT INTO t SELECT k, iif(ts % 20, CAST(x AS INTEGER), 'NA') FROM generated""",
    "live": """
        CREATE TABLE t(id INTEGER PRIMARY KEY, sensor TEXT, ts INTEGER, x INTEGER);
        CREATE TABLE other(note);
        INSERT INTO t SELECT NULL, 'sensor ' || k, ts, CAST(x AS INTEGER) FROM generated""",
}
_GENERATED["unchanged"] = f"""{_GENERATED["live"]};
    CREATE INDEX t_ts ON t(ts); CREATE TABLE log(id INTEGER PRIMARY KEY, note)"""


@dataclass(frozen=True)
class Databases:
    runner: Path
    folder: Path
    data: Path
    tpch: Tpch
    peers: Collection[str]
    # Two suites may ask for one file at once.
    _locks: dict[Path, threading.Lock] = field(default_factory=dict)

    def _kept(self, name: str, build: Callable[[Path], None], suffix: str = "db") -> Path:
        path = self.folder / f"{name}.{suffix}"
        with self._locks.setdefault(path, threading.Lock()):
            if not path.exists():
                self.folder.mkdir(parents=True, exist_ok=True)
                with whole_or_not_at_all(path) as partial:
                    build(partial)
        return path

    def _import_flights(self, path: Path) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            for name in ("flights.csv", "weather.csv"):
                packed = (self.data / f"{name}.gz").read_bytes()
                Path(scratch, name).write_bytes(gzip.decompress(packed))
            subprocess.run(
                ["sqlite3", "-bail", path],
                input=(self.data / "flights_load.sql").read_bytes(),
                stdout=subprocess.DEVNULL,
                cwd=scratch,
                check=True,
            )

    def _workload(self, suite: str, name: str, rows: int) -> Path:
        stem = f"{name}-{rows}"

        def build(path: Path) -> None:
            finished = self.folder / f"{stem}.db"
            workloads.attached_file(finished).unlink(missing_ok=True)
            setup = workloads.for_sqlite(suite, name).setup.replace("{n}", str(rows))
            with Session(self.runner, path) as session:
                session.rows(BUILDING + workloads.with_attached_file(setup, finished))

        return self._kept(stem, build)

    def duckdb(self, query: Query, rows: int) -> Path:
        """DuckDB's own file, with the same tables."""
        if query.table == "tpch":
            return self.tpch.duckdb
        source, script = self.plain(query, rows), workloads.for_duckdb(query.workload)

        def build(path: Path) -> None:
            duck.import_sqlite(path, self.runner, source, script.types, script.setup)

        return self._kept(f"{source.stem}-{duck.version()}", build, "duckdb")

    def plain(self, query: Query, rows: int) -> Path:
        """`rows` does not apply to the flights, nor to TPC-H, which `count` builds."""
        table = query.table
        if query.workload:
            return self._workload(table, query.workload, rows)
        if table == "tpch":
            return self.tpch.plain
        if table == "flights":
            return self._kept(table, self._import_flights)
        return self.generated(table, rows)

    def generated(self, table: str, rows: int) -> Path:
        def generate(path: Path) -> None:
            with Session(self.runner, path) as session:
                create = f"CREATE VIRTUAL TABLE temp.generated USING standard_rows({rows});"
                session.rows(BUILDING + create + _GENERATED[table])

        return self._kept(f"{table}-{rows}", generate)

    def indexed(self, query: Query, rows: int) -> Path:
        """A copy of the table with the one index that fits the query; for TPC-H, the schema's."""
        if query.table == "tpch":
            return self.tpch.indexed

        def index(path: Path) -> None:
            shutil.copyfile(self.plain(query, rows), path)
            with Session(self.runner, path) as session:
                session.rows(f"{BUILDING} CREATE INDEX fitting ON t({query.index})")

        return self._kept(f"{query.table}-{rows}-{query.name}", index)

    def count(self, query: Query, rows: int) -> int:
        """Builds the query's databases if need be, and returns the rows of their main table."""
        if query.table == "tpch":
            return self.tpch.build(self.peers)
        path = self.plain(query, rows)
        if "duckdb" in self.peers and query.ours:
            self.duckdb(query, rows)
        if query.table != "flights":
            return rows
        with Session(self.runner, path) as session:
            return int(session.rows("SELECT max(rowid) FROM flights")[0][0])
