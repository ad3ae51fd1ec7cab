"""Checks on numbers that come from a file or from a user."""

import reprlib
from typing import Any

import numpy as np

from rope_hdl.errors import RopeError

__all__ = ["MAX_LAYERS", "finite", "listed", "positive", "whole"]

MAX_LAYERS = 4096
_HUGE = 1e30  # Products of a few such numbers stay finite.


def finite(name: str, value: Any) -> float:
    number = isinstance(value, int | float | np.integer | np.floating)
    if not number or isinstance(value, bool) or not abs(value) < _HUGE:
        raise RopeError(f"{name} must be a finite number, not {reprlib.repr(value)}")
    return float(value)


def positive(name: str, value: Any) -> float:
    if finite(name, value) < 1 / _HUGE:
        raise RopeError(f"{name} must be above 0, not {value}")
    return float(value)


def whole(name: str, value: Any, least: int = 1) -> int:
    if not finite(name, value).is_integer() or value < least:
        raise RopeError(f"{name} must be a whole number, {least} or more, not {value}")
    return int(value)


def listed(name: str, values: Any) -> list[Any]:
    values = values.tolist() if isinstance(values, np.ndarray) else values
    if not isinstance(values, list | tuple) or not values:
        raise RopeError(f"{name} must be a list of numbers, not {reprlib.repr(values)}")
    return list(values)
