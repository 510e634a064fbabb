"""The speed and memory goals, and how the results stand against them.

All are for backend = 'auto'. One set is for a host with a GPU; the other is for two cores without.
A scripted suite has its goals in its own file.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import geometric_mean

from .queries import FLIGHTS, SCALING, TPCH, baseline, standard
from .results import LOAD, Comparison, Results, ratio
from .workloads import TEXT, TEXT_SCANS

_REDUCING = (
    *("sum", "filtered_sum", "top", "group_one", "group", "group_all", "cast"),
    *("Q01", "Q04", "Q05", "Q06", "Q07"),
)
_WINDOWS = (
    *("lag", "lag_two", "lag_tiny", "running", "rank", "median", "group_median"),
    *("Q08", "Q09", "Q10", "Q11"),
)
_AGGREGATES = ("extremes", "many_sums", "distinct", "group_dependent")
_ROUTED_WORDS = {"cold": "first", "warm": "repeated"}
_OFFSETS = ("offset", "text_offset", "Q03")


@dataclass(frozen=True)
class Speedup:
    """At least so many times as fast as the peer. A later entry overrides an earlier one."""

    queries: tuple[str, ...]
    mode: str
    peer: str
    with_gpu: float | None
    two_cores: float | None


SPEEDUPS = (
    Speedup(_REDUCING, "warm", "stock", None, 30),
    Speedup(_REDUCING, "warm", "duckdb", 10, 1),
    Speedup(_WINDOWS, "warm", "stock", None, 15),
    Speedup(_WINDOWS, "warm", "duckdb", 50, 1),
    Speedup(_OFFSETS, "warm", "stock", None, 10),
    Speedup(_OFFSETS, "warm", "duckdb", 5, None),
    Speedup(_AGGREGATES, "warm", "duckdb", None, 1),
    Speedup(("sum",), "warm", "stock", 3000, 30),
    Speedup(("top",), "warm", "stock", 1000, 30),
    Speedup(("lag",), "warm", "stock", 3000, 25),
    Speedup(("sort",), "warm", "stock", None, 5),
    Speedup(("sort",), "warm", "idle", 1 / 1.25, None),
    Speedup(("sum", "top"), "cold", "stock", 10, 3),
    Speedup(("group", "lag"), "cold", "stock", 50, 10),
    Speedup(("text_offset",), "cold", "stock", 15, 5),
)
# An ordinary table gets no help from the cache, so it has this goal in place of the sum's.
ORDINARY_SUM = Speedup(("sum/ordinary",), "warm", "stock", 1 / 1.2, 1 / 1.2)

# Warm, over DuckDB: the geometric mean, and the least for any query. By having a GPU, and by scale.
TPCH_SPEEDUPS = {
    (True, "scale 1"): (15, 3),
    (True, "scale 10"): (20, 5),
    (False, "scale 1"): (1, 0.3),
}

# For the workloads that use text or dates: each scan's first query over stock's, and the geometric
# mean, warm, over DuckDB. By having a GPU, and by rows.
WORKLOAD_SPEEDUPS = {(True, 10**7): (15, 15), (False, 10**6): (3, 1)}

# Unchanged SQL over stock, by having a GPU: the geometric means, first and repeated, of the queries
# that take stock over SLOW_MS.
ROUTED_SPEEDUPS = {True: (25, 1000), False: (5, 40)}
SLOW_MS = 100
# No routed query takes more than so many times stock's time, plus so many milliseconds.
ROUTED_FACTOR, ROUTED_EXTRA_MS = 1.25, 0.2

WIDE_OVER_NARROW_FRAME = 1.25
LOAD_MS = 5
CACHED_BYTES = 9
WORKING_BYTES = 48
AUTO_OVER_FORCED = 1.2
MICROSECONDS_OVER_STOCK = 20
GROWTH_A_ROW = 1.3
GROWTH_SIZES = (10**7, 10**8)


@dataclass(frozen=True)
class Verdict:
    subject: str
    measure: str
    goal: float
    at_most: bool
    value: float | None  # None if it was not measured, or failed

    @property
    def outcome(self) -> str:
        if self.value is None:
            return "not measured"
        met = self.value <= self.goal if self.at_most else self.value >= self.goal
        return "met" if met else "**missed**"


def _worst(subject: str, measure: str, goal: float, values: dict[str, float | None]) -> Verdict:
    """An upper limit that must hold everywhere; the keys say where."""
    known = {where: value for where, value in values.items() if value is not None}
    if not known:
        return Verdict(subject, measure, goal, True, None)
    where = max(known, key=known.__getitem__)
    return Verdict(subject, f"{measure} (worst: {where})", goal, True, known[where])


def _speedups(results: Results, rows: int, query: str) -> Iterator[Verdict]:
    goals = [goal for goal in SPEEDUPS if baseline(query) in goal.queries]
    if query in ORDINARY_SUM.queries:
        goals = [ORDINARY_SUM]
    for (mode, peer), goal in {(goal.mode, goal.peer): goal for goal in goals}.items():
        if factor := goal.with_gpu if results.has_gpu else goal.two_cores:
            found = results.speedup(rows, query, peer, mode)
            if factor >= 1:
                yield Verdict(query, f"{mode}, speed over {peer}", factor, False, found)
            else:
                yield Verdict(query, f"{mode}, time over {peer}", 1 / factor, True, ratio(1, found))


def _tpch(results: Results, scale: str, rows: int) -> Iterator[Verdict]:
    """Nothing is judged unless every query has a time."""
    if (results.has_gpu, scale) not in TPCH_SPEEDUPS:
        return
    mean_goal, least_goal = TPCH_SPEEDUPS[results.has_gpu, scale]
    found = {
        query: one for query in TPCH if (one := results.speedup(rows, query, "duckdb", "warm"))
    }
    whole = len(found) == len(TPCH)
    mean = geometric_mean(found.values()) if whole else None
    worst = min(found, key=found.__getitem__) if whole else ""
    subject, measure = f"TPC-H, {scale}", "warm, speed over duckdb"
    yield Verdict(subject, f"{measure} (geometric mean)", mean_goal, False, mean)
    yield Verdict(subject, f"{measure} (worst: {worst})", least_goal, False, found.get(worst))


def _workloads(results: Results, rows: int) -> Iterator[Verdict]:
    """The mean is not judged unless every query in it has a time."""
    if (results.has_gpu, rows) not in WORKLOAD_SPEEDUPS:
        return
    cold_goal, mean_goal = WORKLOAD_SPEEDUPS[results.has_gpu, rows]
    for query in TEXT_SCANS:
        cold = results.speedup(rows, query, "stock", "cold")
        yield Verdict(query, "cold, speed over stock", cold_goal, False, cold)
    found = [one for query in TEXT if (one := results.speedup(rows, query, "duckdb", "warm"))]
    mean = geometric_mean(found) if len(found) == len(TEXT) else None
    measure = "warm, speed over duckdb (geometric mean)"
    yield Verdict("workloads with text or dates", measure, mean_goal, False, mean)


def never_slower(subject: str, mode: str, found: Sequence[Comparison]) -> Verdict:
    """It cannot be met while there is a query that neither side finished."""
    shares = {
        one.ours.query: ratio(one.ours.ms, ROUTED_FACTOR * stock + ROUTED_EXTRA_MS)
        for one in found
        if (stock := one.peer.least_ms)
    }
    measure = f"{_ROUTED_WORDS[mode]}, time over {ROUTED_FACTOR} x stock's + {ROUTED_EXTRA_MS} ms"
    verdict = _worst(subject, measure, 1, shares)
    unknown = [one.ours.query for one in found if one.undecided]
    if unknown and verdict.outcome == "met":
        return Verdict(subject, f"{measure} (both stopped: {', '.join(unknown)})", 1, True, None)
    return verdict


def _routed(results: Results) -> Iterator[Verdict]:
    for mode, goal in zip(_ROUTED_WORDS, ROUTED_SPEEDUPS[results.has_gpu], strict=True):
        found = results.routed(mode, "workloads", "tpch")
        if slow := [one.speedup for one in found if (one.peer.least_ms or 0) > SLOW_MS]:
            measure = f"{_ROUTED_WORDS[mode]}, speed over stock (geometric mean of {len(slow)})"
            yield Verdict("unchanged SQL", measure, goal, False, geometric_mean(slow))
        if found:
            yield never_slower("unchanged SQL", mode, found)


def _frames(results: Results, rows: int) -> Verdict:
    wide, narrow = (results.ms(rows, query, "auto") for query in ("frame_wide", "frame_narrow"))
    measure = "warm, time over frame_narrow"
    return Verdict("frame_wide", measure, WIDE_OVER_NARROW_FRAME, True, ratio(wide, narrow))


def _memory(results: Results) -> Iterator[Verdict]:
    sizes = results.suite_sizes("standard") | results.suite_sizes("flights")
    figures = [
        figure
        for figure in results.figures.values()
        if figure.table in ("standard", "text", "flights")
        and figure.rows in sizes
        and figure.mode == "warm"
    ]
    if not figures:
        return
    limits = [("cached column", "host_bytes", CACHED_BYTES)]
    if results.has_gpu:
        limits.append(("cached column", "device_bytes", CACHED_BYTES))
    for subject, name, limit in [*limits, ("working memory", "peak_bytes", WORKING_BYTES)]:
        values = {f"{f.query} on {f.engine}": ratio(getattr(f, name), f.rows) for f in figures}
        yield _worst(subject, f"{name} a row", limit, values)


def _scaling(results: Results, query: str) -> Iterator[Verdict]:
    sizes = results.sizes(query)
    for mode in ("warm", "cold") if results.has_gpu else ():
        ratios = {}
        for rows in sizes:
            forced = filter(None, (results.ms(rows, query, name, mode) for name in ("cpu", "gpu")))
            auto = results.ms(rows, query, "auto", mode)
            ratios[f"{rows:,} rows"] = ratio(auto, min(forced, default=None))
        yield _worst(query, f"{mode}, time over the better backend", AUTO_OVER_FORCED, ratios)

    excess: dict[str, float | None] = {}
    for rows in sizes:
        ours, stock = results.ms(rows, query, "auto"), results.ms(rows, query, "stock")
        excess[f"{rows:,} rows"] = (ours - stock) * 1e3 if ours and stock else None
    yield _worst(query, "warm, µs more than stock", MICROSECONDS_OVER_STOCK, excess)

    for mode, name in (("warm", "ms"), ("cold", "ms"), ("warm", "peak_bytes")):
        small, large = (
            ratio(getattr(results.find(rows, query, "auto", mode), name, None), rows)
            for rows in GROWTH_SIZES
        )
        measure = f"{mode}, {name} a row at 10^8 over 10^7"
        yield Verdict(query, measure, GROWTH_A_ROW, True, ratio(large, small))


def judge(results: Results) -> Iterator[Verdict]:
    yield Verdict("loading the extension", "ms", LOAD_MS, True, results.ms(0, LOAD, "auto", "cold"))
    for suite, names in (("standard", [one.name for one in standard(0)]), ("flights", FLIGHTS)):
        for rows in results.suite_sizes(suite):
            queries = results.measured(rows, names)
            for query in queries:
                yield from _speedups(results, rows, query)
            if "frame_wide" in queries:
                yield _frames(results, rows)
    for rows, scale in results.suite_sizes("tpch").items():
        yield from _tpch(results, scale, rows)
    for rows in results.suite_sizes("workloads"):
        yield from _workloads(results, rows)
    yield from _routed(results)
    yield from _memory(results)
    for query in SCALING:
        if len(results.sizes(query)) > 1:
            yield from _scaling(results, query)
