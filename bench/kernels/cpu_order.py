"""Times cpu_order beside NumPy's argsort, and checks each result against NumPy's stable sort."""

import argparse
import ctypes
import os
import statistics
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

REPEATS = 5
TAG_INTEGER, TAG_REAL = 1, 2

# Integers or doubles, none of them NULL unless it is a masked array.
Column = NDArray[Any]


class Vector(ctypes.Structure):
    _fields_ = (
        ("bits", ctypes.c_void_p),
        ("tags", ctypes.c_char_p),
        ("rows", ctypes.c_void_p),
        ("tag", ctypes.c_uint8),
    )


def vector_of(key: Column) -> Vector:
    """It owns its tags, but only points at the key's values."""
    tag = TAG_REAL if key.dtype.kind == "f" else TAG_INTEGER
    tags = None
    if isinstance(key, np.ma.MaskedArray):
        tags = np.where(key.mask, 0, tag).astype(np.uint8).tobytes()
    return Vector(bits=key.ctypes.data, tags=tags, tag=tag)


def distributions(count: int) -> Iterator[tuple[str, Column]]:
    random = np.random.default_rng(1)

    def words(size: int = count) -> Column:
        return random.integers(-(2**63), 2**63, size)

    yield "random 64-bit", words()
    yield "random doubles", random.random(count) * 1e5
    yield "normal doubles", random.normal(size=count)
    yield "sorted", np.sort(words())
    yield "reversed", np.sort(words())[::-1].copy()
    yield "nearly sorted", np.arange(count) + random.integers(0, 100, count)
    yield "all equal", np.full(count, 7)
    yield "16 distinct", random.choice(words(16), count)
    yield "1,000 distinct", random.integers(0, 1000, count)
    yield "Zipf", random.zipf(1.2, count) % 2**32
    yield "clustered doubles", random.integers(1, 17, count) * 1e6 + random.random(count) * 1e-2
    yield "one far outlier", np.append(random.integers(0, 2**30, count - 1), 2**62)


def sql_keys(count: int) -> Iterator[tuple[str, list[Column]]]:
    random = np.random.default_rng(2)

    def nullable(values: Column) -> Column:
        nulls = random.random(count) < 0.1
        return np.ma.MaskedArray(np.where(nulls, 0, values), nulls)

    doubles = random.random(count) * 1e5
    yield "doubles", [doubles]
    yield "doubles, a tenth NULL", [nullable(doubles)]
    yield "falling doubles", [np.sort(doubles)[::-1].copy()]
    yield "10 bits, then 35", [random.integers(0, n, count) for n in (1000, 2**35)]
    yield "3 values, then doubles", [random.integers(0, 3, count), doubles]
    yield "3 narrow, with NULLs", [nullable(random.integers(0, n, count)) for n in (12, 16, 100)]


def stable_order(keys: list[Column]) -> NDArray[np.intp]:
    parts = []
    for key in reversed(keys):
        parts.append(np.asarray(key))
        if isinstance(key, np.ma.MaskedArray):
            parts.append(~np.ma.getmaskarray(key))
    return np.lexsort(parts)


def checked_timer(library: ctypes.CDLL, keys: list[Column]) -> Callable[[int, int, int], float]:
    """A function of first, wanted and threads that gives cpu_order's median milliseconds."""
    expected = stable_order(keys)
    vectors = (Vector * len(keys))(*map(vector_of, keys))

    def timer(first: int, wanted: int, threads: int) -> float:
        items = np.empty(wanted, np.uint32)
        seconds = (ctypes.c_double * REPEATS)()
        request = (vectors, len(keys), len(expected), first, wanted, threads)
        ran = library.bench_order(*request, ctypes.c_void_p(items.ctypes.data), REPEATS, seconds)
        if not ran or not np.array_equal(items, expected[first : first + wanted]):
            raise SystemExit(f"wrong order: {wanted} places from {first}, {threads} threads")
        return float(statistics.median(seconds)) * 1e3

    return timer


def time_argsort(key: Column) -> float:
    """NumPy gets the narrowest type that holds the keys, and the faster of its two sorts."""
    if key.dtype.kind == "i" and key.min() >= 0:
        key = key.astype(np.min_scalar_type(key.max()))

    def seconds(stable: bool) -> float:
        start = time.thread_time()
        np.argsort(key, stable=stable)
        return time.thread_time() - start

    medians = (statistics.median(seconds(kind) for _ in range(REPEATS)) for kind in (False, True))
    return min(medians) * 1e3


def compare_with_numpy(library: ctypes.CDLL, count: int) -> None:
    print(f"\n| {count:,} keys, one thread | `argsort` | `cpu_order` | ratio |\n|---|--:|--:|--:|")
    for name, key in distributions(count):
        peer, ours = time_argsort(key), checked_timer(library, [key])(0, count, 1)
        print(f"| {name} | {peer:.1f} ms | {ours:.1f} ms | {peer / ours:.1f} |", flush=True)


def time_ranges(library: ctypes.CDLL, count: int, threads: int) -> None:
    print(f"\n| {count:,} rows, threads: {threads} | all | top 100 | top 1,024 | median |")
    print("|---|--:|--:|--:|--:|")
    for name, keys in sql_keys(count):
        timer = checked_timer(library, keys)
        ranges = ((0, count), (0, 100), (0, 1024), (count // 2, 2))
        times = " | ".join(f"{timer(first, wanted, threads):.1f} ms" for first, wanted in ranges)
        print(f"| {name} | {times} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", help="cpu_order.c, built as a shared library")
    parser.add_argument("--counts", type=int, nargs="*", default=[2**20, 2**22])
    parser.add_argument("--rows", type=int, nargs="*", default=[10**7])
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    options = parser.parse_args()
    library = ctypes.CDLL(os.path.abspath(options.library))
    library.bench_order.restype = ctypes.c_bool
    library.bench_vector_level.restype = ctypes.c_char_p
    print(f"\nNumPy {np.__version__}; vector level {library.bench_vector_level().decode()}")
    for count in options.counts:
        compare_with_numpy(library, count)
    for count in options.rows:
        time_ranges(library, count, options.threads)


if __name__ == "__main__":
    main()
