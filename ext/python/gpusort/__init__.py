"""gpusort for Python: connect() routes slow queries to it, load() adds it to any connection, and
query() returns a SELECT's result as columns, for pandas, pyarrow, Polars and DuckDB."""

from ._loading import Connection, ExtensionsUnavailableError, load, loadable_path
from ._query import Result, query
from ._routing import connect

__all__ = [
    "Connection",
    "ExtensionsUnavailableError",
    "Result",
    "connect",
    "load",
    "loadable_path",
    "query",
]
