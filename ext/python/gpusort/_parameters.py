"""Parameters that give the same values each time that they are bound."""

from datetime import date, time, timedelta
from decimal import Decimal
from typing import Any

_PLAIN: frozenset[type] = frozenset({int, float, str, bytes, bool, type(None)})

# An adapter of one of these is taken to give the same each time.
_UNCHANGEABLE: tuple[type, ...] = (*_PLAIN, date, time, timedelta, Decimal)


def settled(parameters: Any) -> Any:
    """The same, as a tuple or dict that the application cannot change; or None."""
    kind = type(parameters)
    if kind not in (tuple, list, dict):
        return None
    values = parameters.values() if kind is dict else parameters
    if _PLAIN.issuperset(map(type, values)) or all(
        isinstance(value, _UNCHANGEABLE) and not hasattr(value, "__conform__") for value in values
    ):
        return parameters.copy() if kind is dict else tuple(parameters)
    return None
