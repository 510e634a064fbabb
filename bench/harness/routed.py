"""What the suites share that time unchanged SQL in turns with the same SQL without gpusort."""

import time
from collections.abc import Callable, Mapping

from .session import Session

# A query that takes stock SQLite this long is run there once, and that time serves everywhere.
LONG_MS = 1000
FEWEST_TURNS = 3
MOST_FIRST_RUNS = 7
MOST_REPEATS = 101
# A routed query may first have to earn its load.
RUNS_TO_SETTLE = 5
_CUDA_SECONDS = 3
_BEFORE_CUDA = ("CUDA has not started", "CUDA is starting")


def in_turns(
    sides: Mapping[str, Callable[[], float]], seconds: float, fewest: int, most: int
) -> dict[str, list[float]]:
    """Runs every side equally often, for about `seconds` each. Who goes first alternates."""
    samples: dict[str, list[float]] = {side: [] for side in sides}
    end = time.monotonic() + seconds * len(sides)
    for turn in range(most):
        if turn >= fewest and time.monotonic() > end:
            break
        for side in list(sides)[:: -1 if turn % 2 else 1]:
            samples[side].append(sides[side]())
    return samples


def last_run(session: Session) -> tuple[str, str]:
    """Where the last query ran, and why. One that SQLite ends quickly may leave no record."""
    found = session.rows(
        """SELECT backend, reason FROM gpu_stats WHERE name NOT LIKE '%gpu_stats%'
           ORDER BY id DESC LIMIT 1"""
    )
    return (found[0][0], found[0][1] or "") if found else ("sqlite", "")


def wait_for_cuda(session: Session, sql: str) -> None:
    """Repeats a routed query until it has had the chance to start CUDA."""
    end = time.monotonic() + _CUDA_SECONDS
    while last_run(session)[1].startswith(_BEFORE_CUDA) and time.monotonic() < end:
        session.time_once(sql)


def settle(session: Session, sql: str) -> None:
    """Repeats a routed query until it has had the chance to load its columns and start CUDA."""
    for _ in range(RUNS_TO_SETTLE):
        session.time_once(sql)
    wait_for_cuda(session, sql)
