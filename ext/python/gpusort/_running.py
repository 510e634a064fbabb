"""Runs one statement for gpusort.connect: SQLite starts, and a replacement may take over."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from threading import get_ident
from typing import Any

from . import _door
from ._door import ARMED, EFFECTS, FORCED, NEWS, OWN_SQL, SERIAL, UNSETTLED, Door, is_final

_MOST_REMEMBERED = 256
_LONGEST_REMEMBERED = 10_000

# Each stop is followed by a far larger budget, so no statement needs more.
_MOST_STOPS = 5

_NOTHING = f"{OWN_SQL}SELECT 1 WHERE 0"

# The threads that have a run in hand, of which each can have one. What their callbacks execute
# meanwhile stays in SQLite.
_busy_threads: set[int] = set()

# For which parameters a replacement is tried before SQLite starts, if not for those of one hash.
_ANY, _NONE = "any", "none"


@dataclass
class _Route:
    replacement: str  # empty if there is none
    starts_for: int | str


def _fingerprint(parameters: Any) -> int | str:
    try:
        return hash(tuple(parameters.values()) if type(parameters) is dict else parameters)
    except TypeError:
        return _NONE


def _key(sql: str) -> str:
    """SQLite's text of a statement ends at its semicolon."""
    return sql.rstrip("; \t\r\n")


def _end_last_run(execute: Any) -> None:
    """Before an errand. While the cursor's last statement runs, an old interrupt stays in force."""
    try:
        execute(_NOTHING)
    except _door.SQLITE_FAILURES as error:
        if is_final(error):
            raise


class Router:
    """The texts that have proved slow on one connection. It keeps no reference to that."""

    def __init__(self, door: Door) -> None:
        self.door = door
        self.routes: dict[str, _Route] = {}
        self.eluded: set[str] = set()  # slow texts to ask about before their next run

    def send(self, connection: sqlite3.Connection, kind: int, text: Any = "") -> bytes | None:
        return _door.send(self.door.library, connection, kind, text)

    def _ask(self, connection: sqlite3.Connection, kind: int, sql: str) -> _Route:
        answer = self.send(connection, kind, sql)
        route = _Route(OWN_SQL + answer.decode() if answer else "", _ANY)
        if len(self.routes) >= _MOST_REMEMBERED:
            self.routes.clear()
        if len(sql) <= _LONGEST_REMEMBERED and (answer or self.door.blind):
            self.routes[sql] = route
        return route

    def _route_of_slow(self, connection: sqlite3.Connection, sql: str) -> _Route:
        route = self.routes.get(sql)
        return (
            route if route and route.replacement else self._ask(connection, _door.ROUTE_SLOW, sql)
        )

    def _route_at_start(self, cursor: sqlite3.Cursor, execute: Any, sql: str) -> _Route | None:
        door, connection = self.door, cursor.connection
        if door.words[NEWS] or (self.eluded and _key(sql) in self.eluded):
            _end_last_run(execute)
        if door.words[NEWS] and (news := self.send(connection, _door.TAKE_NEWS)):
            if len(self.eluded) >= _MOST_REMEMBERED:
                self.eluded.clear()
            self.eluded.add(_key(news.decode()))
        if self.eluded and _key(sql) in self.eluded:
            self.eluded.discard(_key(sql))
            return self._ask(connection, _door.ROUTE_SLOW, sql)
        if sql not in self.routes and (door.blind or door.words[FORCED]):
            _end_last_run(execute)
            return self._ask(connection, _door.ROUTE, sql)
        return self.routes.get(sql)

    def _replace(
        self, cursor: sqlite3.Cursor, execute: Any, sql: str, route: _Route, parameters: Any
    ) -> bool:
        """Whether the cursor now has the rows. If not, the original is to be started."""
        library = self.door.library
        self.send(cursor.connection, _door.PREPARE)
        try:
            execute(route.replacement, parameters)
        except _door.SQLITE_FAILURES as error:
            # It is then the original's error too, and running that would repeat effects.
            if library.accepted() or is_final(error):
                raise
            self.routes.pop(sql, None)
            self.eluded.add(_key(sql))
            route.replacement = ""
            return False
        return bool(library.accepted())

    def run(self, cursor: sqlite3.Cursor, execute: Any, sql: str, parameters: Any) -> int:
        """Gives the serial of SQLite's run, or 0 if a replacement has the rows.

        The parameters are settled, since they may be bound more than once.
        """
        words, thread = self.door.words, get_ident()
        if thread in _busy_threads:
            return self.start(execute, sql, parameters, 0)
        if self.routes or self.eluded or words[NEWS] or words[FORCED] or self.door.blind:
            route = self._route_at_start(cursor, execute, sql)
            if route and route.replacement and self._starts(route, parameters):
                _end_last_run(execute)
                return self._take_turns(cursor, execute, sql, parameters, route)
        serial = self.start(execute, sql, parameters, 0 if self.door.blind else thread)
        return serial or self._take_turns(cursor, execute, sql, parameters, None)

    def _starts(self, route: _Route, parameters: Any) -> bool:
        """A trace is shown the original's start, so with one SQLite always has that."""
        if self.door.trace is not None and not self.door.blind:
            return False
        return (
            route.starts_for == _ANY
            or bool(self.door.words[FORCED])
            or route.starts_for == _fingerprint(parameters) != _NONE
        )

    def start(self, execute: Any, sql: str, parameters: Any, armed: int) -> int:
        """The run's serial, or 0 if it was stopped."""
        words = self.door.words
        if words[ARMED]:  # this one may be inside a function of the other's
            words[EFFECTS] += 1
        words[ARMED] = armed
        try:
            execute(sql, parameters)
        except (sqlite3.Error, SystemError):  # another thread may have cleared the error
            if armed > UNSETTLED and self.door.library.was_stopped():
                return 0
            raise
        finally:
            words[ARMED] = 0
        return words[SERIAL] or -1

    def _take_turns(
        self, cursor: sqlite3.Cursor, execute: Any, sql: str, parameters: Any, route: _Route | None
    ) -> int:
        with self._in_hand():
            for stops in range(_MOST_STOPS):
                starts_for = route.starts_for if route and not stops else _fingerprint(parameters)
                route = route or self._route_of_slow(cursor.connection, sql)
                if route.replacement and self._replace(cursor, execute, sql, route, parameters):
                    route.starts_for = starts_for
                    return 0
                route.starts_for = _ANY if self.door.blind else _NONE
                may_stop = bool(route.replacement) and stops < _MOST_STOPS - 1
                if serial := self.start(execute, sql, parameters, get_ident() if may_stop else 0):
                    break
            return serial

    @contextmanager
    def _in_hand(self) -> Iterator[None]:
        _busy_threads.add(get_ident())
        try:
            yield
        finally:
            _busy_threads.discard(get_ident())
            self.door.library.drop_run()

    def take_over(self, cursor: sqlite3.Cursor, execute: Any, sql: str, parameters: Any) -> bool:
        """For an overdue run that is half read. Whether the cursor now has the kernels' rows."""
        connection = cursor.connection
        if get_ident() in _busy_threads:
            return False
        with self._in_hand(), closing(sqlite3.Cursor(connection)) as other:
            if not self.send(connection, _door.TAKE_OVER):
                return False
            route = self._route_of_slow(connection, sql)
            if route.replacement:
                self._replace(other, other.execute, sql, route, parameters)
            if not self.door.library.has_result():
                route.starts_for = _NONE
                return False
            route.starts_for = _fingerprint(parameters)
            if not self._replace(cursor, execute, sql, route, parameters):
                raise sqlite3.OperationalError("database schema has changed")
            return True
