"""Connections of sqlite3 whose execute() sends each statement through gpu_route."""

import ctypes
import sqlite3
from collections.abc import Callable
from functools import cache
from time import perf_counter
from typing import Any, cast

from ._library import Library, execute_own, open_libraries
from ._loading import ExtensionsUnavailableError, load

# A statement that stayed in SQLite is asked about again once it takes this long: its tables may
# have grown, or an index may have gone.
_SLOW_SECONDS = 0.001
_MOST_REMEMBERED = 256
_LONGEST_REMEMBERED = 10_000

# The original would meet these too, and trying it would lose an interrupt or wait twice.
_FINAL_ERRORS = ("interrupted", "database is locked")

_FACTORY_PLACE = 4  # among the arguments of sqlite3.connect after the database

# The errands and notices of ext/route/python.c and ext/protocol/notice.h, and an answer.
_ROUTE, _PREPARE, _NOTICE_SQL, _NOTICE_COLLATION, _NOTICE_DESERIALIZE = -1, -2, 0, 2, 3
_ASK_EACH_TIME = b"?"
_CALL = "/* gpusort */ SELECT 1 WHERE gpu_route()"
_BUILD_VALUE = ctypes.cast(ctypes.pythonapi.Py_BuildValue, ctypes.c_void_p)

_Execute = Callable[[str, Any], Any]


def _is_final(error: Exception) -> bool:
    return str(error).endswith(_FINAL_ERRORS)


def _send(library: Library, connection: sqlite3.Connection, kind: int, text: Any) -> bytes | None:
    """The errand's answer. None if it was not served, or if sqlite3 will refuse the text."""
    try:
        encoded = str.encode(text)
    except (TypeError, UnicodeError):
        return None
    if b"\0" in encoded or not library.post(kind, encoded):
        return None
    try:
        execute_own(connection, _CALL)
    except sqlite3.Error as error:
        if _is_final(error):
            raise
    finally:
        answer: bytes | None = library.collect(_BUILD_VALUE)
    return answer


class _RoutingCursor(sqlite3.Cursor):
    def execute(self, sql: str, parameters: Any = (), /) -> Any:
        connection = cast("_RoutingConnection", self.connection)
        return connection._run(super().execute, sql, parameters)

    def executescript(self, script: str, /) -> Any:
        cast("_RoutingConnection", self.connection)._send(_NOTICE_SQL, script)
        return super().executescript(script)


@cache
def _routing(mixin: type, factory: Any) -> Any:
    """A subclass of the factory, whose own methods come before the routing ones."""
    if not isinstance(factory, type) or issubclass(factory, mixin):
        return factory
    bases = (mixin,) if issubclass(mixin, factory) else (factory, mixin)
    return type(factory.__name__, bases, {"__module__": factory.__module__})


class _RoutingConnection(sqlite3.Connection):
    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self._gpusort_routes: dict[str, str] = {}
        refusal = None
        try:
            load(self)
        except ExtensionsUnavailableError as error:
            refusal = error  # which does not matter under the gpusort command
        serving = (each for each in open_libraries() if _send(each, self, _PREPARE, "") is not None)
        self._gpusort_library = next(serving, None)
        if refusal and not self._gpusort_library:
            self.close()
            raise refusal

    def _send(self, kind: int, text: Any = "") -> bytes | None:
        return _send(self._gpusort_library, self, kind, text) if self._gpusort_library else None

    def _route(self, sql: str) -> str:
        answer = self._send(_ROUTE, sql)
        if answer is None or answer == _ASK_EACH_TIME:
            return sql
        routed, routes = answer.decode() or sql, self._gpusort_routes
        if "gpu_config" in sql.lower() or len(routes) >= _MOST_REMEMBERED:
            routes.clear()
        elif len(sql) <= _LONGEST_REMEMBERED:
            routes[sql] = routed
        return routed

    def _run(self, execute: _Execute, sql: str, parameters: Any) -> Any:
        if not isinstance(sql, str):
            return execute(sql, parameters)
        routed = self._gpusort_routes.get(sql) or self._route(sql)
        if routed != sql and (library := self._gpusort_library):
            self._send(_PREPARE)
            try:
                cursor = execute(routed, parameters)
                if library.accepted():
                    return cursor
            except Exception as error:
                # It is then the original's error too, and running that would repeat effects.
                if library.accepted() or _is_final(error):
                    raise
            self._gpusort_routes.pop(sql, None)
        start = perf_counter()
        cursor = execute(sql, parameters)
        if perf_counter() - start > _SLOW_SECONDS:
            self._gpusort_routes.pop(sql, None)
        return cursor

    def cursor(self, factory: Any = sqlite3.Cursor) -> Any:
        return super().cursor(_routing(_RoutingCursor, factory))

    def execute(self, sql: str, parameters: Any = (), /) -> Any:
        return sqlite3.Connection.cursor(self, _RoutingCursor).execute(sql, parameters)

    def executescript(self, script: str, /) -> Any:
        return sqlite3.Connection.cursor(self, _RoutingCursor).executescript(script)

    def create_collation(self, name: str, callback: Any, /) -> None:
        super().create_collation(name, callback)
        self._send(_NOTICE_COLLATION, name)

    if hasattr(sqlite3.Connection, "deserialize"):

        def deserialize(self, data: Any, /, *, name: str = "main") -> None:
            super().deserialize(data, name=name)
            self._send(_NOTICE_DESERIALIZE)


def connect(database: Any, *arguments: Any, **keywords: Any) -> sqlite3.Connection:
    """Takes the arguments of sqlite3.connect, and returns a connection that has gpusort loaded.

    A SELECT given to execute(), on it or on its cursors, runs in gpusort's kernels if that is
    quicker, and otherwise in SQLite. A `factory` must be a subclass of sqlite3.Connection.
    """
    positional = list(arguments)
    if len(positional) > _FACTORY_PLACE:
        positional[_FACTORY_PLACE] = _connection_class(positional[_FACTORY_PLACE])
    else:
        keywords["factory"] = _connection_class(keywords.get("factory", sqlite3.Connection))
    return cast("sqlite3.Connection", sqlite3.connect(database, *positional, **keywords))


def _connection_class(factory: Any) -> Any:
    if not (isinstance(factory, type) and issubclass(factory, sqlite3.Connection)):
        raise TypeError(f"gpusort.connect needs a subclass of sqlite3.Connection, not {factory!r}")
    return _routing(_RoutingConnection, cast("Any", factory))
