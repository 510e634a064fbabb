"""What the builders of databases share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .duck import CORES

UNSAFE = "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;"
# Indexes are sorted on all cores, mostly in memory. Neither setting is stored in the file.
BUILDING = f"{UNSAFE} PRAGMA threads = {CORES}; PRAGMA cache_size = -65536;"


@contextmanager
def whole_or_not_at_all(path: Path) -> Iterator[Path]:
    """Renames the file into place when it is whole, so an interrupted build is not reused."""
    partial = path.with_name(f"partial-{path.name}").resolve()
    partial.unlink(missing_ok=True)
    yield partial
    partial.rename(path)
