"""Reads what each trip took. Whatever has a unit of time becomes seconds."""

import re

from qroute.errors import quoted
from qroute.formats.parsing.cells import decimal_mark, number, numbers
from qroute.graph.weight_fields import heading
from qroute_service.trip_files.table import Table

_SECONDS = dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1.0)
_SECONDS |= dict.fromkeys(("min", "mins", "minute", "minutes"), 60.0)
_SECONDS |= dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3600.0)
_SECONDS |= dict.fromkeys(("ms", "millis", "milliseconds"), 0.001)
_PART = re.compile(rf"(\d[\d.,]*) ?({'|'.join(_SECONDS)}|m)(?![a-z])\.? ?", re.I)
_UNIT = f"(in)?({'|'.join(_SECONDS)}|hh?mmss)"

COST = (
    r"(trip|travel|total|actual|drive|driving|ride|journey)?"
    rf"((cost|duration|elapsed|elapsedtime|timetaken|took)({_UNIT})?|seconds|secs|minutes|mins|hours)"
    rf"|(trip|travel|total|actual|drive|driving|ride|journey)time({_UNIT})?"
)
MAYBE_COST = rf"time({_UNIT})?|weight"


def read_costs(table: Table, column: int) -> list[float | str]:
    """For each row its cost, or why it has none."""
    sheet, words = table.sheet, heading(table.header.cells[column]).split("_")
    unit = next((_SECONDS[word] for word in reversed(words) if word in _SECONDS), 1.0)
    if (values := sheet.floats(column)) is not None:
        return list((values * unit).tolist())
    distinct, codes = sheet.coded(column)
    mark = decimal_mark((re.sub(r" ?[^\W\d]+$", "", cell) for cell in distinct), sheet.usual_mark)
    costs = [_cost(cell, mark, unit) for cell in distinct]
    return [costs[code] for code in codes.tolist()]


def _cost(cell: str, mark: str | None, unit: float) -> float | str:
    text = cell.removeprefix("PT")
    try:
        if ":" in text:
            return float(numbers([text], mark, lambda _, cause: ValueError(cause))[0])
        if not text or _PART.sub("", text):
            return number(cell.removeprefix("'"), mark) * unit
        parts = _PART.findall(text)
        if len(parts) == 1 and parts[0][1] == "m":
            raise ValueError(f"{quoted(cell)}, which could be metres; write min")
        return sum(number(digits, mark) * _SECONDS.get(name.lower(), 60) for digits, name in parts)
    except ValueError as error:
        return f"its cost is {error}"
