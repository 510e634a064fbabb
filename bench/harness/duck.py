"""DuckDB as a peer: its own tables, on all cores. It is optional."""

import importlib
import importlib.util
import os
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import Any

from .answers import COMPARED_ROWS, Answer, Value
from .session import RunError, Session

CORES = len(os.sched_getaffinity(0))

# By a part of the declared type, as SQLite finds an affinity. Any other is VARCHAR.
_TYPES = {"INT": "BIGINT", "REAL": "DOUBLE", "FLOAT": "DOUBLE", "BLOB": "BLOB"}
_CONFIG = {"threads": CORES, "autoinstall_known_extensions": False}
_QUIET = "SET enable_progress_bar = false"
_LIKE_SQLITE = """
    SET default_null_order = 'nulls_first_on_asc_last_on_desc';
    SET integer_division = true;
    CREATE TEMP MACRO unixepoch(text) AS epoch(text::TIMESTAMP)::BIGINT"""
_MAX_SAMPLES = 51


def version() -> str | None:
    if importlib.util.find_spec("duckdb") is None:
        return None
    return str(importlib.import_module("duckdb").__version__)


def quoted(path: Path) -> str:
    return "'" + str(path).replace("'", "''") + "'"


def import_csv(file: Path, tables: Mapping[str, tuple[Sequence[Path], dict[str, str]]]) -> None:
    """Writes a DuckDB file. Each table has its CSV files, with headers, and its columns' types."""
    module = importlib.import_module("duckdb")
    try:
        with module.connect(str(file), config=_CONFIG) as connection:
            connection.execute(_QUIET)
            for table, (parts, types) in tables.items():
                connection.execute(
                    f"""CREATE TABLE {table} AS FROM read_csv([{", ".join(map(quoted, parts))}],
                        columns = {types}, header = true, auto_detect = false)"""
                )
    except module.Error as error:
        raise RunError(str(error).splitlines()[0]) from error


def _export(runner: Path, database: Path, table: str, rows: int, scratch: Path) -> list[Path]:
    """Writes CSV files side by side, cut by OFFSET, since rowids may be sparse or absent."""
    step = max(rows // CORES + 1, 100_000)

    def export(first: int) -> Path:
        path = scratch / f"{first}.csv"
        with Session(runner, database) as session:
            session.export(f"SELECT * FROM {table} NOT INDEXED LIMIT {step} OFFSET {first}", path)
        return path

    with ThreadPoolExecutor(CORES) as pool:
        return list(pool.map(export, range(0, rows, step)))


def _copies(runner: Path, database: Path, native: Mapping[str, str]) -> Iterator[str]:
    """A statement that copies each of a SQLite database's tables; run it before taking the next.

    The rows go through CSV, which needs no extension. `native` has types by TABLE.COLUMN.
    """
    with Session(runner, database) as session:
        for (table,) in session.rows(
            "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT GLOB 'sqlite_*'"
        ):
            types = {}
            for name, declared in session.rows(
                f"SELECT name, type FROM pragma_table_info('{table}')"
            ):
                usual = next((_TYPES[part] for part in _TYPES if part in declared), "VARCHAR")
                types[name] = native.get(f"{table}.{name}", usual)
            [[rows]] = session.rows(f"SELECT count(*) FROM {table}")
            with tempfile.TemporaryDirectory(dir=database.parent) as scratch:
                parts = _export(runner, database, table, rows, Path(scratch))
                yield f"""CREATE TABLE {table} AS FROM read_csv([{", ".join(map(quoted, parts))}],
                          columns = {types}, header = false, auto_detect = false,
                          quote = '"', escape = '"', allow_quoted_nulls = false)"""


def import_sqlite(
    file: Path, runner: Path, database: Path, native: Mapping[str, str], setup: str
) -> None:
    """Writes a DuckDB file with a SQLite database's tables, and then runs `setup` in it."""
    module = importlib.import_module("duckdb")
    try:
        with module.connect(str(file), config=_CONFIG) as connection:
            connection.execute(_QUIET)
            for statement in _copies(runner, database, native):
                connection.execute(statement)
            connection.execute(f"{setup}; CHECKPOINT")
    except module.Error as error:
        raise RunError(str(error).splitlines()[0]) from error


def _as_in_sqlite(value: Value | Decimal | date, column: str) -> Value:
    """SQLite's dates are text, and so are the years that TPC-H's queries cut from them."""
    if isinstance(value, date) or column.endswith("_year"):
        return str(value)
    return float(value) if isinstance(value, Decimal) else value


class Duck:
    """A connection that times queries."""

    def __init__(self, connection: Any) -> None:
        self._module = importlib.import_module("duckdb")
        self._connection = connection

    @staticmethod
    def open(file: Path) -> "Duck":
        module = importlib.import_module("duckdb")
        return Duck(module.connect(str(file), read_only=True, config=_CONFIG).execute(_QUIET))

    def _execute(self, sql: str) -> list[Any]:
        try:
            return list(self._connection.execute(sql).fetchall())
        except self._module.Error as error:
            raise RunError(str(error).splitlines()[0]) from error

    def _run(self, sql: str, *, every_row: bool) -> tuple[float, list[Any]]:
        """A whole table of results stays inside DuckDB: Python would be most of the time."""
        if every_row:
            self._execute("DROP TABLE IF EXISTS temp.result")
        start = time.perf_counter()
        rows = self._execute(f"CREATE TEMP TABLE result AS {sql}" if every_row else sql)
        return (time.perf_counter() - start) * 1e3, rows

    def answer(
        self, sql: str, kept_rows: int = COMPARED_ROWS, *, every_row: bool = False
    ) -> tuple[float, Answer]:
        ms, returned = self._run(sql, every_row=every_row)
        fetched = self._execute(f"FROM result LIMIT {kept_rows}") if every_row else returned
        names = [column[0] for column in self._connection.description]
        rows = [list(map(_as_in_sqlite, row, names)) for row in fetched]
        return ms, Answer(returned[0][0], rows) if every_row else Answer.of(rows, kept_rows)

    def time(self, sql: str, seconds: float, *, every_row: bool) -> list[float]:
        samples: list[float] = []
        while not samples or (sum(samples) < seconds * 1e3 and len(samples) < _MAX_SAMPLES):
            samples.append(self._run(sql, every_row=every_row)[0])
        self._execute("DROP TABLE IF EXISTS temp.result")
        return samples

    def close(self) -> None:
        self._connection.close()


class DuckCopy(Duck):
    """A SQLite database's tables, in memory."""

    def __init__(self, runner: Path, database: Path) -> None:
        super().__init__(self._connect(":memory:"))
        self._scratch = tempfile.TemporaryDirectory(dir=database.parent)
        self._file = Path(self._scratch.name, "saved.duckdb")
        for statement in _copies(runner, database, {}):
            self._execute(statement)

    @staticmethod
    def _connect(database: str) -> Any:
        connection = importlib.import_module("duckdb").connect(database, config=_CONFIG)
        return connection.execute(_QUIET).execute(_LIKE_SQLITE)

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
            opening_ms = (time.perf_counter() - start) * 1e3
            ms, answer = self.answer(sql)
            return opening_ms + ms, answer
        finally:
            self._connection.close()
            self._connection = warm

    def close(self) -> None:
        super().close()
        self._scratch.cleanup()
