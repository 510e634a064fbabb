"""Times one unchanged statement under the gpusort command, in turns with stock SQLite.

First runs come each in a new process. The last of those processes then runs the statement a few
more times, while the router settles, and then repeats it. If a slow statement was not soon routed,
it is forced into the kernels, to see whether it should have been.
"""

import math
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from statistics import mean, median

from . import routed, router_goals
from .bench import Bench
from .cases import RUNS_TO_CACHE, Case, Sampled, Timing
from .results import FORCED, ROUTED, SETTLING, Figure
from .routed import FEWEST_TURNS, MOST_FIRST_RUNS, MOST_REPEATS, RUNS_TO_SETTLE, in_turns
from .router_goals import QUICK_MS, ROUTED_BY_RUN
from .session import RunError, Session

# The goal for a quick statement is a matter of microseconds. So it has more first runs, and each of
# its turns is the median of as many runs as fit in this time.
MOST_QUICK_FIRST_RUNS = 41
QUICK_TURN_SECONDS = 0.002
# Forced into the kernels, a statement is stopped after stock's time and this many seconds.
FORCED_LOAD_SECONDS = 2


@dataclass
class SideBySide:
    bench: Bench
    case: Case
    stock_ms: float  # of one first run; infinite if it was stopped
    with_stock: bool  # or else stock took so long that it does not run again
    connect: Callable[[str, int], Session]  # takes an engine and a timeout
    figure: Callable[[Timing, Callable[[], Sampled]], Figure]  # checks the answers
    _sessions: dict[str, Session] = field(default_factory=dict)  # by engine
    _stack: ExitStack = field(default_factory=ExitStack)

    @property
    def _engines(self) -> list[str]:
        return ["stock", ROUTED] if self.with_stock else [ROUTED]

    def _record(self, engine: str, mode: str, sampled: Sampled) -> Figure:
        figure = self.figure((engine, mode), lambda: sampled)
        self.bench.record(figure)
        return figure

    def _record_failure(self, engine: str, mode: str, error: RunError) -> None:
        def fail() -> Sampled:
            raise error

        self.bench.record(self.figure((engine, mode), fail))

    def _restart(self, engine: str, timeout: int | None = None) -> Session:
        if engine in self._sessions:
            self._sessions[engine].close()
        usual = self.bench.stock_timeout if math.isinf(self.stock_ms) else self.bench.timeout
        session = self._stack.enter_context(self.connect(engine, timeout or usual))
        self._sessions[engine] = session
        return session

    def _answer(self, engine: str, sampled: Sampled) -> float:
        query = self.case.query
        return sampled.add(*self._sessions[engine].answer(query.stock, query.compared_rows))

    def _in_kernels(self, engine: str = ROUTED) -> bool:
        return routed.last_run(self._sessions[engine])[0] != "sqlite"

    def _in_turns(self, run: Callable[[str], float], most: int) -> dict[str, list[float]]:
        sides = {engine: partial(run, engine) for engine in self._engines}
        return in_turns(sides, self.bench.seconds, FEWEST_TURNS if self.with_stock else 1, most)

    def _first_runs(self) -> None:
        firsts = {engine: Sampled() for engine in self._engines}

        def first(engine: str) -> float:
            self._restart(engine)
            return self._answer(engine, firsts[engine])

        self._in_turns(
            first, MOST_QUICK_FIRST_RUNS if self.stock_ms < QUICK_MS else MOST_FIRST_RUNS
        )
        for engine, sampled in firsts.items():
            self._record(engine, "cold", sampled)

    def _settle(self) -> int | None:
        """Times the next runs. Returns the number of the first run in the kernels, if any was."""
        runs = {engine: Sampled() for engine in self._engines}
        in_kernels = [self._in_kernels()]

        def run(engine: str) -> float:
            ms = self._answer(engine, runs[engine])
            if engine == ROUTED:
                in_kernels.append(self._in_kernels())
            return ms

        in_turns({one: partial(run, one) for one in runs}, 0, RUNS_TO_SETTLE, RUNS_TO_SETTLE)
        for engine, sampled in runs.items():
            sampled.samples = [mean(sorted(sampled.samples)[:-1])]  # one run may have to load
            self._record(engine, SETTLING, sampled)
        routed.wait_for_cuda(self._sessions[ROUTED], self.case.query.stock)
        return in_kernels.index(True) + 1 if any(in_kernels) else None

    def _record_routed(self, mode: str, samples: list[float], place: int | None = None) -> None:
        last = Sampled()
        self._answer(ROUTED, last)
        details = {"backend": routed.last_run(self._sessions[ROUTED])[0], "place": place}
        self._record(ROUTED, mode, Sampled(samples, last.answers, details))

    def _repeat(self, place: int | None) -> None:
        def run(engine: str) -> float:
            return median(self._sessions[engine].time(self.case.query.stock, QUICK_TURN_SECONDS))

        samples = self._in_turns(run, MOST_REPEATS)
        if self.with_stock:
            self.stock_ms = median(samples["stock"])
            self._record("stock", "warm", Sampled(samples["stock"]))
        is_late = place is None or place > ROUTED_BY_RUN
        if is_late and QUICK_MS <= self.stock_ms < math.inf:
            due = self._force()
            if due and place is None:
                place = self._first_in_kernels(2 * due)
        self._record_routed("warm", samples[ROUTED], place)

    def _force(self) -> int | None:
        """Returns the run by which the statement should be routed, if it should."""
        first, later = Sampled(), Sampled()
        try:
            session = self._restart(FORCED, math.ceil(self.stock_ms / 1e3) + FORCED_LOAD_SECONDS)
            self._answer(FORCED, first)
            if self._in_kernels(FORCED):
                routed.wait_for_cuda(session, self.case.query.stock)
                for _ in range(FEWEST_TURNS):
                    self._answer(FORCED, later)
            else:
                later = first
            later.details["backend"] = routed.last_run(session)[0]
            session.close()
        except RunError as error:
            self._record_failure(FORCED, "warm", error)
            return None
        cold, warm = self._record(FORCED, "cold", first), self._record(FORCED, "warm", later)
        return router_goals.due(self.stock_ms, cold, warm)

    def _first_in_kernels(self, most: int) -> int:
        """Counts in a new process. If none of the runs is routed, it is the one after them."""
        with self.connect(ROUTED, self.bench.timeout) as session:
            for place in range(1, most + 1):
                session.time_once(self.case.query.stock)
                if routed.last_run(session)[0] != "sqlite":
                    return place
        return most + 1

    def _with_cached_expressions(self) -> None:
        ours, sql = self._sessions[ROUTED], self.case.query.stock
        ours.cache_expressions(True)
        for _ in range(RUNS_TO_CACHE):
            ours.time_once(sql)
        self._record_routed("cached", ours.time(sql, self.bench.seconds))

    def run(self) -> None:
        to_come = ["cold", SETTLING, "warm"]
        try:
            with self._stack:
                self._first_runs()
                to_come = [SETTLING, "warm"]
                place = self._settle()
                to_come = ["warm"]
                self._repeat(place)
                to_come = ["cached"]
                if (ROUTED, "cached") in self.case.timings and self._in_kernels():
                    self._with_cached_expressions()
        except RunError as error:
            for mode in to_come:
                if self.with_stock and mode != "cached":  # it says which goals have failed
                    self._record("stock", mode, Sampled([self.stock_ms]))
                self._record_failure(ROUTED, mode, error)
