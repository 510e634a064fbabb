"""Connections of sqlite3 whose execute() is routed, and that tell the router what it cannot see."""

import sqlite3
from functools import cache
from typing import Any, cast

from ._door import NOTICE_COLLATION, NOTICE_DESERIALIZE, NOTICE_SQL, OVERDUE, UNSETTLED, open_door
from ._loading import ExtensionsUnavailableError, load
from ._parameters import settled
from ._running import Router

_FACTORY_PLACE = 4  # among the arguments of sqlite3.connect after the database

# fetchall() gives the kernels a chance to take over after this many rows at a time.
_STRETCH = 32

_fetch_many = sqlite3.Cursor.fetchmany


def _is_notable(sql: str) -> bool:
    """Whether it may call for a NOTICE_SQL."""
    lowered = sql.lower()
    return "shrink_memory" in lowered or "sqlite_stmt" in lowered


class _RoutingCursor(sqlite3.Cursor):
    # The serial of its run in SQLite, and what it was given; None unless it may be taken over.
    _gpusort_run: tuple[int, str, Any] | None = None

    def execute(self, sql: str, parameters: Any = (), /) -> Any:
        self._gpusort_run = None
        router = cast("_RoutingConnection", self.connection)._gpusort_router
        if not router or not isinstance(sql, str):
            return super().execute(sql, parameters)
        if _is_notable(sql):
            router.send(self.connection, NOTICE_SQL, sql)
        values = parameters if type(parameters) is tuple and not parameters else settled(parameters)
        if values is None:
            router.start(super().execute, sql, parameters, UNSETTLED)
        elif serial := router.run(self, super().execute, sql, values):
            self._gpusort_run = serial, sql, values
        return self

    def _gpusort_take_over(self) -> None:
        run, router = self._gpusort_run, cast("_RoutingConnection", self.connection)._gpusort_router
        if (
            run
            and router
            and router.door.words[OVERDUE] == run[0]
            and router.take_over(self, super().execute, run[1], run[2])
        ):
            self._gpusort_run = None

    def fetchmany(self, *arguments: Any, **keywords: Any) -> Any:
        if self._gpusort_run:
            self._gpusort_take_over()
        return super().fetchmany(*arguments, **keywords)

    def fetchall(self) -> Any:
        if not self._gpusort_run:
            return super().fetchall()
        rows = stretch = _fetch_many(self, _STRETCH)
        while len(stretch) == _STRETCH:
            self._gpusort_take_over()
            stretch = _fetch_many(self, _STRETCH) if self._gpusort_run else super().fetchall()
            rows += stretch
        return rows

    def executescript(self, script: str, /) -> Any:
        if isinstance(script, str) and _is_notable(script):
            cast("_RoutingConnection", self.connection)._gpusort_tell(NOTICE_SQL, script)
        return super().executescript(script)


@cache
def _routing(mixin: type, factory: Any) -> Any:
    """A subclass of the factory, whose own methods come before the routing ones."""
    if not isinstance(factory, type) or issubclass(factory, mixin):
        return factory
    bases = (mixin,) if issubclass(mixin, factory) else (factory, mixin)
    return type(factory.__name__, bases, {"__module__": factory.__module__})


def _counting(router: Router | None, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """Those of a method that defines a function, with its one callback counted."""
    if not router or keywords.get("deterministic"):
        return arguments
    keywords.update({name: router.door.counting(each) for name, each in keywords.items()})
    return map(router.door.counting, arguments)


class _RoutingConnection(sqlite3.Connection):
    _gpusort_router: Router | None = None

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self._gpusort_router = refusal = None
        try:
            load(self)
        except ExtensionsUnavailableError as error:
            refusal = error  # which does not matter under the gpusort command
        loaded, door = open_door(self)
        if refusal and not loaded:
            self.close()
            raise refusal
        self._gpusort_router = Router(door) if door else None

    def _gpusort_tell(self, notice: int, text: Any = "") -> None:
        if self._gpusort_router:
            self._gpusort_router.send(self, notice, text)

    def cursor(self, factory: Any = sqlite3.Cursor) -> Any:
        return super().cursor(_routing(_RoutingCursor, factory))

    def execute(self, sql: str, parameters: Any = (), /) -> Any:
        return sqlite3.Connection.cursor(self, _RoutingCursor).execute(sql, parameters)

    def executescript(self, script: str, /) -> Any:
        return sqlite3.Connection.cursor(self, _RoutingCursor).executescript(script)

    def create_collation(self, name: str, callback: Any, /) -> None:
        super().create_collation(name, callback)
        self._gpusort_tell(NOTICE_COLLATION, name)

    def create_function(self, *arguments: Any, **keywords: Any) -> None:
        super().create_function(*_counting(self._gpusort_router, arguments, keywords), **keywords)

    def create_aggregate(self, *arguments: Any, **keywords: Any) -> None:
        super().create_aggregate(*_counting(self._gpusort_router, arguments, keywords), **keywords)

    def set_authorizer(self, authorizer_callback: Any) -> None:
        router = self._gpusort_router
        super().set_authorizer(
            router.door.overhearing(authorizer_callback) if router else authorizer_callback
        )

    def set_progress_handler(self, progress_handler: Any, n: int) -> None:
        super().set_progress_handler(progress_handler, n)
        if router := self._gpusort_router:
            router.door.progress, router.door.period = progress_handler, int(n)
            router.door.install_callbacks()

    def set_trace_callback(self, trace_callback: Any) -> None:
        super().set_trace_callback(trace_callback)
        if router := self._gpusort_router:
            router.door.trace = trace_callback
            router.door.install_callbacks()

    def interrupt(self) -> None:
        if (router := self._gpusort_router) and router.door.address:
            router.door.library.interrupt(router.door.address)
        super().interrupt()

    if hasattr(sqlite3.Connection, "enable_load_extension"):

        def enable_load_extension(self, enable: bool, /) -> None:
            super().enable_load_extension(enable)
            if enable and self._gpusort_router:
                self._gpusort_router.door.blind = True

    if hasattr(sqlite3.Connection, "create_window_function"):

        def create_window_function(self, *arguments: Any) -> None:
            super().create_window_function(*_counting(self._gpusort_router, arguments, {}))

    if hasattr(sqlite3.Connection, "deserialize"):

        def deserialize(self, data: Any, /, *, name: str = "main") -> None:
            super().deserialize(data, name=name)
            self._gpusort_tell(NOTICE_DESERIALIZE)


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
