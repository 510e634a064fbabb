"""Loads the gpusort SQLite extension into a connection of sqlite3 or APSW."""

import shutil
import sys
import tempfile
from pathlib import Path
from typing import Protocol


class Connection(Protocol):
    """What load() needs of a connection. Those of sqlite3 and APSW both have it."""

    def enable_load_extension(self, enable: bool, /) -> None: ...

    def load_extension(self, path: str, /) -> None: ...


class ExtensionsUnavailableError(RuntimeError):
    """The connection's module was built without the means to load any extension."""


def loadable_path() -> str:
    """The absolute path of gpusort.so, for a program that loads extensions itself."""
    return str(Path(__file__).resolve().with_name("gpusort.so"))


def load(connection: Connection) -> None:
    """Registers gpusort on the connection, and leaves its loading of extensions switched off.

    Loading again does nothing. SQLite's errors come as the connection's own exceptions.
    """
    if not hasattr(connection, "enable_load_extension"):
        raise _refusal(connection)
    connection.enable_load_extension(True)
    try:
        _load_library(connection)
    finally:
        connection.enable_load_extension(False)


def _refusal(connection: object) -> Exception:
    kind = type(connection)
    if not hasattr(connection, "create_collation"):
        return TypeError(
            "gpusort.load needs a connection of sqlite3 or APSW, "
            f"not {kind.__module__}.{kind.__qualname__}"
        )
    return ExtensionsUnavailableError(
        f"the sqlite3 module of this Python ({sys.executable}) cannot load extensions. "
        "Use a Python whose module can, such as Debian's, Ubuntu's or conda-forge's; "
        "or build Python with --enable-loadable-sqlite-extensions; "
        "or connect through APSW (pip install apsw)"
    )


# A loaded library serves the first copy of SQLite that calls it, and a process may hold several:
# APSW brings its own. Each further one gets a copy of the library. A library stays loaded for good,
# and the loader knows it by its path, so the copy's file is needed only once. Threads that race
# here make a spare copy at worst.
_libraries = [loadable_path()]


def _load_library(connection: Connection) -> None:
    for library in _libraries:
        try:
            return connection.load_extension(library)
        except Exception as error:
            if "another copy of SQLite" not in str(error):
                raise
    with tempfile.TemporaryDirectory(prefix="gpusort-") as folder:
        copy = shutil.copy(loadable_path(), folder)
        connection.load_extension(copy)
        _libraries.append(copy)
