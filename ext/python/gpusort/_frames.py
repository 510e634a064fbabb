"""From an Arrow stream of gpusort's to a pandas DataFrame, with or without pyarrow."""

import ctypes
from collections.abc import Callable
from contextlib import ExitStack
from ctypes import CFUNCTYPE, POINTER, Structure, byref, c_char_p, c_int, c_int64, c_void_p
from itertools import pairwise
from typing import Any

try:
    import numpy as np
    import pandas as pd
except ImportError as error:
    raise ImportError("df() needs pandas: pip install pandas") from error

try:
    import pyarrow as pa
except ImportError:
    pa = None

_Release = CFUNCTYPE(None, c_void_p)
_Get = CFUNCTYPE(c_int, c_void_p, c_void_p)
_VALIDITY, _WORDS, _BYTES = range(3)


class _Schema(Structure):
    pass


class _Array(Structure):
    pass


class _Stream(Structure):
    _fields_ = (
        ("get_schema", _Get),
        ("get_next", _Get),
        ("get_last_error", c_void_p),
        ("release", _Release),
        ("private_data", c_void_p),
    )


_Schema._fields_ = (
    *((name, c_char_p) for name in ("format", "name", "metadata")),
    *((name, c_int64) for name in ("flags", "n_children")),
    ("children", POINTER(POINTER(_Schema))),
    ("dictionary", c_void_p),
    ("release", _Release),
    ("private_data", c_void_p),
)
_Array._fields_ = (
    *((name, c_int64) for name in ("length", "null_count", "offset", "n_buffers", "n_children")),
    ("buffers", POINTER(c_void_p)),
    ("children", POINTER(POINTER(_Array))),
    ("dictionary", c_void_p),
    ("release", _Release),
    ("private_data", c_void_p),
)


class _Column:
    """An array that has been moved out of its batch, so that it alone can be kept."""

    def __init__(self, array: _Array) -> None:
        self.array = _Array.from_buffer_copy(array)
        self._address = ctypes.addressof(self.array)
        array.release = _Release()
        self.length: int = self.array.length

    def __del__(self) -> None:
        self.array.release(self._address)

    def view(self, buffer: int, dtype: Any, count: int) -> Any:
        """Good for as long as the column is."""
        size = count * np.dtype(dtype).itemsize
        memory = (ctypes.c_char * size).from_address(self.array.buffers[buffer])
        return np.frombuffer(memory, dtype)

    def nulls(self) -> Any:
        """True for each NULL; or None if there are none."""
        if not self.array.null_count:
            return None
        validity = self.view(_VALIDITY, np.uint8, (self.length + 7) // 8)
        return np.unpackbits(~validity, count=self.length, bitorder="little").view(bool)


def _numbers(column: _Column, dtype: Any) -> Any:
    """They are copied, since a DataFrame may be written to."""
    values, nulls = column.view(_WORDS, dtype, column.length).copy(), column.nulls()
    if nulls is None:
        return values
    if dtype == np.int64:
        return pd.arrays.IntegerArray(values, nulls)
    np.putmask(values, nulls, np.nan)
    return values


def _strings_through_pyarrow(column: _Column, is_text: bool) -> Any:
    """From pandas 3 on, text stays in the result's memory."""
    count, addresses = column.length, column.array.buffers
    sizes = ((count + 7) // 8, 8 * (count + 1), int(column.view(_WORDS, np.int64, count + 1)[-1]))
    buffers = [
        pa.foreign_buffer(addresses[i], size, column) if addresses[i] else None
        for i, size in enumerate(sizes)
    ]
    kind = pa.large_string() if is_text else pa.large_binary()
    return pa.Array.from_buffers(kind, count, buffers, column.array.null_count).to_pandas()


def _strings(column: _Column, is_text: bool) -> Any:
    offsets = column.view(_WORDS, np.int64, column.length + 1).tolist()
    data = column.view(_BYTES, np.uint8, offsets[-1]).tobytes()
    values = np.empty(column.length, object)
    if is_text and not data.isascii():
        values[:] = [data[start:end].decode() for start, end in pairwise(offsets)]
    else:
        whole = data.decode() if is_text else data
        values[:] = [whole[start:end] for start, end in pairwise(offsets)]
    if (nulls := column.nulls()) is not None:
        values[nulls] = None
    # Whatever this release of pandas makes of text.
    return pd.Series(values, dtype=pd.Series([""]).dtype if is_text else object, copy=False)


def _convert(column: _Column, form: bytes) -> Any:
    if form in b"lg":
        return _numbers(column, np.int64 if form == b"l" else np.float64)
    if form in b"UZ":
        return (_strings_through_pyarrow if pa else _strings)(column, form == b"U")
    return pd.Series(np.full(column.length, None, object), dtype=object, copy=False)


def frame_of(open_stream: Callable[[Any], int]) -> Any:
    """The function fills in a stream, and returns 0 unless it is out of memory."""
    stream, schema, batch = _Stream(), _Schema(), _Array()
    with ExitStack() as releases:

        def keep(failure: int, opened: Any) -> None:
            if failure:
                raise MemoryError
            releases.callback(opened.release, byref(opened))

        keep(open_stream(byref(stream)), stream)
        keep(stream.get_schema(byref(stream), byref(schema)), schema)
        keep(stream.get_next(byref(stream), byref(batch)), batch)
        columns = {}
        for i in range(schema.n_children):
            field, column = schema.children[i].contents, _Column(batch.children[i].contents)
            columns[field.name.decode()] = _convert(column, field.format)
    return pd.DataFrame(columns, copy=False)
