"""Times gpusort beside stock SQLite and DuckDB, checks every answer, and judges the goals."""

import argparse
import json
import math
import os
import platform
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from . import duck, live, queries, results, tables, unchanged, workloads
from .databases import Databases
from .measure import Bench, Case, Timing
from .queries import Query
from .results import BACKENDS, PEERS, ROUTED, Results
from .session import RunError, Session
from .tpch import Tpch

SUITES = ("standard", "flights", "tpch", "workloads", "live", "unchanged", "scaling")
MODES = ("warm", "cold", "cached", "routed")


def _names(allowed: Sequence[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        names = [] if text == "none" else text.split(",")
        if unknown := set(names) - set(allowed):
            raise argparse.ArgumentTypeError(f"no {min(unknown)}; there are {', '.join(allowed)}")
        return names

    return parse


def _count(text: str) -> int:
    """Takes 1e7 as well as 10000000."""
    if not 1 <= float(text) < 2**40:
        raise argparse.ArgumentTypeError(f"{text} is out of range")
    return int(float(text))


def _counts(text: str) -> list[int]:
    return [_count(part) for part in text.split(",")]


def _scale(text: str) -> float:
    if not 0.01 <= float(text) <= 100:
        raise argparse.ArgumentTypeError(f"{text} is not between 0.01 and 100")
    return float(text)


def _tpch(options: argparse.Namespace) -> Tpch:
    return Tpch(options.runner, options.folder, options.data / "tpch", options.scale)


def _parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python3 -m bench.harness",
        description=f"{__doc__} Lists are separated by commas, or are the word none.",
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    add = parser.add_argument
    add(
        "--suites",
        type=_names(SUITES),
        default="standard,flights,tpch,workloads,live,unchanged",
        help=", ".join(SUITES),
    )
    add("--queries", type=_names([*queries.TITLES, *workloads.names()]), help="only these, by name")
    add("--backends", type=_names(BACKENDS), help="all of them; without a GPU, auto")
    add("--peers", type=_names(PEERS), default=",".join(PEERS), help="index: only when scaling")
    add(
        "--modes",
        type=_names(MODES),
        default=",".join(MODES),
        help="cached: only for the workloads; routed: for those and TPC-H",
    )
    add("--rows", type=_count, default="1e7", help="of the standard table, and of the live one")
    add("--scale", type=_scale, default="1", help="of TPC-H")
    add("--workload-rows", type=_count, default="1e6", help="of each workload's large table")
    add("--sizes", type=_counts, default="10,100,1e3,1e4,1e5,1e6,1e7", help="rows when scaling")
    add("--stock-rows", type=_count, default="1e7", help="leave SQLite out of scaling above this")
    add("--seconds", type=float, default=1.0, help="how long to repeat each measurement")
    add("--jobs", type=_count, default=1, help="processes for SQLite's long queries")
    add("--timeout", type=_count, default=120, help="seconds that one gpusort query may take")
    add(
        "--stock-timeout",
        type=_count,
        default=120,
        help="seconds for SQLite, on TPC-H or a workload",
    )
    add("--runner", type=Path, default="build/cpu/bench/runner/runner", help="built by make bench")
    add("--library", type=Path, default="gpusort.so", help="the extension")
    add("--folder", type=Path, default="build/bench", help="where the databases are kept")
    add(
        "--data",
        type=Path,
        default=os.getenv("GPUSORT_DATA", "../shared/data"),
        help="outside data",
    )
    add("--output", type=Path, default="build/bench/results.jsonl", help="the results")
    add("--append", action="store_true", help="add to the results that the output holds")
    add("--prepare", action="store_true", help="only build the tables")
    options = parser.parse_args()
    if not options.runner.is_file():
        parser.error(f"no runner at {options.runner}: use make bench, or name one with --runner")
    if "flights" in options.suites and not (options.data / "flights_load.sql").exists():
        print(f"Skipping the flights: no data in {options.data} (GPUSORT_DATA).", file=sys.stderr)
        options.suites.remove("flights")
    if "duckdb" in options.peers and not duck.version():
        print("Skipping DuckDB: this Python cannot import it.", file=sys.stderr)
        options.peers.remove("duckdb")
    if "tpch" in options.suites and (reason := _tpch(options).missing(options.peers)):
        print(f"Skipping TPC-H: {reason}.", file=sys.stderr)
        options.suites.remove("tpch")
    return options


def _describe_run(options: argparse.Namespace) -> dict[str, Any]:
    """The hardware and the versions. There is a GPU if a query runs on it."""
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    run: dict[str, Any] = {
        "date": datetime.now(timezone.utc).date().isoformat(),
        "cpu": model[1] if model else platform.machine(),
        "cores": duck.CORES,
        "gpu": None,
        "duckdb": duck.version() if "duckdb" in options.peers else None,
        "seconds": options.seconds,
    }
    with Session(options.runner, ":memory:", timeout=options.timeout) as session:
        [[run["sqlite"]]] = session.rows("SELECT sqlite_version()")
        if options.backends == []:
            return run
        session.load(options.library)
        [[run["gpusort"]]] = session.rows("SELECT gpu_version()")
        try:
            session.rows(
                """CREATE TABLE t(x); INSERT INTO t VALUES (2), (1);
                   CREATE VIRTUAL TABLE temp.g USING gpusort(t);
                   SELECT gpu_config('backend', 'gpu'); SELECT x FROM g ORDER BY x"""
            )
        except RunError as error:
            print(f"Running without a GPU: {error}", file=sys.stderr)
            return run
        run["info"] = json.loads(session.rows("SELECT gpu_info()")[0][0])
        run["gpu"] = run["info"]["device"]
    return run


def _chosen(options: argparse.Namespace) -> Iterator[tuple[str, Query, int]]:
    """Each query to run, with its suite and the rows to generate."""
    found: list[tuple[str, Query, int]] = []
    if "standard" in options.suites:
        found += [("standard", query, options.rows) for query in queries.standard(options.rows)]
    if "flights" in options.suites:
        found += [("flights", query, 0) for query in queries.flights(options.data)]
    if "tpch" in options.suites:
        found += [("tpch", q, 0) for q in queries.tpch(options.data / "tpch", options.scale)]
    if "workloads" in options.suites:
        size = options.workload_rows
        found += [("workloads", query, size) for query in workloads.queries(size)]
    for size in options.sizes if "scaling" in options.suites else []:
        found += [("scaling", q, size) for q in queries.standard(size) if q.name in queries.SCALING]
    for suite, query, rows in found:
        if options.queries is None or {query.name, queries.baseline(query.name)} & set(
            options.queries
        ):
            yield suite, query, rows


def _timings(
    options: argparse.Namespace, suite: str, query: Query, rows: int, has_gpu: bool
) -> set[Timing]:
    scaling = suite == "scaling"
    available = BACKENDS if has_gpu else ("auto",)  # which is then cpu
    backends = available if options.backends is None else options.backends
    peers = {"duckdb"}
    if not scaling or rows <= options.stock_rows:
        peers |= {"stock", "index"} if scaling else {"stock"}
    if query.name == "sort":
        peers.add("idle")
    peers &= set(options.peers) if query.name == queries.baseline(query.name) else set()
    if scaling:
        modes = set(options.modes) - {"cached", "routed"}
        ours = {(backend, mode) for backend in backends for mode in modes}
        return ours | {(peer, mode) for peer in peers for mode in ("warm", *modes)}
    if query.in_sqlite:
        ours = {(backend, "warm") for backend in backends[:1]}
    else:
        ours = {(backend, "warm") for backend in backends}
        ours |= {(backend, "cold") for backend in backends[:1]}
    theirs = {(peer, "warm") for peer in peers}
    if suite == "tpch":  # SQLite runs once, and has the schema's indexes
        theirs = {("index", "cold") if one[0] == "stock" else one for one in theirs}
    if suite == "workloads":
        ours |= {(backend, "cached") for backend in backends[:1]}
        theirs = {("stock", "cold") if one[0] == "stock" else one for one in theirs}
    ours = {one for one in ours if one[1] in options.modes}
    can_route = suite == "workloads" or (suite == "tpch" and "stock" in peers)
    if can_route and "routed" in options.modes and backends:
        ours |= {(ROUTED, "cold"), (ROUTED, "warm")}
    return ours | theirs


def _database(query: Query, rows: int) -> tuple[str, int]:
    return query.workload or query.table, rows


def _build(
    databases: Databases, chosen: Sequence[tuple[str, Query, int]]
) -> dict[tuple[str, int], int]:
    """Builds each database once, side by side. Returns their rows, in the order of first use."""
    wanted = {_database(query, rows): (query, rows) for _, query, rows in chosen}

    def effort(key: tuple[str, int]) -> float:
        """The slowest should start first, and a longer set-up script tends to be slower."""
        workload = wanted[key][0].workload
        return len(workloads.for_sqlite(workload).setup) if workload else math.inf

    with ThreadPoolExecutor(duck.CORES) as pool:
        order = sorted(wanted, key=effort, reverse=True)
        tasks = {key: pool.submit(databases.count, *wanted[key]) for key in order}
    return {key: tasks[key].result() for key in wanted}


def main() -> int:
    options = _parse_options()
    databases = Databases(
        options.runner, options.folder, options.data, _tpch(options), options.peers
    )
    bench = Bench(
        databases,
        options.library,
        options.output,
        options.seconds,
        options.jobs,
        options.timeout,
        options.stock_timeout,
    )
    chosen = list(_chosen(options))
    run = {} if options.prepare else _describe_run(options)

    bench.say(f"preparing the tables in {options.folder}")
    counts = _build(databases, chosen)
    scripted = [
        run_suite
        for name, run_suite in (("live", live.run), ("unchanged", unchanged.run))
        if name in options.suites and options.queries is None and options.backends != []
    ]
    if scripted:
        databases.generated("live", options.rows)
    bench.say("the tables are ready")
    if options.prepare:
        return 0

    # What two suites share is timed once.
    cases: dict[tuple[str, int], Case] = {}
    run["rows"] = {}
    order = list(counts)
    for suite, query, rows in sorted(chosen, key=lambda one: order.index(_database(*one[1:]))):
        count = counts[_database(query, rows)]
        case = cases.setdefault((query.name, count), Case(query, count))
        case.timings |= _timings(options, suite, query, rows, run["gpu"] is not None)
        if suite != "scaling":
            run["rows"][suite] = count
        if suite == "tpch":
            run["scale"] = options.scale

    options.output.parent.mkdir(parents=True, exist_ok=True)
    if not options.append:
        options.output.write_text("")
    results.append(options.output, {"run": run})
    if "gpusort" in run:
        bench.time_loading()
    bench.run(list(cases.values()))
    for run_suite in scripted:
        run_suite(bench, options.rows)

    print(tables.markdown(Results.read(options.output)))
    bench.say(f"{bench.failures} failed; the results are in {options.output}")
    return 1 if bench.failures else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (RunError, OSError) as failure:
        sys.exit(f"bench: {failure}")
