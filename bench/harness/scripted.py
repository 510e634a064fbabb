"""A suite that runs a script of its own, where the others time a list of queries.

To add one, write a module with `SUITE = Scripted(...)`, and name it in suites.py. Its figures have
the suite's name as their table. The list of losses takes them in unasked: it sets each figure of
"auto" or ROUTED beside those of the rivals that have the same query, rows and mode.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from .bench import Bench
from .goals import Verdict
from .layout import Table
from .results import Results


@dataclass(frozen=True)
class Scripted:
    name: str  # in --suites
    heading: str
    # Each takes the value of --rows. `prepare` builds databases, beside the other suites'.
    prepare: Callable[[Bench, int], object]
    run: Callable[[Bench, int], None]
    table: Callable[[Results, int], Table]
    goals: Callable[[Results, int], Iterable[Verdict]]
