"""Parameters that give the same values each time that they are bound."""

import sqlite3
from typing import Any

_PLAIN = frozenset({int, float, str, bytes, bool, type(None)})
_BUFFERS = (bytearray, memoryview)


def _settle(value: Any) -> Any:
    if type(value) in _PLAIN:
        return value
    adapted = sqlite3.adapt(value, sqlite3.PrepareProtocol, value)
    return bytes(adapted) if type(adapted) in _BUFFERS else adapted


def settled(parameters: Any) -> Any:
    """A tuple or dict that the application cannot change, with its objects adapted; or None.

    The adapter of an unchangeable value is taken to give the same each time. What an object has
    been adapted to must not meet one of those.
    """
    kind = type(parameters)
    if kind not in (tuple, list, dict):
        return None
    if _PLAIN.issuperset(map(type, parameters.values() if kind is dict else parameters)):
        return parameters.copy() if kind is dict else tuple(parameters)
    if any((each, sqlite3.PrepareProtocol) in sqlite3.adapters for each in _PLAIN):
        return None
    if kind is dict:
        return {name: _settle(value) for name, value in parameters.items()}
    return tuple(map(_settle, parameters))
