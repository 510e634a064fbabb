"""python duck_runner.py LIBRARY DATABASE TIMEOUT: the runner's twin, for DuckDB's C interface.

The protocol is that of bench/runner/runner.c, with these commands:

    open    MODE          opens the database, READ_ONLY or READ_WRITE: "ms"
    answer  COUNT   SQL   runs it once: "ms", "count", and the first COUNT "rows"
    time    SECONDS SQL   repeats it for about that long: "samples"

LIBRARY is the one in DuckDB's Python wheel. It exports the C interface but loads only inside a
Python, which is why this is not a C program. No Python code of DuckDB's runs.
"""

import ctypes
import json
import os
import signal
import sys
import time
from ctypes import byref, c_bool, c_char_p, c_double, c_uint64, c_void_p
from typing import Any

MAX_SAMPLES = 201  # as in runner.c

# Values of duckdb_type. The integers include BOOLEAN and HUGEINT.
_INTEGERS, _FLOATS, _BLOB, _DECIMAL = {*range(1, 10), 16}, {10, 11}, 18, 19


class Blob(ctypes.Structure):
    _fields_ = (("data", c_void_p), ("size", c_uint64))


class DuckError(Exception):
    pass


class Runner:
    def __init__(self, library: str, database: str) -> None:
        self._database = database
        self._connection = c_void_p()
        self._result = (c_uint64 * 6)()  # a duckdb_result
        self._c = c = ctypes.CDLL(library)
        c.duckdb_result_error.restype = c.duckdb_column_name.restype = c_char_p
        c.duckdb_row_count.restype = c.duckdb_column_count.restype = c_uint64
        c.duckdb_value_is_null.restype = c_bool
        c.duckdb_value_double.restype = c_double
        c.duckdb_value_blob.restype = Blob
        c.duckdb_value_varchar.restype = c_void_p
        c.duckdb_free.argtypes = (c_void_p,)

    def open(self, mode: str, _: str) -> dict[str, Any]:
        c, config, database, error = self._c, c_void_p(), c_void_p(), c_char_p()
        c.duckdb_create_config(byref(config))
        for name, value in (
            ("access_mode", mode),
            ("threads", str(len(os.sched_getaffinity(0)))),
            ("autoinstall_known_extensions", "false"),
        ):
            if c.duckdb_set_config(config, name.encode(), value.encode()):
                raise DuckError(f"cannot set {name}")
        start = time.perf_counter()
        if c.duckdb_open_ext(
            self._database.encode(), byref(database), config, byref(error)
        ) or c.duckdb_connect(database, byref(self._connection)):
            raise DuckError((error.value or b"cannot connect").decode())
        return {"ms": (time.perf_counter() - start) * 1e3}

    def _run(self, sql: str) -> tuple[float, int]:
        """The milliseconds until all of the result is in DuckDB's memory, and its rows."""
        c, text = self._c, sql.encode()
        c.duckdb_destroy_result(self._result)
        start = time.perf_counter()
        if c.duckdb_query(self._connection, text, self._result):
            raise DuckError(c.duckdb_result_error(self._result).decode(errors="replace"))
        count = c.duckdb_row_count(self._result)
        return (time.perf_counter() - start) * 1e3, count

    def _value(self, column: int, row: int) -> Any:
        """As SQLite has it: dates are text, and so are the years that TPC-H cuts from them."""
        c, cell = self._c, (self._result, c_uint64(column), c_uint64(row))
        kind = c.duckdb_column_type(*cell[:2])
        if c.duckdb_value_is_null(*cell):
            return None
        if kind in _FLOATS:
            return c.duckdb_value_double(*cell)
        if kind == _BLOB:
            blob = c.duckdb_value_blob(*cell)
            digits = ctypes.string_at(blob.data, blob.size).hex()
            c.duckdb_free(blob.data)
            return {"blob": digits}
        address = c.duckdb_value_varchar(*cell)
        text = ctypes.string_at(address).decode()
        c.duckdb_free(address)
        if kind in _INTEGERS and not c.duckdb_column_name(*cell[:2]).endswith(b"_year"):
            return int(text)
        return float(text) if kind == _DECIMAL else text

    def answer(self, most: str, sql: str) -> dict[str, Any]:
        ms, count = self._run(sql)
        columns = range(self._c.duckdb_column_count(self._result))
        rows = [[self._value(i, row) for i in columns] for row in range(min(count, int(most)))]
        return {"ms": ms, "count": count, "rows": rows}

    def time(self, seconds: str, sql: str) -> dict[str, Any]:
        end = time.monotonic() + float(seconds)
        samples = [self._run(sql)[0]]
        while len(samples) < MAX_SAMPLES and time.monotonic() < end:
            samples.append(self._run(sql)[0])
        return {"samples": samples}


def main() -> None:
    library, database, timeout = sys.argv[1:]
    runner = Runner(library, database)
    commands = {"open": runner.open, "answer": runner.answer, "time": runner.time}
    for line in sys.stdin:
        verb, argument, sql = line.split("\t")
        signal.alarm(int(timeout))
        try:
            reply = commands[verb](argument, sql)
        except DuckError as error:
            reply = {"error": str(error).splitlines()[0]}
        signal.alarm(0)
        print(json.dumps(reply), flush=True)
    os._exit(0)  # DuckDB's threads are still running, and what it wrote has had its CHECKPOINT


if __name__ == "__main__":
    main()
