"""Times queries on each engine, one at a time, and records every figure as it comes."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from itertools import groupby, product
from pathlib import Path
from typing import Any

from . import duck, workloads
from .answers import Answer
from .bench import Bench
from .cases import RUNS_TO_CACHE, Case, Sampled, Timing
from .checks import References
from .duck import Duck, Scanner
from .halves import Halves
from .queries import Query, baseline
from .results import BACKENDS, FORCED, LOAD, PEERS, ROUTED, Figure
from .routed import LONG_MS, MOST_FIRST_RUNS, in_turns
from .session import RunError, Session, TimedOutError
from .side_by_side import SideBySide

# Checking again after the timed runs is worth this much time.
RECHECK_MS = 50
# Of a statement's earlier runs, SQLite needs only enough to warm its caches.
MOST_EARLIER_RUNS_IN_STOCK = 3


class Timer:
    def __init__(self, bench: Bench, scanner: Scanner | None) -> None:
        self._bench, self._databases, self._scanner = bench, bench.databases, scanner
        self._references: dict[tuple[str, int], References] = defaultdict(References)
        self._stopped: set[tuple[str, int]] = set()  # what SQLite did not finish
        # The cases of one database share their warm processes, so that CUDA starts once.
        self._sessions: dict[str, Session] = {}  # by backend
        self._duck: Duck | None = None

    def _path(self, case: Case, engine: str = "auto") -> Path:
        if engine == "index" or (engine in ("stock", ROUTED, FORCED) and case.query.stock_indexed):
            return self._databases.indexed(case.query, case.rows)
        return self._databases.plain(case.query, case.rows)

    def _connect(self, case: Case, engine: str, timeout: int) -> Session:
        """A new process, in which the query's stock form can run next."""
        query, path = case.query, self._path(case, engine)
        with ExitStack() as on_failure:
            session = self._bench.open(path, timeout, routed=engine in (ROUTED, FORCED))
            on_failure.push(session)
            if engine == FORCED:
                session.rows("SELECT gpu_config('route', 'always')")
            if query.attach:
                session.rows(workloads.with_attached_file(query.attach, path))
            session.read_at_most(query.rows_read)
            session.bind_all(query.earlier_parameters)
            most = {ROUTED: query.earlier_runs, FORCED: 0}.get(engine, MOST_EARLIER_RUNS_IN_STOCK)
            for _ in range(min(query.earlier_runs, most)):
                session.time_once(query.stock)
            session.bind_all(query.parameters)
            on_failure.pop_all()
        return session

    def _find_halves(self, case: Case) -> Halves:
        """Asks DuckDB if it takes part, since SQLite would take long."""
        query, kept = case.query, case.query.compared_rows
        if query.duckdb and "duckdb" in self._databases.peers:
            with self._duck_on_its_file(case) as peer:
                return Halves.find(query.duckdb, lambda sql: peer.answer(sql, kept)[1])
        with self._connect(case, "stock", 0) as session:
            return Halves.find(query.stock, lambda sql: session.answer(sql, kept)[1])

    def _failed(self, figure: Figure, error: RunError) -> Figure:
        """A routed query that stays in SQLite is as slow as there, which only misses a goal."""
        key = figure.query, figure.rows
        may_stop = figure.engine in PEERS or (figure.engine == ROUTED and key in self._stopped)
        if isinstance(error, TimedOutError) and figure.engine == FORCED:
            return replace(figure, over_ms=error.seconds * 1e3)
        if isinstance(error, TimedOutError) and may_stop:
            if figure.engine == "stock":
                self._stopped.add(key)
            return replace(figure, over_ms=self._bench.stock_timeout * 1e3)
        if figure.engine == "scanner":
            return replace(figure, unable=str(error))
        return replace(figure, error=str(error))

    def _figure(self, case: Case, timing: Timing, sample: Callable[[], Sampled]) -> Figure:
        query = case.query
        figure = Figure(query.table, case.rows, query.name, *timing)
        references = self._references[baseline(query.name), case.rows]
        try:
            sampled, checked = sample(), None
            for answer in sampled.answers:
                checked = references.check(
                    query, figure.engine, answer, partial(self._find_halves, case)
                )
            return replace(figure.timed(sampled.samples), checked=checked, **sampled.details)
        except RunError as error:
            return self._failed(figure, error)

    def _measure(self, case: Case, timing: Timing, sample: Callable[[], Sampled]) -> None:
        if timing in case.timings:
            self._bench.record(self._figure(case, timing, sample))

    def _first_runs(
        self, run: Callable[[], tuple[float, Answer]], most: int = MOST_FIRST_RUNS
    ) -> Sampled:
        """`run` starts a new process each time."""
        sampled = Sampled()
        in_turns({"": lambda: sampled.add(*run())}, self._bench.seconds, 1, most)
        return sampled

    def _sqlite(self, case: Case, engine: str) -> None:
        """SQLite alone, or in turns with the routed query."""
        if not case.timings & {(engine, "cold"), (engine, "warm")}:
            return
        sql, bench = case.query.stock, self._bench
        connect = partial(self._connect, case, engine, bench.stock_timeout)

        def cold() -> tuple[float, Answer]:
            with connect() as session:
                return session.answer(sql, case.query.compared_rows)

        def warm() -> Sampled:
            with connect() as session:
                session.time_once(sql)
                return Sampled(session.time(sql, bench.seconds))

        first = self._figure(case, (engine, "cold"), partial(self._first_runs, cold, 1))
        is_long = first.ms is None or first.ms >= LONG_MS
        if is_long:
            bench.record(first)
            bench.record(replace(first, mode="warm"))
        if engine == "stock" and (ROUTED, "cold") in case.timings:
            tools = partial(self._connect, case), partial(self._figure, case)
            SideBySide(bench, case, first.ms or math.inf, not is_long, *tools).run()
        elif not is_long:
            self._measure(case, (engine, "cold"), partial(self._first_runs, cold))
            self._measure(case, (engine, "warm"), warm)

    def _idle(self, case: Case) -> Sampled:
        with Session(self._databases.runner, ":memory:") as session:
            session.rows(f"CREATE VIRTUAL TABLE idle USING idle_rows({case.rows})")
            return Sampled(session.time("SELECT id, x FROM idle", self._bench.seconds))

    def _duck_on_its_file(self, case: Case) -> Duck:
        file = self._databases.duckdb(case.query, case.rows)
        return Duck(file, self._bench.stock_timeout, read_only=True)

    def _ask_duck(self, peer: Duck, query: Query, sql: str | None = None) -> tuple[float, Answer]:
        sql = sql or query.duckdb or query.stock
        return peer.answer(sql, query.compared_rows, every_row=query.every_row)

    def _duck_warm(self, case: Case) -> Sampled:
        query, peer, self._duck = case.query, self._duck, None
        with ExitStack() as on_failure:
            if peer is None and query.as_written:
                peer = self._duck_on_its_file(case)
            elif peer is None:
                peer = Duck(timeout=self._bench.stock_timeout)
                file = duck.quoted(self._databases.duckdb(query, case.rows))
                peer.rows(
                    f"""ATTACH {file} AS file (READ_ONLY); COPY FROM DATABASE file TO memory;
                        DETACH file; {duck.LIKE_SQLITE}"""
                )
            on_failure.push(peer)
            _, answer = self._ask_duck(peer, query)
            samples = peer.time(query.duckdb or query.stock, self._bench.seconds)
            on_failure.pop_all()
        self._duck = peer
        return Sampled(samples, [answer])

    def _duck_cold(self, case: Case) -> tuple[float, Answer]:
        with self._duck_on_its_file(case) as peer:
            if not case.query.as_written:
                peer.rows(duck.LIKE_SQLITE)
            ms, answer = self._ask_duck(peer, case.query)
        return peer.opening_ms + ms, answer

    def _scan(self, case: Case) -> tuple[float, Answer]:
        """DuckDB keeps nothing of SQLite's file between queries, so it has only a cold time."""
        query, scanner = case.query, self._scanner
        assert scanner
        script = workloads.for_duckdb(query.workload)
        with Duck(timeout=self._bench.stock_timeout, library=scanner.library) as peer:
            views = scanner.setup(self._path(case), script.types)
            peer.rows(f"{views}; {script.setup if query.as_written else duck.LIKE_SQLITE}")
            # In that file TPC-H's dates are text, as SQLite's form of the queries expects.
            return self._ask_duck(peer, query, query.stock if query.table == "tpch" else None)

    def _open(self, case: Case, backend: str) -> Session:
        return Session(self._databases.runner, self._path(case), backend, self._bench.timeout)

    def _cold(self, case: Case, backend: str) -> tuple[float, Answer]:
        query = case.query
        with self._open(case, backend) as session:
            load_ms = session.load(self._bench.library)
            ms, answer = session.answer(query.create + query.ours, query.compared_rows)
        return load_ms + ms, answer

    def _warm(self, case: Case, backend: str, *, cached: bool = False) -> Sampled:
        query, session = case.query, self._sessions.pop(backend, None)
        try:
            if session is None:
                session = self._open(case, backend)
                session.load(self._bench.library)
            session.cache_expressions(cached)
            session.rows("DROP TABLE IF EXISTS temp.g;" + query.create)
            if query.source:
                names = ", ".join(f"'{name}'" for name in ("g", *query.columns))
                session.rows(f"SELECT gpu_preload({names})")
            _, answer = session.answer(query.ours, query.compared_rows)
            for _ in range(RUNS_TO_CACHE - 1 if cached else 0):
                session.time_once(query.ours)
            sampled = Sampled(session.time(query.ours, self._bench.seconds), [answer])
            if query.source:
                sampled.details = _details(session, case)
            if cached or sampled.samples[-1] < RECHECK_MS:
                sampled.answers.append(session.answer(query.ours, query.compared_rows)[1])
        except RunError:
            if session:
                with suppress(RunError):
                    session.close()
            raise
        self._sessions[backend] = session
        return sampled

    def _leave_database(self) -> None:
        for name, child in [*self._sessions.items(), ("duckdb", self._duck)]:
            try:
                if child:
                    child.close()
            except RunError as error:
                self._bench.failures += 1
                self._bench.say(f"failed: closing the {name} connection: {error}")
        self._sessions, self._duck = {}, None

    def _files(self, case: Case) -> set[Path]:
        """Builds those that are not there yet."""
        return {
            self._databases.duckdb(case.query, case.rows)
            if engine == "duckdb"
            else self._path(case, engine)
            for engine, _ in case.timings
        }

    def _run_case(self, case: Case) -> None:
        self._sqlite(case, "stock")
        self._sqlite(case, "index")
        self._measure(case, ("idle", "warm"), partial(self._idle, case))
        self._measure(case, ("duckdb", "warm"), partial(self._duck_warm, case))
        for peer, run in (("duckdb", self._duck_cold), ("scanner", self._scan)):
            self._measure(case, (peer, "cold"), partial(self._first_runs, partial(run, case)))
        for backend in BACKENDS:
            self._measure(case, (backend, "warm"), partial(self._warm, case, backend))
        for backend in BACKENDS:
            cold = partial(self._cold, case, backend)
            self._measure(case, (backend, "cold"), partial(self._first_runs, cold))

    def build_indexes(self, cases: Sequence[Case], jobs: int) -> None:
        """The other databases must be there already."""
        with ThreadPoolExecutor(jobs) as pool:
            list(pool.map(self._files, cases))

    def run(self, cases: Sequence[Case]) -> None:
        for _, group in groupby(cases, self._path):
            on_one_database = list(group)
            for path in set().union(*map(self._files, on_one_database)):
                _bring_into_page_cache(path)
            for case in on_one_database:
                self._run_case(case)
            # These come last, so that no warm run can find an expression in the cache.
            for case, backend in product(on_one_database, BACKENDS):
                cached = partial(self._warm, case, backend, cached=True)
                self._measure(case, (backend, "cached"), cached)
            self._leave_database()

    def time_loading(self) -> None:
        def load() -> float:
            with Session(self._databases.runner, ":memory:") as session:
                return session.load(self._bench.library)

        samples = [load() for _ in range(MOST_FIRST_RUNS)]
        self._bench.record(Figure("standard", 0, LOAD, "auto", "cold").timed(samples))


def _bring_into_page_cache(path: Path) -> None:
    with path.open("rb", buffering=0) as file:
        while file.read(1 << 20):
            pass


def _details(session: Session, case: Case) -> dict[str, Any]:
    """What the extension says of its last run, and of the standard table's numeric columns."""
    details: dict[str, Any] = {}
    for backend, peak in session.rows(
        "SELECT backend, peak_bytes FROM gpu_stats ORDER BY id DESC LIMIT 1"
    ):
        details |= {"backend": backend, "peak_bytes": peak}
    if case.query.table == "standard":
        [[host, device]] = session.rows(
            """SELECT max(host_bytes), max(device_bytes) FROM gpu_cache
               WHERE "column" IN ('k', 'ts', 'x')"""
        )
        details |= {"host_bytes": host, "device_bytes": device}
    return details
