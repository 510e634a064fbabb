"""A runner process, which holds one SQLite connection. bench/runner/runner.c has the protocol."""

import json
import os
import signal
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Any

from .answers import Answer


class RunError(Exception):
    """One measurement failed; the others can go on."""


class Session:
    def __init__(
        self, runner: Path, database: Path | str, backend: str = "auto", timeout: int = 0
    ) -> None:
        self._process = subprocess.Popen(
            [runner.resolve(), database, str(timeout)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"GPUSORT_BACKEND": backend},
            encoding="utf-8",
            errors="backslashreplace",
        )

    def __enter__(self) -> "Session":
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
            raise RunError("timed out")
        if status:
            cause = signal.strsignal(-status) if status < 0 else f"status {status}"
            raise RunError(f"the runner ended: {cause}")

    def _ask(self, verb: str, argument: object = "", sql: str = "") -> dict[str, Any]:
        assert self._process.stdin and self._process.stdout
        with suppress(BrokenPipeError):  # the missing reply reports it
            print(
                verb,
                argument,
                " ".join(sql.split()),
                sep="\t",
                file=self._process.stdin,
                flush=True,
            )
        line = self._process.stdout.readline()
        try:
            reply: dict[str, Any] = json.loads(line)
        except ValueError:
            self.close()
            raise RunError(f"unreadable reply: {line[:80]!r}") from None
        if "error" in reply:
            raise RunError(reply["error"])
        return reply

    def load(self, library: Path) -> float:
        """Returns the milliseconds taken."""
        return float(self._ask("load", library.resolve())["ms"])

    def answer(self, sql: str) -> tuple[float, Answer]:
        """Runs once; returns the milliseconds taken and the answer."""
        reply = self._ask("answer", sql=sql)
        return reply["ms"], Answer(reply["count"], reply["rows"], reply["hash"])

    def time(self, sql: str, seconds: float) -> list[float]:
        """Repeats for about `seconds`, at least once; returns each run's milliseconds."""
        return list(self._ask("time", seconds, sql)["samples"])

    def rows(self, sql: str) -> list[list[Any]]:
        return list(self._ask("answer", sql=sql)["rows"])

    def export(self, sql: str, path: Path) -> None:
        self._ask("export", path, sql)
