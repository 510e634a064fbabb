"""What the live suite's writer does between two queries, and the names of its other figures."""

from dataclasses import dataclass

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
