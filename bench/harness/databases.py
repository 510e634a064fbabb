"""Builds the databases on first use and keeps them."""

import gzip
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from .queries import Query
from .session import Session

_UNSAFE = "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;"

_GENERATED = {
    "standard": """
        CREATE TABLE t(id INTEGER PRIMARY KEY, k INTEGER, ts INTEGER, x REAL, s TEXT);
        INSERT INTO t SELECT NULL, k, ts, x, s FROM generated""",
    # As the shell's .import leaves a file with missing values.
    "text": """
        CREATE TABLE t(k TEXT, x TEXT);
        INSERT INTO t SELECT k, iif(ts % 20, CAST(x AS INTEGER), 'NA') FROM generated""",
}


@dataclass(frozen=True)
class Databases:
    runner: Path
    folder: Path
    data: Path

    def _kept(self, name: str, build: Callable[[Path], None]) -> Path:
        """Renames the file into place when it is whole, so an interrupted build is not reused."""
        path = self.folder / f"{name}.db"
        if not path.exists():
            self.folder.mkdir(parents=True, exist_ok=True)
            partial = path.with_suffix(".partial").resolve()
            partial.unlink(missing_ok=True)
            build(partial)
            partial.rename(path)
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

    def plain(self, table: str, rows: int) -> Path:
        """`rows` does not apply to the flights."""
        if table == "flights":
            return self._kept(table, self._import_flights)

        def generate(path: Path) -> None:
            with Session(self.runner, path) as session:
                create = f"CREATE VIRTUAL TABLE temp.generated USING standard_rows({rows});"
                session.rows(_UNSAFE + create + _GENERATED[table])

        return self._kept(f"{table}-{rows}", generate)

    def indexed(self, query: Query, rows: int) -> Path:
        """A copy of the table with the one index that fits the query."""

        def index(path: Path) -> None:
            shutil.copyfile(self.plain(query.table, rows), path)
            with Session(self.runner, path) as session:
                session.rows(f"{_UNSAFE} CREATE INDEX fitting ON t({query.index})")

        return self._kept(f"{query.table}-{rows}-{query.name}", index)

    def count(self, table: str, rows: int) -> int:
        """Builds the database if need be, and returns the rows that its main table has."""
        name = "flights" if table == "flights" else "t"
        with Session(self.runner, self.plain(table, rows)) as session:
            return int(session.rows(f"SELECT max(rowid) FROM {name}")[0][0])
