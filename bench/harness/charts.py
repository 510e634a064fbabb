"""The headline chart, and time against rows. Every axis is logarithmic."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import geometric_mean

from .layout import duration, mean_speedup, number
from .queries import SCALING, title
from .results import Comparison, Results
from .suites import HEADINGS
from .svg import INK, Canvas, LogScale, Point

WIDTH = 900
BLUE, GREEN, RED = "#2b8be0", "#2f9e44", "#e5534b"
TIMES = " \N{MULTIPLICATION SIGN}"


@dataclass(frozen=True)
class Series:
    label: str
    engine: str
    colour: str
    shape: str
    dashed: bool = False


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


def _strip(
    canvas: Canvas, scale: LogScale, y: float, found: Sequence[Comparison], colour: str
) -> None:
    """A mark for each query, spread a little so that none hides another; then the figures."""
    ordered = sorted(found, key=lambda one: one.speedup)
    for index, one in enumerate(ordered):
        shape = "square" if one.undecided else "ring" if one.at_least else "dot"
        at = scale(one.speedup), y + 5 * (index % 3 - 1)
        canvas.mark(at, shape, RED if one.speedup < 1 or one.undecided else colour, 3)
    mean = scale(geometric_mean(one.speedup for one in found))
    canvas.line([(mean, y - 12), (mean, y + 12)], INK)
    canvas.text((WIDTH - 100, y), mean_speedup(found, 0).replace(" x", TIMES), "end", bold=True)
    worst = "≤ " * any(one.undecided for one in found) + number(ordered[0].speedup, TIMES)
    canvas.text((WIDTH - 8, y), worst, "end", bold=True)


def headline(machines: Sequence[Results]) -> str | None:
    """Every unchanged query's speed over stock, first and repeated; None if none was run."""
    groups = []
    for results in machines:
        for suite in ("workloads", "tpch"):
            for rows, size in results.suite_sizes(suite).items():
                first, repeated = (
                    [one for one in results.routed(mode, suite) if one.ours.rows == rows]
                    for mode in ("cold", "warm")
                )
                if first and repeated:
                    where = results.name + ("" if results.has_gpu else ", no GPU")
                    what = f"{HEADINGS[suite]}: {len(first)} queries"
                    groups.append((where, what, size, first, repeated))
    if not groups:
        return None
    everything = [one for *_, first, repeated in groups for one in (*first, *repeated)]
    top, pitch, left, right = 76, 76, 280, 700
    bottom = top + pitch * len(groups)
    heading = "Unchanged SQL under the gpusort command: speed over stock SQLite"
    canvas = Canvas(WIDTH, bottom + 30, heading)
    canvas.text((8, 14), heading, bold=True)
    legend = [Series("a query", "", BLUE, "dot"), Series("slower than SQLite", "", RED, "dot")]
    if any(one.at_least for one in everything):
        legend.append(Series("at least: SQLite was stopped", "", BLUE, "ring"))
    if any(one.undecided for one in everything):
        legend.append(Series(f"both stopped; counted as 1{TIMES}", "", RED, "square"))
    _legend(canvas, 40, legend, lines=False)
    scale = LogScale([0.9, *(one.speedup for one in everything)], left, right)
    for speedup in (10.0**power for power in scale.powers):
        canvas.rule((scale(speedup), top), (scale(speedup), bottom))
        label = number(speedup, TIMES) if speedup < 1e4 else number(speedup / 1e3, f"k{TIMES}")
        canvas.text((scale(speedup), bottom + 14), label, "middle")
    canvas.line([(scale(1), top), (scale(1), bottom)], INK, dashed=True)
    canvas.text((WIDTH - 100, top - 12), "geometric mean", "end")
    canvas.text((WIDTH - 8, top - 12), "worst", "end")
    for index, (where, what, size, first, repeated) in enumerate(groups):
        y = top + pitch * index
        canvas.rule((8, y), (WIDTH - 8, y))
        canvas.text((8, y + 20), where, bold=True)
        canvas.text((8, y + 38), what)
        canvas.text((8, y + 56), size)
        for down, label, found, colour in (
            (22, "first run", first, BLUE),
            (54, "repeated", repeated, GREEN),
        ):
            canvas.text((left - 12, y + down), label, "end")
            _strip(canvas, scale, y + down, found, colour)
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
        Series("gpusort, GPU", "gpu", RED, "diamond"),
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
