"""One machine's results as Markdown, padded so that it also reads well in a terminal."""

from collections import Counter
from collections.abc import Sequence

from . import goals
from .queries import SCALING, title
from .results import BACKENDS, Results

ENGINES = {
    "stock": "SQLite",
    "index": "SQLite, indexed",
    "duckdb": "DuckDB",
    "auto": "auto",
    "cpu": "cpu",
    "gpu": "gpu",
}


def number(value: float | None, unit: str = "") -> str:
    """Three significant digits, or all of the whole part."""
    if value is None:
        return ""
    return (f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}") + unit


def duration(ms: float | None) -> str:
    if ms is None:
        return ""
    if ms < 1:
        return number(ms * 1e3, " µs")
    return number(ms, " ms") if ms < 1000 else number(ms / 1e3, " s")


def _table(header: Sequence[str], rows: Sequence[Sequence[str]], text_columns: int) -> str:
    """Leaves out the columns that are empty. Those after the text are aligned right."""
    columns = []
    for index, cells in enumerate(zip(header, *rows, strict=True)):
        if any(cells[1:]):
            width, is_text = max(3, *map(len, cells)), index < text_columns
            padded = [cell.ljust(width) if is_text else cell.rjust(width) for cell in cells]
            columns.append([padded[0], "-" * (width - 1) + ("-" if is_text else ":"), *padded[1:]])
    return "\n".join(f"| {' | '.join(line)} |" for line in zip(*columns, strict=True))


def _time(results: Results, rows: int, query: str, engine: str, mode: str = "warm") -> str:
    figure = results.find(rows, query, engine, mode)
    if figure is None:
        return ""
    return "failed" if figure.error else duration(figure.ms) + ("†" if figure.jobs else "")


def _suite(results: Results, rows: int, queries: Sequence[str]) -> str:
    timings = [(engine, "warm") for engine in ("stock", "duckdb", *BACKENDS)]
    timings += [(backend, "cold") for backend in BACKENDS]
    speedups = [("stock", "warm"), ("duckdb", "warm"), ("stock", "cold")]
    lines = [
        [query, title(query)]
        + [_time(results, rows, query, *timing) for timing in timings]
        + [number(results.speedup(rows, query, *speedup), " x") for speedup in speedups]
        for query in queries
    ]
    header = [ENGINES[engine] + (", cold" if mode == "cold" else "") for engine, mode in timings]
    header += ["over SQLite", "over DuckDB", "cold, over SQLite"]
    return _table(["Query", "Work", *header], lines, 2)


def _scaling(results: Results, mode: str) -> str:
    lines = [
        [query, f"{rows:,}", *(_time(results, rows, query, engine, mode) for engine in ENGINES)]
        for query in SCALING
        for rows in results.sizes(query)
    ]
    return _table(["Query", "Rows", *ENGINES.values()], lines, 1)


def _goals(results: Results) -> list[str]:
    verdicts = list(goals.judge(results))
    lines = [
        [v.subject, v.measure, v.outcome, number(v.value), "≥≤"[v.at_most] + " " + number(v.goal)]
        for v in verdicts
        if v.value is not None
    ]
    counts = Counter(verdict.outcome.strip("*") for verdict in verdicts)
    return [
        f"### Goals {'with a GPU' if results.has_gpu else 'for two cores'}",
        ", ".join(f"{count} {outcome}" for outcome, count in sorted(counts.items()))
        + ". The standard table's goals are set for ten million rows.",
        _table(["Of", "Measure", "Outcome", "Found", "Goal"], lines, 3),
    ]


def _conditions(results: Results) -> str:
    def all_of(key: str) -> str:
        return ", ".join(sorted({run[key] for run in results.runs if run.get(key)})) or "not run"

    text = (
        f"Measured on {all_of('date')}. gpusort {all_of('gpusort')}; SQLite {all_of('sqlite')}; "
        f"DuckDB {all_of('duckdb')}."
    )
    if jobs := max((figure.jobs or 0 for figure in results.figures.values()), default=0):
        text += f"\n† Timed with up to {jobs} of SQLite's queries running at once, a process each."
    checks = Counter(
        ENGINES.get(figure.checked or "", "nothing")
        for figure in results.figures.values()
        if figure.engine in BACKENDS and figure.rows and not figure.error
    )
    if checks:
        against = ", ".join(f"{name} ({count})" for name, count in checks.most_common())
        text += f"\ngpusort's answers were checked against {against}."
    return text


def markdown(results: Results, pictures: Sequence[str] = ()) -> str:
    parts = [f"## {results.machine}", _conditions(results), *pictures]
    for name, heading in (("standard", "The standard table"), ("flights", "The flights")):
        rows, queries = results.suite(name)
        if queries:
            parts += [f"### {heading}, {rows:,} rows", _suite(results, rows, queries)]
        if "sort" in queries and (idle := _time(results, rows, "sort", "idle")):
            parts.append(f"Stepping as many rows from a table that does no work takes {idle}.")
    for mode in ("warm", "cold") if results.has_scaling else ():
        parts += [f"### Time against rows, {mode}", _scaling(results, mode)]
    parts += _goals(results)
    if failures := [
        f"- {figure.query}, {figure.rows:,} rows, {figure.engine}, {figure.mode}: {figure.error}"
        for figure in results.figures.values()
        if figure.error
    ]:
        parts += ["### Failures", "\n".join(failures)]
    return "\n\n".join(filter(None, parts))
