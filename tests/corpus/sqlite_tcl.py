"""Runs SQLite's own TCL tests as they are, under the gpusort command, and with every statement
routed that can be. A test that passes only in the first way must be listed in sqlite_tcl.toml.

    sqlite_tcl.py FOLDER COMMAND [FILE ...]

FOLDER is from build-testfixture. With no files, it runs all that the list names.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any
from uuid import uuid4

import tomllib

SECONDS_A_FILE = 300
CONFIG: dict[str, Any] = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())
MISMATCH = re.compile(r"^! (.+?) expected: \[(.*?)\]\n! \1 got: +\[(.*?)\]$", re.M | re.S)


@dataclass
class Outcome:
    """Of one file in one way."""

    passed: set[str] = field(default_factory=set)
    mismatches: dict[str, tuple[str, str]] = field(default_factory=dict)  # expected, and got
    finished: bool = False
    kernel_runs: int = 0
    ending: str = ""


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """vtabH.test leaves out some tests if the name has an underscore, as mkdtemp's may."""
    path = Path(tempfile.gettempdir(), f"gpusort-{uuid4().hex}")
    path.mkdir(mode=0o700)
    try:
        yield path
    finally:
        shutil.rmtree(path)


def run(folder: Path, launcher: list[str], route: str, file: Path) -> Outcome:
    with scratch_folder() as scratch:
        done = subprocess.run(
            [
                "timeout",
                str(SECONDS_A_FILE),
                *launcher,
                folder / "testfixture",
                file,
                "--maxerror=99999",
            ],
            cwd=scratch,
            env={**os.environ, "GPUSORT_ROUTE": route},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            check=False,
        )
    output = done.stdout.decode(errors="replace")
    runs = re.search(r"^gpusort: (\d+) runs? in the kernels", output, re.M)
    return Outcome(
        set(re.findall(r"^(.+?)\.\.\. Ok$", output, re.M)),
        {name: (expected, got) for name, expected, got in MISMATCH.findall(output)},
        done.returncode in (0, 1),
        int(runs[1]) if runs else 0,
        f"status {done.returncode}: {output.partition('gpusort: ')[0][-300:]}",
    )


def excuse(name: str, mismatch: tuple[str, str] | None) -> str | None:
    """The reason under which the failure is listed, if it is of the form that the reason allows."""
    for kind in CONFIG["differences"]:
        if not any(fnmatchcase(name, pattern) for pattern in kind["tests"].split()):
            continue
        if "ignore" not in kind:
            return str(kind["reason"])
        words = [re.sub(kind["ignore"], "", text).split() for text in mismatch or ()]
        if mismatch and words[0] == words[1]:
            return str(kind["reason"])
    return None


@dataclass
class Tally:
    passed: int = 0
    kernel_runs: int = 0
    excused: Counter[str] = field(default_factory=Counter)
    faults: list[str] = field(default_factory=list)

    def add(self, file: Path, stock: Outcome, ours: Outcome) -> None:
        self.passed += len(ours.passed)
        self.kernel_runs += ours.kernel_runs
        if not ours.finished:
            self.faults.append(f"{file.name} did not finish; {ours.ending}")
            return
        for name in sorted(stock.passed - ours.passed):
            mismatch = ours.mismatches.get(name)
            if reason := excuse(name, mismatch):
                self.excused[reason] += 1
            else:
                expected, got = mismatch or ("no error", "an error")
                self.faults.append(f"{name}: expected [{expected[:300]}], got [{got[:300]}]")


def choose_files(tests: Path) -> list[Path]:
    def matches(file: Path, patterns: str) -> bool:
        return any(fnmatchcase(file.stem, pattern) for pattern in patterns.split())

    files = sorted(tests.glob("*.test"))
    return [f for f in files if matches(f, CONFIG["files"]) and not matches(f, CONFIG["except"])]


def main(folder: Path, command: Path, names: list[str]) -> int:
    tests = folder / "source" / "test"
    files = [tests / f"{name}.test" for name in names] or choose_files(tests)
    tallies = {"auto": Tally(), "always": Tally()}

    def run_each_way(file: Path) -> list[Outcome]:
        launched = [run(folder, [str(command), "--report"], route, file) for route in tallies]
        return [run(folder, [], "off", file), *launched]

    def run_with_second_try(file: Path) -> list[Outcome]:
        """Some of SQLite's tests go by the clock, and fail now and then on a busy machine."""
        stock, *launched = outcomes = run_each_way(file)
        trial = Tally()
        for outcome in launched:
            trial.add(file, stock, outcome)
        if not (stock.finished and trial.faults):
            return outcomes
        print(f"Running {file.name} once more, after {trial.faults[0]}", flush=True)
        return run_each_way(file)

    skipped = []
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for file, (stock, *launched) in zip(
            files, pool.map(run_with_second_try, files), strict=True
        ):
            if not stock.finished:
                skipped.append(file.name)
                continue
            for tally, outcome in zip(tallies.values(), launched, strict=True):
                tally.add(file, stock, outcome)

    if skipped:
        print("Skipped, since they do not finish without gpusort either:", *skipped)
    for route, tally in tallies.items():
        for measure, least in CONFIG["least"][route].items():
            if not names and getattr(tally, measure) < least:
                tally.faults.append(f"{measure} is {getattr(tally, measure)}, and not {least}")
        print(
            f"route={route}: {tally.passed} tests passed in {len(files) - len(skipped)} files, "
            f"{len(tally.faults)} failed, and {tally.kernel_runs} statements ran in the kernels"
        )
        for reason, count in tally.excused.items():
            print(f"  {count} differ as listed: {reason}")
        for fault in tally.faults:
            print(f"  FAILED {fault}")
    return any(tally.faults for tally in tallies.values())


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve(), sys.argv[3:]))
