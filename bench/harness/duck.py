"""DuckDB as a peer, on all cores: with its own tables, or reading SQLite's file. It is optional."""

import importlib.metadata
import importlib.util
import os
import sys
import tempfile
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from .answers import COMPARED_ROWS, Answer
from .session import Child, Session

CORES = len(os.sched_getaffinity(0))

# By a part of the declared type, as SQLite finds an affinity. Any other is VARCHAR.
_TYPES = {"INT": "BIGINT", "REAL": "DOUBLE", "FLOAT": "DOUBLE", "BLOB": "BLOB"}
# Lets it run the SQL that the standard table and the flights give to SQLite.
LIKE_SQLITE = """
    SET default_null_order = 'nulls_first_on_asc_last_on_desc';
    SET integer_division = true;
    CREATE TEMP MACRO unixepoch(text) AS epoch(text::TIMESTAMP)::BIGINT"""


def _library() -> Path | None:
    found = importlib.util.find_spec("_duckdb")
    return Path(found.origin) if found and found.origin else None


def version() -> str | None:
    """Of the DuckDB that this Python has."""
    return importlib.metadata.version("duckdb") if _library() else None


def quoted(path: Path) -> str:
    return "'" + str(path).replace("'", "''") + "'"


class Duck(Child):
    """A process with a DuckDB connection. duck_runner.py has the protocol."""

    def __init__(
        self,
        database: Path | str = ":memory:",
        timeout: int = 0,
        *,
        read_only: bool = False,
        library: Path | None = None,
    ) -> None:
        runner = Path(__file__).with_name("duck_runner.py")
        super().__init__([sys.executable, "-IS", runner, library or _library(), database, timeout])
        self.opening_ms = float(self._ask("open", "READ_ONLY" if read_only else "READ_WRITE")["ms"])

    def answer(
        self, sql: str, kept_rows: int = COMPARED_ROWS, *, every_row: bool = False
    ) -> tuple[float, Answer]:
        """With `every_row`, the result is too long to hash in Python; only its start is read."""
        reply = self._ask("answer", kept_rows if every_row else sys.maxsize, sql)
        rows = reply["rows"]
        return reply["ms"], Answer(reply["count"], rows) if every_row else Answer.of(
            rows, kept_rows
        )


def _tables(runner: Path, database: Path) -> dict[str, dict[str, str]]:
    """Each of a SQLite database's tables, with the types that DuckDB gets for its columns."""
    tables: dict[str, dict[str, str]] = {}
    with Session(runner, database) as session:
        for table, column, declared in session.rows(
            """SELECT t.name, c.name, c.type FROM sqlite_schema t, pragma_table_info(t.name) c
               WHERE t.type = 'table' AND t.name NOT GLOB 'sqlite_*' ORDER BY t.name, c.cid"""
        ):
            kind = next((_TYPES[part] for part in _TYPES if part in declared), "VARCHAR")
            tables.setdefault(table, {})[column] = kind
    return tables


@dataclass(frozen=True)
class Scanner:
    """DuckDB's sqlite extension, with the one version of DuckDB that it loads in."""

    version: str
    library: Path
    extension: Path

    @staticmethod
    def find(folder: Path) -> "Scanner | None":
        """In a folder that pip has filled with duckdb and duckdb-extension-sqlite-scanner."""
        library = next(folder.resolve().glob("_duckdb*.so"), None)
        extension = next(folder.resolve().glob("*/extensions/v*/sqlite_scanner.duckdb_*"), None)
        if not (library and extension):
            return None
        return Scanner(extension.parent.name.removeprefix("v"), library, extension)

    def setup(self, database: Path, native: Mapping[str, str]) -> str:
        """SQL that attaches the file. A view casts text whose `native` type is TIMESTAMP."""
        casts: dict[str, list[str]] = {}
        for name, kind in native.items():
            table, column = name.split(".")
            if kind == "TIMESTAMP":
                casts.setdefault(table, []).append(f'"{column}"::TIMESTAMP AS "{column}"')
        views = "".join(
            f"CREATE VIEW {table} AS SELECT * REPLACE ({', '.join(some)}) FROM file.{table};"
            for table, some in casts.items()
        )
        return f"""LOAD {quoted(self.extension)};
            ATTACH {quoted(database)} AS file (TYPE sqlite, READ_ONLY);
            {views} SET search_path = 'memory.main,file.main'"""


def _read_csv(table: str, parts: Sequence[Path], types: dict[str, str], options: str) -> str:
    return f"""CREATE TABLE {table} AS FROM read_csv([{", ".join(map(quoted, parts))}],
               columns = {types}, auto_detect = false, {options})"""


def import_csv(file: Path, tables: Mapping[str, tuple[Sequence[Path], dict[str, str]]]) -> None:
    """Writes a DuckDB file. Each table has its CSV files, with headers, and its columns' types."""
    with Duck(file) as duck:
        for table, (parts, types) in tables.items():
            duck.rows(_read_csv(table, parts, types, "header = true"))
        duck.rows("CHECKPOINT")


def _export(runner: Path, database: Path, table: str, scratch: Path) -> list[Path]:
    """Writes CSV files side by side, cut by OFFSET, since rowids may be sparse or absent."""
    with Session(runner, database) as session:
        [[rows]] = session.rows(f"SELECT count(*) FROM {table}")
    step = max(rows // CORES + 1, 100_000)

    def export(first: int) -> Path:
        path = scratch / f"{first}.csv"
        with Session(runner, database) as session:
            session.export(f"SELECT * FROM {table} NOT INDEXED LIMIT {step} OFFSET {first}", path)
        return path

    with ThreadPoolExecutor(CORES) as pool:
        return list(pool.map(export, range(0, rows, step)))


def import_sqlite(
    file: Path, runner: Path, database: Path, native: Mapping[str, str], setup: str
) -> None:
    """Writes a DuckDB file with a SQLite database's tables, and then runs `setup` in it.

    The rows go through CSV, which needs no extension. `native` has types by TABLE.COLUMN.
    """
    dialect = """header = false, quote = '"', escape = '"', allow_quoted_nulls = false"""
    with Duck(file) as duck:
        for table, usual in _tables(runner, database).items():
            types = {name: native.get(f"{table}.{name}", usual[name]) for name in usual}
            with tempfile.TemporaryDirectory(dir=database.parent) as scratch:
                parts = _export(runner, database, table, Path(scratch))
                duck.rows(_read_csv(table, parts, types, dialect))
        duck.rows(f"{setup}; CHECKPOINT")
