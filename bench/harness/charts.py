"""The headline chart, and time against rows. Every axis is logarithmic."""

from collections.abc import Sequence
from dataclasses import dataclass

from .queries import SCALING, title
from .results import Results
from .svg import INK, Canvas, LogScale, Point
from .tables import duration, number

WIDTH = 900
BLUE, GREEN = "#2b8be0", "#2f9e44"

# The last two are where gpusort helps least.
HEADLINE = (
    *("sum", "top", "group", "lag", "running", "group_median", "offset"),
    *("sort", "sum/ordinary"),
)


@dataclass(frozen=True)
class Series:
    label: str
    engine: str
    colour: str
    shape: str
    dashed: bool = False
    mode: str = "warm"


_STOCK = Series("SQLite", "stock", INK, "square")
_DUCKDB = Series("DuckDB", "duckdb", "#d9820b", "diamond")


def _legend(canvas: Canvas, y: float, series: Sequence[Series], *, lines: bool) -> None:
    x = 22.0
    for one in series:
        if lines:
            canvas.line([(x - 14, y), (x + 14, y)], one.colour, dashed=one.dashed)
        canvas.mark((x, y), one.shape, one.colour, 3 if lines else 5)
        canvas.text((x + (20 if lines else 12), y), one.label)
        x += (60 if lines else 42) + 6.6 * len(one.label)


def headline(results: Results) -> str | None:
    """A line of marks for each query on the standard table; None if it was not run."""
    rows, measured = results.suite("standard")
    queries = [query for query in HEADLINE if query in measured]
    series = [
        _STOCK,
        _DUCKDB,
        Series("gpusort, first query", "auto", GREEN, "ring", mode="cold"),
        Series("gpusort, columns cached", "auto", GREEN, "dot"),
        *([Series("cached, CPU only", "cpu", BLUE, "dot")] if results.has_gpu else []),
    ]
    times = {
        (query, one): ms
        for query in queries
        for one in series
        if (ms := results.ms(rows, query, one.engine, one.mode))
    }
    if not times:
        return None
    top, pitch, left, right = 100, 30, 225, 700
    bottom = top + pitch * len(queries)
    heading = f"Time for a query on {rows:,} rows; further left is faster"
    canvas = Canvas(WIDTH, bottom + 30, heading)
    canvas.text((8, 14), heading, bold=True)
    canvas.text((8, 34), results.machine)
    _legend(canvas, 62, [one for one in series if any(one == s for _, s in times)], lines=False)
    scale = LogScale(list(times.values()), left, right)
    for ms in (10.0**power for power in scale.powers):
        canvas.rule((scale(ms), top), (scale(ms), bottom))
        canvas.text((scale(ms), bottom + 14), duration(ms), "middle")
    peers = {790: _STOCK, WIDTH - 8: _DUCKDB}
    canvas.text((WIDTH - 8, top - 30), "cached, speed over", "end")
    for x, peer in peers.items():
        canvas.text((x, top - 12), peer.label, "end")
    for index, query in enumerate(queries):
        y = top + pitch * (index + 0.5)
        canvas.text((left - 14, y), title(query), "end")
        canvas.rule((left, y), (right, y))
        for one in series:
            if (query, one) in times:
                canvas.mark((scale(times[query, one]), y), one.shape, one.colour, 5)
        for x, peer in peers.items():
            speedup = results.speedup(rows, query, peer.engine, "warm")
            canvas.text((x, y), number(speedup, " \N{MULTIPLICATION SIGN}"), "end", bold=True)
    return canvas.finish()


def _axes(canvas: Canvas, across: LogScale, up: LogScale, *, label_times: bool) -> None:
    left, right = (across(10.0 ** across.powers[end]) for end in (0, -1))
    bottom, top = (up(10.0 ** up.powers[end]) for end in (0, -1))
    for ms in (10.0**power for power in up.powers):
        canvas.rule((left, up(ms)), (right, up(ms)))
        if label_times:
            canvas.text((left - 8, up(ms)), duration(ms), "end")
    for power in across.powers:
        x = across(10.0**power)
        canvas.rule((x, top), (x, bottom))
        if power % 2 == 0:
            label = f"{10 ** (power % 3)}{('', 'k', 'M', 'G', 'T')[power // 3]}"
            canvas.text((x, bottom + 14), label, "middle")


def scaling(results: Results) -> str | None:
    """A panel for each query, warm above and cold below; None if only one size was run."""
    series = [
        _STOCK,
        Series("SQLite, indexed", "index", "#b565d8", "square", dashed=True),
        _DUCKDB,
        Series("gpusort, CPU", "cpu", BLUE, "dot"),
        Series("gpusort, GPU", "gpu", "#e5534b", "diamond"),
        Series("gpusort, auto", "auto", GREEN, "ring", dashed=True),
    ]
    curves: dict[tuple[str, str, Series], list[Point]] = {
        (mode, query, one): [
            (rows, ms)
            for rows in results.sizes(query)
            if (ms := results.ms(rows, query, one.engine, mode))
        ]
        for mode in ("warm", "cold")
        for query in SCALING
        for one in series
    }
    points = [point for curve in curves.values() for point in curve]
    if not results.has_scaling or not points:
        return None
    width, height, gap = 184, 240, 26
    heading = "Time against the number of rows; lower is faster"
    canvas = Canvas(WIDTH, 2 * height + 200, heading)
    canvas.text((8, 14), heading, bold=True)
    canvas.text((8, 34), results.machine)
    drawn = {one for (_, _, one), curve in curves.items() if curve}
    _legend(canvas, 62, [one for one in series if one in drawn], lines=True)
    for row, mode in enumerate(("warm", "cold")):
        top = 110 + row * (height + 60)
        up = LogScale([ms for _, ms in points], top + height, top)
        for column, query in enumerate(SCALING):
            left = 64 + column * (width + gap)
            across = LogScale([rows for rows, _ in points], left, left + width)
            label = f"{title(query).split(',')[0]}, {mode}"
            canvas.text((left + width / 2, top - 14), label, "middle", bold=True)
            _axes(canvas, across, up, label_times=column == 0)
            for one in series:
                if curve := [(across(rows), up(ms)) for rows, ms in curves[mode, query, one]]:
                    canvas.line(curve, one.colour, dashed=one.dashed)
                    for point in curve:
                        canvas.mark(point, one.shape, one.colour, 3)
    return canvas.finish()
