"""runner.py DATABASE TIMEOUT: runner.c's twin for Python's sqlite3, with the verbs that time quick
statements: bind, read, loop, vary and reopen.

If BENCH_PACKAGE names a folder that holds the package gpusort, gpusort.connect opens the database.
The hash is of the rows' text, so it can be compared only with another from this program.
"""

import importlib
import json
import os
import signal
import sqlite3
import sys
import time
import zlib
from collections.abc import Callable
from typing import Any


class Runner:
    def __init__(self, connect: Callable[[str], sqlite3.Connection], path: str) -> None:
        self.connect, self.path, self.db = connect, path, connect(path)
        self.value = self.most_read = 0

    def run(self, db: sqlite3.Connection, sql: str, values: tuple[int, ...]) -> list[Any]:
        cursor = db.execute(sql, values)
        return cursor.fetchmany(self.most_read) if self.most_read else cursor.fetchall()

    def run_in_new_connection(self, sql: str, values: tuple[int, ...]) -> list[Any]:
        db = self.connect(self.path)
        rows = self.run(db, sql, values)
        db.close()
        return rows

    def repeat(self, verb: str, count: int, sql: str) -> dict[str, float]:
        numbers = range(self.value, self.value + count)
        self.value += count
        # Some versions of sqlite3 take ?1 for a name, and warn if it is bound from a sequence.
        texts = [sql.replace("?1", str(one) if verb == "vary" else "?") for one in numbers]
        values = [(one,) * (0 if verb == "vary" else sql.count("?1")) for one in numbers]
        calls = list(zip(texts, values, strict=True))
        start = time.perf_counter()
        if verb == "reopen":
            answers = [self.run_in_new_connection(*call) for call in calls]
        else:
            answers = [self.run(self.db, *call) for call in calls]
        ms = (time.perf_counter() - start) * 1e3
        return {
            "ms": ms,
            "count": sum(map(len, answers)),
            "hash": zlib.crc32(repr(answers).encode()),
        }

    def obey(self, verb: str, argument: str, sql: str) -> dict[str, Any]:
        if verb == "bind":
            self.value = int(argument)
        elif verb == "read":
            self.most_read = int(argument)
        elif verb in ("loop", "vary", "reopen"):
            return self.repeat(verb, int(argument), sql)
        else:
            return {"error": "no such command"}
        return {}


def main(path: str, timeout: str) -> None:
    connect: Callable[[str], sqlite3.Connection] = sqlite3.connect
    if package := os.getenv("BENCH_PACKAGE"):
        sys.path.insert(0, package)
        connect = importlib.import_module("gpusort").connect
    runner = Runner(connect, path)
    for line in sys.stdin:
        signal.alarm(int(timeout))
        try:
            reply = runner.obey(*line.rstrip("\n").split("\t"))
        except sqlite3.Error as error:
            reply = {"error": str(error)}
        print(json.dumps(reply), flush=True)
        signal.alarm(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
