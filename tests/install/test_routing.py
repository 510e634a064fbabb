"""gpusort.connect and the installed command, with stock SQLite's answers as the oracle."""

import datetime
import sqlite3
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import gpusort
import pandas as pd
import sqlalchemy

GROUPS = "SELECT k, sum(x) AS total, min(day) FROM t WHERE x > ? GROUP BY k"
FILL = """CREATE TABLE t(k INT, x INT, day DAY);
    WITH RECURSIVE c(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM c LIMIT 200000)
    INSERT INTO t SELECT i % 7, i * 7919 % 1009, date(i * 99, 'unixepoch') FROM c"""
KERNEL_RUNS = "SELECT count(*) FROM gpu_stats WHERE backend != 'sqlite'"


def kernel_runs(connection):
    return sqlite3.Cursor(connection).execute(KERNEL_RUNS).fetchone()[0]


class RoutingTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.path = str(Path(folder.name, "t.db"))
        self.stock = self.open(sqlite3.connect)
        self.stock.executescript(FILL)
        self.expected = self.stock.execute(GROUPS, (5,)).fetchall()

    def open(self, connect=gpusort.connect, *arguments, **keywords):
        connection = connect(self.path, *arguments, **keywords)
        self.addCleanup(connection.close)
        return connection

    def test_connections_and_cursors_are_routed(self):
        db = self.open()
        self.assertIsInstance(db, sqlite3.Connection)
        for runs, runner in enumerate((db, db.cursor()), 1):
            cursor = runner.execute(GROUPS, (5,))
            self.assertEqual(cursor.description, self.stock.execute(GROUPS, (5,)).description)
            self.assertEqual(cursor.fetchall(), self.expected)
            self.assertEqual(kernel_runs(db), runs)

    def test_pandas_and_sqlalchemy(self):
        db = self.open()
        expected = pd.read_sql(GROUPS, self.stock, params=(5,))
        pd.testing.assert_frame_equal(pd.read_sql(GROUPS, db, params=(5,)), expected)
        engine = sqlalchemy.create_engine("sqlite://", creator=lambda: db)
        with engine.connect() as connection:
            rows = connection.execute(sqlalchemy.text(GROUPS.replace("?", ":x")), {"x": 5})
            self.assertEqual([tuple(row) for row in rows], self.expected)
        self.assertEqual(kernel_runs(db), 2)

    def test_factories_and_converters_are_kept(self):
        class Counting(sqlite3.Connection):
            calls = 0

            def execute(self, *arguments):
                self.calls += 1
                return super().execute(*arguments)

        class Own(sqlite3.Cursor):
            pass

        sqlite3.register_converter("DAY", lambda text: datetime.date.fromisoformat(text.decode()))
        db = self.open(gpusort.connect, 5.0, sqlite3.PARSE_DECLTYPES, None, True, Counting)
        db.row_factory, db.text_factory = sqlite3.Row, bytes
        sql = "SELECT day, 'a' AS text FROM t ORDER BY x, k LIMIT 1"
        cursor = db.cursor(Own)
        self.assertIsInstance(cursor, Own)
        for row in (db.execute(sql).fetchone(), cursor.execute(sql).fetchone()):
            self.assertEqual(str(row["day"]), self.stock.execute(sql).fetchone()[0])
            self.assertIsInstance(row["day"], datetime.date)
            self.assertEqual(row["text"], b"a")
        self.assertEqual((db.calls, kernel_runs(db)), (1, 2))

    def test_errors_are_sqlite3s(self):
        db = self.open()
        for arguments in (
            (GROUPS,),
            (GROUPS, (object(),)),
            (f"{GROUPS}; SELECT 1", (5,)),
            ("SELECT sum(nothing_such) FROM t",),
            ("SELECT sum(x + 9223372036854770000) FROM t",),
            ("SELECT sum(x) FROM t\0",),
            (None,),
        ):
            errors = []
            for connection in (db, self.stock):
                with self.assertRaises(
                    (sqlite3.Error, sqlite3.Warning, TypeError, ValueError)
                ) as caught:
                    connection.execute(*arguments)
                errors.append(repr(caught.exception))
            self.assertEqual(*errors)

    def test_writes_schema_changes_and_authorizers_are_followed(self):
        db, sql = self.open(), "SELECT * FROM t ORDER BY x DESC LIMIT 1"
        for change in ("SELECT 1", "ALTER TABLE t ADD COLUMN more DEFAULT 3"):
            self.stock.execute(change)
            self.assertEqual(db.execute(sql).fetchall(), self.stock.execute(sql).fetchall())
        db.execute("INSERT INTO t(x) VALUES (5000)")
        self.assertEqual(db.execute(sql).fetchall(), [(None, 5000, None, 3)])
        db.rollback()
        db.set_authorizer(
            lambda action, table, *_: int(action == sqlite3.SQLITE_READ and table != "t")
        )
        self.assertEqual(db.execute(sql).fetchall(), self.stock.execute(sql).fetchall())

    def test_a_table_that_grows_comes_to_be_routed(self):
        db = self.open()
        db.executescript("DROP TABLE t; CREATE TABLE t(k, x, day)")
        self.assertEqual(db.execute(GROUPS, (5,)).fetchall(), [])
        db.executescript(f"DROP TABLE t; {FILL}")
        for _ in range(2):
            self.assertEqual(db.execute(GROUPS, (5,)).fetchall(), self.expected)
        self.assertEqual(kernel_runs(db), 1)

    def launch(self, script):
        command = [Path(sys.executable).with_name("gpusort"), "--report", sys.executable, "-c"]
        return subprocess.run([*command, script], capture_output=True, text=True, check=True)

    def test_the_command_serves_each_copy_of_sqlite(self):
        done = self.launch(
            "import gpusort, pysqlite3, sqlite3\n"
            f"all = [m.connect({self.path!r}) for m in (pysqlite3, sqlite3, gpusort, pysqlite3)]\n"
            "for db in all:\n"
            f"    print(db.execute({GROUPS!r}, (5,)).fetchall(), *db.execute({KERNEL_RUNS!r}))"
        )
        self.assertEqual(done.stdout, f"{self.expected} (1,)\n" * 4)

    def test_the_report_names_a_query_into_columns_by_its_own_sql(self):
        done = self.launch(
            f"import gpusort, sqlite3; db = sqlite3.connect({self.path!r})\n"
            f"gpusort.query(db, {GROUPS!r}, (5,)); gpusort.query(db, 'SELECT 42')"
        )
        self.assertRegex(done.stderr, r"GROUP BY k\s+1 run in the kernels")
        self.assertRegex(done.stderr, r"SELECT 42\s+1 run in SQLite: it reads no table")
        self.assertNotIn("SELECT 1 ", done.stderr)

    def test_the_report_says_that_a_hidden_sqlite_was_not_seen(self):
        done = self.launch("import apsw; apsw.Connection('').execute('SELECT 1')")
        self.assertIn("saw no SQLite", done.stderr)


if __name__ == "__main__":
    unittest.main()
