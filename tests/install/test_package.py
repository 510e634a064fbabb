"""The installed Python package, with stock SQLite's answers as the oracle."""

import importlib.metadata
import random
import sqlite3
import subprocess
import sys
import unittest
from contextlib import closing
from pathlib import Path

import apsw
import gpusort

DIFFERENCE = "SELECT id, x - lag(x) OVER (PARTITION BY k ORDER BY id) AS step FROM t"
FAST_AND_STOCK = {
    "SELECT * FROM g ORDER BY x DESC, id": "SELECT * FROM t ORDER BY x DESC, id",
    "SELECT gpu_sum(x) FROM g": "SELECT sum(x) FROM t",
    "SELECT * FROM steps ORDER BY id": f"{DIFFERENCE} ORDER BY id",
}


class PackageTest(unittest.TestCase):
    def connect(self):
        connections = [sqlite3.connect(":memory:"), apsw.Connection(":memory:")]
        for connection in connections:
            self.addCleanup(connection.close)
            gpusort.load(connection)
        return connections

    def test_sort_sum_and_difference_are_stocks(self):
        draw = random.Random(1)
        # Eighths, so that stock's sum is exact too.
        rows = [(i, draw.randrange(9), draw.randrange(10**6) / 8) for i in range(20_000)]
        for connection in self.connect():
            with connection:
                connection.execute("CREATE TABLE t(id INTEGER PRIMARY KEY, k INTEGER, x REAL)")
                connection.executemany("INSERT INTO t VALUES (?, ?, ?)", rows)
            connection.execute("CREATE VIRTUAL TABLE temp.g USING gpusort(t)")
            connection.execute(f"CREATE VIRTUAL TABLE temp.steps USING gpusort({DIFFERENCE})")
            for fast, stock in FAST_AND_STOCK.items():
                with self.subTest(connection=connection, query=fast):
                    self.assertTrue(
                        list(connection.execute(fast)) == list(connection.execute(stock))
                    )

    def test_loading_is_left_switched_off(self):
        for connection in self.connect():
            with self.assertRaisesRegex(Exception, "not authorized"):
                connection.load_extension(gpusort.loadable_path())
            with self.assertRaisesRegex(Exception, "not authorized"):
                connection.execute("SELECT load_extension(?)", (gpusort.loadable_path(),))

    def test_a_failed_load_is_raised_and_leaves_loading_switched_off(self):
        class Failing(sqlite3.Connection):
            def load_extension(self, path):
                super().load_extension(path + ".missing")

        with closing(sqlite3.connect(":memory:", factory=Failing)) as connection:
            with self.assertRaisesRegex(sqlite3.OperationalError, "cannot open shared object"):
                gpusort.load(connection)
            with self.assertRaisesRegex(sqlite3.OperationalError, "not authorized"):
                connection.load_extension(gpusort.loadable_path())

    def test_loading_again_keeps_the_settings(self):
        for connection in self.connect():
            connection.execute("SELECT gpu_config('threads', 7)").fetchall()
            gpusort.load(connection)
            self.assertEqual(list(connection.execute("SELECT gpu_config('threads')")), [(7,)])

    def test_each_copy_of_sqlite_maps_one_library(self):
        for _ in range(3):
            self.connect()
        maps = Path("/proc/self/maps").read_text().splitlines()
        self.assertEqual(len({line.split()[4] for line in maps if "/gpusort.so" in line}), 2)

    def test_apsw_may_come_first(self):
        script = (
            "import apsw, gpusort, sqlite3\n"
            "for db in apsw.Connection(''), sqlite3.connect(''):\n"
            "    gpusort.load(db)\n"
            "    print(*db.execute('SELECT gpu_sum(4)'))"
        )
        self.assertEqual(subprocess.check_output([sys.executable, "-c", script]), b"(4,)\n(4,)\n")

    def test_a_sqlite3_that_cannot_load_says_what_to_use(self):
        class Unable(sqlite3.Connection):
            @property
            def enable_load_extension(self):
                raise AttributeError

        with (
            closing(sqlite3.connect(":memory:", factory=Unable)) as connection,
            self.assertRaisesRegex(gpusort.ExtensionsUnavailableError, "cannot load.*APSW"),
        ):
            gpusort.load(connection)

    def test_what_is_no_connection_is_named(self):
        with self.assertRaisesRegex(TypeError, "needs a connection.*not builtins.str"):
            gpusort.load("trades.db")

    def test_the_package_is_typed_and_has_the_librarys_version(self):
        library = Path(gpusort.loadable_path())
        self.assertTrue(library.is_relative_to(Path(sys.prefix).resolve()))
        self.assertTrue(library.with_name("py.typed").is_file())
        for connection in self.connect():
            version = connection.execute("SELECT gpu_version()").fetchone()[0]
            self.assertEqual(version, importlib.metadata.version("gpusort"))


if __name__ == "__main__":
    unittest.main()
