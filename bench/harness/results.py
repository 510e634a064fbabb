"""Results as data: a file of JSON lines, written as the measurements come.

A line with "run" describes the machine and the options; each line after it is one figure. A file
may hold several runs, and a later figure replaces an earlier one of the same thing. A speed-up is
still over the peer of its own run, if that had one. A scripted suite that breaks off leaves a
figure under its own name, which lasts until the suite is run again.
"""

import json
import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from statistics import median
from typing import Any

from .queries import SCALING, baseline

BACKENDS = ("auto", "cpu", "gpu")
ROUTED = "routed"  # in place of a backend: the stock SQL, under the gpusort command
# "scanner" is DuckDB reading SQLite's file. "idle" is no rival: it steps rows that cost nothing.
RIVALS = ("stock", "index", "duckdb", "scanner")
PEERS = (*RIVALS, "idle")
HIDDEN = "hidden"  # ROUTED, with the GPU hidden
FORCED = "forced"  # ROUTED, with route = always
SETTLING = "settling"  # a mode: the mean of the few runs after the first, less the slowest
LOAD = "load"  # in place of a query's name: loading the extension

# For the goals, in place of a number whose run failed, gave a wrong answer or was stopped.
# Whatever is computed from it is the same. None stands for a number that was not measured.
FAILED = math.nan


def failed(value: float | None) -> bool:
    return value is not None and math.isnan(value)


def ratio(top: float | None, bottom: float | None) -> float | None:
    if failed(top) or failed(bottom):
        return FAILED
    return top / bottom if top is not None and bottom else None


@dataclass(frozen=True)
class Figure:
    table: str  # a scripted suite's name, or a Query's table
    rows: int
    query: str  # no two suites use the same name
    engine: str  # a backend, ROUTED or a peer
    mode: str  # "warm", "cold", SETTLING, or "cached": warm, with expressions cached too
    ms: float | None = None  # the median
    runs: int | None = None
    error: str | None = None  # a failure or a wrong answer; there is then no time
    unable: str | None = None  # the same from the scanner, which does not fail the benchmark
    over_ms: float | None = None  # the limit at which it was stopped; there is no time either
    checked: str | None = None  # the engine whose answer it matched
    backend: str | None = None  # what gpu_stats says ran it
    peak_bytes: int | None = None
    host_bytes: int | None = None  # of the largest cached numeric column
    device_bytes: int | None = None
    read: str | None = None  # what gpu_stats says was read
    memory_ratio: float | None = None  # in place of a time
    resident_bytes: int | None = None  # likewise
    cached_bytes: int | None = None  # how many of those are cached columns
    offered_bytes: int | None = None  # and how many the system may take when it likes
    place: int | None = None  # the number of the first run in the kernels, or on the GPU
    run: int | None = None  # which run of its file measured it; not stored

    @property
    def least_ms(self) -> float | None:
        return self.ms or self.over_ms

    def timed(self, samples: Sequence[float]) -> "Figure":
        return replace(self, ms=float(f"{median(samples):.4g}"), runs=len(samples))


def _number(figure: Figure | None, name: str) -> float | None:
    if figure and (figure.error or (figure.over_ms and name != "least_ms")):
        return FAILED
    return getattr(figure, name, None)


@dataclass(frozen=True)
class Comparison:
    ours: Figure
    peer: Figure

    @property
    def undecided(self) -> bool:
        """Both were stopped, so nobody knows which is faster."""
        return self.ours.ms is None and self.peer.ms is None

    @property
    def at_least(self) -> bool:
        """The peer was stopped, so the speed-up is a lower bound."""
        return self.peer.ms is None and not self.undecided

    @property
    def speedup(self) -> float:
        """If only ours was stopped, it is the most that it can be."""
        found = ratio(self.peer.least_ms, self.ours.least_ms)
        return 1.0 if found is None or self.undecided else found


@dataclass
class Results:
    runs: list[dict[str, Any]] = field(default_factory=list)
    figures: dict[tuple[int, str, str, str], Figure] = field(default_factory=dict)
    replaced: dict[tuple[int | None, int, str, str, str], Figure] = field(default_factory=dict)

    @staticmethod
    def read(path: Path) -> "Results":
        results = Results()
        for line in path.read_text().splitlines():
            record = json.loads(line)
            if "run" in record:
                results.runs.append(record["run"])
                for suite, rows in record["run"]["rows"].items():
                    results.figures.pop((rows, suite, "auto", "warm"), None)
            else:
                figure = Figure(**record, run=len(results.runs))
                key = figure.rows, figure.query, figure.engine, figure.mode
                if (old := results.figures.get(key)) and old.run != figure.run:
                    results.replaced[(old.run, *key)] = old
                results.figures[key] = figure
        return results

    @property
    def has_gpu(self) -> bool:
        return any(run["gpu"] for run in self.runs)

    @property
    def has_scaling(self) -> bool:
        return any(len(self.sizes(query)) > 1 for query in SCALING)

    @property
    def _host(self) -> dict[str, Any]:
        return max(self.runs, key=lambda run: run["gpu"] is not None)

    @property
    def machine(self) -> str:
        run = self._host
        return f"{run['gpu'] or 'No GPU'}, {run['cores']} cores of {run['cpu']}"

    @property
    def name(self) -> str:
        """Short enough for a column: "H100", or "2 cores"."""
        if gpu := self._host["gpu"]:
            return str(next((word for word in gpu.split() if word[-1].isdigit()), gpu))
        return f"{self._host['cores']} cores"

    def find(self, rows: int, query: str, engine: str, mode: str = "warm") -> Figure | None:
        return self.figures.get((rows, baseline(query) if engine in PEERS else query, engine, mode))

    def beside(
        self, ours: Figure | None, rows: int, query: str, peer: str, mode: str = "warm"
    ) -> Figure | None:
        """The peer's figure from the run that measured ours, or else its latest."""
        same_run = ours and self.replaced.get((ours.run, rows, baseline(query), peer, mode))
        return same_run or self.find(rows, query, peer, mode)

    def ms(self, rows: int, query: str, engine: str, mode: str = "warm") -> float | None:
        figure = self.find(rows, query, engine, mode)
        return figure.ms if figure else None

    def value(
        self, rows: int, query: str, engine: str, mode: str = "warm", name: str = "ms"
    ) -> float | None:
        """One of a figure's numbers, or FAILED. Of a peer that was stopped, "least_ms" is known."""
        return _number(self.find(rows, query, engine, mode), name)

    def broke_off(self, suite: str, rows: int) -> bool:
        """Whether the latest run of a scripted suite failed on the way."""
        return self.find(rows, suite, "auto") is not None

    def compare(
        self, rows: int, query: str, peer: str, mode: str, engine: str = "auto"
    ) -> Comparison | None:
        """Cold with cold, and otherwise with the warm peer. None unless both ran."""
        ours = self.find(rows, query, engine, mode)
        theirs = self.beside(ours, rows, query, peer, "cold" if mode == "cold" else "warm")
        if ours and theirs and ours.least_ms and theirs.least_ms:
            return Comparison(ours, theirs)
        return None

    def speedup(
        self, rows: int, query: str, peer: str, mode: str, engine: str = "auto"
    ) -> float | None:
        """Or FAILED. If the peer was stopped, it is the least that it can be."""
        ours = self.find(rows, query, engine, mode)
        theirs = self.beside(ours, rows, query, peer, mode)
        return ratio(_number(theirs, "least_ms"), _number(ours, "ms"))

    def routed(self, mode: str, *tables: str) -> list[Comparison]:
        """Each unchanged query of those suites beside stock."""
        found = (
            self.compare(figure.rows, figure.query, "stock", mode, ROUTED)
            for figure in self.figures.values()
            if (figure.engine, figure.mode) == (ROUTED, mode) and figure.table in tables
        )
        return list(filter(None, found))

    def sizes(self, query: str) -> list[int]:
        return sorted({figure.rows for figure in self.figures.values() if figure.query == query})

    def suite_sizes(self, suite: str) -> dict[int, str]:
        """The rows of each size at which a suite was run, with the words for that size."""
        found = {
            rows: f"scale {run['scale']:g}" if suite == "tpch" else f"{rows:,} rows"
            for run in self.runs
            if (rows := run["rows"].get(suite))
        }
        return dict(sorted(found.items()))

    def measured(self, rows: int, queries: Sequence[str]) -> list[str]:
        """Those of the queries that have a figure at this size."""
        found = {figure.query for figure in self.figures.values() if figure.rows == rows}
        return [query for query in queries if query in found]


def append(path: Path, record: Figure | dict[str, Any]) -> None:
    if isinstance(record, Figure):
        record = {name: value for name, value in asdict(record).items() if value is not None}
    with path.open("a") as file:
        file.write(json.dumps(record, separators=(",", ":")) + "\n")
