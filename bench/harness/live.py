"""Times one query while another process commits between its runs, and weighs the shared cache.

SQLite answers once, at the start. Each later answer is checked against that, corrected by the rows
that the writer has returned.
"""

import random
import shutil
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from .bench import Bench
from .goals import Verdict
from .layout import Table, number, time_of
from .results import Figure, Results, ratio
from .scripted import Scripted
from .session import RunError, Session

QUERY = "SELECT sensor, sum(x) FROM t GROUP BY sensor"

STATIC = "live_static"
SECOND_CONNECTION = "live_second_connection"
MANY_CONNECTIONS = "live_sixteen_connections"
MANY_APPENDS = "live_million_appends"

# A write returns each sensor whose sum it changes, and by how much. {ids} are scattered rowids.
APPEND = """INSERT INTO t(sensor, ts, x) SELECT sensor, ts, x + 1 FROM t LIMIT 100
    RETURNING sensor, x"""


@dataclass(frozen=True)
class Change:
    name: str
    title: str
    write: str
    speedup: int  # the goal on two cores, over stock
    gpu_ms: int  # the goal with a GPU
    before: str = ""
    stored: bool = False  # the gpusort table is in the file, not in temp
    journal_mode: str = "WAL"


CHANGES = (
    Change("live_append", "100 appended rows", APPEND, 50, 5),
    Change("live_append_stored", "the same, with a stored table", APPEND, 50, 5, stored=True),
    Change("live_other", "a write to another table", "INSERT INTO other VALUES (1)", 50, 5),
    Change(
        "live_update",
        "5 updated rows",
        "UPDATE t SET x = x + 7 WHERE id IN ({ids}) RETURNING sensor, 7",
        20,
        20,
    ),
    Change(
        "live_delete",
        "5 deleted rows",
        "DELETE FROM t WHERE id IN ({ids}) RETURNING sensor, -x",
        20,
        20,
    ),
    Change(
        "live_new_text",
        "5 rows with a new sensor",
        """INSERT INTO t(sensor, ts, x) SELECT 'a sensor ' || min({ids}), ts, x FROM t LIMIT 5
           RETURNING sensor, x""",
        20,
        20,
    ),
    Change(
        "live_restart",
        "a restarted log, and 100 rows",
        APPEND,
        8,
        100,
        before="PRAGMA wal_checkpoint(RESTART)",
    ),
    Change(
        "live_journal", "100 rows, with a rollback journal", APPEND, 8, 100, journal_mode="DELETE"
    ),
)

# The other goals, and the size at which all are judged.
GOAL_ROWS = 10**7
SECOND_CONNECTION_OVER_WARM = 2
MEMORY_RATIOS = {
    MANY_CONNECTIONS: ("memory of sixteen connections, over one's cache", 1.2),
    MANY_APPENDS: ("memory after many appends, over a fresh load's", 1.5),
}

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
        session.cache_expressions(False)
        session.rows(setup)

    def ask(self, reader: Session, table: str = "g") -> float:
        ms, answer = reader.answer(f"SELECT * FROM {table}")
        if answer.rows != [list(row) for row in sorted(self.sums.items())]:
            raise RunError("wrong answer beside stock")
        return ms

    def timed(self, name: str, reader: Session, samples: list[float]) -> Figure:
        [[backend, read]] = reader.rows(_LAST_RUN)
        return replace(
            self.figure(name).timed(samples), checked="stock", backend=backend, read=read
        )

    def stock(self) -> Figure:
        with Session(self.bench.databases.runner, self.path) as session:
            ms, answer = session.answer(QUERY)
        self.sums = Counter({str(row[0]): int(row[1] or 0) for row in answer.rows})
        return self.figure(STATIC, "stock").timed([ms])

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
        self.bench.record(self.timed(STATIC, reader, static))
        [[cached]] = reader.rows("SELECT sum(host_bytes) FROM gpu_cache")
        before = reader.resident_bytes()
        firsts = self.new_connections(reader, CONNECTIONS - 1)
        self.bench.record(self.timed(SECOND_CONNECTION, reader, firsts))
        ratio = round(1 + (reader.resident_bytes() - before) / cached, 3)
        figure = self.figure(MANY_CONNECTIONS)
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
        figure = self.figure(MANY_APPENDS)
        return replace(figure, memory_ratio=round(grown[0] / grown[1], 3), checked="stock")


def _prepare(bench: Bench, rows: int) -> Path:
    return bench.databases.generated("live", rows)


def _run(bench: Bench, rows: int) -> None:
    """Works on a copy of the table."""
    original = _prepare(bench, rows)
    with tempfile.TemporaryDirectory(dir=original.parent) as folder:
        suite = _Suite(bench, Path(shutil.copy(original, folder)), rows)
        bench.record(suite.stock())
        for journal_mode in ("WAL", "DELETE"):
            suite.follow(journal_mode)
        suite.measure(MANY_APPENDS, suite.many_appends)


def _table(results: Results, rows: int) -> Table:
    table = Table(f"{rows:,} rows", ["The query, after"], ["time", "read"])
    table.rows["no commit, in SQLite",] = [time_of(results.find(rows, STATIC, "stock")), ""]
    titles = {STATIC: "no commit", SECOND_CONNECTION: "no commit, on a new connection"}
    for name, title in (titles | {change.name: change.title for change in CHANGES}).items():
        if figure := results.find(rows, name, "auto"):
            table.rows[title,] = [time_of(figure), figure.read or ""]
    for name, (title, _) in MEMORY_RATIOS.items():
        if figure := results.find(rows, name, "auto"):
            table.rows[title,] = [number(figure.memory_ratio, " x") or time_of(figure), ""]
    return table


def _goals(results: Results, rows: int) -> Iterator[Verdict]:
    if rows != GOAL_ROWS:
        return
    stock = results.value(rows, STATIC, "stock")
    for change in CHANGES:
        ms = results.value(rows, change.name, "auto")
        if results.has_gpu:
            yield Verdict(change.name, "ms", change.gpu_ms, True, ms)
        else:
            yield Verdict(change.name, "speed over stock", change.speedup, False, ratio(stock, ms))
    name = SECOND_CONNECTION
    found = ratio(results.value(rows, name, "auto"), results.value(rows, STATIC, "auto"))
    yield Verdict(name, "time over a warm query", SECOND_CONNECTION_OVER_WARM, True, found)
    for name, (measure, goal) in MEMORY_RATIOS.items():
        found = results.value(rows, name, "auto", name="memory_ratio")
        yield Verdict(name, measure, goal, True, found)


SUITE = Scripted("live", "A live database", _prepare, _run, _table, _goals)
