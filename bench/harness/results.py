"""Results as data: a file of JSON lines, written as the measurements come.

A line with "run" describes the machine and the options; each line after it is one figure. A file
may hold several runs, and a later figure replaces an earlier one of the same thing.
"""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from .queries import SCALING, TITLES, TPCH, baseline

BACKENDS = ("auto", "cpu", "gpu")
PEERS = ("stock", "index", "duckdb", "idle")
ROUTED = "routed"  # in place of a backend: the stock SQL, under the gpusort command
LOAD = "load"  # in place of a query's name: loading the extension


def ratio(top: float | None, bottom: float | None) -> float | None:
    return top / bottom if top is not None and bottom else None


@dataclass(frozen=True)
class Figure:
    table: str
    rows: int
    query: str
    engine: str  # a backend or a peer
    mode: str  # "warm", "cold", or "cached": warm, with computed expressions cached too
    ms: float | None = None  # the median
    runs: int | None = None
    error: str | None = None  # a failure or a wrong answer; there is then no time
    over_ms: float | None = None  # the limit at which it was stopped; there is no time either
    checked: str | None = None  # the engine whose answer it matched
    jobs: int | None = None  # of a pool that timed other queries at the same time
    backend: str | None = None  # what gpu_stats says ran it
    peak_bytes: int | None = None
    host_bytes: int | None = None  # of the largest cached numeric column
    device_bytes: int | None = None
    read: str | None = None  # what gpu_stats says was read
    memory_ratio: float | None = None  # in place of a time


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
        tables = ("standard", "text", "flights", "tpch", "workloads", "live", "unchanged")
        found = (self.figures.get((table, rows, name, engine, mode)) for table in tables)
        return next(filter(None, found), None)

    def ms(self, rows: int, query: str, engine: str, mode: str = "warm") -> float | None:
        figure = self.find(rows, query, engine, mode)
        return figure.ms if figure else None

    def speedup(self, rows: int, query: str, peer: str, mode: str) -> float | None:
        """Of backend = 'auto', warm or cold, over the warm peer."""
        return ratio(self.ms(rows, query, peer), self.ms(rows, query, "auto", mode))

    def tpch_scales(self) -> dict[float, int]:
        """The rows of lineitem at each scale that was run."""
        found = {run["scale"]: run["rows"]["tpch"] for run in self.runs if "tpch" in run["rows"]}
        return dict(sorted(found.items()))

    def tpch_speedups(self, rows: int, peer: str, mode: str) -> dict[str, float]:
        """Of backend = 'auto' over the peer, both warm or both cold, where both have a time."""
        found = {
            query: ratio(self.ms(rows, query, peer, mode), self.ms(rows, query, "auto", mode))
            for query in TPCH
        }
        return {query: value for query, value in found.items() if value}

    def workload_sizes(self) -> list[int]:
        return sorted({f.rows for f in self.figures.values() if f.table == "workloads"})

    def live_sizes(self) -> list[int]:
        return sorted({f.rows for f in self.figures.values() if f.table == "live"})

    def first_query_speedup(self, rows: int, query: str) -> float | None:
        """Of backend = 'auto' over stock, both cold. If stock was stopped, the least it can be."""
        stock = self.find(rows, query, "stock", "cold")
        stock_ms = (stock.ms or stock.over_ms) if stock else None
        return ratio(stock_ms, self.ms(rows, query, "auto", "cold"))

    def routed_pairs(self, mode: str) -> dict[tuple[str, int], tuple[float, float]]:
        """Stock's time and the routed one, by query and rows. Stock repeats only its quick queries,
        and a run that was stopped counts with its limit."""
        pairs = {}
        for ours in self.figures.values():
            engine = "index" if ours.table == "tpch" else "stock"
            found = (self.find(ours.rows, ours.query, engine, one) for one in (mode, "cold"))
            stock = next(filter(None, found), None)
            stock_ms = (stock.ms or stock.over_ms) if stock else None
            routed_ms = ours.ms or ours.over_ms
            if (ours.engine, ours.mode) == (ROUTED, mode) and routed_ms and stock_ms:
                pairs[ours.query, ours.rows] = stock_ms, routed_ms
        return pairs

    def sizes(self, query: str) -> list[int]:
        return sorted({figure.rows for figure in self.figures.values() if figure.query == query})

    def suite(self, name: str) -> tuple[int, list[str]]:
        """The rows and the queries of "standard" or "flights", as last run; none if never."""
        rows = next((run["rows"][name] for run in reversed(self.runs) if name in run["rows"]), 0)
        tables = ("standard", "text") if name == "standard" else (name,)
        queries = [
            figure.query
            for figure in self.figures.values()
            if rows and figure.rows == rows and figure.table in tables
        ]
        order = list(TITLES)
        return rows, sorted(set(queries), key=lambda query: (order.index(baseline(query)), query))


def append(path: Path, record: Figure | dict[str, Any]) -> None:
    if isinstance(record, Figure):
        record = {name: value for name, value in asdict(record).items() if value is not None}
    with path.open("a") as file:
        file.write(json.dumps(record, separators=(",", ":")) + "\n")
