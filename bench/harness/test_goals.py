"""No goal may read "met" when a run that it covers failed, was stopped or is missing.

A goal covers a figure if making that figure terrible misses the goal. The recorded results supply
the figures.
"""

import tempfile
import unittest
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from .results import BACKENDS, HIDDEN, ROUTED, Figure, Results, append
from .tables import judge_all

_NUMBERS = (
    "ms",
    "peak_bytes",
    "host_bytes",
    "device_bytes",
    "memory_ratio",
    "resident_bytes",
    "place",
)


def _recorded() -> Iterator[Results]:
    return map(Results.read, sorted(Path(__file__).parents[1].glob("results/*.jsonl")))


def _met(results: Results) -> list[tuple[str, str]]:
    """What is in brackets names the worst case, which may change."""
    found = judge_all(results)
    return [(one.subject, one.measure.split(" (")[0]) for one in found if one.outcome == "met"]


def _met_with(results: Results, old: Figure, new: Figure | None) -> list[tuple[str, str]]:
    key = old.rows, old.query, old.engine, old.mode
    figures = dict(results.figures)
    if new:
        figures[key] = new
    else:
        del figures[key]
    return _met(Results(results.runs, figures))


class Goals(unittest.TestCase):
    def test_a_goal_is_not_met_without_every_run_that_it_covers(self) -> None:
        covered = 0
        for results in _recorded():
            met = _met(results)
            for figure in results.figures.values():
                if figure.engine not in ("auto", ROUTED, HIDDEN) or figure.mode == "cached":
                    continue
                numbers: dict[str, Any] = {name: 1e30 for name in _NUMBERS if getattr(figure, name)}
                still_met = _met_with(results, figure, replace(figure, **numbers))
                covering = {goal for goal in met if met.count(goal) > still_met.count(goal)}
                covered += bool(covering)
                bare = Figure(figure.table, figure.rows, figure.query, figure.engine, figure.mode)
                for bad in (replace(bare, error="timed out"), replace(bare, over_ms=1e-9), None):
                    found = _met_with(results, figure, bad) if covering else []
                    for goal in covering:
                        self.assertLess(found.count(goal), met.count(goal), (goal, figure, bad))
        self.assertGreater(covered, 300)

    def test_a_failed_backend_is_not_taken_for_the_slower_one(self) -> None:
        goal = ("sum", "warm, time over the better backend")
        figures = [
            Figure("standard", rows, "sum", one, "warm", 1) for rows in (1, 2) for one in BACKENDS
        ]
        results = Results(
            [{"gpu": "any", "rows": {}}],
            {(one.rows, one.query, one.engine, one.mode): one for one in figures},
        )
        self.assertIn(goal, _met(results))
        for figure in figures:
            self.assertNotIn(goal, _met_with(results, figure, replace(figure, ms=None, error="no")))

    def test_a_suite_that_broke_off_meets_nothing_until_it_is_run_again(self) -> None:
        rows = 10**7
        run = {"run": {"gpu": "any", "rows": {"live": rows}}}
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "results.jsonl")
            for record in (run, Figure("live", rows, "live_append", "auto", "warm", 1), run):
                append(path, record)
            append(path, Figure("live", rows, "live", "auto", "warm", error="timed out"))
            self.assertEqual(_met(Results.read(path)), [])
            append(path, run)
            self.assertEqual(_met(Results.read(path)), [("live_append", "ms")])
