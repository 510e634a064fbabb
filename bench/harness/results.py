"""Results as data: a file of JSON lines, written as the measurements come.

A line with "run" describes the machine and the options; each line after it is one figure. A file
may hold several runs, and a later figure replaces an earlier one of the same thing.
"""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from .queries import SCALING, TITLES, baseline

BACKENDS = ("auto", "cpu", "gpu")
PEERS = ("stock", "index", "duckdb", "idle")
LOAD = "load"  # in place of a query's name: loading the extension


def ratio(top: float | None, bottom: float | None) -> float | None:
    return top / bottom if top is not None and bottom else None


@dataclass(frozen=True)
class Figure:
    table: str
    rows: int
    query: str
    engine: str  # a backend or a peer
    mode: str  # "warm" or "cold"
    ms: float | None = None  # the median
    runs: int | None = None
    error: str | None = None  # a failure or a wrong answer; there is then no time
    checked: str | None = None  # the engine whose answer it matched
    jobs: int | None = None  # of a pool that timed other queries at the same time
    backend: str | None = None  # what gpu_stats says ran it
    peak_bytes: int | None = None
    host_bytes: int | None = None  # of the largest cached numeric column
    device_bytes: int | None = None


@dataclass
class Results:
    runs: list[dict[str, Any]] = field(default_factory=list)
    figures: dict[tuple[str, int, str, str, str], Figure] = field(default_factory=dict)

    @staticmethod
    def read(path: Path) -> "Results":
        results = Results()
        for line in path.read_text().splitlines():
            record = json.loads(line)
            if "run" in record:
                results.runs.append(record["run"])
            else:
                figure = Figure(**record)
                key = (figure.table, figure.rows, figure.query, figure.engine, figure.mode)
                results.figures[key] = figure
        return results

    @property
    def has_gpu(self) -> bool:
        return any(run["gpu"] for run in self.runs)

    @property
    def has_scaling(self) -> bool:
        return any(len(self.sizes(query)) > 1 for query in SCALING)

    @property
    def machine(self) -> str:
        run = max(self.runs, key=lambda run: run["gpu"] is not None)
        return f"{run['gpu'] or 'No GPU'}, {run['cores']} cores of {run['cpu']}"

    def find(self, rows: int, query: str, engine: str, mode: str = "warm") -> Figure | None:
        name = baseline(query) if engine in PEERS else query
        tables = ("standard", "text", "flights")
        found = (self.figures.get((table, rows, name, engine, mode)) for table in tables)
        return next(filter(None, found), None)

    def ms(self, rows: int, query: str, engine: str, mode: str = "warm") -> float | None:
        figure = self.find(rows, query, engine, mode)
        return figure.ms if figure else None

    def speedup(self, rows: int, query: str, peer: str, mode: str) -> float | None:
        """Of backend = 'auto', warm or cold, over the warm peer."""
        return ratio(self.ms(rows, query, peer), self.ms(rows, query, "auto", mode))

    def sizes(self, query: str) -> list[int]:
        return sorted({figure.rows for figure in self.figures.values() if figure.query == query})

    def suite(self, name: str) -> tuple[int, list[str]]:
        """The rows and the queries of "standard" or "flights", as last run; none if never."""
        rows = next((run["rows"][name] for run in reversed(self.runs) if name in run["rows"]), 0)
        queries = [
            figure.query
            for figure in self.figures.values()
            if rows and figure.rows == rows and (figure.table == "flights") == (name == "flights")
        ]
        order = list(TITLES)
        return rows, sorted(set(queries), key=lambda query: (order.index(baseline(query)), query))


def append(path: Path, record: Figure | dict[str, Any]) -> None:
    if isinstance(record, Figure):
        record = {name: value for name, value in asdict(record).items() if value is not None}
    with path.open("a") as file:
        file.write(json.dumps(record, separators=(",", ":")) + "\n")
