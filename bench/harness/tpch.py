"""Builds TPC-H's databases from tpchgen-cli's rows, on all cores.

SQLite has one writer for a file. So each part of a table is imported into a file of its own, and
one connection appends those in order, which copies records without parsing them.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from . import duck
from .building import BUILDING, UNSAFE, whole_or_not_at_all
from .session import RunError, Session

GENERATOR = "tpchgen-cli"
_PARTS_A_SCALE = 8  # about 100 MB of lineitem each
_COMPOSITE_KEY = re.compile(r",\s*PRIMARY KEY (\([^)]*\))")


def _generator() -> str | None:
    """It may have been installed beside this Python, in an environment that is not active."""
    return shutil.which(GENERATOR) or shutil.which(GENERATOR, path=Path(sys.executable).parent)


@dataclass(frozen=True)
class Schema:
    tables: dict[str, str]  # each CREATE TABLE, with no index but the rowid
    indexes: list[str]  # the rest, composite primary keys included

    @staticmethod
    def read(path: Path) -> "Schema":
        schema = Schema({}, [])
        for statement in re.sub(r"--.*", "", path.read_text()).split(";"):
            if table := re.match(r"\s*CREATE TABLE (\w+)", statement):
                name = table[1]
                schema.tables[name] = _COMPOSITE_KEY.sub("", statement)
                for key in _COMPOSITE_KEY.findall(statement):
                    schema.indexes.append(f"CREATE UNIQUE INDEX {name}_key ON {name} {key}")
            elif statement.strip():
                schema.indexes.append(statement)
        return schema

    def duckdb_types(self, table: str) -> dict[str, str]:
        """The specification's, which SQLite lacks."""

        def natural(name: str, declared: str) -> str:
            if name.endswith("date"):
                return "DATE"
            if name.endswith("orderkey"):
                return "BIGINT"
            return {"REAL": "DECIMAL(15, 2)", "TEXT": "VARCHAR"}.get(declared, declared)

        columns = re.findall(r"(\w+) (INTEGER|REAL|TEXT)\b", self.tables[table])
        return {name: natural(name, declared) for name, declared in columns}


def _run(*command: str | Path) -> None:
    """The shell only warns of a row that it cannot import, so any complaint is a failure."""
    done = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    if done.returncode or done.stderr:
        raise RunError(f"{command[0]} failed: {done.stderr[:500].strip() or done.returncode}")


@dataclass(frozen=True)
class Tpch:
    runner: Path
    folder: Path
    data: Path  # has schema.sql and queries.sql
    scale: float

    @property
    def plain(self) -> Path:
        return self.folder / f"tpch-{self.scale:g}.db"

    @property
    def indexed(self) -> Path:
        return self.folder / f"tpch-{self.scale:g}-indexed.db"

    @property
    def duckdb(self) -> Path:
        return self.folder / f"tpch-{self.scale:g}-{duck.version()}.duckdb"

    def _needs_rows(self, peers: Collection[str]) -> bool:
        return not self.plain.exists() or ("duckdb" in peers and not self.duckdb.exists())

    def missing(self, peers: Collection[str]) -> str | None:
        """Why the suite cannot run, if it cannot."""
        if not all((self.data / name).exists() for name in ("schema.sql", "queries.sql")):
            return f"no schema.sql and queries.sql in {self.data} (GPUSORT_DATA)"
        if self._needs_rows(peers) and not _generator():
            return f"no {GENERATOR} on the path (pip install {GENERATOR})"
        return None

    def _generate(self, schema: Schema, scratch: Path) -> dict[str, list[Path]]:
        """Each table's CSV files, in the order of its key."""
        parts = max(round(self.scale * _PARTS_A_SCALE), min(duck.CORES, int(self.scale * 100)), 1)
        options = [f"--scale-factor={self.scale:g}", f"--parts={parts}", f"--output-dir={scratch}"]
        _run(_generator() or GENERATOR, "csv", "--quiet", *options)
        files = {}
        for table in schema.tables:
            found = scratch.rglob(f"{table}.*.csv")
            files[table] = sorted(found, key=lambda path: int(path.name.split(".")[1]))
            if not files[table]:
                raise RunError(f"{GENERATOR} wrote no {table}.N.csv")
        return files

    def _load_sqlite(self, schema: Schema, files: dict[str, list[Path]]) -> None:
        def import_part(table: str, rows: Path) -> Path:
            part = rows.with_suffix(".db")
            create, fill = UNSAFE + schema.tables[table], f'.import --csv --skip 1 "{rows}" {table}'
            # The appending is serial, so it must never wait for a core.
            _run("nice", "sqlite3", "-bail", "-init", os.devnull, "-batch", part, create, fill)
            return part

        names = [table for table in files for _ in files[table]]
        with (
            whole_or_not_at_all(self.plain) as path,
            Session(self.runner, path) as session,
            ThreadPoolExecutor(duck.CORES) as pool,
        ):
            session.rows(UNSAFE + ";".join(schema.tables.values()))
            parts = pool.map(import_part, names, [rows for table in files for rows in files[table]])
            for table, part in zip(names, parts, strict=True):
                session.rows(
                    f"""ATTACH {duck.quoted(part)} AS part;
                        INSERT INTO main.{table} SELECT * FROM part.{table}; DETACH part"""
                )
                part.unlink()

    def _index(self, schema: Schema) -> None:
        with whole_or_not_at_all(self.indexed) as path:
            shutil.copyfile(self.plain, path)
            with Session(self.runner, path) as session:
                session.rows(BUILDING + ";".join([*schema.indexes, "ANALYZE"]))

    def _load_duckdb(self, schema: Schema, files: dict[str, list[Path]]) -> None:
        with whole_or_not_at_all(self.duckdb) as path:
            duck.import_csv(
                path, {name: (files[name], schema.duckdb_types(name)) for name in files}
            )

    def build(self, peers: Collection[str]) -> int:
        """Builds what is not there yet, and returns the rows of lineitem."""
        schema = Schema.read(self.data / "schema.sql")
        self.folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self.folder) as scratch, ThreadPoolExecutor() as pool:
            files = self._generate(schema, Path(scratch)) if self._needs_rows(peers) else {}
            beside = None
            if "duckdb" in peers and not self.duckdb.exists():
                beside = pool.submit(self._load_duckdb, schema, files)
            if not self.plain.exists():
                self._load_sqlite(schema, files)
            if "stock" in peers and not self.indexed.exists():
                self._index(schema)
            if beside:
                beside.result()
        with Session(self.runner, self.plain) as session:
            return int(session.rows("SELECT max(rowid) FROM lineitem")[0][0])
