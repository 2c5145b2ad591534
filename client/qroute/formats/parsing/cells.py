"""What the text of a cell means as a number."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from qroute.errors import quoted
from qroute.graph.weight_fields import INFINITE

_GAPS = " '\u00a0\u2019\u202f"
_DIGITS = rf"[-+]?[.,]?\d(?:[\d.,]|[{_GAPS}]\d)*+(?:[eE][-+]?\d+)?"
_QUANTITY = re.compile(rf"[$€£]? ?{_DIGITS} ?(km|mi|min|ms|[hms%$€£])?", re.I)
_WITH_UNIT = re.compile(rf"([$€£¥]?)\s?({_DIGITS})\s?([^\W\d_]+|[%$€£¥]|)\.?")
_CLOCK = re.compile(r"(?:(\d{1,9}) days?,? )?(\d{1,9}):([0-5]\d):([0-5]\d(?:\.\d+)?)")
_SHORT_UNITS = {"second": "s", "sec": "s", "minute": "min", "hour": "h", "hr": "h", "mile": "mi"}
_SHORT_UNITS |= {"metre": "m", "meter": "m", "kilometre": "km", "kilometer": "km"}
_NUMBER = {
    mark: re.compile(
        rf"[-+]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{other}{_GAPS}]\d{{3}})+)(?:[{mark}]\d*)?|[{mark}]\d+)"
        r"(?:[eE][-+]?\d+)?",
        re.ASCII,
    )
    for mark, other in (".,", ",.")
}
_TO_PYTHON = {".": str.maketrans("", "", "," + _GAPS), ",": str.maketrans(",", ".", "." + _GAPS)}


class Row(NamedTuple):
    line: int
    cells: list[str]
    """Stripped, and ending at the last that is filled."""

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


def is_quantity(cell: str) -> bool:
    """Whether a person would take the cell for a number, however it is spelled."""
    return bool(_QUANTITY.fullmatch(cell) or _CLOCK.fullmatch(cell)) or cell.lower() in INFINITE


def decimal_mark(cells: Iterable[str], usual: str | None) -> str | None:
    """The mark shown by the first number that only one mark explains, or else the usual one."""
    for cell in cells:
        if "." in cell or "," in cell:
            marks = [mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(cell)]
            if len(marks) == 1:
                return marks[0]
            if marks and "," in cell:
                usual = None
    return usual


def numbers(
    cells: Sequence[str], usual_mark: str | None, fault: Callable[[int, str], Exception]
) -> NDArray[np.float64]:
    """Read cells that share a decimal mark and, if they have one, a unit.

    `fault` makes the error for a cell. Its text completes "the weight is ...".
    """
    parts = {cell: _without_unit(cell) for cell in dict.fromkeys(cells)}
    mark = decimal_mark((digits for digits, _ in parts.values()), usual_mark)
    values: dict[str, float] = {}
    first = None
    for cell, (digits, unit) in parts.items():
        try:
            values[cell] = _seconds(cell) if unit == ":" else number(digits, mark)
            if 0 < values[cell] < math.inf and parts[first := first or cell][1] != unit:
                raise ValueError(f"{quoted(cell)}, but another is {quoted(first)}; use one unit")
        except ValueError as error:
            raise fault(cells.index(cell), str(error)) from None
    return np.fromiter(map(values.__getitem__, cells), float, len(cells))


def _without_unit(cell: str) -> tuple[str, str]:
    """`1 min`, `5 mins` and `7 Minutes` have the same unit. That of `0:05:00` is a colon."""
    if not (match := _WITH_UNIT.fullmatch(cell)):
        return cell, ":" * bool(re.search(r"\d:\d", cell))
    unit = match[1] + match[3].lower()
    unit = unit.removesuffix("s") if len(unit) > 2 else unit
    return match[2], _SHORT_UNITS.get(unit, unit)


def _seconds(cell: str) -> float:
    if not (clock := _CLOCK.fullmatch(cell)):
        raise ValueError(f"{quoted(cell)}, neither a number nor hours:minutes:seconds")
    days, hours, minutes, seconds = (float(part or 0) for part in clock.groups())
    return ((days * 24 + hours) * 60 + minutes) * 60 + seconds


def number(text: str, mark: str | None) -> float:
    """Read a bare number whose decimal mark is `mark`, or is not known; or raise `ValueError`."""
    if text.lower() in INFINITE:
        return math.inf
    values = {
        each: float(text.translate(_TO_PYTHON[each]))
        for each, pattern in _NUMBER.items()
        if pattern.fullmatch(text)
    }
    if not values:
        raise ValueError(f"{quoted(text)}, not a number" if text else "empty")
    if any(map(math.isinf, values.values())):
        raise ValueError("too large for a float")
    if mark in values:
        return values[mark]
    if mark is not None:
        raise ValueError(f"{quoted(text)}, but the decimal mark of this file is {quoted(mark)}")
    low, high = min(values.values(), key=abs), max(values.values(), key=abs)
    if low != high:
        raise ValueError(
            f"{quoted(text)}, which could be {low:g} or {high:g}; "
            f"write it as {text}0 or as {high:g}"
        )
    return low
