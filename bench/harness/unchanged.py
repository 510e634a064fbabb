"""Times what a program must not notice under the gpusort command, beside the same without it.

The two processes take turns on one file, so both meet the same commits and the same noise.
The suite also has the statements in bench/unchanged, and the programs of quick.py.
"""

import math
import shutil
import tempfile
import threading
from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from . import live, quick, routed, router_goals, workloads
from .answers import Answer, difference
from .bench import Bench
from .goals import Verdict
from .layout import Table, mebibytes, time_of
from .results import ROUTED, SETTLING, Figure, Results, ratio
from .routed import LONG_MS
from .scripted import Scripted
from .session import RunError, Session

RUNS = 7
LOOP_RUNS, LOOP_TURNS = 31, 20_000
STATEMENTS = 10**6
# A pause lasts as long as so many first runs, or so many seconds if that is less.
PAUSED_RUNS, PAUSE_SECONDS = 50, 10
# How far into a first run each pause comes. One that misses the run is tried again, sooner.
PAUSE_POINTS, PAUSE_TRIES, SOONER = (0.5, 0.95), 8, 0.9
HOUR_MS = 3_600_000
FIRST_HOUR_END = 1_735_689_600_000 + HOUR_MS  # the times start with 2025
AFTER_THE_YEAR = FIRST_HOUR_END + 365 * 24 * HOUR_MS

SUM, HOUR, YEAR = "unchanged_sum", "unchanged_hour", "unchanged_year"
JOURNAL, WAL, HOUR_WAL = "unchanged_journal", "unchanged_wal", "unchanged_hour_wal"
LOOPS = {"unchanged_loop": False, "unchanged_kept_loop": True}  # whether statements are kept
TENTH, ALL = "unchanged_tenth_of_texts", "unchanged_all_texts"
PAUSED = "unchanged_after_a_pause"
TIMED = {
    "cold": (SUM, HOUR, YEAR),
    "warm": (SUM, HOUR, YEAR, JOURNAL, WAL, HOUR_WAL, PAUSED),
}
TITLES = {
    SUM: "`gpu_sum` of an ordinary table, beside `sum`",
    HOUR: "a parameter selects an hour, by an index",
    YEAR: "the next selects the year",
    JOURNAL: "a GROUP BY after each commit, with a rollback journal",
    WAL: "a GROUP BY after each commit, in WAL mode",
    HOUR_WAL: "an hour after each commit",
    "unchanged_loop": f"{LOOP_TURNS:,} inserts and lookups, prepared each time",
    "unchanged_kept_loop": "the same, prepared once",
    TENTH: "memory after a tenth of the different SELECTs",
    ALL: "memory after all of them",
    PAUSED: "a GROUP BY, after the process was paused during its load",
    **{query.name: query.title for query in workloads.queries("unchanged", 0)},
    **{name: program.title for name, program in quick.PROGRAMS.items()},
}

# The goals. The sum's is by having a GPU.
SUM_SPEEDUPS = {True: 3000, False: 100}
MEMORY_GROWTH = 1.1

_RANGE = "SELECT sensor, sum(x) FROM t WHERE ts < ?1 GROUP BY sensor"
_LOOP = "INSERT INTO log VALUES (?1, 'a note'); SELECT note FROM log WHERE id = ?1"
_VARIED = "SELECT sum(x) FROM t WHERE ts = ?1"
# The others run _RANGE.
_SQL = {SUM: "SELECT sum(x) FROM t", JOURNAL: live.QUERY, WAL: live.QUERY, PAUSED: live.QUERY}


@dataclass
class _Suite:
    bench: Bench
    path: Path
    rows: int
    sessions: dict[str, Session] = field(default_factory=dict)  # by engine
    samples: dict[tuple[str, str], list[float]] = field(default_factory=lambda: defaultdict(list))
    # What took stock long, and so is not run there again: its time and its answer, by name.
    long: dict[str, tuple[float, Answer]] = field(default_factory=dict)

    @contextmanager
    def new_processes(self) -> Iterator[None]:
        with (
            self.bench.open(self.path, 0) as stock,
            self.bench.open(self.path, self.bench.timeout, routed=True) as ours,
        ):
            self.sessions = {"stock": stock, ROUTED: ours}
            yield

    def figure(self, name: str, engine: str, mode: str = "warm") -> Figure:
        checked = "stock" if engine == ROUTED else None
        return Figure("unchanged", self.rows, name, engine, mode, checked=checked)

    def record(self, name: str, mode: str, place: int | None = None) -> None:
        for engine in self.sessions:
            samples = self.samples.pop((name, engine), None) or [self.long[name][0]]
            figure = self.figure(name, engine, mode).timed(samples)
            self.bench.record(replace(figure, place=place) if engine == ROUTED else figure)

    def turn(self, name: str, value: int = 0) -> None:
        """Runs a query on each side, with `value` for ?1. Who goes first alternates."""
        sql, answers = _SQL.get(name, _RANGE), {}
        for engine in list(self.sessions)[:: -1 if len(self.samples[name, ROUTED]) % 2 else 1]:
            if engine == "stock" and name in self.long:
                answers[engine] = self.long[name][1]
                continue
            self.sessions[engine].bind(value)
            text = sql.replace("sum(", "gpu_sum(") if (name, engine) == (SUM, ROUTED) else sql
            ms, answers[engine] = self.sessions[engine].answer(text)
            self.samples[name, engine].append(ms)
            if engine == "stock" and min(self.samples[name, engine]) >= LONG_MS:
                self.long[name] = ms, answers[engine]
        if problem := difference(answers[ROUTED], answers["stock"], rounded=False):
            raise RunError(f"{name}: wrong answer beside stock: {problem}")

    def first_runs(self) -> None:
        for _ in range(routed.FEWEST_TURNS):
            with self.new_processes():
                self.turn(SUM)
            with self.new_processes():
                self.turn(HOUR, FIRST_HOUR_END)
                self.turn(YEAR, AFTER_THE_YEAR)
        for name in (SUM, HOUR, YEAR):
            self.record(name, "cold")

    def repeated(self) -> None:
        routed.settle(self.sessions[ROUTED], "SELECT gpu_sum(x) FROM t")
        for _ in range(RUNS):
            self.turn(SUM)
        for turn in range(RUNS):
            self.turn(HOUR, FIRST_HOUR_END + turn)
            self.turn(YEAR, AFTER_THE_YEAR + turn)
        for name in (SUM, HOUR, YEAR):
            self.record(name, "warm")

    def loop(self, name: str) -> None:
        def run(engine: str) -> float:
            session = self.sessions[engine]
            session.bind(0)
            session.rows("BEGIN")
            ms = session.loop(_LOOP, LOOP_TURNS, kept=LOOPS[name])
            if session.rows("SELECT max(id) FROM log") != [[LOOP_TURNS - 1]]:
                raise RunError(f"{name}: rows are missing")
            session.rows("ROLLBACK")
            return ms

        sides = {engine: partial(run, engine) for engine in self.sessions}
        for engine, samples in routed.in_turns(sides, 0, LOOP_RUNS, LOOP_RUNS).items():
            self.samples[name, engine] = samples
        self.record(name, "warm")

    def beside(self, writer: Session, name: str) -> None:
        """An answer that stock does not give again is corrected by the writer's rows."""
        for _ in range(RUNS):
            written = writer.rows(live.APPEND)
            if name in self.long:
                ms, answer = self.long[name]
                sums = Counter({str(row[0]): int(row[1] or 0) for row in answer.rows})
                for sensor, change in written:
                    sums[sensor] += change
                self.long[name] = ms, Answer(len(sums), sorted(sums.items()))
            self.turn(name, FIRST_HOUR_END)
        self.record(name, "warm")

    def first_run_with_a_pause(self, delay: float, pause: float) -> bool:
        """Both are in seconds. Returns whether the pause fell within the run."""
        ours = self.sessions[ROUTED]
        timer = threading.Timer(delay, ours.pause, [pause])
        timer.start()
        try:
            return ours.time_once(live.QUERY) >= pause * 1e3
        finally:
            timer.cancel()
            timer.join()

    def runs_after_a_pause(self, delay: float, pause: float) -> int:
        """Returns the number of the run from which on all were the kernels'; 0 for no pause."""
        for attempt in range(PAUSE_TRIES):
            with self.new_processes():
                if not self.first_run_with_a_pause(delay * SOONER**attempt, pause):
                    continue
                place = 2
                for number in range(2, RUNS + 2):
                    self.turn(PAUSED)
                    if routed.last_run(self.sessions[ROUTED])[0] == "sqlite":
                        place = number + 1
                return place
        return 0

    def paused(self) -> None:
        """Stops a process during its first run, which loads the columns and then groups them."""
        seconds = math.inf
        for _ in range(routed.FEWEST_TURNS):
            with self.new_processes():
                seconds = min(seconds, self.sessions[ROUTED].time_once(live.QUERY) / 1e3)
        pause = min(PAUSED_RUNS * seconds, PAUSE_SECONDS)
        if place := max(self.runs_after_a_pause(seconds * one, pause) for one in PAUSE_POINTS):
            self.record(PAUSED, "warm", place)

    def many_texts(self) -> None:
        """Weighs each process as it runs SELECTs that are all different."""
        ours, count = self.sessions[ROUTED], min(STATEMENTS, self.rows)
        [[first]] = ours.rows("SELECT min(ts) FROM t")
        for session in self.sessions.values():
            session.bind(first)
            session.rows("BEGIN")  # or locking the file would be much of the time
        for name, share in ((TENTH, count // 10), (ALL, count - count // 10)):
            with ThreadPoolExecutor() as pool:  # nothing is timed
                vary = partial(Session.repeat, verb="vary", sql=_VARIED, count=share)
                answers = [answer for _, answer in pool.map(vary, self.sessions.values())]
            if problem := difference(answers[1], answers[0], rounded=False):
                raise RunError(f"{name}: wrong answer beside stock: {problem}")
            for engine, session in self.sessions.items():
                memory = session.resident_bytes()
                self.bench.record(replace(self.figure(name, engine), resident_bytes=memory))


def _prepare(bench: Bench, rows: int) -> Path:
    return bench.databases.generated("unchanged", rows)


def _run(bench: Bench, rows: int) -> None:
    """Works on a copy of the table."""
    original = _prepare(bench, rows)
    with tempfile.TemporaryDirectory(dir=original.parent) as folder:
        suite = _Suite(bench, Path(shutil.copy(original, folder)), rows)
        suite.first_runs()
        suite.paused()
        with suite.new_processes():
            suite.many_texts()
        with suite.new_processes(), bench.open(suite.path, 0) as writer:
            suite.repeated()
            for name in LOOPS:
                suite.loop(name)
            writer.rows("PRAGMA synchronous = OFF")
            suite.beside(writer, JOURNAL)
            writer.rows("PRAGMA journal_mode = WAL")
            if JOURNAL in suite.long:
                suite.long[WAL] = suite.long[JOURNAL]
            suite.beside(writer, WAL)
            suite.beside(writer, HOUR_WAL)
    quick.run(bench, rows)


def _table(results: Results, rows: int) -> Table:
    size = f"{rows:,} rows, and {min(STATEMENTS, rows):,} different SELECTs"
    table = Table(size, ["Name", "Work"], ["SQLite", "gpusort"])
    for name, title in TITLES.items():
        for mode in ("cold", "warm"):
            pair = [results.find(rows, name, engine, mode) for engine in ("stock", ROUTED)]
            if any(pair):
                key = name, title if mode == "warm" else f"{title}: first run"
                table.rows[key] = [
                    time_of(one) or mebibytes(one.resident_bytes if one else None) for one in pair
                ]
    return table


def _goals(results: Results, rows: int) -> Iterator[Verdict]:
    def ms(name: str, engine: str) -> float | None:
        return results.value(rows, name, engine)

    def bytes_beyond_stock(name: str) -> float | None:
        """SQLite's own page cache fills up meanwhile, in both processes."""
        ours, stock = (
            results.value(rows, name, one, name="resident_bytes") for one in (ROUTED, "stock")
        )
        return ours - stock if ours and stock else None

    speedup = ratio(ms(SUM, "stock"), ms(SUM, ROUTED))
    yield Verdict(SUM, "repeated, speed over stock", SUM_SPEEDUPS[results.has_gpu], False, speedup)
    subject, statements = "the unchanged suite", workloads.names("unchanged")
    by_mode = {
        mode: {name: (rows, name) for name in (*TIMED.get(mode, ()), *statements)}
        for mode in ("cold", SETTLING, "warm")
    }
    yield from router_goals.bounds(results, subject, by_mode)
    lateness = {name: router_goals.lateness(results, rows, name) for name in statements}
    place = results.value(rows, PAUSED, ROUTED, name="place")
    lateness[PAUSED] = ratio(place, router_goals.ROUTED_BY_RUN)
    yield router_goals.routed_in_time(subject, lateness)
    yield from quick.goals(results, subject, rows)
    # Only a turn's lookup is watched.
    each = router_goals.QUICK
    turns = router_goals.Bound(f"{LOOP_TURNS:,} turns", each.factor, each.extra_us * LOOP_TURNS)
    yield turns.verdict(subject, {name: turns.share(results, rows, name, "warm") for name in LOOPS})
    growth = ratio(bytes_beyond_stock(ALL), bytes_beyond_stock(TENTH))
    measure = f"memory beyond stock's, after {min(STATEMENTS, rows):,} over after a tenth"
    yield Verdict(ALL, measure, MEMORY_GROWTH, True, growth)


SUITE = Scripted("unchanged", "What a program must not notice", _prepare, _run, _table, _goals)
