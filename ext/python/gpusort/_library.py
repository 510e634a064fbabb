"""The loaded copies of gpusort.so, as ctypes reaches them."""

import ctypes
import sqlite3
from collections.abc import Iterator
from ctypes import c_bool, c_char_p, c_int, c_uint64, c_void_p, py_object
from functools import cache
from typing import Any

from ._loading import _libraries


class Library:
    """One loaded copy of gpusort.so. With no path, the first that the process loaded."""

    def __init__(self, path: str | None) -> None:
        def function(library: ctypes.CDLL, name: str, result: Any, *arguments: Any) -> Any:
            found = library[f"gpusort_{name}"]
            found.restype, found.argtypes = result, arguments
            return found

        keeping_lock, releasing_lock = ctypes.PyDLL(path), ctypes.CDLL(path)
        self.post = function(keeping_lock, "python_post", c_bool, c_int, c_char_p)
        self.collect = function(keeping_lock, "python_collect", py_object, c_void_p)
        self.accepted = function(keeping_lock, "python_accepted", c_bool)
        self.was_stopped = function(keeping_lock, "python_was_stopped", c_bool)
        self.has_result = function(keeping_lock, "python_has_result", c_bool)
        self.drop_run = function(releasing_lock, "python_drop_run", None)
        self.callbacks = function(
            releasing_lock, "python_callbacks", None, c_void_p, c_uint64, c_void_p, c_int, c_void_p
        )
        self.release = function(keeping_lock, "python_release", None, c_void_p)
        self.ignored = function(
            keeping_lock, "python_ignored", None, c_void_p, c_int, c_char_p, c_char_p
        )
        self.interrupt = function(keeping_lock, "python_interrupt", None, c_void_p)
        self.begin = function(keeping_lock, "python_begin", c_void_p, c_char_p)
        self.binding = function(keeping_lock, "python_binding", c_char_p, c_void_p)
        self.end = function(keeping_lock, "python_end", c_void_p, c_void_p)
        self.capsule = function(keeping_lock, "python_capsule", py_object, *[c_void_p] * 4)
        self.stream = function(keeping_lock, "result_stream", c_int, c_void_p, c_void_p)
        self.free = function(releasing_lock, "result_free", None, c_void_p)


_open = cache(Library)


def open_libraries() -> Iterator[Library]:
    """Those that may be serving a connection: ours, or one that was loaded in another way."""
    yield from map(_open, _libraries)
    if hasattr(ctypes.CDLL(None), "gpusort_python_begin"):
        yield _open(None)


def execute_own(connection: Any, sql: str, parameters: Any = ()) -> None:
    """Runs a statement that has no rows. A subclass of sqlite3's connection does not see it."""
    is_sqlite3 = isinstance(connection, sqlite3.Connection)
    (sqlite3.Cursor(connection) if is_sqlite3 else connection.cursor()).execute(sql, parameters)
