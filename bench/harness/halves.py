"""Compares answers that hold round() of a sum or a mean.

When such a value lies on a half, its last bit decides which way it is rounded, and two right
engines differ by a whole step. Allowing a step everywhere would hide wrong answers. So the query is
run again with each argument of round() nudged down, and then up, by the tolerance for sums. Only
where those two runs differ may an engine give either of their values.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from .answers import TOLERANCE, Answer, Value

_ROUND = re.compile(r"\bround\((.*?), (\d+)\)")


def may_occur(sql: str) -> bool:
    return _ROUND.search(sql) is not None


@dataclass(frozen=True)
class Halves:
    # The two roundings of each value on a half, by its row's first value and its column.
    choices: dict[tuple[Value, int], tuple[Value, Value]]

    @staticmethod
    def find(sql: str, run: Callable[[str], Answer]) -> "Halves":
        """The query's first column must tell its rows apart."""
        down, up = (
            {row[0]: row for row in run(_ROUND.sub(rf"round((\1) * {factor:.17e}, \2)", sql)).rows}
            for factor in (1 - TOLERANCE, 1 + TOLERANCE)
        )
        return Halves(
            {
                (key, column): (low, high)
                for key in down.keys() & up.keys()
                for column, (low, high) in enumerate(zip(down[key], up[key], strict=True))
                if low != high
            }
        )

    def rounded_down(self, answer: Answer) -> Answer:
        def settle(key: Value, column: int, value: Value) -> Value:
            low, high = self.choices.get((key, column), (value, value))
            return low if value == high else value

        rows = [[settle(row[0], *cell) for cell in enumerate(row)] for row in answer.rows]
        return replace(answer, rows=rows)
