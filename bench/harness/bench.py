"""What every suite works with: the databases, the options, and the file of results."""

import sys
import time
from dataclasses import dataclass, field
from pathlib import Path

from . import results
from .databases import Databases
from .layout import mebibytes, time_of
from .results import Figure
from .session import Session


@dataclass
class Bench:
    databases: Databases
    library: Path
    output: Path
    seconds: float  # for repeating each measurement
    timeout: int  # seconds, for gpusort
    stock_timeout: int  # and for the peers
    failures: int = 0
    _start: float = field(default_factory=time.monotonic)

    def say(self, message: str) -> None:
        print(f"[{time.monotonic() - self._start:5.1f} s] {message}", file=sys.stderr, flush=True)

    def record(self, figure: Figure) -> None:
        results.append(self.output, figure)
        self.failures += figure.error is not None
        outcome = time_of(figure) + mebibytes(figure.resident_bytes)
        if figure.memory_ratio:
            outcome = f"{figure.memory_ratio} x the memory"
        if figure.place:
            outcome = f"query {figure.place}"
        if problem := figure.error or figure.unable:
            outcome += f": {problem}"
        self.say(f"{figure.query:32}{figure.rows:>11,} {figure.engine:7} {figure.mode:6} {outcome}")

    def open(
        self, path: Path, timeout: int, *, routed: bool = False, hides_gpu: bool = False
    ) -> Session:
        """A process that has started by now. A routed one caches no expressions."""
        command = self.library.resolve().parent / "bin" / "gpusort"
        launcher = [str(command), "--allow-control", "--set", "cache_expressions=0"]
        environment = {"CUDA_VISIBLE_DEVICES": ""} if hides_gpu else None
        session = Session(
            self.databases.runner, path, "auto", timeout, launcher if routed else (), environment
        )
        session.bind(0)
        return session
