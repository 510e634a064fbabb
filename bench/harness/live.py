"""Times one query while another process commits between its runs, and weighs the shared cache.

SQLite answers once, at the start. Each later answer is checked against that, corrected by the rows
that the writer has returned.
"""

import random
import shutil
import tempfile
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from statistics import median

from . import changes
from .changes import CHANGES, QUERY, Change
from .measure import Bench
from .results import Figure
from .session import RunError, Session

RUNS = 7
CONNECTIONS = 16
APPENDS, APPEND_ROWS = 1000, 1000

_CREATE = f"CREATE VIRTUAL TABLE temp.g USING gpusort({QUERY})"
_PRELOAD = "SELECT gpu_preload('g')"
_LAST_RUN = "SELECT backend, read FROM gpu_stats ORDER BY id DESC LIMIT 1"


@dataclass
class _Suite:
    bench: Bench
    path: Path
    rows: int
    sums: Counter[str] = field(default_factory=Counter)
    chance: random.Random = field(default_factory=lambda: random.Random(1))

    def figure(self, name: str, engine: str = "auto") -> Figure:
        return Figure("live", self.rows, name, engine, "warm")

    def measure(self, name: str, find: Callable[[], Figure]) -> None:
        try:
            self.bench.record(find())
        except RunError as error:
            self.bench.record(replace(self.figure(name), error=str(error)))

    def open(self, backend: str = "auto") -> Session:
        return Session(self.bench.databases.runner, self.path, backend, self.bench.timeout)

    def use(self, session: Session, setup: str = _CREATE) -> None:
        session.load(self.bench.library)
        session.rows(setup)

    def ask(self, reader: Session, table: str = "g") -> float:
        ms, answer = reader.answer(f"SELECT * FROM {table}")
        if answer.rows != [list(row) for row in sorted(self.sums.items())]:
            raise RunError("wrong answer beside stock")
        return ms

    def timed(self, name: str, reader: Session, samples: list[float]) -> Figure:
        [[backend, read]] = reader.rows(_LAST_RUN)
        ms = float(f"{median(samples):.4g}")
        figure = replace(self.figure(name), ms=ms, runs=len(samples), checked="stock")
        return replace(figure, backend=backend, read=read)

    def stock(self) -> Figure:
        with Session(self.bench.databases.runner, self.path) as session:
            ms, answer = session.answer(QUERY)
        self.sums = Counter({str(row[0]): int(row[1] or 0) for row in answer.rows})
        return replace(self.figure(changes.STATIC, "stock"), ms=float(f"{ms:.4g}"), runs=1)

    def after(self, change: Change, reader: Session, writer: Session) -> Figure:
        samples = []
        for _ in range(RUNS):
            ids = ", ".join(str(self.chance.randint(1, self.rows)) for _ in range(5))
            writer.rows(change.before)
            for sensor, difference in writer.rows(change.write.format(ids=ids)):
                self.sums[sensor] += difference
            samples.append(self.ask(reader, "stored" if change.stored else "g"))
        return self.timed(change.name, reader, samples)

    def new_connections(self, reader: Session, count: int) -> list[float]:
        """Returns the time of each one's first query."""
        samples = []
        for _ in range(count):
            reader.connect()
            self.use(reader)
            samples.append(self.ask(reader))
        return samples

    def share(self, reader: Session) -> None:
        static = [self.ask(reader) for _ in range(RUNS)]
        self.bench.record(self.timed(changes.STATIC, reader, static))
        [[cached]] = reader.rows("SELECT sum(host_bytes) FROM gpu_cache")
        before = reader.resident_bytes()
        firsts = self.new_connections(reader, CONNECTIONS - 1)
        self.bench.record(self.timed(changes.SECOND_CONNECTION, reader, firsts))
        ratio = round(1 + (reader.resident_bytes() - before) / cached, 3)
        figure = self.figure(changes.MANY_CONNECTIONS)
        self.bench.record(replace(figure, memory_ratio=ratio, checked="stock"))

    def follow(self, journal_mode: str) -> None:
        with self.open() as writer, self.open() as reader:
            writer.rows(f"PRAGMA journal_mode = {journal_mode}; PRAGMA synchronous = OFF")
            self.use(reader, f"CREATE VIRTUAL TABLE IF NOT EXISTS stored USING gpusort({QUERY})")
            reader.rows(f"{_CREATE}; {_PRELOAD}")
            for change in CHANGES:
                if change.journal_mode == journal_mode:
                    self.measure(change.name, partial(self.after, change, reader, writer))
            if journal_mode == "WAL":
                self.share(reader)

    def many_appends(self) -> Figure:
        """Memory beyond an idle connection's, on a table that starts empty. CUDA stays out."""
        select = "SELECT count(DISTINCT sensor), sum(x), max(note) FROM log"
        create = f"CREATE VIRTUAL TABLE temp.g USING gpusort({select})"
        append = f"""INSERT INTO log SELECT sensor, x, 'entry ' || (id + (SELECT count(*) FROM log))
            FROM t LIMIT {APPEND_ROWS}"""
        grown = []
        with self.open() as writer:
            writer.rows(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF;"
                "CREATE TABLE log(sensor TEXT, x INTEGER, note TEXT)"
            )
            for appends in (min(APPENDS, self.rows // APPEND_ROWS), 0):
                with self.open("cpu") as reader:
                    self.use(reader, create)
                    idle = reader.resident_bytes()
                    for _ in range(appends):
                        writer.rows(append)
                        reader.rows("SELECT * FROM g")
                    if reader.rows("SELECT * FROM g") != writer.rows(select):
                        raise RunError("wrong answer beside stock")
                    grown.append(reader.resident_bytes() - idle)
        figure = self.figure(changes.MANY_APPENDS)
        return replace(figure, memory_ratio=round(grown[0] / grown[1], 3), checked="stock")


def run(bench: Bench, rows: int) -> None:
    """Works on a copy of the table."""
    original = bench.databases.generated("live", rows)
    with tempfile.TemporaryDirectory(dir=original.parent) as folder:
        suite = _Suite(bench, Path(shutil.copy(original, folder)), rows)
        bench.record(suite.stock())
        for journal_mode in ("WAL", "DELETE"):
            suite.follow(journal_mode)
        suite.measure(changes.MANY_APPENDS, suite.many_appends)
