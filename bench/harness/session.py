"""The processes that run and time SQL. bench/runner/runner.c has the protocol."""

import json
import os
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from .answers import COMPARED_ROWS, Answer

_Self = TypeVar("_Self")


class RunError(Exception):
    """One measurement failed; the others can go on."""


class TimedOutError(RunError):
    def __init__(self, seconds: int) -> None:
        super().__init__("timed out")
        self.seconds = seconds


def _blob_or_reply(fields: dict[str, Any]) -> bytes | dict[str, Any]:
    return bytes.fromhex(fields["blob"]) if "blob" in fields else fields


class Child:
    """A process that answers each command with a line of JSON."""

    _timeout = 0  # the seconds after which it ends itself, if that is known

    def __init__(
        self, command: Sequence[object], environment: Mapping[str, str] | None = None
    ) -> None:
        self._process = subprocess.Popen(
            list(map(str, command)),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | dict(environment or {}),
            encoding="utf-8",
            errors="backslashreplace",
        )

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Ends the process, and raises RunError the first time it is seen to have ended badly."""
        if self._process.returncode is not None:
            return
        self._process.communicate()
        status = self._process.returncode
        if status == -signal.SIGALRM:
            raise TimedOutError(self._timeout)
        if status:
            cause = signal.strsignal(-status) if status < 0 else f"status {status}"
            raise RunError(f"the runner ended: {cause}")

    def _ask(self, verb: str, argument: object = "", sql: str = "") -> dict[str, Any]:
        assert self._process.stdin and self._process.stdout
        if self._process.returncode is not None:
            raise RunError("the runner has ended")
        with suppress(BrokenPipeError):  # the missing reply reports it
            self._process.stdin.write(f"{verb}\t{argument}\t{' '.join(sql.split())}\n")
            self._process.stdin.flush()
        line = self._process.stdout.readline()
        try:
            reply: dict[str, Any] = json.loads(line, object_hook=_blob_or_reply)
        except ValueError:
            self.close()
            raise RunError(f"unreadable reply: {line[:80]!r}") from None
        if "error" in reply:
            raise RunError(reply["error"])
        return reply

    def time(self, sql: str, seconds: float) -> list[float]:
        """Repeats for about `seconds`, at least once; returns each run's milliseconds."""
        return list(self._ask("time", seconds, sql)["samples"])

    def time_once(self, sql: str) -> float:
        return self.time(sql, 0)[0]

    def rows(self, sql: str) -> list[list[Any]]:
        return list(self._ask("answer", COMPARED_ROWS, sql)["rows"])


class Session(Child):
    """A runner, with its SQLite connection. `launcher` is a command to run it under."""

    def __init__(
        self,
        runner: Path,
        database: Path | str,
        backend: str = "auto",
        timeout: int = 0,
        launcher: Sequence[Path | str] = (),
        environment: Mapping[str, str] | None = None,
    ) -> None:
        self._timeout = timeout
        command = [*launcher, runner.resolve(), database, timeout]
        settings = {"GPUSORT_BACKEND": backend, "GPUSORT_ROUTE": "auto"}
        super().__init__(command, settings | dict(environment or {}))

    def connect(self) -> None:
        """What follows goes to a new connection in the same process."""
        self._ask("connect")

    def resident_bytes(self) -> int:
        """The process's memory, apart from mapped files."""
        pages = Path(f"/proc/{self._process.pid}/statm").read_text().split()
        return (int(pages[1]) - int(pages[2])) * os.sysconf("SC_PAGE_SIZE")

    def offered_bytes(self) -> int:
        """The part of that which the system may take whenever it runs short."""
        words = Path(f"/proc/{self._process.pid}/smaps_rollup").read_text().split()
        return int(words[words.index("LazyFree:") + 1]) * 1024

    def load(self, library: Path) -> float:
        """Returns the milliseconds taken."""
        return float(self._ask("load", library.resolve())["ms"])

    def cache_expressions(self, cached: bool) -> None:
        self.rows(f"SELECT gpu_config('cache_expressions', {int(cached)})")

    def answer(self, sql: str, kept_rows: int = COMPARED_ROWS) -> tuple[float, Answer]:
        """Runs once; returns the milliseconds taken and the answer."""
        reply = self._ask("answer", kept_rows, sql)
        return reply["ms"], Answer(reply["count"], reply["rows"], reply["hash"])

    def bind(self, value: int) -> None:
        """Sets ?1 for what follows."""
        self._ask("bind", value)

    def bind_all(self, values: Sequence[int | float | str]) -> None:
        """Sets every parameter for what follows."""
        self.bind(0)
        for value in values:
            self._ask("also", type(value).__name__, str(value))

    def read_at_most(self, rows: int) -> None:
        """What follows reads only so many rows of each statement; 0 for all."""
        self._ask("read", rows)

    def loop(self, sql: str, count: int, *, kept: bool) -> float:
        """Runs two statements in turn, with ?1 counting up; returns the milliseconds taken."""
        return float(self._ask("kept" if kept else "loop", count, sql)["ms"])

    def repeat(self, verb: str, sql: str, count: int) -> tuple[float, Answer]:
        """Has the runner loop, vary or reopen; returns the milliseconds, and all rows' answer."""
        reply = self._ask(verb, count, sql)
        return reply["ms"], Answer(reply["count"], [], reply["hash"])

    def pause(self, seconds: float) -> None:
        """Stops the process for a while, as a shell's job control or a debugger does."""
        self._process.send_signal(signal.SIGSTOP)
        try:
            time.sleep(seconds)
        finally:
            self._process.send_signal(signal.SIGCONT)

    def export(self, sql: str, path: Path) -> None:
        self._ask("export", path, sql)
