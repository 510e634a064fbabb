"""Times a full sort into a pandas DataFrame and into an Arrow table, beside DuckDB.

One Python process calls both engines, each through its own package and on its own file. SQLite
with pandas.read_sql runs once, and its answer checks the others; if it is left out, DuckDB's
does. The process is one of its own, which prints a figure on each line, so that its memory and its
CUDA context end with it.
"""

import importlib
import importlib.util
import json
import sqlite3
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from . import duck, queries
from .bench import ROOT, Bench
from .goals import Verdict
from .layout import Table, speedup_of, time_of
from .results import Figure, Results
from .scripted import Scripted
from .session import RunError

QUERY = "SELECT id, ts, x, s FROM t ORDER BY x"

FRAME, ARROW = "columns_frame", "columns_arrow"
TITLES = {FRAME: "a pandas DataFrame", ARROW: "an Arrow table"}

# The least speed over DuckDB, by having a GPU and by rows.
SPEEDUPS = {(False, 10**6): (FRAME, 1), (True, 10**7): (ARROW, 3)}

LEAST_RUNS, MOST_RUNS = 3, 201

_Fetch = Callable[[], Any]


def _essence(answer: Any) -> tuple[Any, Any]:
    """What must agree, however ties fall: the keys in their order, and the rows in that of id."""
    import numpy as np
    import pyarrow as pa

    types = {"id": pa.int64(), "ts": pa.int64(), "x": pa.float64(), "s": pa.large_string()}
    table = pa.table(answer).cast(pa.schema(types))
    return table["x"], table.take(np.argsort(table["id"].to_numpy()))


def _time_once(fetch: _Fetch) -> tuple[float, Any]:
    start = time.perf_counter()
    answer = fetch()
    return (time.perf_counter() - start) * 1e3, answer


def _repeat(fetch: _Fetch, seconds: float) -> list[float]:
    """Each result is dropped before the next is fetched, and that is not timed."""
    samples: list[float] = []
    end = time.monotonic() + seconds
    while len(samples) < LEAST_RUNS or (len(samples) < MOST_RUNS and time.monotonic() < end):
        samples.append(_time_once(fetch)[0])
    return samples


def _duckdb(path: str) -> dict[str, _Fetch]:
    duckdb = importlib.import_module("duckdb")
    db = duckdb.connect(path, read_only=True, config={"threads": duck.CORES})
    return {FRAME: lambda: db.sql(QUERY).df(), ARROW: lambda: db.sql(QUERY).to_arrow_table()}


def _measure(
    package: str, path: str, duckdb_path: str, with_stock: bool, rows: int, seconds: float
) -> Iterator[Figure]:
    import pandas as pd
    import pyarrow as pa

    def figure(name: str, engine: str) -> Figure:
        return Figure("columns", rows, name, engine, "warm")

    references: dict[str, tuple[Any, Any]] = {}  # of the first engine to answer
    if with_stock:
        ms, stock = _time_once(lambda: pd.read_sql(QUERY, sqlite3.connect(path)))
        yield figure(FRAME, "stock").timed([ms])
        references["stock"] = _essence(stock)
        del stock

    def timed(name: str, engine: str, fetch: _Fetch) -> Figure:
        fetch()
        samples = _repeat(fetch, seconds)
        found = _essence(fetch())
        if not references:
            references[engine] = found
        [(peer, expected)] = references.items()
        if found != expected:
            return replace(figure(name, engine), error=f"wrong answer beside {peer}")
        return replace(
            figure(name, engine).timed(samples), checked=None if peer == engine else peer
        )

    for name, fetch in _duckdb(duckdb_path).items() if duckdb_path else ():
        yield timed(name, "duckdb", fetch)

    sys.path.insert(0, package)
    gpusort = importlib.import_module("gpusort")
    db = gpusort.connect(path)
    # This loads the columns, and starts CUDA if there is a GPU. The query itself names the table t.
    db.executescript(f"CREATE VIRTUAL TABLE temp.g USING gpusort({QUERY}); SELECT gpu_preload('g')")
    ours: dict[str, _Fetch] = {
        FRAME: lambda: gpusort.query(db, QUERY).df(),
        ARROW: lambda: pa.table(gpusort.query(db, QUERY)),
    }
    for name, fetch in ours.items():
        found = timed(name, "auto", fetch)
        [[backend]] = db.execute("SELECT backend FROM gpu_stats ORDER BY id DESC LIMIT 1")
        yield replace(found, backend=backend)


def _prepare(bench: Bench, rows: int) -> tuple[Path, Path | None]:
    """The standard table, in SQLite's file and in DuckDB's."""
    query = next(one for one in queries.standard(rows) if one.table == "standard")
    has_duckdb = "duckdb" in bench.databases.peers
    return (
        bench.databases.plain(query, rows),
        bench.databases.duckdb(query, rows) if has_duckdb else None,
    )


def _run(bench: Bench, rows: int) -> None:
    if missing := [name for name in ("pandas", "pyarrow") if not importlib.util.find_spec(name)]:
        bench.say(f"skipping the columns: this Python has no {' or '.join(missing)}")
        return
    path, duckdb_path = _prepare(bench, rows)
    with bench.python_package() as folder:
        files = [
            str(folder),
            str(path.resolve()),
            str(duckdb_path.resolve() if duckdb_path else ""),
        ]
        arguments = [*files, "stock" in bench.databases.peers, rows, bench.seconds]
        command = [sys.executable, "-m", __name__, json.dumps(arguments)]
        limit = bench.timeout + 2 * bench.stock_timeout
        try:
            done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=limit)
        except subprocess.TimeoutExpired as error:
            raise RunError(f"stopped after {limit} s") from error
    for line in done.stdout.splitlines():
        bench.record(Figure(**json.loads(line)))
    if done.returncode:
        raise RunError(done.stderr.strip().rpartition("\n")[2] or f"exit status {done.returncode}")


def _table(results: Results, rows: int) -> Table:
    header = ["SQLite and read_sql", "DuckDB", "gpusort", "speed over DuckDB"]
    table = Table(f"{rows:,} rows", ["Four sorted columns, into"], header)
    for name, title in TITLES.items():
        times = [time_of(results.find(rows, name, one)) for one in ("stock", "duckdb", "auto")]
        table.rows[title,] = [*times, speedup_of(results.compare(rows, name, "duckdb", "warm"))]
    return table


def _goals(results: Results, rows: int) -> Iterator[Verdict]:
    if (results.has_gpu, rows) in SPEEDUPS:
        name, goal = SPEEDUPS[results.has_gpu, rows]
        found = results.speedup(rows, name, "duckdb", "warm")
        yield Verdict(name, "warm, speed over duckdb", goal, False, found)


SUITE = Scripted("columns", "Columns out", _prepare, _run, _table, _goals)

if __name__ == "__main__":
    for measured in _measure(*json.loads(sys.argv[1])):
        print(json.dumps(asdict(measured)), flush=True)
