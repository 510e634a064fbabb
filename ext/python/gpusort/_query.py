"""query(): a SELECT's result as columns. ext/arrow/request.h explains its three steps."""

import ctypes
import sqlite3
import weakref
from collections.abc import Iterator
from ctypes import c_char_p, c_int, c_void_p, py_object
from functools import cache
from typing import Any

from ._loading import _libraries, load

_CALL = "/* gpusort */ SELECT 1 WHERE gpu_query()"
_NOT_LOADED = "no such function: gpu_query"
_ANOTHER_LIBRARY = "gpu_query is not for SQL to call"


class _Library:
    """One loaded copy of gpusort.so. With no path, the first that the process loaded."""

    def __init__(self, path: str | None) -> None:
        def function(library: ctypes.CDLL, name: str, result: Any, *arguments: Any) -> Any:
            found = library[f"gpusort_{name}"]
            found.restype, found.argtypes = result, arguments
            return found

        keeping_lock, releasing_lock = ctypes.PyDLL(path), ctypes.CDLL(path)
        self.begin = function(keeping_lock, "python_begin", c_void_p, c_char_p)
        self.binding = function(keeping_lock, "python_binding", c_char_p, c_void_p)
        self.end = function(keeping_lock, "python_end", c_void_p, c_void_p)
        self.capsule = function(keeping_lock, "python_capsule", py_object, *[c_void_p] * 4)
        self.stream = function(keeping_lock, "result_stream", c_int, c_void_p, c_void_p)
        self.free = function(releasing_lock, "result_free", None, c_void_p)


_open = cache(_Library)


def _open_libraries() -> Iterator[_Library]:
    """Those that may be serving a connection: ours, or one that was loaded in another way."""
    yield from map(_open, _libraries)
    if hasattr(ctypes.CDLL(None), "gpusort_python_begin"):
        yield _open(None)


class Result:
    """All the rows of a SELECT, as Arrow columns.

    Pass it to pyarrow.table, polars.DataFrame or a DuckDB query, or call df(). It can be read any
    number of times, on any thread. It outlives its connection, and later writes do not change it.
    """

    def __init__(self, library: _Library, address: int) -> None:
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


def _execute(connection: Any, sql: str, parameters: Any = ()) -> None:
    """None of these statements has rows. A subclass of sqlite3's connection need not see them."""
    is_sqlite3 = isinstance(connection, sqlite3.Connection)
    (sqlite3.Cursor(connection) if is_sqlite3 else connection.cursor()).execute(sql, parameters)


def _query(library: _Library, connection: Any, sql: bytes, parameters: Any) -> Result | None:
    """None if another library serves the connection."""
    request = library.begin(sql)
    try:
        if not request:
            raise MemoryError
        try:
            _execute(connection, _CALL)
        except Exception as error:
            if _ANOTHER_LIBRARY in str(error):
                return None
            raise
        if binding := library.binding(request):
            _execute(connection, binding.decode(), parameters)
            _execute(connection, _CALL)
    finally:
        address = request and library.end(request)
        result = Result(library, address) if address else None
    if result is None:
        raise sqlite3.DatabaseError("gpusort: the authorizer has kept gpu_query from running")
    return result


def _query_any_library(connection: Any, sql: bytes, parameters: Any) -> Result:
    for library in _open_libraries():
        if (result := _query(library, connection, sql, parameters)) is not None:
            return result
    raise RuntimeError(
        "this connection has another copy of gpusort.so than the package's; use gpusort.load"
    )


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
    try:
        return _query_any_library(connection, sql.encode(), parameters)
    except Exception as error:
        if _NOT_LOADED not in str(error):
            raise
    load(connection)
    return _query_any_library(connection, sql.encode(), parameters)
