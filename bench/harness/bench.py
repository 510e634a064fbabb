"""What every suite works with: the databases, the options, and the file of results."""

import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from . import results
from .databases import Databases
from .layout import mebibytes, time_of
from .results import Figure
from .session import Session

ROOT = Path(__file__).resolve().parents[2]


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
            outcome += ", " * bool(outcome) + f"from run {figure.place}"
        if problem := figure.error or figure.unable:
            outcome += f": {problem}"
        self.say(f"{figure.query:40}{figure.rows:>11,} {figure.engine:7} {figure.mode:8} {outcome}")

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

    @contextmanager
    def python_package(self) -> Iterator[Path]:
        """A folder from which Python imports gpusort, with the library that is being timed."""
        with tempfile.TemporaryDirectory() as folder:
            package = Path(folder, "gpusort")
            package.mkdir()
            for module in ROOT.glob("ext/python/gpusort/*.py"):
                shutil.copy(module, package)
            shutil.copy(self.library, package / "gpusort.so")
            yield Path(folder)

    def open_in_python(
        self, package: Path, path: Path, timeout: int, *, routed: bool = False
    ) -> Session:
        """Like `open`, with sqlite3.connect or gpusort.connect in place of the command."""
        environment = {"BENCH_PACKAGE": str(package) if routed else ""}
        runner = ROOT / "bench/runner/runner.py"
        return Session(runner, path, "auto", timeout, [sys.executable], environment)
