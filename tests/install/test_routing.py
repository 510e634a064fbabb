"""gpusort.connect and the installed command, with stock SQLite's answers as the oracle."""

import datetime
import os
import sqlite3
import subprocess
import sys
import tempfile
import threading
import unittest
from concurrent.futures import ThreadPoolExecutor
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
        self.assertEqual(db.execute(GROUPS, (5,)).fetchall(), self.expected)
        self.assertEqual(kernel_runs(db), 1)

    def share(self, db, work):
        """Runs work(thread, turn) on eight threads at once."""
        start = threading.Barrier(8)

        def run(thread):
            start.wait()
            for turn in range(25):
                work(thread, turn)

        with ThreadPoolExecutor(8) as pool:
            list(pool.map(run, range(8)))
        db.close()

    def test_threads_that_share_a_connection_run_their_own_sql(self):
        for _ in range(40):
            db = gpusort.connect(":memory:", check_same_thread=False, isolation_level=None)
            db.text_factory = bytes

            def work(thread, turn, db=db):
                rows = db.execute(f"SELECT '{thread} {turn}', ?", (turn,)).fetchall()
                self.assertEqual(rows, [(f"{thread} {turn}".encode(), turn)])

            self.share(db, work)

    def test_threads_that_share_a_connection_query_with_their_own_values(self):
        for _ in range(10):
            db = sqlite3.connect(":memory:", check_same_thread=False)

            def work(thread, turn, db=db):
                frame = gpusort.query(db, "SELECT ? AS a, ? AS b", (thread, turn)).df()
                self.assertEqual(frame.values.tolist(), [[thread, turn]])

            self.share(db, work)

    def test_a_thread_that_changes_the_schema_costs_no_other_its_rows(self):
        db = self.open(check_same_thread=False, isolation_level=None)
        db.execute("PRAGMA synchronous = OFF")
        sql = "SELECT json_array(1), 0 UNION ALL SELECT k, sum(x) FROM t GROUP BY k"
        expected = self.stock.execute(sql).fetchall()

        def work(thread, turn):
            self.assertEqual(db.execute(sql + " " * thread).fetchall(), expected)
            if thread == 0:
                db.execute(f"CREATE TABLE unrelated{turn}(a)")

        self.share(db, work)

    def test_a_new_function_holds_for_a_statement_that_is_prepared_again(self):
        db, sql = self.open(cached_statements=0), "SELECT max(date(day)) FROM t"
        db.execute("BEGIN IMMEDIATE")  # which leaves each run to SQLite
        self.assertEqual(db.execute(sql).fetchall(), self.stock.execute(sql).fetchall())
        db.create_function("date", 1, lambda _: 1, deterministic=True)
        self.assertEqual(db.execute(sql).fetchall(), [(1,)])

    def test_an_adapter_for_str_leaves_the_sql_alone(self):
        sqlite3.register_adapter(str, str.lower)
        self.addCleanup(sqlite3.adapters.pop, (str, sqlite3.PrepareProtocol))
        db, sql = self.open(), "SELECT 'Name', ?, sum(x) FROM t"
        self.assertEqual(*(each.execute(sql, ("A",)).fetchall() for each in (db, self.stock)))
        self.assertEqual(kernel_runs(db), 1)

    def test_a_partly_routed_statement_follows_a_change_of_schema(self):
        db, sql = (
            self.open(),
            "SELECT json_array(1), 0 UNION ALL SELECT k, sum(x) FROM t GROUP BY k",
        )
        db.execute("SELECT gpu_config('route', 'always')")
        for turn in range(3):
            self.assertEqual(db.execute(sql).fetchmany(99), self.stock.execute(sql).fetchall())
            self.stock.execute(f"CREATE TABLE unrelated{turn}(a)")
        self.assertEqual(kernel_runs(db), 2)

    @unittest.skipUnless(hasattr(sqlite3.Connection, "deserialize"), "needs Python 3.11")
    def test_routing_goes_on_after_deserialize(self):
        db = self.open()
        for turn in range(1, 13):
            db.deserialize(self.stock.serialize())
            self.assertEqual(len(db.execute("SELECT * FROM gpu_settings LIMIT 1").fetchall()), 1)
            db.execute("SELECT gpu_config('route', 'always')")
            self.assertEqual(db.execute(GROUPS, (5,)).fetchall(), self.expected)
            self.assertEqual(kernel_runs(db), turn)

    def test_any_redefinition_of_nocase_is_followed(self):
        def compare(a, b):
            a, b = (text.replace("1970-01-02", "1970-01-01") for text in (a, b))
            return (a > b) - (a < b)

        db, sql = self.open(), "SELECT count(DISTINCT day COLLATE NOCASE), sum(x) FROM t"
        for _ in range(2):
            self.assertEqual(db.execute(sql).fetchall(), self.stock.execute(sql).fetchall())
            for each in (db, self.stock):
                each.create_collation("nocase", compare)
        self.assertEqual(kernel_runs(db), 1)

    def test_shrink_memory_drops_the_cache(self):
        db = self.open()
        for shrink in (db.execute, db.execute, db.executescript):
            db.execute(GROUPS, (5,)).fetchall()
            self.assertTrue(db.execute("SELECT * FROM gpu_cache").fetchall())
            shrink("PRAGMA shrink_memory")
            self.assertEqual(db.execute("SELECT * FROM gpu_cache").fetchall(), [])

    def launch(self, script):
        """With no clock to decide, a statement is routed if the command reaches it."""
        command = [Path(sys.executable).with_name("gpusort"), "--report", sys.executable, "-c"]
        forced = {**os.environ, "GPUSORT_ROUTE": "always"}
        return subprocess.run(
            [*command, script], capture_output=True, text=True, check=True, env=forced
        )

    def test_the_command_serves_each_copy_of_sqlite(self):
        done = self.launch(
            "import gpusort, pysqlite3, sqlite3\n"
            f"all = [m.connect({self.path!r}) for m in (pysqlite3, sqlite3, gpusort, pysqlite3)]\n"
            "for db in all:\n"
            f"    print(db.execute({GROUPS!r}, (5,)).fetchall(), *db.execute({KERNEL_RUNS!r}))"
        )
        self.assertEqual(done.stdout, f"{self.expected} (1,)\n" * 4)

    def test_a_copy_of_sqlite_may_become_global_after_another_was_bound(self):
        done = self.launch(
            "import ctypes, pysqlite3, sqlite3, _sqlite3\n"
            "sqlite3.connect('').execute('SELECT 1')\n"
            "ctypes.CDLL(_sqlite3.__file__, ctypes.RTLD_GLOBAL)\n"
            f"db = pysqlite3.connect({self.path!r})\n"
            f"print(db.execute({GROUPS!r}, (5,)).fetchall(), *db.execute({KERNEL_RUNS!r}))"
        )
        self.assertEqual(done.stdout, f"{self.expected} (1,)\n")

    def test_the_report_names_a_query_into_columns_by_its_own_sql(self):
        done = self.launch(
            f"import gpusort, sqlite3; db = sqlite3.connect({self.path!r})\n"
            f"gpusort.query(db, {GROUPS!r}, (5,)); gpusort.query(db, 'SELECT 42')"
        )
        self.assertRegex(done.stderr, r"GROUP BY k\s+1 run in the kernels")
        self.assertRegex(done.stderr, r"SELECT \?\s+1 run in SQLite")
        self.assertNotIn("gpu_query", done.stderr)

    def test_a_program_that_looks_up_each_routine_is_reached(self):
        done = self.launch(
            "from ctypes import *\n"
            "api, db, query = CDLL('libsqlite3.so.0'), c_void_p(), c_void_p()\n"
            f"api.sqlite3_open({self.path.encode()!r}, byref(db))\n"
            "api.sqlite3_prepare_v2(db, b'SELECT max(k) FROM t', -1, byref(query), None)\n"
            "print(api.sqlite3_step(query), api.sqlite3_column_int(query, 0))\n"
            "api.sqlite3_finalize(query)"
        )
        self.assertEqual(
            done.stdout, f"100 {self.stock.execute('SELECT max(k) FROM t').fetchone()[0]}\n"
        )
        self.assertIn("1 run in the kernels", done.stderr)

    def test_the_report_says_that_a_hidden_sqlite_was_not_seen(self):
        done = self.launch("import apsw; apsw.Connection('').execute('SELECT 1')")
        self.assertIn("saw no SQLite", done.stderr)


if __name__ == "__main__":
    unittest.main()
