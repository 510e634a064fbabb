"""What a query returned, and whether two engines agree on it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

Value = int | float | str | None

# Stock's and DuckDB's REAL sums round at every addition; ours round once.
TOLERANCE = 1e-9


@dataclass(frozen=True)
class Answer:
    count: int
    rows: Sequence[Sequence[Value]]  # the first ones
    hash: int | None = None  # of all rows; DuckDB gives none


def _same(left: Value, right: Value, tolerance: float) -> bool:
    if isinstance(left, float) and isinstance(right, float):
        return math.isclose(left, right, rel_tol=tolerance)
    return type(left) is type(right) and left == right


def difference(found: Answer, expected: Answer, *, rounded: bool) -> str | None:
    """Says how the answers differ, if they do. With `rounded`, REALs need only be close."""
    if found.count != expected.count:
        return f"{found.count} rows, not {expected.count}"
    tolerance = TOLERANCE if rounded else 0.0
    for number, (left, right) in enumerate(zip(found.rows, expected.rows, strict=False), 1):
        if len(left) != len(right) or not all(
            _same(a, b, tolerance) for a, b in zip(left, right, strict=True)
        ):
            return f"row {number} is {list(left)}, not {list(right)}"
    if rounded and len(found.rows) < found.count:
        return "too many rows to compare within a tolerance"
    if not rounded and None not in (found.hash, expected.hash) and found.hash != expected.hash:
        return f"a row differs after the first {len(found.rows)}"
    return None
