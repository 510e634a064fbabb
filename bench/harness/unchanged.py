"""Times what a program must not notice under the gpusort command, beside the same without it.

The two processes take turns on one file, so both meet the same commits and the same noise.
"""

import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from . import changes
from .answers import difference
from .measure import Bench
from .results import ROUTED, Figure
from .routed import LOOP_TURNS, LOOPS, SUM
from .session import UNSAFE, RunError, Session

RUNS = 7
LOOP_RUNS = 31
HOUR_MS = 3_600_000
FIRST_HOUR_END = 1_735_689_600_000 + HOUR_MS  # the times start with 2025

_RANGE = "SELECT sensor, sum(x) FROM t WHERE ts < ?1 GROUP BY sensor"
_LOOP = "INSERT INTO log VALUES (?1, 'a note'); SELECT note FROM log WHERE id = ?1"


@dataclass
class _Pair:
    bench: Bench
    rows: int
    stock: Session
    ours: Session

    def record(self, name: str, mode: str, stock: list[float], ours: list[float]) -> None:
        for engine, samples in (("stock", stock), (ROUTED, ours)):
            ms = float(f"{median(samples):.4g}")
            self.bench.record(Figure("unchanged", self.rows, name, engine, mode, ms, len(samples)))

    def ask(self, sql: str, our_sql: str | None = None) -> tuple[float, float]:
        stock_ms, expected = self.stock.answer(sql)
        our_ms, answer = self.ours.answer(our_sql or sql)
        if problem := difference(answer, expected, rounded=False):
            raise RunError(f"wrong answer beside stock: {problem}")
        return stock_ms, our_ms

    def bind(self, value: int) -> None:
        self.stock.bind(value)
        self.ours.bind(value)

    def sum(self) -> None:
        ours = "SELECT gpu_sum(x) FROM t"
        stock_ms, first_ms = self.ask("SELECT sum(x) FROM t", ours)
        self.record(SUM, "cold", [stock_ms], [first_ms])
        self.ours.time(ours, 1)  # long enough for CUDA to start
        self.record(SUM, "warm", [stock_ms], self.ours.time(ours, self.bench.seconds))

    def hours_and_years(self) -> None:
        """Stock takes long over the year, and so answers it once."""
        hours: list[tuple[float, float]] = []
        years: list[tuple[float, float]] = []
        for turn in range(RUNS + 1):
            self.bind(FIRST_HOUR_END + turn)
            hours.append(self.ask(_RANGE))
            self.bind(FIRST_HOUR_END + 365 * 24 * HOUR_MS + turn)
            years.append(
                self.ask(_RANGE) if turn == 0 else (years[0][0], self.ours.time(_RANGE, 0)[0])
            )
        for name, times in (("unchanged_hour", hours), ("unchanged_year", years)):
            stock, ours = map(list, zip(*times, strict=True))
            self.record(name, "cold", stock[:1], ours[:1])
            self.record(name, "warm", stock[1:], ours[1:])

    def beside(self, writer: Session, name: str, sql: str, stock_runs: int) -> None:
        stock, ours = [], []
        for turn in range(RUNS):
            writer.rows(changes.APPEND)
            stock_ms, our_ms = (
                self.ask(sql) if turn >= RUNS - stock_runs else (None, self.ours.time(sql, 0)[0])
            )
            stock += [stock_ms] if stock_ms else []
            ours.append(our_ms)
        self.record(name, "warm", stock, ours)

    def loop(self, name: str) -> None:
        def run(session: Session) -> float:
            session.rows("BEGIN")
            ms = session.loop(_LOOP, LOOP_TURNS, kept=LOOPS[name])
            session.rows("ROLLBACK")
            return ms

        times = [(run(self.stock), run(self.ours)) for _ in range(LOOP_RUNS)]
        self.record(name, "warm", [one[0] for one in times], [one[1] for one in times])


def run(bench: Bench, rows: int) -> None:
    """Works on a copy of the live suite's table, with an index on its time."""
    original, runner = bench.databases.generated("live", rows), bench.databases.runner
    with tempfile.TemporaryDirectory(dir=original.parent) as folder:
        path = Path(shutil.copy(original, folder))
        with Session(runner, path) as builder:
            builder.rows(f"{UNSAFE} CREATE INDEX t_ts ON t(ts)")
            builder.rows("CREATE TABLE log(id INTEGER PRIMARY KEY, note)")
        with (
            Session(runner, path) as writer,
            Session(runner, path) as stock,
            Session(runner, path, timeout=bench.timeout, launcher=bench.launcher) as ours,
        ):
            pair = _Pair(bench, rows, stock, ours)
            pair.bind(0)
            pair.sum()
            pair.hours_and_years()
            for name in LOOPS:
                pair.loop(name)
            writer.rows("PRAGMA synchronous = OFF")
            pair.beside(writer, "unchanged_journal", changes.QUERY, 1)
            writer.rows("PRAGMA journal_mode = WAL")
            pair.beside(writer, "unchanged_wal", changes.QUERY, 1)
            pair.bind(FIRST_HOUR_END)
            pair.beside(writer, "unchanged_hour_wal", _RANGE, RUNS)
