"""Numbers and tables as Markdown, padded so that they also read well in a terminal."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import geometric_mean

from .results import Comparison, Figure, failed

# With more columns of figures than this, machines get a row each, and are not set side by side.
_WIDEST = 10


def number(value: float | None, unit: str = "") -> str:
    """Three significant digits, or all of the whole part."""
    if value is None or failed(value):
        return ""
    return (f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}") + unit


def duration(ms: float | None) -> str:
    if ms is None:
        return ""
    if ms < 1:
        return number(ms * 1e3, " µs")
    return number(ms, " ms") if ms < 1000 else number(ms / 1e3, " s")


def mebibytes(count: int | None) -> str:
    return "" if count is None else number(count / 2**20, " MiB")


def time_of(figure: Figure | None) -> str:
    if figure is None:
        return ""
    if figure.error or figure.unable:
        return "FAILED" if figure.error else "cannot"
    return f"> {duration(figure.over_ms)}" if figure.over_ms else duration(figure.ms)


def speedup_of(found: Comparison | None) -> str:
    if found is None:
        return ""
    return "unknown" if found.undecided else "> " * found.at_least + number(found.speedup, " x")


def mean_speedup(found: Sequence[Comparison], wanted: int) -> str:
    """The geometric mean. It says so if it is a bound or a guess, or if queries are missing."""
    if not found:
        return ""
    sign = "> " * any(one.at_least for one in found)
    if any(one.undecided for one in found):
        sign = "~ "
    mean = number(geometric_mean(one.speedup for one in found), " x")
    return sign + mean + (f" (of {len(found)})" if len(found) < wanted else "")


def markdown(header: Sequence[str], rows: Sequence[Sequence[str]], text_columns: int) -> str:
    """Leaves out the columns that are empty. Those after the text are aligned right."""
    columns = []
    for index, cells in enumerate(zip(header, *rows, strict=True)):
        if any(cells[1:]):
            width, is_text = min(max(3, *map(len, cells)), 60), index < text_columns
            padded = [cell.ljust(width) if is_text else cell.rjust(width) for cell in cells]
            columns.append([padded[0], "-" * (width - 1) + ("-" if is_text else ":"), *padded[1:]])
    return "\n".join(f"| {' | '.join(line)} |" for line in zip(*columns, strict=True))


@dataclass
class Table:
    """One suite's figures, from one machine at one size."""

    size: str  # such as "1,000,000 rows"
    names: Sequence[str]  # the headings of the columns that say what a row is
    header: Sequence[str]  # and of those with figures
    rows: dict[tuple[str, ...], list[str]] = field(default_factory=dict)


def joined(tables: Sequence[tuple[str, Table]]) -> str:
    """One table from those of several machines and sizes, each with its machine's name."""
    tables = [(name, table) for name, table in tables if any(map(any, table.rows.values()))]
    if not tables:
        return ""
    counts = Counter(name for name, _ in tables)
    parts = {name if counts[name] == 1 else f"{name}, {one.size}": one for name, one in tables}
    sizes = "; ".join(f"{name}: {table.size}" for name, table in tables) + "."
    names, header = tables[0][1].names, tables[0][1].header
    fullest_first = sorted(parts.values(), key=lambda table: -len(table.rows))
    keys = dict.fromkeys(key for table in fullest_first for key in table.rows)
    lines = []
    if len(parts) == 1 or len(parts) * len(header) <= _WIDEST:
        for key in keys:
            cells = (table.rows.get(key, [""] * len(header)) for table in parts.values())
            lines.append([*key, *(cell for some in cells for cell in some)])
        if len(parts) > 1:
            header = [f"{part}: {heading}" for part in parts for heading in header]
    else:
        for key in keys:
            found = [(part, one.rows[key]) for part, one in parts.items() if key in one.rows]
            for index, (part, some) in enumerate(found):
                lines.append([*(("",) * len(key) if index else key), part, *some])
        names = [*names, "Machine"]
    return f"{sizes}\n\n{markdown([*names, *header], lines, len(names))}"
