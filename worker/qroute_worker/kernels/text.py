"""Encodes numbers as text: Google's polyline format, and JSON arrays with one decimal."""

import math
from typing import Any

import numpy as np

from qroute_worker.kernels.jit import Floats, inline, kernel, unchecked

MAX_VALUE_IN_TENTHS = 1e14
_OPEN, _CLOSE, _COMMA, _POINT, _ZERO = b"[],.0"
_NULL = tuple(b"null")
_TEN = np.uint64(10)


@unchecked
@kernel
def encode_polyline(points: Floats, scale: float) -> Any:
    """Return the bytes for `points`, pairs of longitude and latitude, in units of 1 / `scale`."""
    text, size = np.empty(7 * len(points), np.uint8), 0
    for i in range(len(points)):
        change = math.floor(scale * points[i ^ 1] + 0.5)  # the latitude comes first
        change -= math.floor(scale * points[(i ^ 1) - 2] + 0.5) if i > 1 else 0
        bits = ~(change << 1) if change < 0 else change << 1
        while bits >= 32:
            text[size], size, bits = 95 + (bits & 31), size + 1, bits >> 5
        text[size], size = 63 + bits, size + 1
    return text[:size]


@inline
def _write_tenths(text: Any, begin: int, value: float) -> int:
    tenths = np.uint64(10 * value + 0.5)
    integer_part, end, bound = tenths // _TEN, begin + 1, _TEN
    while integer_part >= bound:
        end, bound = end + 1, bound * _TEN
    text[np.uint64(end)], text[np.uint64(end + 1)] = _POINT, np.uint64(_ZERO) + tenths % _TEN
    for index in range(end - 1, begin - 1, -1):
        text[np.uint64(index)] = np.uint64(_ZERO) + integer_part % _TEN
        integer_part = integer_part // _TEN
    return end + 2


@kernel
def encode_rows_in_tenths(cells: Floats, width: int) -> Any:
    """Return the bytes of a JSON array of rows of `width` non-negative `cells`. Infinity is null.

    The result is empty if a cell exceeds `MAX_VALUE_IN_TENTHS`.
    """
    largest = 1.0
    for cell in cells:
        largest = max(largest, cell if cell < math.inf else 0.0)
    if largest > MAX_VALUE_IN_TENTHS:
        return np.empty(0, np.uint8)
    rows = len(cells) // width
    text = np.empty((int(math.log10(largest)) + 5) * len(cells) + 2 * rows + 1, np.uint8)
    text[0], size = _OPEN, 1
    for row in range(rows):
        text[size], size = _OPEN, size + 1
        for cell in cells[row * width : (row + 1) * width]:
            if cell < math.inf:
                size = _write_tenths(text, size, cell)
            else:
                for letter in _NULL:
                    text[size], size = letter, size + 1
            text[np.uint64(size)], size = _COMMA, size + 1
        text[size - 1], text[size], size = _CLOSE, _COMMA, size + 1
    text[size - 1] = _CLOSE
    return text[:size]
