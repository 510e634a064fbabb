"""The speed and memory goals, and how the results stand against them.

All are for backend = 'auto'. One set is for a host with a GPU; the other is for two cores without.
A scripted suite has its goals in its own file, and those for unchanged SQL are in router_goals.py.

A goal is met only if every run that it covers gave the right answer in time. So a number comes from
Results.value, and several are combined by worst or mean, which leave none out.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from statistics import geometric_mean

from .queries import FLIGHTS, SCALING, TPCH, baseline, standard
from .results import BACKENDS, FAILED, LOAD, Results, failed, ratio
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
_TABLE_QUERIES = {"standard": [one.name for one in standard(0)], "flights": FLIGHTS}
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

WIDE_OVER_NARROW_FRAME = 1.25
LOAD_MS = 5
CACHED_BYTES = 9
WORKING_BYTES = 48
AUTO_OVER_FORCED = 1.2
MICROSECONDS_OVER_STOCK = 20
STOCK_ROWS = 10**7  # above which SQLite may be left out of scaling
GROWTH_A_ROW = 1.3
GROWTH_SIZES = (10**7, 10**8)


@dataclass(frozen=True)
class Verdict:
    subject: str
    measure: str
    goal: float
    at_most: bool
    value: float | None  # or FAILED; None if it was not measured
    partial: bool = False  # some of what it covers was not measured
    misses: tuple[tuple[str, float], ...] = ()  # where it was missed or failed, the worst first

    @property
    def outcome(self) -> str:
        if self.value is None:
            return "not measured"
        if failed(self.value):
            return "**failed**"
        if self.value > self.goal if self.at_most else self.value < self.goal:
            return "**missed**"
        return "not measured" if self.partial else "met"


Values = Mapping[str, float | None]  # the keys say where each is from


def _note_gaps(measure: str, values: Values) -> str:
    broken = [where for where, value in values.items() if failed(value)]
    missing = [where for where, value in values.items() if value is None]
    for word, places in (("failed", broken), ("lacks", missing)):
        if places:
            more = f" and {len(places) - 1} more" if len(places) > 1 else ""
            measure += f" ({word}: {places[0]}{more})"
    return measure


def worst(subject: str, measure: str, goal: float, values: Values, at_most: bool = True) -> Verdict:
    """A limit that must hold everywhere."""
    known = {where: value for where, value in values.items() if value is not None}
    value = FAILED if known else None
    if known and not any(map(failed, known.values())):
        where = (max if at_most else min)(known, key=known.__getitem__)
        measure, value = f"{measure} (worst: {where})", known[where]
    misses = [one for one in known.items() if (one[1] > goal if at_most else one[1] < goal)]
    misses.sort(key=lambda one: one[1], reverse=at_most)
    failures = [one for one in known.items() if failed(one[1])]
    measure, is_partial = _note_gaps(measure, values), len(known) < len(values)
    return Verdict(subject, measure, goal, at_most, value, is_partial, (*failures, *misses))


def mean(subject: str, measure: str, goal: float, values: Values) -> Verdict:
    """The least for a geometric mean."""
    known = [value for value in values.values() if value is not None]
    value = None
    if any(map(failed, known)):
        value = FAILED
    elif known and len(known) == len(values):
        value = geometric_mean(known)
    measure = _note_gaps(f"{measure} (geometric mean of {len(values)})", values)
    return Verdict(subject, measure, goal, False, value)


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
    if (results.has_gpu, scale) not in TPCH_SPEEDUPS:
        return
    mean_goal, least_goal = TPCH_SPEEDUPS[results.has_gpu, scale]
    found = {query: results.speedup(rows, query, "duckdb", "warm") for query in TPCH}
    subject, measure = f"TPC-H, {scale}", "warm, speed over duckdb"
    yield mean(subject, measure, mean_goal, found)
    yield worst(subject, measure, least_goal, found, at_most=False)


def _workloads(results: Results, rows: int) -> Iterator[Verdict]:
    if (results.has_gpu, rows) not in WORKLOAD_SPEEDUPS:
        return
    cold_goal, mean_goal = WORKLOAD_SPEEDUPS[results.has_gpu, rows]
    for query in TEXT_SCANS:
        cold = results.speedup(rows, query, "stock", "cold")
        yield Verdict(query, "cold, speed over stock", cold_goal, False, cold)
    found = {query: results.speedup(rows, query, "duckdb", "warm") for query in TEXT}
    yield mean("workloads with text or dates", "warm, speed over duckdb", mean_goal, found)


def _frames(results: Results, rows: int) -> Verdict:
    wide, narrow = (results.value(rows, query, "auto") for query in ("frame_wide", "frame_narrow"))
    measure = "warm, time over frame_narrow"
    return Verdict("frame_wide", measure, WIDE_OVER_NARROW_FRAME, True, ratio(wide, narrow))


def _bytes_a_row(results: Results, name: str, queries: Iterable[tuple[int, str]]) -> Values:
    """Not every run has every count of bytes, and only `auto` has to have been run."""
    values = {}
    for rows, query in queries:
        for backend in BACKENDS:
            found = results.value(rows, query, backend, name=name)
            if found is not None or (backend == "auto" and not results.find(rows, query, backend)):
                values[f"{query} on {backend}, {rows:,} rows"] = ratio(found, rows)
    return values


def _memory(results: Results) -> Iterator[Verdict]:
    queries = [
        (rows, query)
        for suite, names in _TABLE_QUERIES.items()
        for rows in results.suite_sizes(suite)
        for query in names
    ]
    if not queries:
        return
    limits = [("cached column", "host_bytes", CACHED_BYTES)]
    if results.has_gpu:
        limits.append(("cached column", "device_bytes", CACHED_BYTES))
    for subject, name, limit in [*limits, ("working memory", "peak_bytes", WORKING_BYTES)]:
        yield worst(subject, f"{name} a row", limit, _bytes_a_row(results, name, queries))


def _scaling(results: Results, query: str) -> Iterator[Verdict]:
    sizes = results.sizes(query)
    for mode in ("warm", "cold") if results.has_gpu else ():
        ratios = {}
        for rows in sizes:
            auto = results.value(rows, query, "auto", mode)
            for forced in ("cpu", "gpu"):
                found = ratio(auto, results.value(rows, query, forced, mode))
                ratios[f"{forced}, {rows:,} rows"] = found
        yield worst(query, f"{mode}, time over the better backend", AUTO_OVER_FORCED, ratios)

    excess: dict[str, float | None] = {}
    for rows in sizes:
        ours = results.value(rows, query, "auto")
        stock = results.value(rows, query, "stock", name="least_ms")
        if stock or rows <= STOCK_ROWS or failed(ours):
            excess[f"{rows:,} rows"] = (
                (ours - stock) * 1e3 if ours and stock else ratio(ours, stock)
            )
    yield worst(query, "warm, µs more than stock", MICROSECONDS_OVER_STOCK, excess)

    for mode, name in (("warm", "ms"), ("cold", "ms"), ("warm", "peak_bytes")):
        small, large = (
            ratio(results.value(rows, query, "auto", mode, name), rows) for rows in GROWTH_SIZES
        )
        measure = f"{mode}, {name} a row at 10^8 over 10^7"
        yield Verdict(query, measure, GROWTH_A_ROW, True, ratio(large, small))


def judge(results: Results) -> Iterator[Verdict]:
    load_ms = results.value(0, LOAD, "auto", "cold")
    yield Verdict("loading the extension", "ms", LOAD_MS, True, load_ms)
    for suite, names in _TABLE_QUERIES.items():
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
    yield from _memory(results)
    for query in SCALING:
        if len(results.sizes(query)) > 1:
            yield from _scaling(results, query)
