"""gpusort.query, with the rows of sqlite3 as the oracle.

The arguments name the readers that are installed: any of pandas, pyarrow, polars and duckdb. The
others must be missing, and their cases are skipped.
"""

import copy
import ctypes
import datetime
import gc
import importlib.util
import sqlite3
import subprocess
import sys
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import apsw
import gpusort

READERS = ("pandas", "pyarrow", "polars", "duckdb")
INSTALLED = set(sys.argv[1:])

FILL = """CREATE TABLE t(id INTEGER PRIMARY KEY, k INT, x REAL, s TEXT, b BLOB);
    WITH RECURSIVE c(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM c LIMIT 50000)
    INSERT INTO t SELECT i, nullif(i % 7, 3) + 9007199254740992, nullif(i * 7919 % 1009, 5) / 4.0,
      iif(i % 11, 'é' || char(0) || (i % 99), NULL), iif(i % 5, CAST(i AS BLOB), NULL) FROM c"""
SORT = "SELECT *, 'n' || id AS ascii, NULL AS empty FROM t ORDER BY x, id"
KERNEL_RUNS = "SELECT count(*) FROM gpu_stats WHERE backend != 'sqlite'"


def needs(*readers):
    return unittest.skipUnless(INSTALLED.issuperset(readers), f"needs {' and '.join(readers)}")


def rows_of_frame(frame):
    return list(frame.astype(object).where(frame.notna(), None).itertuples(index=False, name=None))


def resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * 4096


class QueryTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.path = str(Path(folder.name, "t.db"))
        self.db = self.open()
        self.db.executescript(FILL)
        self.expected = self.db.execute(SORT).fetchall()

    def open(self, connect=sqlite3.connect, **keywords):
        connection = connect(self.path, **keywords)
        self.addCleanup(connection.close)
        return connection

    def assert_rows(self, rows, expected):
        self.assertEqual(len(rows), len(expected))
        for row, wanted in zip(rows, expected, strict=True):
            self.assertEqual(row, wanted)

    def assert_like_stock(self, db, sql, parameters=()):
        rows = rows_of_frame(gpusort.query(db, sql, parameters).df())
        self.assert_rows(rows, list(db.execute(sql, parameters)))

    def test_the_readers_are_as_given(self):
        self.assertEqual({name for name in READERS if importlib.util.find_spec(name)}, INSTALLED)

    def test_a_query_imports_no_reader(self):
        script = (
            "import gpusort, sqlite3, sys; gpusort.query(sqlite3.connect(':memory:'), 'SELECT 1'); "
            f"sys.exit(any(name in sys.modules for name in {(*READERS, 'numpy')}))"
        )
        subprocess.run([sys.executable, "-c", script], check=True)

    def test_a_plain_connection_gets_gpusort_and_a_capsule(self):
        capsule = gpusort.query(self.db, SORT).__arrow_c_stream__()
        is_valid = ctypes.pythonapi.PyCapsule_IsValid
        self.assertTrue(is_valid(ctypes.py_object(capsule), b"arrow_array_stream"))
        self.assertEqual(self.db.execute(KERNEL_RUNS).fetchone(), (1,))

    @unittest.skipIf("pandas" in INSTALLED, "needs pandas to be missing")
    def test_df_says_that_it_needs_pandas(self):
        with self.assertRaisesRegex(ImportError, "needs pandas"):
            gpusort.query(self.db, "SELECT 1").df()

    def test_errors_are_the_connections_own(self):
        for sql, parameters in (
            ("SELECT nothing_ FROM t", ()),
            ("SELECT * FROM " + "long" * 200, ()),
            ("SELECT abs(-9223372036854775807 - (id = 9)) FROM t", ()),
            ("SELECT zeroblob(2000000000)", ()),
            ("SELECT ?, ?", (1,)),
            ("SELECT 1", (1,)),
            ("SELECT :a", {"b": 1}),
            ("SELECT ?", (object(),)),
        ):
            with self.assertRaises(sqlite3.Error) as stock:
                self.db.execute(sql, parameters).fetchall()
            with self.assertRaises(type(stock.exception)) as ours:
                gpusort.query(self.db, sql, parameters)
            self.assertEqual(str(ours.exception), str(stock.exception))

    def test_bad_arguments_are_named(self):
        with self.assertRaisesRegex(TypeError, "needs a connection .* not builtins.str"):
            gpusort.query(self.path, "SELECT 1")
        with self.assertRaisesRegex(TypeError, "as a str, not bytes"):
            gpusort.query(self.db, b"SELECT 1")
        with self.assertRaisesRegex(ValueError, "null character"):
            gpusort.query(self.db, "SELECT 1\0 WHERE 0")
        with self.assertRaisesRegex(TypeError, "cannot be copied"):
            copy.copy(gpusort.query(self.db, "SELECT 1"))
        with self.assertRaisesRegex(sqlite3.OperationalError, '"v" holds both .* CAST'):
            gpusort.query(self.db, "SELECT iif(id = 9, 'NA', id) AS v FROM t")
        self.db.close()
        with self.assertRaisesRegex(sqlite3.ProgrammingError, "closed database"):
            gpusort.query(self.db, "SELECT 1")

    def test_only_one_select_is_run(self):
        for sql in (
            "",
            "DELETE FROM t RETURNING id",
            "WITH c AS (SELECT 1) DELETE FROM t",
            "PRAGMA foreign_keys = ON",
            "SELECT 1; PRAGMA foreign_keys = ON",
            "SELECT 1;; DROP TABLE t",
        ):
            with self.assertRaisesRegex(sqlite3.OperationalError, "only (a SELECT|one statement)"):
                gpusort.query(self.db, sql)
        self.assertEqual(self.db.execute("PRAGMA foreign_keys").fetchone(), (0,))
        self.assert_rows(self.db.execute(SORT).fetchall(), self.expected)
        self.assertFalse(self.db.in_transaction)

    def test_sql_cannot_call_gpu_query(self):
        gpusort.load(self.db)
        for sql in ("SELECT gpu_query()", "SELECT gpu_query(1, 1)"):
            for run in (self.db.execute, lambda sql: gpusort.query(self.db, sql)):
                with self.assertRaisesRegex(sqlite3.OperationalError, "not for SQL to call"):
                    run(sql)

    def test_an_authorizer_has_its_say(self):
        def forbid(verdict, word):
            self.db.set_authorizer(lambda *asked: verdict if word in asked else sqlite3.SQLITE_OK)

        gpusort.query(self.db, SORT)
        forbid(sqlite3.SQLITE_DENY, "k")
        with self.assertRaisesRegex(sqlite3.DatabaseError, "access to t.k is prohibited"):
            gpusort.query(self.db, SORT)
        for verdict in (sqlite3.SQLITE_DENY, sqlite3.SQLITE_IGNORE):
            forbid(verdict, "gpu_query")
            with self.assertRaisesRegex(sqlite3.DatabaseError, "authoriz.*gpu_query"):
                gpusort.query(self.db, SORT)

    def test_results_and_unread_capsules_are_freed(self):
        def run():
            with self.assertRaises(ZeroDivisionError):
                print(gpusort.query(self.db, SORT).__arrow_c_stream__(), 1 / 0)

        for _ in range(10):
            run()
        before = resident_bytes()
        for _ in range(60):  # each result has over 3 MB
            run()
        self.assertLess(resident_bytes() - before, 60_000_000)

    @needs("pandas")
    def test_a_frame_has_the_rows_and_may_be_written_to(self):
        import pandas as pd

        result = gpusort.query(self.db, SORT)
        frame, text = result.df(), str(pd.Series(["a"]).dtype)
        self.assertEqual(list(frame), ["id", "k", "x", "s", "b", "ascii", "empty"])
        types = ["int64", "Int64", "float64", text, "object", text, "object"]
        self.assertEqual([str(dtype) for dtype in frame.dtypes], types)
        self.assert_rows(rows_of_frame(frame), self.expected)
        frame.loc[0, ["id", "k", "x", "s"]] = [-1, -1, -1.0, "changed"]
        self.assert_rows(rows_of_frame(result.df()), self.expected)
        del result
        gpusort.query(self.db, "SELECT * FROM t")
        self.assert_rows(rows_of_frame(frame)[1:], self.expected[1:])

    @needs("pandas")
    def test_empty_results_and_repeated_names(self):
        frame = gpusort.query(self.db, "SELECT *, id FROM t WHERE id < 0").df()
        self.assertEqual((list(frame), len(frame)), (["id", "k", "x", "s", "b", "id_1"], 0))
        self.assertEqual(frame.x.dtype, "float64")
        self.assert_like_stock(self.db, "SELECT k, s, b, '', x'' FROM t WHERE id = 1000 * 11 + 110")

    @needs("pandas")
    def test_parameters_are_bound_as_execute_binds_them(self):
        sqlite3.register_adapter(datetime.date, datetime.date.isoformat)
        for sql, parameters in (
            ("SELECT id, s FROM t WHERE x > ? AND s != ? ORDER BY x, id;", (9.5, "é")),
            ("SELECT id, :b FROM t WHERE x > @a AND id > :b ORDER BY x, id", {"b": 1, "a": 2}),
            ("SELECT ?, ?, ?, ?, ?", (None, b"\0", "", 2**63 - 1, datetime.date(2020, 2, 29))),
            ("SELECT ?3, ?1, ?", (1, 2, 3, 4)),
            (f"SELECT id FROM t WHERE id IN ({','.join('?' * 5000)})", range(0, 10000, 2)),
        ):
            self.assert_like_stock(self.db, sql, parameters)
        self.assertGreater(self.db.execute(KERNEL_RUNS).fetchone(), (0,))

    @needs("pandas")
    def test_every_kind_of_connection(self):
        with_factories = self.open()
        with_factories.row_factory, with_factories.text_factory = sqlite3.Row, bytes
        for db in (with_factories, self.open(gpusort.connect), self.open(apsw.Connection)):
            self.assert_rows(rows_of_frame(gpusort.query(db, SORT).df()), self.expected)
            self.assertEqual(tuple(db.execute(KERNEL_RUNS).fetchone()), (1,))
            frame = gpusort.query(db, "SELECT :a, :b", {"a": 1, "b": "c"}).df()
            self.assertEqual(rows_of_frame(frame), [(1, "c")])

    @needs("pandas")
    def test_a_transaction_a_half_read_cursor_and_a_gpusort_table(self):
        half_read = self.db.execute("SELECT id FROM t")
        self.db.execute("UPDATE t SET s = 'new' WHERE id % 2")
        self.assert_like_stock(self.db, SORT)
        self.assertTrue(self.db.in_transaction)
        self.assertEqual(half_read.fetchmany(2), [(1,), (2,)])
        half_read.close()
        self.db.rollback()
        self.db.execute("CREATE VIRTUAL TABLE temp.fast USING gpusort(t)")
        self.assert_like_stock(self.db, "SELECT * FROM fast WHERE x > ? ORDER BY x, id", (5,))

    @needs("pandas")
    def test_a_function_may_run_a_query_of_its_own(self):
        def double(number):
            return int(gpusort.query(self.db, "SELECT 2 * ?", (number,)).df().iloc[0, 0])

        self.db.create_function("double", 1, double)
        self.assert_like_stock(self.db, "SELECT double(id) FROM t LIMIT ?", (5,))

    @needs("pandas")
    def test_threads_query_read_and_free_at_once(self):
        def run(least):
            db = gpusort.connect(self.path)
            result = gpusort.query(db, "SELECT id FROM t WHERE id > ? ORDER BY x", (least,))
            db.close()
            return result

        with ThreadPoolExecutor(4) as pool:
            lengths = pool.map(lambda result: len(result.df()), pool.map(run, range(12)))
            self.assertEqual(list(lengths), [50000 - least for least in range(12)])

    @needs("pandas")
    def test_it_works_under_the_command(self):
        script = (
            f"import gpusort, sqlite3; db = sqlite3.connect({self.path!r}); "
            f"print(len(gpusort.query(db, {SORT!r}).df()), *db.execute({KERNEL_RUNS!r}).fetchone())"
        )
        command = [sys.executable, "-m", "gpusort", sys.executable, "-c", script]
        self.assertEqual(subprocess.check_output(command, text=True), "50000 1\n")

    @needs("pyarrow")
    def test_pyarrow_reads_it_after_commits_and_the_close(self):
        import pyarrow as pa

        result = gpusort.query(self.db, SORT)
        self.db.executescript("UPDATE t SET k = 0, s = 'new' WHERE id < 9")
        gpusort.query(self.db, SORT)
        self.db.close()
        tables = [pa.table(result), pa.RecordBatchReader.from_stream(result).read_all()]
        del result
        gc.collect()
        types = ["int64", "int64", "double", "large_string", "large_binary", "large_string", "null"]
        for table in tables:
            table.validate(full=True)
            self.assertEqual([str(kind) for kind in table.schema.types], types)
            self.assert_rows([tuple(row.values()) for row in table.to_pylist()], self.expected)

    @needs("polars", "duckdb")
    def test_polars_and_duckdb_read_it(self):
        import duckdb
        import polars

        for sql in (SORT, "SELECT id, id, s, s FROM t LIMIT 9", "SELECT * FROM t WHERE id < 0"):
            result, expected = gpusort.query(self.db, sql), self.db.execute(sql).fetchall()
            self.assert_rows(polars.DataFrame(result).rows(), expected)
            self.assert_rows(duckdb.sql("SELECT * FROM result").fetchall(), expected)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
