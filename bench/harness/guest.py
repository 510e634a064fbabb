"""Times processes that run one query, and weighs one that has run a large join.

All are under the gpusort command. Stock SQLite answers each query once, untimed.
"""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from . import routed
from .answers import Answer, difference
from .bench import Bench
from .goals import Verdict
from .layout import Table, mebibytes, time_of
from .results import FAILED, HIDDEN, ROUTED, Figure, Results, ratio
from .scripted import Scripted
from .session import RunError, Session

SUM, SORT, JOIN = "guest_sum", "guest_sort", "guest_join"
QUERIES = {
    SUM: "SELECT sum(x) FROM t",
    SORT: "SELECT count(DISTINCT ts) FROM t",
    JOIN: "SELECT count(*), sum(b.k) FROM t a JOIN t b ON a.ts = b.ts",
}
FIRST_ON_GPU, AFTER_ONE, AFTER_MANY = "guest_first_on_gpu", "guest_one_join", "guest_many_joins"
TITLES = {
    SUM: "a process that runs one sum",
    SORT: "one that runs one sort",
    JOIN: "one that runs one join",
    FIRST_ON_GPU: "the first sort on the GPU, with a second between them",
    AFTER_ONE: "memory after one join",
    AFTER_MANY: "memory after five more, with no pause",
}

FEWEST_TURNS, MOST_TURNS = 11, 41
PAUSE_SECONDS, MOST_SORTS = 1, 8
MORE_JOINS = 5

# The goals, and the size at which they are judged.
GOAL_ROWS = 10**7
OVER_HIDDEN = 1.1
FIRST_ON_GPU_PLACE = 4
KEPT_MEBIBYTES = 48


@dataclass
class _Suite:
    bench: Bench
    path: Path
    rows: int
    answers: dict[str, Answer] = field(default_factory=dict)  # stock's

    def figure(self, name: str, engine: str = ROUTED) -> Figure:
        checked = None if engine == "stock" else "stock"
        return Figure("guest", self.rows, name, engine, "cold", checked=checked)

    def open(self, engine: str = ROUTED) -> Session:
        return self.bench.open(
            self.path, self.bench.timeout, routed=True, hides_gpu=engine == HIDDEN
        )

    def ask_stock(self, name: str) -> int:
        """Returns the process's memory afterwards."""
        with self.bench.open(self.path, 0) as session:
            self.answers[name] = session.answer(QUERIES[name])[1]
            return session.resident_bytes()

    def ask(self, session: Session, name: str) -> None:
        answer = session.answer(QUERIES[name])[1]
        if problem := difference(answer, self.answers[name], rounded=name == SUM):
            raise RunError(f"{name}: wrong answer beside stock: {problem}")

    def whole_process(self, name: str, engine: str) -> float:
        start = time.perf_counter()
        with self.open(engine) as session:
            self.ask(session, name)
        return (time.perf_counter() - start) * 1e3

    def one_query(self, name: str) -> None:
        with self.open() as session:
            self.ask(session, name)
            backend = routed.last_run(session)[0]
        sides = {engine: partial(self.whole_process, name, engine) for engine in (ROUTED, HIDDEN)}
        times = routed.in_turns(sides, self.bench.seconds, FEWEST_TURNS, MOST_TURNS)
        for engine, samples in times.items():
            self.bench.record(replace(self.figure(name, engine).timed(samples), backend=backend))

    def first_on_gpu(self) -> None:
        """If none of the sorts runs there, the place is the one after them."""
        with self.open() as session:
            for place in range(1, MOST_SORTS + 1):  # noqa: B007
                self.ask(session, SORT)
                backend, reason = routed.last_run(session)
                if backend == "gpu":
                    break
                if backend == "sqlite" or reason.startswith(("no GPU", "small input")):
                    return
                time.sleep(PAUSE_SECONDS)
        place += backend != "gpu"
        self.bench.record(replace(self.figure(FIRST_ON_GPU), place=place, backend=backend))

    def joins(self) -> None:
        """The GPU is hidden, so that the work is all in the host's memory."""
        with self.open(HIDDEN) as session:
            for name, count in ((AFTER_ONE, 1), (AFTER_MANY, MORE_JOINS)):
                for _ in range(count):
                    self.ask(session, JOIN)
                figure = replace(
                    self.figure(name, HIDDEN),
                    resident_bytes=session.resident_bytes(),
                    offered_bytes=session.offered_bytes(),
                    backend=routed.last_run(session)[0],
                    cached_bytes=session.rows("SELECT sum(host_bytes) FROM gpu_cache")[0][0],
                )
                self.bench.record(figure)


def _prepare(bench: Bench, rows: int) -> Path:
    return bench.databases.generated("standard", rows)


def _run(bench: Bench, rows: int) -> None:
    suite = _Suite(bench, _prepare(bench, rows), rows)
    with ThreadPoolExecutor() as pool:
        memory = dict(zip(QUERIES, pool.map(suite.ask_stock, QUERIES), strict=True))
    bench.record(replace(suite.figure(AFTER_ONE, "stock"), resident_bytes=memory[JOIN]))
    for name in QUERIES:
        suite.one_query(name)
    suite.first_on_gpu()
    suite.joins()


def _cell(figure: Figure | None) -> str:
    if figure and figure.place:
        return f"number {figure.place}" if figure.backend == "gpu" else "none"
    if not (figure and figure.resident_bytes):
        return time_of(figure)
    parts = {"cached": figure.cached_bytes, "offered": figure.offered_bytes}
    notes = ", ".join(f"{mebibytes(count)} {word}" for word, count in parts.items() if count)
    return mebibytes(figure.resident_bytes) + (f" ({notes})" if notes else "")


def _table(results: Results, rows: int) -> Table:
    table = Table(f"{rows:,} rows", ["Work"], ["SQLite", "gpusort", "GPU hidden"])
    for name, title in TITLES.items():
        engines = ("stock", ROUTED, HIDDEN)
        table.rows[title,] = [_cell(results.find(rows, name, one, "cold")) for one in engines]
    return table


def _goals(results: Results, rows: int) -> Iterator[Verdict]:
    def value(query: str, engine: str, name: str = "ms") -> float | None:
        """A query that was left to SQLite shows nothing of gpusort."""
        figure = results.find(rows, query, engine, "cold")
        if figure and figure.backend == "sqlite":
            return FAILED
        return results.value(rows, query, engine, "cold", name)

    if rows != GOAL_ROWS:
        return
    if results.has_gpu:
        for name in QUERIES:
            found = ratio(value(name, ROUTED), value(name, HIDDEN))
            yield Verdict(name, "time over that with the GPU hidden", OVER_HIDDEN, True, found)
        place = value(FIRST_ON_GPU, ROUTED, "place")
        yield Verdict(FIRST_ON_GPU, "its number", FIRST_ON_GPU_PLACE, True, place)
    ours, cached = (value(AFTER_ONE, HIDDEN, name) for name in ("resident_bytes", "cached_bytes"))
    stock = value(AFTER_ONE, "stock", "resident_bytes")
    kept = (ours - cached - stock) / 2**20 if ours and cached and stock else None
    yield Verdict(AFTER_ONE, "MiB beyond stock's and the cache", KEPT_MEBIBYTES, True, kept)


SUITE = Scripted("guest", "Short processes, and memory that stays", _prepare, _run, _table, _goals)
