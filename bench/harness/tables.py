"""One machine's results as Markdown, padded so that it also reads well in a terminal."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from statistics import geometric_mean

from . import changes, goals, routed, workloads
from .queries import SCALING, TPCH, title
from .results import BACKENDS, ROUTED, Results, ratio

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
    time = f"> {duration(figure.over_ms)}" if figure.over_ms else duration(figure.ms)
    return "failed" if figure.error else time + ("†" if figure.jobs else "")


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


def _mean(values: Sequence[float], wanted: int) -> tuple[float | None, str]:
    """The geometric mean, and a note if some of the values are missing."""
    note = f" (of {len(values)})" if 0 < len(values) < wanted else ""
    return (geometric_mean(values) if values else None), note


def _tpch(results: Results, rows: int) -> str:
    run = {figure.query for figure in results.figures.values() if figure.rows == rows}
    queries = [query for query in TPCH if query in run]
    columns = [["Query", *queries, "All"], ["Work", *map(title, queries), "geometric mean"]]
    timings = [(engine, "warm") for engine in ("duckdb", *BACKENDS)]
    timings += [(engine, "cold") for engine in ("index", *BACKENDS)]
    for engine, mode in timings:
        times = [ms for query in queries if (ms := results.ms(rows, query, engine, mode))]
        mean, note = _mean(times, len(queries))
        cells = [_time(results, rows, query, engine, mode) for query in queries]
        heading = ENGINES[engine] + (", cold" if mode == "cold" else "")
        columns.append([heading, *cells, duration(mean) + note])
    for heading, peer, mode in (
        ("over DuckDB", "duckdb", "warm"),
        ("cold, over SQLite", "index", "cold"),
    ):
        found = results.tpch_speedups(rows, peer, mode)
        mean, note = _mean(list(found.values()), len(queries))
        cells = [number(found.get(query), " x") for query in queries]
        columns.append([heading, *cells, number(mean, " x") + note])
    header, *lines = zip(*columns, strict=True)
    return _table(header, lines, 2)


def _workloads(results: Results, rows: int) -> str:
    run = {figure.query for figure in results.figures.values() if figure.rows == rows}
    queries = [query for query in workloads.names() if query in run]
    sets = {
        "All": queries,
        "With text or dates": [query for query in queries if query in workloads.TEXT],
        "Scans with text or dates": [query for query in queries if query in workloads.TEXT_SCANS],
    }

    def means(
        value: Callable[[str], float | None], show: Callable[[float | None], str]
    ) -> list[str]:
        found = (_mean(list(filter(None, map(value, some))), len(some)) for some in sets.values())
        return [show(mean) + note for mean, note in found]

    kinds = dict.fromkeys(workloads.TEXT_SCANS, "scan")
    kinds |= dict.fromkeys(workloads.TEXT_SEARCHES, "search")
    columns = [
        ["Query", *queries, *(f"{name}, geometric mean" for name in sets)],
        ["Text or dates", *(kinds.get(query, "") for query in queries), *("" for _ in sets)],
    ]
    timings = [("stock", "cold"), ("duckdb", "warm"), *product(BACKENDS, ["warm"])]
    for engine, mode in [*timings, *product(BACKENDS, ["cached", "cold"])]:
        heading = ENGINES[engine] + ("" if mode == "warm" else f", {mode}")
        cells = [_time(results, rows, query, engine, mode) for query in queries]
        ms = partial(results.ms, rows, engine=engine, mode=mode)
        columns.append([heading, *cells, *means(ms, duration)])
    speedups: dict[str, Callable[[str], float | None]] = {
        "over DuckDB": partial(results.speedup, rows, peer="duckdb", mode="warm"),
        "cached, over DuckDB": partial(results.speedup, rows, peer="duckdb", mode="cached"),
        "cold, over SQLite": partial(results.first_query_speedup, rows),
    }
    times = partial(number, unit=" x")
    for heading, speedup in speedups.items():
        columns.append([heading, *map(times, map(speedup, queries)), *means(speedup, times)])
    header, *lines = zip(*columns, strict=True)
    return _table(header, lines, 2)


def _live(results: Results, rows: int) -> list[str]:
    titles = {changes.STATIC: "no commit"}
    titles |= {change.name: change.title for change in changes.CHANGES}
    titles[changes.SECOND_CONNECTION] = "no commit, on a new connection"
    stock = results.ms(rows, changes.STATIC, "stock")
    lines = [
        [
            name,
            after,
            figure.read or "",
            figure.backend or "",
            _time(results, rows, name, "auto"),
            number(ratio(stock, figure.ms), " x"),
        ]
        for name, after in titles.items()
        if (figure := results.find(rows, name, "auto"))
    ]
    return [
        f"### A live database, {rows:,} rows",
        f"SQLite takes {duration(stock)} for the query.",
        _table(["Name", "After", "Read", "Backend", "auto", "over SQLite"], lines, 4),
    ]


def _routed(results: Results) -> list[str]:
    first, repeated = results.routed_pairs("cold"), results.routed_pairs("warm")
    lines = []
    for query, rows in first | repeated:
        figure = results.find(rows, query, ROUTED)
        line = [routed.TITLES.get(query, query), (figure and figure.backend) or "", f"{rows:,}"]
        for mode, pairs in (("cold", first), ("warm", repeated)):
            stock, ours = pairs.get((query, rows), (None, None))
            run = results.find(rows, query, ROUTED, mode)
            peers = (results.find(rows, query, engine, "cold") for engine in ("stock", "index"))
            over = "> " if any(peer and peer.over_ms for peer in peers) else ""
            if run and run.over_ms:
                line += [over + duration(stock), over + duration(ours), ""]
            else:
                speed = number(ratio(stock, ours), " x")
                line += [over + duration(stock), duration(ours), over + speed]
        lines.append(line)
    header = ["Query", "Repeated on", "Rows", "SQLite, first", "routed", "over SQLite"]
    header += ["SQLite, repeated", "routed", "over SQLite"]
    return (
        ["### Unchanged SQL, under the gpusort command", _table(header, lines, 2)] if lines else []
    )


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
    for scale, rows in results.tpch_scales().items():
        parts += [f"### TPC-H at scale {scale:g}, {rows:,} rows of lineitem", _tpch(results, rows)]
    for rows in results.workload_sizes():
        parts += [f"### The workloads, {rows:,} rows", _workloads(results, rows)]
    for rows in results.live_sizes():
        parts += _live(results, rows)
    parts += _routed(results)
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
