"""Connections of sqlite3 whose execute() sends each statement through gpu_route."""

import sqlite3
from collections.abc import Callable
from functools import cache
from time import perf_counter
from typing import Any, cast

from ._loading import ExtensionsUnavailableError, load

# A statement that stayed in SQLite is asked about again once it takes this long: its tables may
# have grown, or an index may have gone.
_SLOW_SECONDS = 0.001
_MOST_REMEMBERED = 256
_LONGEST_REMEMBERED = 10_000

# The original would meet these too, and trying it would lose an interrupt or wait twice.
_FINAL_ERRORS = ("interrupted", "database is locked")

_FACTORY_PLACE = 4  # among the arguments of sqlite3.connect after the database

_Execute = Callable[[str, Any], Any]


def _is_final(error: sqlite3.Error) -> bool:
    return str(error).endswith(_FINAL_ERRORS)


def _may_be_the_replacements(error: sqlite3.Error) -> bool:
    """Any other error is the one that the original gives, and running that would repeat effects."""
    return any(words in str(error) for words in ("gpusort:", "gpu_rows", "authoriz"))


class _RoutingCursor(sqlite3.Cursor):
    def execute(self, sql: str, parameters: Any = (), /) -> Any:
        connection = cast("_RoutingConnection", self.connection)
        return connection._run(super().execute, sql, parameters)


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
        try:
            load(self)
        except ExtensionsUnavailableError:
            if not self._has_gpusort():  # as it has under the gpusort command
                self.close()
                raise

    def _has_gpusort(self) -> bool:
        return ("gpusort",) in sqlite3.Cursor(self).execute("PRAGMA module_list").fetchall()

    def _route(self, sql: str) -> str:
        text_factory, self.text_factory = self.text_factory, str
        try:
            [[routed]] = sqlite3.Cursor(self).execute("SELECT gpu_route(?)", (sql,))
        except sqlite3.Error as error:
            if _is_final(error):
                raise
            return sql
        finally:
            self.text_factory = text_factory
        routes = self._gpusort_routes
        if "gpu_config" in sql.lower() or len(routes) >= _MOST_REMEMBERED:
            routes.clear()
        elif len(sql) <= _LONGEST_REMEMBERED:
            routes[sql] = routed
        return str(routed)

    def _run(self, execute: _Execute, sql: str, parameters: Any) -> Any:
        if not isinstance(sql, str):
            return execute(sql, parameters)
        routed = self._gpusort_routes.get(sql) or self._route(sql)
        if routed != sql:
            try:
                return execute(routed, parameters)
            except sqlite3.Error as error:
                if not _may_be_the_replacements(error):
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
