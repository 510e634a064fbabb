"""Checks each engine's answer to a query against those that other engines gave."""

from collections.abc import Callable
from dataclasses import dataclass, field

from . import halves
from .answers import Answer, difference, settle_ties
from .halves import Halves
from .queries import Query
from .session import RunError


@dataclass
class References:
    """For one query at one size."""

    _answers: dict[str, Answer] = field(default_factory=dict)  # by engine
    _halves: Halves | None = None

    def _difference(
        self, query: Query, found: Answer, expected: Answer, find_halves: Callable[[], Halves]
    ) -> str | None:
        problem = difference(found, expected, rounded=query.rounded)
        if not (problem and query.workload and halves.may_occur(query.stock)):
            return problem
        self._halves = self._halves or find_halves()
        settle = self._halves.rounded_down
        return difference(settle(found), settle(expected), rounded=query.rounded)

    def check(
        self, query: Query, engine: str, answer: Answer, find_halves: Callable[[], Halves]
    ) -> str | None:
        """Returns the first other engine that answered, or raises RunError if one disagrees.

        The answers kept are the first, and the first with a hash. The scanner's never is.
        """
        if query.is_random:
            answer = Answer(answer.count, [])
        if query.sorted_by_sum is not None:
            answer = settle_ties(answer, query.sorted_by_sum)
        for name, expected in self._answers.items():
            if problem := self._difference(query, answer, expected, find_halves):
                raise RunError(f"wrong answer beside {name}: {problem}")
        if engine != "scanner" and all(kept.hash is None for kept in self._answers.values()):
            self._answers.setdefault(engine, answer)
        return next((name for name in self._answers if name != engine), None)
