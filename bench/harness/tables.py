"""The results of one or more machines as sections of Markdown."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from . import goals, losses, router_goals, unchanged, workloads
from .layout import Table, joined, markdown, mean_speedup, number, speedup_of, time_of
from .queries import FLIGHTS, FLOOR, FLOOR_ROWS, SCALING, TPCH, standard, title
from .results import BACKENDS, FAILED, PEERS, ROUTED, Results
from .scripted import Scripted
from .suites import HEADINGS, SCRIPTED

_NAMES = {"stock": "SQLite", "index": "SQLite, indexed", "duckdb": "DuckDB"}
_QUERIES = {
    "workloads": workloads.names("workloads"),
    "tpch": TPCH,
    "standard": [query.name for query in standard(0)],
    "flights": FLIGHTS,
}
_ROUTED_QUERIES = {
    "workloads": _QUERIES["workloads"],
    "tpch": TPCH,
    **{suite: workloads.names(suite) for suite in workloads.AS_WRITTEN},
}
_TIMES = {
    "SQLite": ("stock", "warm"),
    "DuckDB, warm": ("duckdb", "warm"),
    "gpusort, warm": ("auto", "warm"),
    "CPU only": ("cpu", "warm"),
    "GPU only": ("gpu", "warm"),
    "gpusort, expressions cached": ("auto", "cached"),
    "DuckDB, cold": ("duckdb", "cold"),
    "DuckDB on SQLite's file": ("scanner", "cold"),
    "gpusort, cold": ("auto", "cold"),
}
# Each column's peer, and its mode.
_MEANS = {
    "warm, over SQLite": ("stock", "warm"),
    "warm, over DuckDB": ("duckdb", "warm"),
    "cold, over SQLite": ("stock", "cold"),
    "cold, over DuckDB": ("duckdb", "cold"),
    "cold, over DuckDB on SQLite's file": ("scanner", "cold"),
}
_ROUTED_MODES = {"first": "cold", "repeated": "warm", "repeated, expressions cached": "cached"}


def _sizes(results: Results, *suites: str) -> Iterator[tuple[str, int, str]]:
    for suite in suites:
        for rows, size in results.suite_sizes(suite).items():
            yield suite, rows, size


def _summary(machines: Sequence[Results]) -> str:
    lines = []
    for suite in _QUERIES:
        for results in machines:
            for _, rows, size in _sizes(results, suite):
                line = [f"{HEADINGS[suite]}, {size}", results.name]
                for peer, mode in _MEANS.values():
                    found = (results.compare(rows, one, peer, mode) for one in _QUERIES[suite])
                    line.append(mean_speedup(list(filter(None, found)), len(_QUERIES[suite])))
                lines += [line] if any(line[2:]) else []
    return markdown(["Suite", "Machine", *_MEANS], lines, 2)


def _queries(suite: str, results: Results, rows: int) -> Table:
    table = Table(results.suite_sizes(suite)[rows], ["Query", "Work"], list(_TIMES))
    for query in results.measured(rows, _QUERIES[suite]):
        ours = results.find(rows, query, "auto")
        table.rows[query, "" if suite == "workloads" else title(query)] = [
            time_of(
                results.beside(ours, rows, query, engine, mode)
                if engine in PEERS
                else results.find(rows, query, engine, mode)
            )
            for engine, mode in _TIMES.values()
        ]
    return table


def _routed(suite: str, results: Results, rows: int) -> Table:
    table = Table(results.suite_sizes(suite)[rows], ["Query"], ["SQLite", *_ROUTED_MODES])
    queries = [
        query for query in _ROUTED_QUERIES[suite] if results.find(rows, query, ROUTED, "cold")
    ]
    for query in queries:
        table.rows[query,] = [time_of(results.find(rows, query, "stock"))]
        for mode in _ROUTED_MODES.values():
            found = results.compare(rows, query, "stock", mode, ROUTED)
            table.rows[query,].append(
                speedup_of(found) or time_of(results.find(rows, query, ROUTED, mode))
            )
    first, repeated = (
        [one for one in results.routed(mode, suite) if one.ours.rows == rows]
        for mode in ("cold", "warm")
    )
    means = [mean_speedup(found, len(_ROUTED_QUERIES[suite])) for found in (first, repeated)]
    table.rows["Geometric mean",] = ["", *means, ""]
    return table


def _section(
    heading: str, machines: Sequence[Results], suite: str, make: Callable[[Results, int], Table]
) -> list[str]:
    text = joined([(one.name, make(one, n)) for one in machines for n in one.suite_sizes(suite)])
    return [f"### {heading}", text] if text else []


def _conditions(results: Results) -> str:
    def all_of(key: str) -> str:
        return ", ".join(sorted({run[key] for run in results.runs if run.get(key)})) or "skipped"

    text = (
        f"- **{results.name}**: {results.machine}, on {all_of('date')}. "
        f"gpusort {all_of('gpusort')}; SQLite {all_of('sqlite')}; DuckDB {all_of('duckdb')}; "
        f"DuckDB on SQLite's file {all_of('scanner')}."
    )
    floors = [
        f"{_NAMES.get(engine, 'gpusort')} {time_of(figure)}"
        for engine in ("stock", "auto", "duckdb")
        if (figure := results.find(FLOOR_ROWS, FLOOR, engine))
    ]
    if floors:
        text += f"\n  The floor, a warm sum of {FLOOR_ROWS} rows: {', '.join(floors)}."
    for _, rows, _ in _sizes(results, "standard"):
        if idle := results.find(rows, "sort", "idle"):
            text += (
                f"\n  SQLite takes {time_of(idle)} to hand over {rows:,} rows that cost nothing."
            )
    checks = Counter(
        _NAMES.get(figure.checked, "itself") if figure.checked else "nothing"
        for figure in results.figures.values()
        if figure.engine in (*BACKENDS, ROUTED) and figure.rows and figure.ms
    )
    if checks:
        against = ", ".join(f"{name} ({count})" for name, count in checks.most_common())
        text += f"\n  gpusort's answers were checked against {against}."
    return text


def _problems(machines: Sequence[Results]) -> list[str]:
    lines = [
        f"- {results.name}, {figure.query}, {figure.engine}, {figure.mode}: `{problem}`"
        for results in machines
        for figure in results.figures.values()
        if (problem := figure.error or figure.unable)
    ]
    return ["### What gave no answer, or a wrong one", "\n".join(lines)] if lines else []


def scaling(results: Results) -> str:
    """What the chart of time against rows shows."""
    engines = (*_NAMES, *BACKENDS)
    lines = [
        [query, mode, f"{rows:,}", *(time_of(results.find(rows, query, e, mode)) for e in engines)]
        for mode in ("warm", "cold")
        for query in SCALING
        for rows in results.sizes(query)
    ]
    table = markdown(["Query", "Mode", "Rows", *(_NAMES.get(e, e) for e in engines)], lines, 2)
    return f"### {HEADINGS['scaling']}\n\n{table}" if results.has_scaling else ""


def _scripted_goals(results: Results, suite: Scripted) -> Iterator[goals.Verdict]:
    """A suite that broke off meets nothing, since some figures may be an earlier run's."""
    for rows in results.suite_sizes(suite.name):
        for verdict in suite.goals(results, rows):
            broke_off = results.broke_off(suite.name, rows)
            yield replace(verdict, value=FAILED) if broke_off else verdict


def judge_all(results: Results) -> Iterator[goals.Verdict]:
    yield from goals.judge(results)
    yield from router_goals.judge(results)
    for suite in SCRIPTED:
        yield from _scripted_goals(results, suite)


def verdicts(results: Results, only: Sequence[goals.Verdict] | None = None) -> str:
    found = list(judge_all(results)) if only is None else only
    lines = [
        [v.subject, v.measure, v.outcome, number(v.value), "≥≤"[v.at_most] + " " + number(v.goal)]
        for v in found
    ]
    counts = Counter(verdict.outcome.strip("*") for verdict in found)
    return "\n\n".join(
        [
            f"### Goals {'with a GPU' if results.has_gpu else 'for two cores'} ({results.machine})",
            markdown(["Of", "Measure", "Outcome", "Found", "Goal"], lines, 3),
            ", ".join(f"{count} {outcome}" for outcome, count in sorted(counts.items()))
            + (
                ". The standard table's goals are set for ten million rows."
                if only is None
                else "."
            ),
        ]
    )


def _routed_sections(machines: Sequence[Results]) -> list[str]:
    parts = []
    for suite in _ROUTED_QUERIES:
        heading = f"{HEADINGS[suite]}, unchanged: speed over SQLite"
        parts += _section(heading, machines, suite, partial(_routed, suite))
    return parts


def figures(machines: Sequence[Results]) -> str:
    parts = ["\n".join(map(_conditions, machines)), *_routed_sections(machines)]
    if summary := _summary(machines):
        parts += ["### Through gpusort's tables: geometric means of its speed", summary]
    for suite in _QUERIES:
        parts += _section(HEADINGS[suite], machines, suite, partial(_queries, suite))
    for scripted in SCRIPTED:
        parts += _section(scripted.heading, machines, scripted.name, scripted.table)
    return "\n\n".join(parts + _problems(machines))


def everything(results: Results) -> str:
    """What `make bench` prints."""
    lost = losses.table([results])
    parts = [figures([results]), scaling(results), lost and f"### Losses\n\n{lost}"]
    return "\n\n".join(filter(None, [*parts, verdicts(results)]))


def of_the_router(results: Results) -> str:
    """What `make bench` prints with --router. It ends with every statement that missed a goal."""
    suite = unchanged.SUITE
    found = [*router_goals.judge(results), *_scripted_goals(results, suite)]
    misses = [
        [verdict.subject, verdict.measure.split(" (")[0], where, number(value) or "FAILED"]
        for verdict in found
        for where, value in verdict.misses
    ]
    parts = [
        *_routed_sections([results]),
        *_section(suite.heading, [results], suite.name, suite.table),
        *_problems([results]),
        verdicts(results, found),
    ]
    if misses:
        parts += ["### What missed", markdown(["Of", "Measure", "Statement", "Found"], misses, 3)]
    return "\n\n".join(parts)
