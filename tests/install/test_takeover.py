"""Through gpusort.connect, SQLite starts and the kernels take over.

The slow statements would take SQLite thousands of times its budget. Without its unary plus, each
is quick, and is the oracle.
"""

import sqlite3
import tempfile
import unittest
from pathlib import Path

import gpusort

ROWS = 30000
FILL = f"""CREATE TABLE t(id INTEGER PRIMARY KEY, k INT, ts INT, x INT);
    WITH RECURSIVE c(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM c LIMIT {ROWS})
    INSERT INTO t SELECT i, i % 10, i, i * 7919 % 1009 FROM c; CREATE INDEX t_ts ON t(ts)"""
TOTAL = "SELECT sum((SELECT count(*) FROM t AS u WHERE +u.ts = t.x)) FROM t WHERE k > ?"
# Its first rows come at once.
STREAM = (
    "SELECT id, iif(id > 5, (SELECT max(u.x) FROM t AS u WHERE +u.ts = t.x), 0) FROM t WHERE k > ?"
)
UNSUPPORTED = "SELECT json_array(count(*)) FROM t a, t b WHERE b.id < 20"
LAST_RUN = "SELECT backend != 'sqlite', reason FROM gpu_stats ORDER BY id DESC"


class TakeoverTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.path = path = Path(folder.name, "t.db")
        self.stock = sqlite3.connect(path, isolation_level=None)
        self.stock.executescript(FILL)
        self.db = gpusort.connect(path, isolation_level=None)
        self.addCleanup(self.stock.close)
        self.addCleanup(self.db.close)

    def expected(self, sql, parameters=(0,)):
        return self.stock.execute(sql.replace("+u", "u"), parameters).fetchall()

    def assert_in_kernels(self):
        in_kernels, reason = sqlite3.Cursor(self.db).execute(LAST_RUN).fetchone()
        self.assertTrue(in_kernels, reason)

    def test_the_kernels_take_over_before_the_first_row_or_after_it(self):
        for sql in (TOTAL, STREAM):
            for value in (0, 0, 3):
                cursor = self.db.execute(sql, (value,))
                self.assertEqual(cursor.fetchall(), self.expected(sql, (value,)))
                self.assertEqual(cursor.description, self.stock.execute(sql, (99,)).description)
                self.assert_in_kernels()

    def test_fetchmany_goes_on_from_one_snapshot_with_the_values_that_were_given(self):
        self.stock.execute("PRAGMA journal_mode = WAL")
        expected, parameters = self.expected(STREAM), [0]
        cursor = self.db.execute(STREAM, parameters)
        rows = [cursor.fetchone(), next(cursor)]
        parameters[0] = 5
        self.stock.execute("DELETE FROM t WHERE id % 3 = 0")
        while more := cursor.fetchmany(7):
            rows += more
        self.assertEqual(rows, expected)
        self.assert_in_kernels()

    def test_sqlite_goes_on_from_the_same_row_if_the_kernels_fail(self):
        sql = f"{STREAM} AND id < 400"
        self.db.execute("SELECT gpu_config('host_memory_limit', 800000)")
        self.assertEqual(self.db.execute(sql, (0,)).fetchall(), self.expected(sql))

    def test_a_run_that_is_read_row_by_row_is_routed_the_next_time(self):
        sql = f"{STREAM} AND id < 2000"
        for _ in range(2):
            self.assertEqual(list(self.db.execute(sql, (0,))), self.expected(sql))
        self.assert_in_kernels()

    def test_a_function_with_effects_is_called_once_for_each_row(self):
        calls = []
        self.db.create_function("note", 1, calls.append)
        self.db.execute("CREATE TEMP VIEW v AS SELECT note(a.id) AS n FROM t a, t b WHERE b.id < 4")
        for _ in range(2):
            calls.clear()
            self.assertEqual(self.db.execute("SELECT count(n) FROM v").fetchall(), [(0,)])
            self.assertEqual(len(calls), ROWS * 3)
        self.assertEqual(self.db.execute(TOTAL, (0,)).fetchall(), self.expected(TOTAL))

    def test_a_trace_shows_each_run_once(self):
        seen = []
        self.db.set_trace_callback(seen.append)
        statements = [(TOTAL, (0,)), (STREAM, (0,)), (UNSUPPORTED, ())] * 2
        for statement in statements:
            self.db.execute(*statement).fetchall()
        self.assertEqual(seen, [sql.replace("?", "0") for sql, _ in statements])

    def test_the_progress_handler_sees_one_run_and_can_stop_it(self):
        counts = []
        for db in (self.db, self.stock):
            db.execute("SELECT 1 FROM t LIMIT 1")
            calls = []
            db.set_progress_handler(lambda calls=calls: calls.append(1), 7000)
            db.execute(UNSUPPORTED).fetchall()
            counts.append(len(calls))
        self.assertAlmostEqual(*counts, delta=1)
        for handler in (lambda: True, lambda: 1 / 0):
            self.db.set_progress_handler(handler, 1000)
            with self.assertRaisesRegex(sqlite3.OperationalError, "interrupted"):
                self.db.execute(TOTAL, (0,))
        self.db.set_progress_handler(None, 0)
        self.assertEqual(self.db.execute(TOTAL, (0,)).fetchall(), self.expected(TOTAL))

    def test_an_interrupt_between_two_attempts_is_not_lost(self):
        def interrupt_examination(action, table, *_):
            if action == sqlite3.SQLITE_READ and table == "sqlite_master":
                self.db.interrupt()
            return sqlite3.SQLITE_OK

        self.db.set_authorizer(interrupt_examination)
        with self.assertRaisesRegex(sqlite3.OperationalError, "interrupted"):
            self.db.execute(TOTAL, (0,))

    def test_an_old_interrupt_does_not_stop_a_cursors_next_statement(self):
        cursor = self.db.execute(TOTAL, (0,))
        cursor.execute("SELECT id FROM t").fetchone()
        self.db.interrupt()
        self.assertEqual(cursor.execute(TOTAL, (0,)).fetchall(), self.expected(TOTAL))

    def test_an_object_is_adapted_once_and_a_buffer_is_read_once(self):
        class Counter:
            uses = 0

            def __conform__(self, _):
                self.uses += 1
                return self.uses

        sql = f"{TOTAL} AND id < 99"
        self.assertEqual(self.db.execute(sql, (Counter(),)).fetchall(), self.expected(sql, (1,)))
        sql, buffer = STREAM.replace("?", "length(?) AND id < 200"), bytearray(b"ab")
        cursor = self.db.execute(sql, (buffer,))
        buffer += b"cdef"
        self.assertEqual(cursor.fetchall(), self.expected(sql, (b"ab",)))
        self.assertIn(
            "a parameter is an object", sqlite3.Cursor(self.db).execute(LAST_RUN).fetchone()[1]
        )

    def test_a_statement_inside_a_function_is_never_stopped(self):
        def look_up(key):
            sql = "SELECT count(*) FROM t WHERE id < 900 AND x = ?"
            return key > 6000 and self.db.execute(sql, (key,)).fetchone()[0]

        self.db.create_function("look_up", 1, look_up, deterministic=True)
        for _ in range(4):
            rows = self.db.execute("SELECT sum(look_up(id)) FROM t WHERE id < 9000").fetchall()
            self.assertEqual(rows, [(0,)])

    def test_a_callback_may_run_slow_statements_on_another_connection(self):
        other, inner = gpusort.connect(self.path), f"{TOTAL} AND id < 9"
        self.addCleanup(other.close)

        def authorize(action, *_):
            if action == sqlite3.SQLITE_SELECT:
                other.execute(inner, (0,)).fetchall()
            return sqlite3.SQLITE_OK

        sql = f"{STREAM} AND id < 400"
        self.db.set_authorizer(authorize)
        self.assertEqual(self.db.execute(sql, (0,)).fetchall(), self.expected(sql))

    def test_a_half_read_run_keeps_the_rulings_that_it_was_prepared_under(self):
        def authorize(action, _table, column, *_):
            hidden = hiding and action == sqlite3.SQLITE_READ and column == "k"
            return sqlite3.SQLITE_IGNORE if hidden else sqlite3.SQLITE_OK

        sql = """SELECT iif(id > 390, k, NULL),
            iif(id > 5, (SELECT max(u.x) FROM t AS u WHERE +u.ts = t.x), 0) FROM t WHERE id < 400"""
        expected = [(None, most) for _, most in self.expected(sql, ())]
        self.db.set_authorizer(authorize)
        hiding = True
        cursor = self.db.execute(sql)
        hiding = False
        self.assertEqual(cursor.fetchall(), expected)
        self.assertEqual(self.db.execute(sql).fetchall(), expected)

    def test_a_write_during_a_takeover_costs_no_row(self):
        class Writing(int):
            """It stands for another thread, since it is adapted again for the replacement."""

        def adapt(value):
            uses.append(value)
            if len(uses) == 2:
                sqlite3.Cursor(self.db).execute("DELETE FROM t WHERE id = 2")
            return int(value)

        sql, uses = f"{STREAM} AND id < 400", []
        expected = [row[0] for row in self.expected(sql)]
        sqlite3.register_adapter(Writing, adapt)
        self.assertEqual(
            [row[0] for row in self.db.execute(sql, (Writing(),)).fetchall()], expected
        )
        self.assertGreater(len(uses), 1)

    def test_callbacks_hold_under_an_authorizer_and_may_be_changed_by_a_handler(self):
        seen = []
        self.db.set_authorizer(lambda action, *_: int(action == sqlite3.SQLITE_FUNCTION))
        self.db.set_trace_callback(seen.append)
        self.db.set_progress_handler(lambda: True, 1000)
        sql = "SELECT a.id FROM t a, t b WHERE b.id < 20 AND a.x + b.x < 0"
        with self.assertRaisesRegex(sqlite3.OperationalError, "interrupted"):
            self.db.execute(sql)
        self.assertEqual(seen, [sql])
        self.db.set_progress_handler(lambda: self.db.set_progress_handler(None, 0), 1000)
        self.assertEqual(self.db.execute(sql).fetchall(), [])

    def test_a_connection_that_may_load_extensions_routes_by_the_plan(self):
        self.db.enable_load_extension(True)
        sql = "SELECT k, sum(x) FROM t WHERE 1 > ? GROUP BY k"
        for _ in range(30):
            self.assertEqual(self.db.execute(sql, (0,)).fetchall(), self.expected(sql))
        self.assert_in_kernels()


if __name__ == "__main__":
    unittest.main()
