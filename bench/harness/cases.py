"""A query that is to be timed, and what timing it gives."""

from dataclasses import dataclass, field
from typing import Any

from .answers import Answer
from .queries import Query

Timing = tuple[str, str]  # an engine and a mode

# gpusort caches an expression once it has computed it repeatedly.
RUNS_TO_CACHE = 3


@dataclass
class Case:
    query: Query
    rows: int
    timings: set[Timing] = field(default_factory=set)


@dataclass
class Sampled:
    samples: list[float] = field(default_factory=list)
    answers: list[Answer] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)  # more fields of Figure

    def add(self, ms: float, answer: Answer) -> float:
        self.samples.append(ms)
        self.answers.append(answer)
        return ms
