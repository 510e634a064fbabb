"""The speed and memory goals, and how the results stand against them.

All are for backend = 'auto'. One set is for a host with a GPU; the other is for two cores without.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from .queries import SCALING, baseline
from .results import LOAD, Results, ratio

_REDUCING = (
    *("sum", "filtered_sum", "top", "group_one", "group", "group_all", "cast"),
    *("Q01", "Q04", "Q05", "Q06", "Q07"),
)
_WINDOWS = (
    *("lag", "lag_two", "lag_tiny", "running", "rank", "median", "group_median"),
    *("Q08", "Q09", "Q10", "Q11"),
)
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


def _memory(results: Results) -> Iterator[Verdict]:
    suites = dict(results.suite(name) for name in ("standard", "flights"))
    figures = [
        figure
        for figure in results.figures.values()
        if figure.query in suites.get(figure.rows, ()) and figure.mode == "warm"
    ]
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
    for suite in ("standard", "flights"):
        rows, queries = results.suite(suite)
        for query in queries:
            yield from _speedups(results, rows, query)
    yield from _memory(results)
    for query in SCALING:
        if len(results.sizes(query)) > 1:
            yield from _scaling(results, query)
