"""The package's side of ext/door/python.c and python_door.h: errands, shared words, callbacks."""

import ctypes
import sqlite3
from collections.abc import Callable
from contextlib import suppress
from ctypes import CFUNCTYPE, c_char_p, c_int, c_uint64, c_void_p
from itertools import count
from typing import Any
from weakref import WeakValueDictionary

from ._library import Library, execute_own, open_libraries

ROUTE, PREPARE, ROUTE_SLOW, _OPEN, TAKE_NEWS, TAKE_OVER = range(-1, -7, -1)
NOTICE_SQL, NOTICE_COLLATION, NOTICE_DESERIALIZE = 0, 2, 3
ARMED, EFFECTS, SERIAL, OVERDUE, FORCED, NEWS, _WORD_COUNT = range(7)
UNSETTLED = 1

OWN_SQL = "/* gpusort */ "
_CALL = f"{OWN_SQL}SELECT 1 WHERE gpu_route()"
_UNDER_THE_COMMAND = b"command"
_BUILD_VALUE = ctypes.cast(ctypes.pythonapi.Py_BuildValue, c_void_p)

# One of SQLite's limits may show as a lack of memory.
SQLITE_FAILURES = (sqlite3.Error, sqlite3.Warning, MemoryError)

# The original would meet these too, and trying it would lose an interrupt or wait twice.
_FINAL_ERRORS = ("interrupted", "database is locked")

# SQLite may call back while a connection is being freed, so the callbacks are not its own.
_doors: "WeakValueDictionary[int, Door]" = WeakValueDictionary()
_keys = count(1)


def is_final(error: Exception) -> bool:
    return str(error).endswith(_FINAL_ERRORS)


def _call_progress(key: int) -> bool:
    """As in sqlite3, a handler that fails stops the statement."""
    try:
        door = _doors.get(key)
        return bool(door and door.progress is not None and door.progress())
    except BaseException:
        return True


def _call_trace(key: int, sql: bytes) -> None:
    with suppress(BaseException):
        if (door := _doors.get(key)) and door.trace is not None:
            door.trace(sql.decode())


_PROGRESS = CFUNCTYPE(c_int, c_uint64)(_call_progress)
_TRACE = CFUNCTYPE(None, c_uint64, c_char_p)(_call_trace)


def send(library: Library, connection: sqlite3.Connection, kind: int, text: Any) -> bytes | None:
    """The errand's answer. None if it was not served, or if sqlite3 will refuse the text."""
    try:
        encoded = str.encode(text)
    except (TypeError, UnicodeError):
        return None
    if b"\0" in encoded or not library.post(kind, encoded):
        return None
    try:
        execute_own(connection, _CALL)
    except SQLITE_FAILURES as error:
        if is_final(error):
            raise
    finally:
        answer: bytes | None = library.collect(_BUILD_VALUE)
    return answer


class Door:
    """With no address, the extension watches nothing, and the words stay 0."""

    def __init__(self, library: Library, address: int) -> None:
        self.library, self.address, self.key = library, address, next(_keys)
        words = c_uint64 * _WORD_COUNT
        self.words = (
            memoryview(words.from_address(address) if address else words()).cast("B").cast("Q")
        )
        # Statements may have effects that nothing counts, so each is asked about before it runs.
        self.blind = not address
        self.progress: Callable[[], Any] | None = None
        self.period = 0
        self.trace: Callable[[str], Any] | None = None

    def __del__(self) -> None:
        if self.address:
            self.library.release(self.address)

    def install_callbacks(self) -> None:
        """After sqlite3 has put one of the application's in the place of the extension's."""
        _doors[self.key] = self
        progress = None if self.progress is None else _PROGRESS
        trace = None if self.trace is None else _TRACE
        if self.address:
            self.library.callbacks(self.address, self.key, progress, self.period, trace)

    def counting(self, callback: Any) -> Any:
        """A function or an aggregate's class that tells the extension of each call."""

        def call(*arguments: Any) -> Any:
            self.words[EFFECTS] += 1
            return callback(*arguments)

        return call if callable(callback) else callback

    def overhearing(self, authorizer: Any) -> Any:
        """An authorizer that tells the extension what this one ignores."""

        def authorize(action: int, *names: str | None) -> Any:
            ruling = authorizer(action, *names)
            if isinstance(ruling, int) and ruling == sqlite3.SQLITE_IGNORE:
                encoded = (None if name is None else name.encode() for name in names[:2])
                self.library.ignored(self.address, action, *encoded)
            return ruling

        return authorize if self.address and callable(authorizer) else authorizer


def open_door(connection: sqlite3.Connection) -> tuple[bool, Door | None]:
    """Whether gpusort is loaded, and its door. There is none if the command routes already."""
    for library in open_libraries():
        if answer := send(library, connection, _OPEN, ""):
            return True, None if answer == _UNDER_THE_COMMAND else Door(library, int(answer))
    return False, None
