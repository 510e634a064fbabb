"""Times the cases on each engine, checks the answers, and records every figure as it comes."""

import sys
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby, product
from pathlib import Path
from statistics import median

from . import halves, results
from .answers import Answer, difference, settle_ties
from .databases import Databases
from .duck import CORES, Duck, DuckCopy
from .halves import Halves
from .queries import Query, baseline
from .results import BACKENDS, ROUTED, Figure
from .session import RunError, Session, TimedOutError
from .tables import duration

# A first run this long is the only one: what a second would save is lost in it.
LONG_MS = 2000
# Checking again after the timed runs is worth this much time.
RECHECK_MS = 50
MAX_COLD_RUNS = 7
# gpusort caches an expression once it has computed it repeatedly.
RUNS_TO_CACHE = 3
# A routed query may first have to earn its load, and then its cached expressions.
RUNS_TO_SETTLE = 5
# Under this, the first run in a process is not typical of the later ones.
QUICK_MS = 100
# Python takes a noticeable time to fetch more of DuckDB's rows than this.
FETCHED_ROWS = 1000

Timing = tuple[str, str]  # an engine and a mode


@dataclass
class Case:
    query: Query
    rows: int
    timings: set[Timing] = field(default_factory=set)


@dataclass
class Sampled:
    samples: list[float]
    answers: list[Answer]
    details: dict[str, int | str] = field(default_factory=dict)  # more fields of Figure


@dataclass
class Bench:
    databases: Databases
    library: Path
    output: Path
    seconds: float
    jobs: int
    timeout: int
    stock_timeout: int
    failures: int = 0
    _references: dict[tuple[str, int], dict[str, Answer]] = field(default_factory=dict)
    _halves: dict[str, Halves] = field(default_factory=dict)  # by query
    _sessions: dict[str, Session] = field(default_factory=dict)  # warm ones, by backend
    _stopped: set[str] = field(default_factory=set)  # the queries that SQLite did not finish
    _duck: Duck | None = None
    _lock: threading.Lock = field(default_factory=threading.Lock)
    _start: float = field(default_factory=time.monotonic)

    @property
    def launcher(self) -> Path:
        return self.library.resolve().parent / "bin" / "gpusort"

    def say(self, message: str) -> None:
        print(f"[{time.monotonic() - self._start:5.1f} s] {message}", file=sys.stderr, flush=True)

    def record(self, figure: Figure) -> None:
        results.append(self.output, figure)
        self.failures += figure.error is not None
        outcome = f"FAILED: {figure.error}" if figure.error else duration(figure.ms)
        if figure.memory_ratio:
            outcome = f"{figure.memory_ratio} x the memory"
        if figure.over_ms:
            outcome = f"stopped after {duration(figure.over_ms)}"
        self.say(f"{figure.query:32}{figure.rows:>11,} {figure.engine:6} {figure.mode:6} {outcome}")

    def _find_halves(self, case: Case) -> Halves:
        """Asks DuckDB if it takes part, since SQLite would take long."""
        query, kept = case.query, case.query.compared_rows
        if query.duckdb and ("duckdb", "warm") in case.timings:
            return Halves.find(query.duckdb, lambda sql: self._open_duck(case).answer(sql, kept)[1])
        with Session(self.databases.runner, self._path(case)) as session:
            return Halves.find(query.stock, lambda sql: session.answer(sql, kept)[1])

    def _difference(self, case: Case, found: Answer, expected: Answer) -> str | None:
        query = case.query
        problem = difference(found, expected, rounded=query.rounded)
        if not (problem and query.workload and halves.may_occur(query.stock)):
            return problem
        if query.name not in self._halves:
            self._halves[query.name] = self._find_halves(case)
        settle = self._halves[query.name].rounded_down
        return difference(settle(found), settle(expected), rounded=query.rounded)

    def _check(self, case: Case, engine: str, answer: Answer) -> str | None:
        """Returns the engine that it agrees with: the first to answer, and the first to hash."""
        references = self._references.setdefault((baseline(case.query.name), case.rows), {})
        if case.query.sorted_by_sum is not None:
            answer = settle_ties(answer, case.query.sorted_by_sum)
        for name, expected in references.items():
            if problem := self._difference(case, answer, expected):
                raise RunError(f"wrong answer beside {name}: {problem}")
        if all(expected.hash is None for expected in references.values()):
            references.setdefault(engine, answer)
        return next((name for name in references if name != engine), None)

    def _may_be_stopped(self, figure: Figure) -> bool:
        """A routed query that stays in SQLite is as slow as there, which only misses a goal."""
        if figure.engine == ROUTED:
            return figure.query in self._stopped
        return figure.engine not in BACKENDS

    def _measure(
        self, case: Case, timing: Timing, sample: Callable[[], Sampled], jobs: int | None = None
    ) -> None:
        if timing not in case.timings:
            return
        figure = Figure(case.query.table, case.rows, case.query.name, *timing, jobs=jobs)
        try:
            sampled = sample()
            with self._lock:
                checked = [self._check(case, figure.engine, one) for one in sampled.answers]
            figure = replace(
                figure,
                ms=float(f"{median(sampled.samples):.4g}"),
                runs=len(sampled.samples),
                checked=checked[0] if checked else None,
                **sampled.details,  # type: ignore[arg-type]
            )
        except RunError as error:
            if isinstance(error, TimedOutError) and self._may_be_stopped(figure):
                self._stopped.add(figure.query)
                figure = replace(figure, over_ms=self.stock_timeout * 1e3)
            else:
                figure = replace(figure, error=str(error))
        with self._lock:
            self.record(figure)

    def _path(self, case: Case) -> Path:
        return self.databases.plain(case.query, case.rows)

    def _repeat(
        self, run: Callable[[], tuple[float, Answer]], most: int = MAX_COLD_RUNS
    ) -> Sampled:
        """For cold runs, each of which has its own answer."""
        end = time.monotonic() + self.seconds
        runs = [run()]
        while len(runs) < most and time.monotonic() < end:
            runs.append(run())
        return Sampled([ms for ms, _ in runs], [answer for _, answer in runs])

    def _indexed_path(self, case: Case) -> Path:
        if case.query.table == "tpch":
            return self.databases.tpch.indexed
        return self.databases.indexed(case.query, case.rows)

    def _sqlite(self, case: Case, engine: str, jobs: int | None = None) -> None:
        """Stock SQLite, with or without an index. A long cold run serves as the warm one too."""
        sql, indexed = case.query.stock, engine == "index"
        once = case.query.as_written
        long_runs: list[tuple[float, Answer]] = []
        firsts: list[float] = []

        def connect() -> Session:
            path = self._indexed_path(case) if indexed else self._path(case)
            return Session(self.databases.runner, path, timeout=self.stock_timeout if once else 0)

        def cold() -> tuple[float, Answer]:
            with connect() as session:
                run = session.answer(sql, case.query.compared_rows)
            if run[0] >= LONG_MS:
                long_runs.append(run)
            firsts.append(run[0])
            return run

        def warm() -> Sampled:
            with connect() as session:
                ms, answer = (
                    long_runs[0] if long_runs else session.answer(sql, case.query.compared_rows)
                )
                return Sampled([ms] if ms >= LONG_MS else session.time(sql, self.seconds), [answer])

        self._measure(
            case, (engine, "cold"), partial(self._repeat, cold, 1 if once else MAX_COLD_RUNS), jobs
        )
        if once and firsts and firsts[0] < QUICK_MS and (ROUTED, "warm") in case.timings:
            case.timings.add((engine, "warm"))
            self._measure(case, (engine, "cold"), partial(self._repeat, cold), jobs)
        self._measure(case, (engine, "warm"), warm, jobs)

    def _idle(self, case: Case) -> Sampled:
        with Session(self.databases.runner, ":memory:") as session:
            session.rows(f"CREATE VIRTUAL TABLE idle USING idle_rows({case.rows})")
            return Sampled(session.time("SELECT id, x FROM idle", self.seconds), [])

    def _open_duck(self, case: Case) -> Duck:
        if self._duck is None and case.query.as_written:
            self._duck = Duck.open(self.databases.duckdb(case.query, case.rows))
        self._duck = self._duck or DuckCopy(self.databases.runner, self._path(case))
        return self._duck

    def _duckdb(self, case: Case, mode: str) -> Sampled:
        duck = self._open_duck(case)
        sql, every_row = case.query.duckdb or case.query.stock, case.query.every_row
        if mode == "cold":
            assert isinstance(duck, DuckCopy)
            duck.save()
            return self._repeat(partial(duck.cold, sql))
        _, answer = duck.answer(sql, case.query.compared_rows, every_row=every_row)
        every_row |= case.query.as_written and answer.count > FETCHED_ROWS
        return Sampled(duck.time(sql, self.seconds, every_row=every_row), [answer])

    def _cold(self, case: Case, backend: str) -> tuple[float, Answer]:
        with Session(self.databases.runner, self._path(case), backend, self.timeout) as session:
            load_ms = session.load(self.library)
            ms, answer = session.answer(
                case.query.create + case.query.ours, case.query.compared_rows
            )
        return load_ms + ms, answer

    def _warm(self, case: Case, backend: str, *, cached: bool = False) -> Sampled:
        """The cases of one database share a process, so that CUDA starts once."""
        query, session = case.query, self._sessions.pop(backend, None)
        try:
            if session is None:
                session = Session(self.databases.runner, self._path(case), backend, self.timeout)
                session.load(self.library)
            if query.workload:
                session.rows(f"SELECT gpu_config('cache_expressions', {int(cached)})")
            session.rows("DROP TABLE IF EXISTS temp.g;" + query.create)
            if query.source:
                names = ", ".join(f"'{name}'" for name in ("g", *query.columns))
                session.rows(f"SELECT gpu_preload({names})")
            ms, answer = session.answer(query.ours, query.compared_rows)
            for _ in range(RUNS_TO_CACHE - 1 if cached else 0):
                session.time(query.ours, 0)
            once = query.in_sqlite and ms >= LONG_MS
            sampled = Sampled([ms] if once else session.time(query.ours, self.seconds), [answer])
            if not query.in_sqlite:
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

    def _launch(self, case: Case) -> Session:
        """The library is loaded by the time that this returns."""
        path = self._indexed_path(case) if case.query.table == "tpch" else self._path(case)
        timeout = self.stock_timeout if case.query.name in self._stopped else self.timeout
        session = Session(self.databases.runner, path, timeout=timeout, launcher=self.launcher)
        session.bind(0)
        return session

    def _routed_first(self, case: Case) -> tuple[float, Answer]:
        with self._launch(case) as session:
            return session.answer(case.query.stock, case.query.compared_rows)

    def _routed_again(self, case: Case) -> Sampled:
        sql = case.query.stock
        with self._launch(case) as session:
            for _ in range(RUNS_TO_SETTLE):
                session.time(sql, 0)
            samples = session.time(sql, self.seconds)
            answer = session.answer(sql, case.query.compared_rows)[1]
            ran = session.rows("SELECT backend FROM gpu_stats ORDER BY id DESC LIMIT 1")
        return Sampled(samples, [answer], {"backend": ran[0][0] if ran else "sqlite"})

    def _leave_database(self) -> None:
        while self._sessions:
            backend, session = self._sessions.popitem()
            try:
                session.close()
            except RunError as error:
                self.failures += 1
                self.say(f"FAILED: closing the {backend} connection: {error}")
        if self._duck:
            self._duck.close()
            self._duck = None

    def _prepare(self, cases: Sequence[Case]) -> None:
        """Builds the indexes, and brings every file into the page cache."""

        def prepare(case: Case, indexed: bool) -> None:
            path = self._indexed_path(case) if indexed else self._path(case)
            with path.open("rb", buffering=0) as file:
                while file.read(1 << 20):
                    pass

        plain = {self._path(case): case for case in cases}.values()
        indexed = [case for case in cases if ("index", "warm") in case.timings]
        indexed += [c for c in cases if c.query.table == "tpch" and ("index", "cold") in c.timings][
            :1
        ]
        with ThreadPoolExecutor(CORES) as pool:
            list(pool.map(partial(prepare, indexed=False), plain))
            list(pool.map(partial(prepare, indexed=True), indexed))

    def _pool_slow_peers(self, cases: Sequence[Case]) -> None:
        """Runs SQLite's long queries side by side, windows first since they take longest."""
        slow = [case for case in cases if case.query.slow and case.rows >= 1_000_000]
        slow.sort(key=lambda case: -case.rows * (3 if " OVER " in case.query.stock else 1))
        with ThreadPoolExecutor(self.jobs) as pool:
            engines = ("stock", "index")
            tasks = [pool.submit(self._sqlite, c, e, self.jobs) for c in slow for e in engines]
            for task in tasks:
                task.result()
        for case in slow:
            case.timings = {timing for timing in case.timings if timing[0] not in engines}

    def _run_case(self, case: Case) -> None:
        self._sqlite(case, "stock")
        self._sqlite(case, "index")
        self._measure(case, ("idle", "warm"), partial(self._idle, case))
        for mode in ("warm", "cold"):
            self._measure(case, ("duckdb", mode), partial(self._duckdb, case, mode))
        for backend in BACKENDS:
            self._measure(case, (backend, "warm"), partial(self._warm, case, backend))
        for backend in BACKENDS:
            cold = partial(self._cold, case, backend)
            self._measure(case, (backend, "cold"), partial(self._repeat, cold))
        first = partial(self._routed_first, case)
        self._measure(case, (ROUTED, "cold"), partial(self._repeat, first))
        self._measure(case, (ROUTED, "warm"), partial(self._routed_again, case))

    def run(self, cases: Sequence[Case]) -> None:
        self._prepare(cases)
        if self.jobs > 1:
            self._pool_slow_peers(cases)
        for _, group in groupby(cases, self._path):
            on_one_database = list(group)
            for case in on_one_database:
                self._run_case(case)
            # These come last, so that no warm run can find an expression in the cache.
            for case, backend in product(on_one_database, BACKENDS):
                cached = partial(self._warm, case, backend, cached=True)
                self._measure(case, (backend, "cached"), cached)
            self._leave_database()

    def time_loading(self) -> None:
        figure = Figure("standard", 0, results.LOAD, "auto", "cold")
        samples = []
        try:
            for _ in range(MAX_COLD_RUNS):
                with Session(self.databases.runner, ":memory:", timeout=self.timeout) as session:
                    samples.append(session.load(self.library))
            self.record(replace(figure, ms=median(samples), runs=len(samples)))
        except RunError as error:
            self.record(replace(figure, error=str(error)))


def _details(session: Session, case: Case) -> dict[str, int | str]:
    """What the extension says of its last run, and of the standard table's numeric columns."""
    details: dict[str, int | str] = {}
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
