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

from . import duck, queries, results, tables, workloads
from .bench import Bench
from .cases import Case, Timing
from .databases import Databases
from .duck import Scanner
from .goals import STOCK_ROWS
from .measure import Timer
from .queries import Query
from .results import BACKENDS, PEERS, ROUTED, Figure, Results
from .router_goals import HIDDEN_LOOP
from .scripted import Scripted
from .session import RunError, Session
from .suites import HEADINGS, SCRIPTED
from .tpch import Tpch

SUITES = tuple(HEADINGS)
ROUTER_SUITES = ("workloads", "tpch", *workloads.AS_WRITTEN, "unchanged")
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
        default=",".join(suite for suite in SUITES if suite != "scaling"),
        help=", ".join(SUITES),
    )
    add(
        "--queries",
        type=_names([*queries.TITLES, *workloads.names(*workloads.FOLDERS)]),
        help="only these, by name",
    )
    add(
        "--router",
        action="store_true",
        help="only stock SQLite and unchanged SQL, briefly, with their goals and what missed",
    )
    add("--backends", type=_names(BACKENDS), help="all of them; without a GPU, auto")
    add(
        "--peers",
        type=_names(PEERS),
        default=",".join(PEERS),
        help="scanner: DuckDB on SQLite's file; index: only when scaling",
    )
    add(
        "--modes",
        type=_names(MODES),
        default=",".join(MODES),
        help="routed: unchanged SQL; cached: that of the workloads and TPC-H, and their tables",
    )
    add(
        "--rows",
        type=_count,
        default="1e7",
        help="of the standard table, and the scripted suites' tables",
    )
    add("--scale", type=_scale, default="1", help="of TPC-H")
    add(
        "--workload-rows",
        type=_count,
        default="1e6",
        help="of the large table of each workload, report and application",
    )
    add("--sizes", type=_counts, default="10,100,1e3,1e4,1e5,1e6,1e7", help="rows when scaling")
    add(
        "--stock-rows",
        type=_count,
        default=STOCK_ROWS,
        help="leave SQLite out of scaling above this",
    )
    add("--seconds", type=float, default=1.0, help="how long to repeat each measurement")
    add("--jobs", type=_count, default=duck.CORES, help="databases to build at once, before timing")
    add("--timeout", type=_count, default=120, help="seconds that one gpusort query may take")
    add(
        "--stock-timeout",
        type=_count,
        default=120,
        help="seconds after which SQLite or DuckDB is stopped",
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
    add(
        "--scanner",
        type=Path,
        default="build/bench/scanner",
        help="a folder with DuckDB's sqlite extension and its DuckDB",
    )
    add("--output", type=Path, default="build/bench/results.jsonl", help="the results")
    add("--append", action="store_true", help="add to the results that the output holds")
    add("--prepare", action="store_true", help="only build the tables")
    if parser.parse_args().router:
        suites = ",".join(ROUTER_SUITES)
        parser.set_defaults(suites=suites, peers="stock", modes="routed", seconds=0.2)
    options = parser.parse_args()
    if not options.runner.is_file():
        parser.error(f"no runner at {options.runner}: use make bench, or name one with --runner")
    if "flights" in options.suites and not (options.data / "flights_load.sql").exists():
        print(f"Skipping the flights: no data in {options.data} (GPUSORT_DATA).", file=sys.stderr)
        options.suites.remove("flights")
    if "duckdb" in options.peers and not duck.version():
        print("Skipping DuckDB: this Python cannot import it.", file=sys.stderr)
        options.peers.remove("duckdb")
    if "scanner" in options.peers and not Scanner.find(options.scanner):
        print(
            f"Skipping DuckDB on SQLite's file: not in {options.scanner} (docs/benchmarks.md).",
            file=sys.stderr,
        )
        options.peers.remove("scanner")
    if "tpch" in options.suites and (reason := _tpch(options).missing(options.peers)):
        print(f"Skipping TPC-H: {reason}.", file=sys.stderr)
        options.suites.remove("tpch")
    return options


def _describe_run(options: argparse.Namespace, scanner: Scanner | None) -> dict[str, Any]:
    """The hardware and the versions. There is a GPU if a query runs on it."""
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    run: dict[str, Any] = {
        "date": datetime.now(timezone.utc).date().isoformat(),
        "cpu": model[1] if model else platform.machine(),
        "cores": duck.CORES,
        "gpu": None,
        "duckdb": duck.version() if "duckdb" in options.peers else None,
        "scanner": scanner.version if scanner else None,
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
    for suite in workloads.FOLDERS:
        size = options.rows if suite == "unchanged" else options.workload_rows
        if suite in options.suites:
            found += [(suite, query, size) for query in workloads.queries(suite, size)]
    if "tpch" in options.suites:
        found += [("tpch", q, 0) for q in queries.tpch(options.data / "tpch", options.scale)]
    if "standard" in options.suites:
        found += [("standard", query, options.rows) for query in queries.standard(options.rows)]
    if "flights" in options.suites:
        found += [("flights", query, 0) for query in queries.flights(options.data)]
    for size in options.sizes if "scaling" in options.suites else []:
        found += [("scaling", q, size) for q in queries.standard(size) if q.name in queries.SCALING]
    if any(query.ours for _, query, _ in found) and not options.router:
        found.insert(0, (queries.FLOOR, queries.floor(), queries.FLOOR_ROWS))
    for suite, query, rows in found:
        if options.queries is None or {query.name, queries.baseline(query.name)} & set(
            options.queries
        ):
            yield suite, query, rows


def _timings(
    options: argparse.Namespace, suite: str, query: Query, rows: int, has_gpu: bool
) -> set[Timing]:
    backends = options.backends
    if backends is None:
        backends = BACKENDS if has_gpu else ("auto",)  # which is then cpu
    unchanged = {(engine, mode) for engine in ("stock", ROUTED) for mode in ("cold", "warm")}
    may_route = "stock" in options.peers and "routed" in options.modes and bool(backends)
    if not query.ours:
        return unchanged if may_route else set()
    modes = {"warm", "cold"} & set(options.modes)
    ours = {(backend, "warm") for backend in (backends if query.source else backends[:1])}
    peers = {"stock", "duckdb", "scanner"}
    if suite == queries.FLOOR:
        modes = {"warm"}
    elif suite == "scaling":
        peers = {"duckdb", "stock", "index"} if rows <= options.stock_rows else {"duckdb"}
        ours |= {(backend, "cold") for backend in backends}
    else:
        ours |= {(backend, "cold") for backend in backends[:1]}
    if query.name == "sort":
        peers.add("idle")
    peers &= set(options.peers) if query.name == queries.baseline(query.name) else set()
    timings = {one for one in ours if one[1] in modes}
    timings |= {(peer, mode) for peer in peers for mode in modes}
    timings -= {("scanner", "warm"), ("idle", "cold")}
    cached = "cached" in options.modes
    if suite == "workloads" and cached:
        timings |= {(backend, "cached") for backend in backends[:1]}
    if query.as_written and may_route:
        timings |= unchanged
        timings |= {("auto", "cold")} if query.name == HIDDEN_LOOP else set()
        timings |= {(ROUTED, "cached")} if cached else set()
    return timings


def _database(query: Query, rows: int) -> tuple[str, int]:
    return query.workload or query.table, rows


def _build(
    options: argparse.Namespace,
    bench: Bench,
    chosen: Sequence[tuple[str, Query, int]],
    scripted: Sequence[Scripted],
) -> dict[tuple[str, int], int]:
    """Builds each database once, side by side. Returns their rows, in the order of first use."""
    wanted = {_database(query, rows): (query, rows) for _, query, rows in chosen}

    def effort(key: tuple[str, int]) -> float:
        """The slowest should start first, and a longer set-up script tends to be slower."""
        query = wanted[key][0]
        if not query.workload:
            return math.inf
        return len(workloads.for_sqlite(query.table, query.workload).setup)

    with ThreadPoolExecutor(options.jobs) as pool:
        order = sorted(wanted, key=effort, reverse=True)
        tasks = {key: pool.submit(bench.databases.count, *wanted[key]) for key in order}
        list(pool.map(lambda suite: suite.prepare(bench, options.rows), scripted))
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
        options.timeout,
        options.stock_timeout,
    )
    scanner = Scanner.find(options.scanner) if "scanner" in options.peers else None
    timer = Timer(bench, scanner)
    chosen = list(_chosen(options))
    scripted = [
        suite
        for suite in SCRIPTED
        if suite.name in options.suites and options.queries is None and options.backends != []
    ]
    run = {"gpu": None} if options.prepare else _describe_run(options, scanner)

    bench.say(f"preparing the tables in {options.folder}")
    counts = _build(options, bench, chosen, scripted)
    sizes = {suite.name: options.rows for suite in scripted}
    cases: dict[tuple[str, int], Case] = {}  # what two suites share is timed once
    order = list(counts)
    for name, query, rows in sorted(chosen, key=lambda one: order.index(_database(*one[1:]))):
        sizes[name] = count = counts[_database(query, rows)]
        case = cases.setdefault((query.name, count), Case(query, count))
        case.timings |= _timings(options, name, query, rows, run["gpu"] is not None)
    timer.build_indexes(list(cases.values()), options.jobs)
    os.sync()  # so that nothing is still being written while queries are timed
    bench.say("the tables are ready")
    if options.prepare:
        return 0

    options.output.parent.mkdir(parents=True, exist_ok=True)
    if not options.append:
        options.output.write_text("")
    results.append(options.output, {"run": run | {"rows": sizes, "scale": options.scale}})
    if "gpusort" in run:
        timer.time_loading()
    timer.run(list(cases.values()))
    for suite in scripted:
        try:
            suite.run(bench, options.rows)
        except RunError as error:
            bench.record(
                Figure(suite.name, options.rows, suite.name, "auto", "warm", error=str(error))
            )

    show = tables.of_the_router if options.router else tables.everything
    print(show(Results.read(options.output)))
    bench.say(f"{bench.failures} failed; the results are in {options.output}")
    return 1 if bench.failures else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (RunError, OSError) as failure:
        sys.exit(f"bench: {failure}")
