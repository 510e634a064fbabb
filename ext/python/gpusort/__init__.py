"""gpusort for Python: connect() routes slow queries to it, and load() adds it to any connection."""

from ._loading import Connection, ExtensionsUnavailableError, load, loadable_path
from ._routing import connect

__all__ = ["Connection", "ExtensionsUnavailableError", "connect", "load", "loadable_path"]
