"""What a query returned, and whether two engines agree on it."""

import math
import struct
from collections.abc import Sequence
from dataclasses import dataclass, replace

Value = int | float | str | bytes | None

# Stock's and DuckDB's REAL sums round at every addition; ours round once.
TOLERANCE = 1e-9
# Unless a query asks for more. The rest are compared by their hash.
COMPARED_ROWS = 2000
COMPARED_COLUMNS = 16  # the runner's KEPT_COLUMNS

_WORD = 2**64 - 1


@dataclass(frozen=True)
class Answer:
    count: int
    rows: Sequence[Sequence[Value]]  # the first ones
    hash: int | None = None  # of all rows; DuckDB's answers may have none

    @staticmethod
    def of(rows: Sequence[Sequence[Value]], kept_rows: int) -> "Answer":
        """Keeps what the runner would, and hashes the rows if that leaves anything out."""
        kept = [row[:COMPARED_COLUMNS] for row in rows[:kept_rows]]
        return Answer(len(rows), kept, None if kept == rows else _hash(rows))


def _type_and_bits(value: Value) -> tuple[int, int]:
    """The type has SQLite's number."""
    if value is None:
        return 5, 0
    if isinstance(value, int):
        return 1, value & _WORD
    if isinstance(value, float):
        return 2, int.from_bytes(struct.pack("<d", value), "little")
    bits = 0
    for byte in value.encode() if isinstance(value, str) else value:
        bits = (bits + byte + 1) * 0x100000001B3 & _WORD
    return (3 if isinstance(value, str) else 4), bits


def _hash(rows: Sequence[Sequence[Value]]) -> int:
    """The twin of digest_row in runner.c."""
    word = 0
    for row in rows:
        for kind, bits in map(_type_and_bits, row):
            word ^= bits
            word = (word ^ word >> 30) * 0xBF58476D1CE4E5B9 & _WORD
            word = (word ^ word >> 27) * 0x94D049BB133111EB & _WORD
            word = ((word ^ word >> 31) + kind) & _WORD
    return word


def _same(left: Value, right: Value, tolerance: float) -> bool:
    if isinstance(left, float) and isinstance(right, float):
        return math.isclose(left, right, rel_tol=tolerance)
    return type(left) is type(right) and left == right


def settle_ties(answer: Answer, column: int) -> Answer:
    """Puts rows that tie on a column, but for rounding, in the order of their first values."""
    runs: list[list[Sequence[Value]]] = []
    for row in answer.rows:
        if not runs or not _same(runs[-1][-1][column], row[column], TOLERANCE / 1000):
            runs.append([])
        runs[-1].append(row)
    rows = [row for run in runs for row in sorted(run, key=lambda row: str(row[0]))]
    return replace(answer, rows=rows)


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
        return f"a value differs beyond row {len(found.rows)} or column {COMPARED_COLUMNS}"
    return None
