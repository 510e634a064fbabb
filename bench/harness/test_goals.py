"""No goal may read "met" when a run that it covers failed, was stopped or is missing.

A goal covers a figure if making that figure terrible misses the goal. The recorded results supply
the figures, with made-up ones for a router that meets all its goals.
"""

import tempfile
import unittest
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from . import quick, unchanged, workloads
from .results import BACKENDS, FORCED, HIDDEN, ROUTED, SETTLING, Figure, Results, append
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


_ROWS = 1000


def _of(figures: Iterable[Figure], *suites: str) -> Results:
    run = {"gpu": None, "rows": dict.fromkeys(suites, _ROWS)}
    return Results([run], {(one.rows, one.query, one.engine, one.mode): one for one in figures})


def _timed(suite: str, name: str, stock_ms: float, ms: float) -> Iterator[Figure]:
    for mode in ("cold", SETTLING, "warm"):
        yield Figure(suite, _ROWS, name, "stock", mode, stock_ms)
        yield Figure(suite, _ROWS, name, ROUTED, mode, ms, place=1 if mode == "warm" else None)


def _good_router() -> Results:
    """Every third statement is quick, and the rest gain."""
    figures: list[Figure] = []
    suites = {
        "reports": workloads.names("reports"),
        "unchanged": [*unchanged.TIMED["warm"], *workloads.names("unchanged")],
    }
    for suite, names in suites.items():
        for number, name in enumerate(names):
            figures += _timed(suite, name, *((200, 10) if number % 3 else (0.01, 0.01)))
    for name in quick.PROGRAMS:
        figures += _timed("unchanged", name, 0.01, 0.01)
    return _of(figures, *suites)


def _misses(figures: Iterable[Figure]) -> list[str]:
    """The first words of each goal that some statement missed."""
    found = judge_all(_of(figures, "reports"))
    return [one.measure.split(", time")[0].split("'")[0] for one in found if one.misses]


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
        for results in (*_recorded(), _good_router()):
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

    def test_a_statement_has_the_bound_of_its_time_in_stock(self) -> None:
        wrong_guess = "first, where the kernels are the wrong guess"
        later = ["next few, less one load", "repeated"]
        for name, stock_ms, ms, missed in (
            ("tag_counts", 0.01, 0.0129, []),
            ("tag_counts", 0.01, 0.0131, ["quick"]),
            ("tag_counts", 0.01, 0.0431, ["quick, first", "quick"]),
            ("tag_counts", 10, 11.04, []),
            ("tag_counts", 10, 14.4, later),
            ("tag_counts", 10, 14.6, ["first", *later]),
            ("either_party_in_a_tenant", 10, 24.9, later),
            ("either_party_in_a_tenant", 10, 25.1, [wrong_guess, *later]),
        ):
            self.assertEqual(_misses(_timed("reports", name, stock_ms, ms)), missed, (name, ms))

    def test_routing_is_due_by_the_third_run_or_once_the_load_is_paid_for(self) -> None:
        for forced_cold_ms, forced_ms, backend, place, is_late in (
            (5, 3, "cpu", 3, False),
            (5, 3, "cpu", 4, True),
            (53, 3, "cpu", 6, False),
            (53, 3, "cpu", 7, True),
            (5, 4, "cpu", None, False),
            (5, 3, "sqlite", None, False),
        ):
            routed = Figure("reports", _ROWS, "tag_counts", ROUTED, "warm", 10, place=place)
            forced = replace(routed, engine=FORCED, ms=forced_ms, backend=backend, place=None)
            figures = [*_timed("reports", "tag_counts", 10, 10), routed, forced]
            figures.append(replace(forced, mode="cold", ms=forced_cold_ms))
            self.assertEqual(_misses(figures), ["the first routed run"] * is_late, figures[-3:])

    def test_no_two_statements_share_a_name(self) -> None:
        names = workloads.names(*workloads.FOLDERS)
        self.assertEqual(sorted(names), sorted(set(names)))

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

    def test_a_speed_up_is_over_the_peer_of_its_own_run(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "results.jsonl")
            for times in ({"stock": 80, "auto": 2}, {"stock": 30, ROUTED: 3}, {"cpu": 6}):
                append(path, {"run": {"gpu": None, "rows": {}}})
                for engine, ms in times.items():
                    append(path, Figure("standard", _ROWS, "sum", engine, "warm", ms))
            results = Results.read(path)
        for engine, expected in (("auto", 40), (ROUTED, 10), ("cpu", 5)):
            self.assertEqual(results.speedup(_ROWS, "sum", "stock", "warm", engine), expected)
            found = results.compare(_ROWS, "sum", "stock", "warm", engine)
            self.assertEqual(found and found.speedup, expected)
