"""Every comparison in which a rival was faster than gpusort, or may have been."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from .layout import markdown, number
from .queries import FLOOR
from .results import RIVALS, ROUTED, Comparison, Figure, Results
from .suites import HEADINGS

_OURS = {
    (ROUTED, "cold"): "unchanged, first",
    (ROUTED, "warm"): "unchanged, repeated",
    ("auto", "cold"): "cold",
    ("auto", "warm"): "warm",
}
_RIVALS = {
    "stock": "SQLite",
    "index": "SQLite, indexed",
    "duckdb": "DuckDB",
    "scanner": "DuckDB on SQLite's file",
}


def _suite(results: Results, figure: Figure) -> tuple[str, str]:
    """The suite that a figure belongs to, and its size."""
    suite = "standard" if figure.table == "text" else figure.table
    size = results.suite_sizes(suite).get(figure.rows)
    return (suite, size) if size else ("scaling", "")


def _lines(results: Results) -> Iterator[list[str]]:
    groups: dict[tuple[str, str, str, str], list[Comparison]] = defaultdict(list)
    for (engine, mode), ours in _OURS.items():
        for rival in RIVALS:
            for figure in results.figures.values():
                if (figure.engine, figure.mode) != (engine, mode) or figure.query == FLOOR:
                    continue
                if found := results.compare(figure.rows, figure.query, rival, mode, engine):
                    groups[(*_suite(results, figure), ours, _RIVALS[rival])].append(found)
    order = list(HEADINGS)
    for key in sorted(groups, key=lambda key: (order.index(key[0]), key[1])):
        suite, size, ours, rival = key
        lost = [one for one in groups[key] if one.ours.ms is None or one.speedup < 1]
        named = []
        for one in sorted(lost, key=lambda one: one.speedup):
            name = one.ours.query + ("" if size else f" at {one.ours.rows:,}")
            factor = "> " * (one.ours.ms is None) + number(1 / one.speedup)
            named.append(f"{name} ({'both stopped' if one.undecided else factor})")
        if lost:
            where = ", ".join(filter(None, (HEADINGS[suite], size)))
            count = f"{len(lost)} of {len(groups[key])}"
            yield [results.name, where, ours, rival, count, ", ".join(named)]


def table(machines: Sequence[Results]) -> str:
    header = ["Machine", "Suite", "gpusort", "Against", "Lost", "Queries (times as long)"]
    return markdown(header, [line for one in machines for line in _lines(one)], len(header))
