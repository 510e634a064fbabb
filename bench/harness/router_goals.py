"""The goals for unchanged SQL, against stock SQLite with its indexes. goals.py's rules hold."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from . import workloads
from .goals import Values, Verdict, mean, worst
from .queries import TPCH
from .results import FAILED, FORCED, ROUTED, SETTLING, Figure, Results, failed, ratio

Statements = Mapping[str, tuple[int, str]]  # each one's rows and name, by the words for it


@dataclass(frozen=True)
class Bound:
    """At most so many times stock's time, and so many microseconds more."""

    runs: str  # the words for what it covers
    factor: float
    extra_us: float

    def share(self, results: Results, rows: int, query: str, mode: str) -> float | None:
        """How much of the allowed time was taken. What takes stock long is not run there again."""
        ours, theirs = (results.find(rows, query, one, mode) for one in (ROUTED, "stock"))
        is_missing = mode == SETTLING and not (ours and theirs and theirs.run == ours.run)
        stock = results.value(rows, query, "stock", "warm" if is_missing else mode, "least_ms")
        allowed = stock and self.factor * stock + self.extra_us / 1e3
        return ratio(results.value(rows, query, ROUTED, mode), allowed)

    def verdict(self, subject: str, shares: Values) -> Verdict:
        extra = f" + {self.extra_us:,g} µs" if self.extra_us else ""
        return worst(subject, f"{self.runs}, time over {self.factor} x stock's{extra}", 1, shares)


# A statement is quick if it takes stock less than this.
QUICK_MS = 1
QUICK = Bound("quick", 1.1, 2)
QUICK_IN_PYTHON = Bound("quick, through gpusort.connect", 1.1, QUICK.extra_us + 3)
OPENING = Bound("opening a connection", 1, 30)
OPENING_IN_PYTHON = Bound("opening, through gpusort.connect", 1, OPENING.extra_us + 3)
# A connection's first statement may do some of the work of opening it.
QUICK_FIRST = Bound("quick, first", QUICK.factor, QUICK.extra_us + OPENING.extra_us)
FIRST = Bound("first", 1.25, 2000)
WRONG_GUESS = Bound("first, where the kernels are the wrong guess", 2.5, 0)
LATER = Bound("repeated", 1.1, 50)
NEXT = Bound("next few, less one load", LATER.factor, LATER.extra_us)

# Over stock, by having a GPU: the geometric means of the statements that take stock over SLOW_MS.
# The second is only for the workloads and TPC-H.
FIRST_SPEEDUPS = {True: 22, False: 8}
REPEATED_SPEEDUPS = {True: 1000, False: 40}
SLOW_MS = 100

# SQLite's plan for this query looks quick. Its first run is set against the kernels' cold time.
HIDDEN_LOOP, HIDDEN_LOOP_OVER_COLD = "H08", 6

# If the warm kernels are so many times as fast as stock, they should have a statement by this run.
WORTH_ROUTING, ROUTED_BY_RUN = 3, 3


def due(stock_ms: float, cold: Figure, warm: Figure) -> int | None:
    """The run by which a statement should be routed, from its figures when forced; or never.

    It is later than the third if the runs before have not yet taken as long as the load.
    """
    if not (cold.ms and warm.ms) or warm.backend == "sqlite" or warm.ms * WORTH_ROUTING > stock_ms:
        return None
    return max(ROUTED_BY_RUN, math.ceil((cold.ms - warm.ms) / stock_ms) + 1)


def _bound(query: str, mode: str, stock_ms: float) -> Bound | None:
    if stock_ms < QUICK_MS:
        return {"cold": QUICK_FIRST, "warm": QUICK}.get(mode)
    if mode == "cold" and query in workloads.wrong_guesses():
        return WRONG_GUESS
    return {"cold": FIRST, SETTLING: NEXT, "warm": LATER}[mode]


def bounds(results: Results, subject: str, by_mode: Mapping[str, Statements]) -> Iterator[Verdict]:
    """Stock's time says which bound a run has. If that is unknown, it may have either."""
    shares: dict[Bound, dict[str, float | None]] = {}
    for mode, statements in by_mode.items():
        for where, (rows, query) in statements.items():
            figure = results.find(rows, query, "stock", "cold" if mode == "cold" else "warm")
            for ms in [figure.least_ms] if figure and figure.least_ms else [0, math.inf]:
                if bound := _bound(query, mode, ms):
                    shares.setdefault(bound, {})[where] = bound.share(results, rows, query, mode)
    for bound in (QUICK_FIRST, QUICK, FIRST, WRONG_GUESS, NEXT, LATER):
        if bound in shares:
            yield bound.verdict(subject, shares[bound])


def lateness(results: Results, rows: int, query: str) -> float | None:
    """The number of the first routed run, over that at which it was due; 0 if it never was."""
    stock = results.value(rows, query, "stock", name="least_ms")
    place = results.value(rows, query, ROUTED, name="place")
    if failed(stock) or failed(place):
        return FAILED
    if stock is None or not results.find(rows, query, ROUTED):
        return None
    if stock < QUICK_MS:
        return 0
    if place and place <= ROUTED_BY_RUN:
        return place / ROUTED_BY_RUN
    cold, warm = (results.find(rows, query, FORCED, mode) for mode in ("cold", "warm"))
    if any(one and one.error for one in (cold, warm)):
        return FAILED
    if cold and warm:
        run = due(stock, cold, warm)
        return ratio(place, run) if run else 0
    return 0 if warm and warm.over_ms else None


def routed_in_time(subject: str, shares: Values) -> Verdict:
    return worst(subject, "the first routed run's number, over that when it was due", 1, shares)


def _mean(
    results: Results, subject: str, statements: Statements, mode: str, goal: float
) -> Iterator[Verdict]:
    slow = {}
    for where, (rows, query) in statements.items():
        stock = results.value(rows, query, "stock", mode, "least_ms")
        if stock is None or failed(stock) or stock > SLOW_MS:
            slow[where] = results.speedup(rows, query, "stock", mode, ROUTED)
    if slow:
        runs = FIRST.runs if mode == "cold" else LATER.runs
        yield mean(subject, f"{runs}, speed over stock", goal, slow)


def _sizes(results: Results, suite: str) -> list[int]:
    """Those at which any of the suite ran unchanged."""
    figures = results.figures.values()
    return sorted({one.rows for one in figures if (one.table, one.engine) == (suite, ROUTED)})


def _statements(results: Results, suite: str) -> dict[str, tuple[int, str]]:
    """All of the suite's, at each of its sizes; or else at no size."""
    sizes = _sizes(results, suite) or [0]
    return {
        name + (f" at {rows:,}" if len(sizes) > 1 else ""): (rows, name)
        for rows in sizes
        for name in (TPCH if suite == "tpch" else workloads.names(suite))
    }


def judge(results: Results) -> Iterator[Verdict]:
    ran = [
        suite for suite in ("workloads", "tpch", *workloads.AS_WRITTEN) if _sizes(results, suite)
    ]
    first_goal = FIRST_SPEEDUPS[results.has_gpu]
    if "workloads" in ran or "tpch" in ran:
        subject = "workloads and tpch, unchanged"
        both = _statements(results, "workloads") | _statements(results, "tpch")
        yield from _mean(results, subject, both, "cold", first_goal)
        yield from _mean(results, subject, both, "warm", REPEATED_SPEEDUPS[results.has_gpu])
    for suite in ran:
        subject, statements = f"{suite}, unchanged", _statements(results, suite)
        if suite in workloads.AS_WRITTEN:
            yield from _mean(results, subject, statements, "cold", first_goal)
        yield from bounds(results, subject, dict.fromkeys(("cold", SETTLING, "warm"), statements))
        shares = {where: lateness(results, *one) for where, one in statements.items()}
        yield routed_in_time(subject, shares)
    for rows in _sizes(results, "tpch"):
        found = ratio(*(results.value(rows, HIDDEN_LOOP, one, "cold") for one in (ROUTED, "auto")))
        measure = "first, time over its cold time in the kernels"
        yield Verdict(HIDDEN_LOOP, measure, HIDDEN_LOOP_OVER_COLD, True, found)
