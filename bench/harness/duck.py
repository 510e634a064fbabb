"""DuckDB as a peer: its own tables, in memory, on all cores. It is optional."""

import importlib
import importlib.util
import os
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from .answers import Answer
from .session import RunError, Session

CORES = len(os.sched_getaffinity(0))

_TYPES = {"INTEGER": "BIGINT", "REAL": "DOUBLE", "TEXT": "VARCHAR"}
_CONFIG = {"threads": CORES, "autoinstall_known_extensions": False}
_LIKE_SQLITE = """
    SET enable_progress_bar = false;
    SET default_null_order = 'nulls_first_on_asc_last_on_desc';
    SET integer_division = true;
    CREATE TEMP MACRO unixepoch(text) AS epoch(text::TIMESTAMP)::BIGINT"""
_COMPARED_ROWS = 2000
_MAX_SAMPLES = 51


def version() -> str | None:
    if importlib.util.find_spec("duckdb") is None:
        return None
    return str(importlib.import_module("duckdb").__version__)


class Duck:
    """A copy of a SQLite database's tables. It goes through CSV, which needs no extension."""

    def __init__(self, runner: Path, database: Path) -> None:
        self._module = importlib.import_module("duckdb")
        self._scratch = tempfile.TemporaryDirectory(dir=database.parent)
        self._file = Path(self._scratch.name, "saved.duckdb")
        self._connection = self._connect(":memory:")
        with Session(runner, database) as session:
            for (table,) in session.rows("SELECT name FROM sqlite_schema WHERE type = 'table'"):
                columns = session.rows(f"SELECT name, type FROM pragma_table_info('{table}')")
                types = {name: _TYPES[declared] for name, declared in columns}
                last = session.rows(f"SELECT max(rowid) FROM {table}")[0][0]
                parts = self._export(runner, database, table, last)
                self._execute(
                    f"""CREATE TABLE {table} AS FROM read_csv({[str(part) for part in parts]},
                        columns = {types}, header = false, auto_detect = false)"""
                )
                for part in parts:
                    part.unlink()

    def _export(self, runner: Path, database: Path, table: str, last: int) -> list[Path]:
        step = max(last // CORES + 1, 100_000)

        def export(first: int) -> Path:
            path = Path(self._scratch.name, f"{first}.csv")
            with Session(runner, database) as session:
                rows = f"rowid BETWEEN {first} AND {first + step - 1}"
                session.export(f"SELECT * FROM {table} WHERE {rows}", path)
            return path

        with ThreadPoolExecutor(CORES) as pool:
            return list(pool.map(export, range(1, last + 1, step)))

    def _connect(self, database: str) -> Any:
        return self._module.connect(database, config=_CONFIG).execute(_LIKE_SQLITE)

    def _execute(self, sql: str) -> list[Any]:
        try:
            return list(self._connection.execute(sql).fetchall())
        except self._module.Error as error:
            raise RunError(str(error).splitlines()[0]) from error

    def answer(self, sql: str, *, every_row: bool) -> tuple[float, Answer]:
        """A whole table of results stays inside DuckDB: Python would be most of the time."""
        start = time.perf_counter()
        rows = self._execute(f"CREATE TEMP TABLE result AS {sql}" if every_row else sql)
        ms = (time.perf_counter() - start) * 1e3
        if not every_row:
            return ms, Answer(len(rows), rows)
        first = self._execute(f"FROM result LIMIT {_COMPARED_ROWS}")
        self._execute("DROP TABLE result")
        return ms, Answer(rows[0][0], first)

    def time(self, sql: str, seconds: float, *, every_row: bool) -> list[float]:
        samples: list[float] = []
        while not samples or (sum(samples) < seconds * 1e3 and len(samples) < _MAX_SAMPLES):
            samples.append(self.answer(sql, every_row=every_row)[0])
        return samples

    def save(self) -> None:
        """Writes the tables as a DuckDB file, once."""
        if not self._file.exists():
            self._execute(
                f"ATTACH '{self._file}'; COPY FROM DATABASE memory TO saved; DETACH saved"
            )

    def cold(self, sql: str) -> tuple[float, Answer]:
        """Times opening the saved file and running the query."""
        warm = self._connection
        start = time.perf_counter()
        self._connection = self._connect(str(self._file))
        try:
            answer = self.answer(sql, every_row=False)[1]
            return (time.perf_counter() - start) * 1e3, answer
        finally:
            self._connection.close()
            self._connection = warm

    def close(self) -> None:
        self._connection.close()
        self._scratch.cleanup()
