"""Times quick statements by the batch, under the gpusort command and through gpusort.connect.

It is a part of the unchanged suite. Each figure is the time of one statement.
"""

import sqlite3
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

from . import workloads
from .answers import Answer, difference
from .bench import Bench
from .goals import Verdict
from .results import ROUTED, Figure, Results
from .routed import in_turns
from .router_goals import OPENING, OPENING_IN_PYTHON, QUICK, QUICK_IN_PYTHON
from .session import RunError, Session

BATCH_MS = 4
FEWEST_BATCHES, MOST_BATCHES = 21, 201
RUNS_TO_SIZE_A_BATCH = 20


@dataclass(frozen=True)
class Program:
    title: str
    query: str  # one of those in bench/unchanged
    verb: str  # of the runner
    in_python: bool = False


def _in_python(program: Program) -> Program:
    return replace(program, title=f"{program.title}, in Python", in_python=True)


_SAME_TEXT = Program("six rows by rowid, with a parameter", "unchanged_six_rows", "loop")
_NEW_TEXT = Program("six rows by rowid, each a new text", "unchanged_six_rows", "vary")
_OPENING = Program("a connection opened for six rows", "unchanged_six_rows", "reopen")
PROGRAMS = {
    "unchanged_new_text": _NEW_TEXT,
    "unchanged_opening": _OPENING,
    "unchanged_python_same_text": _in_python(_SAME_TEXT),
    "unchanged_python_new_text": _in_python(_NEW_TEXT),
    "unchanged_python_opening": _in_python(_OPENING),
    "unchanged_python_ten_distinct": _in_python(
        Program("ten rows read from a SELECT DISTINCT", "unchanged_ten_distinct", "loop")
    ),
    "unchanged_python_never_reached": _in_python(
        Program("a table of WITH that is never reached", "unchanged_never_reached", "loop")
    ),
}


def _time(bench: Bench, rows: int, name: str, connect: Callable[..., Session]) -> None:
    program = PROGRAMS[name]
    query = next(one for one in workloads.queries("unchanged", rows) if one.name == program.query)
    path = bench.databases.plain(query, rows)
    with connect(path, 0) as stock, connect(path, bench.timeout, routed=True) as ours:
        sessions = {"stock": stock, ROUTED: ours}
        answers: dict[str, list[Answer]] = {engine: [] for engine in sessions}

        def batch(engine: str, count: int) -> float:
            ms, answer = sessions[engine].repeat(program.verb, query.stock, count)
            answers[engine].append(answer)
            return ms / count

        for session in sessions.values():
            session.read_at_most(query.rows_read)
        slower = max(batch(engine, RUNS_TO_SIZE_A_BATCH) for engine in sessions)
        sides = {one: partial(batch, one, max(1, int(BATCH_MS / slower))) for one in sessions}
        samples = in_turns(sides, bench.seconds, FEWEST_BATCHES, MOST_BATCHES)
    for found, expected in zip(answers[ROUTED], answers["stock"], strict=True):
        if problem := difference(found, expected, rounded=False):
            raise RunError(f"{name}: wrong answer beside stock: {problem}")
    for engine, checked in (("stock", None), (ROUTED, "stock")):
        figure = Figure("unchanged", rows, name, engine, "warm", checked=checked)
        bench.record(figure.timed(samples[engine]))


def run(bench: Bench, rows: int) -> None:
    can_load = hasattr(sqlite3.Connection, "enable_load_extension")
    if not can_load:
        bench.say("skipping gpusort.connect: this Python cannot load extensions")
    with bench.python_package() as package:
        for name, program in PROGRAMS.items():
            if not program.in_python:
                _time(bench, rows, name, bench.open)
            elif can_load:
                _time(bench, rows, name, partial(bench.open_in_python, package))


def goals(results: Results, subject: str, rows: int) -> Iterator[Verdict]:
    """The bound for a quick statement's new text stands apart from that for a repeated one."""
    bounds = {
        replace(QUICK, runs="quick, new text"): (False, False),
        QUICK_IN_PYTHON: (True, False),
        OPENING: (False, True),
        OPENING_IN_PYTHON: (True, True),
    }
    for bound, kind in bounds.items():
        names = [
            name for name, one in PROGRAMS.items() if (one.in_python, one.verb == "reopen") == kind
        ]
        yield bound.verdict(
            subject, {one: bound.share(results, rows, one, "warm") for one in names}
        )
