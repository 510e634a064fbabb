"""query(): a SELECT's result as columns. ext/arrow/request.h explains its three steps."""

import ctypes
import sqlite3
import threading
import weakref
from typing import Any

from ._library import Library, execute_own, open_libraries
from ._loading import ExtensionsUnavailableError, load

_CALL = "/* gpusort */ SELECT 1 WHERE gpu_query()"
_ANOTHER_LIBRARY = "gpu_query is not for SQL to call"

# Loading switches a setting of the connection on and off, so two threads must not overlap.
_loading = threading.RLock()


class Result:
    """All the rows of a SELECT, as Arrow columns.

    Pass it to pyarrow.table, polars.DataFrame or a DuckDB query, or call df(). It can be read any
    number of times, on any thread. It outlives its connection, and later writes do not change it.
    """

    def __init__(self, library: Library, address: int) -> None:
        self._library = library
        self._address = address
        weakref.finalize(self, library.free, address).atexit = False

    def __reduce__(self) -> Any:
        raise TypeError(
            "a gpusort.Result cannot be copied or pickled; use its df() or an Arrow table"
        )

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """A new stream, in a capsule. Arrow lets it ignore the requested schema, as it does."""
        python = ctypes.pythonapi
        return self._library.capsule(
            self._address, python.PyCapsule_New, python.PyCapsule_GetPointer, python.PyErr_NoMemory
        )

    def df(self) -> Any:
        """A new pandas DataFrame. It needs only pandas, but text is far quicker with pyarrow."""
        from ._frames import frame_of

        return frame_of(lambda stream: self._library.stream(self._address, stream))


def _query(library: Library, connection: Any, sql: bytes, parameters: Any) -> Result | Exception:
    """Returns the error if the call did not reach the library, which may not be the connection's.

    Its words would not tell: on a shared connection, another thread's call may replace them.
    """
    request = library.begin(sql)
    try:
        if not request:
            raise MemoryError
        try:
            execute_own(connection, _CALL)
        except Exception as error:
            if library.binding(request) is None:
                return error
            raise
        if binding := library.binding(request):
            execute_own(connection, binding.decode(), parameters)
            execute_own(connection, _CALL)
    finally:
        address = request and library.end(request)
        result = Result(library, address) if address else None
    if result is None:
        raise sqlite3.DatabaseError("gpusort: the authorizer has kept gpu_query from running")
    return result


def _query_any_library(connection: Any, sql: bytes, parameters: Any) -> Result | Exception:
    for library in open_libraries():
        if isinstance(outcome := _query(library, connection, sql, parameters), Result):
            break
    return outcome


def query(connection: Any, sql: str, parameters: Any = ()) -> Result:
    """Runs one SELECT on a connection of sqlite3 or APSW, and returns all its rows as columns.

    The parameters are those of the connection's execute(), and errors are its own exceptions.
    gpusort is loaded into the connection if need be.
    """
    if not hasattr(connection, "create_collation"):
        kind = type(connection)
        raise TypeError(
            "gpusort.query needs a connection of sqlite3 or APSW, "
            f"not {kind.__module__}.{kind.__qualname__}"
        )
    if not isinstance(sql, str):
        raise TypeError(f"gpusort.query needs the SQL as a str, not {type(sql).__name__}")
    if "\0" in sql:
        raise ValueError("the SQL contains a null character")
    outcome = _query_any_library(connection, sql.encode(), parameters)
    if isinstance(outcome, Exception):
        try:
            with _loading:
                load(connection)
        except ExtensionsUnavailableError:
            if "no such function" in str(outcome):
                raise
        outcome = _query_any_library(connection, sql.encode(), parameters)
    if isinstance(outcome, Result):
        return outcome
    if _ANOTHER_LIBRARY in str(outcome):
        raise RuntimeError(
            "this connection has another copy of gpusort.so than the package's; use gpusort.load"
        )
    raise outcome
