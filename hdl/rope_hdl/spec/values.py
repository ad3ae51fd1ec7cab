"""Checks on numbers that come from a file or from a user."""

import math
import reprlib
from numbers import Real
from typing import Any

import numpy as np

from rope_hdl.errors import RopeError

__all__ = ["MAX_LAYERS", "finite", "listed", "positive", "whole"]

MAX_LAYERS = 4096


def finite(name: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not abs(value) < math.ldexp(1, 99):
        raise RopeError(f"{name} must be a finite number, not {reprlib.repr(value)}")
    return float(value)


def positive(name: str, value: Any) -> float:
    if finite(name, value) <= 0:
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
