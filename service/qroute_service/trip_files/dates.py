"""Reads the dates of a column, which share an order of day and month."""

import contextlib
import re
from collections.abc import Collection
from datetime import datetime

from qroute.errors import quoted
from qroute.formats.parsing.document import Document
from qroute_service.trip_files.entries import DateOrderNeeded
from qroute_service.trip_files.options import Options

_CLEAR = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y")
_DAY_FIRST, _MONTH_FIRST = ("%d %m %Y", "%d %m %y"), ("%m %d %Y", "%m %d %y")
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*", re.I)


def days_of(texts: Collection[str], document: Document, options: Options) -> dict[str, int]:
    """The days since 1970 of those that are dates. Raises `DateOrderNeeded`."""
    by_day, by_month = (_days(texts, _CLEAR + order) for order in (_DAY_FIRST, _MONTH_FIRST))
    if options.day_first is not None:
        return by_day if options.day_first else by_month
    # Nobody writes the month first with dots.
    doubtful = [t for t in by_day if by_month.get(t, by_day[t]) != by_day[t] and "." not in t]
    only_day, only_month = by_day.keys() - by_month.keys(), by_month.keys() - by_day.keys()
    if bool(only_day) != bool(only_month):
        return by_day if only_day else by_month
    if (doubtful or only_month) and options.needs_hours:
        cause = f"the date {quoted(min(doubtful or only_month))} could have its day or month first"
        raise DateOrderNeeded(f"{document.name}: {cause}; give --day-first or --month-first")
    return by_day


def _days(texts: Collection[str], forms: tuple[str, ...]) -> dict[str, int]:
    days = {}
    for text in texts:
        words = " ".join(re.findall(r"[^-/.,\s]+", _WEEKDAY.sub("", text)))
        words = re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1 \2 \3", words)
        for form in forms if words.count(" ") == 2 else ():
            with contextlib.suppress(ValueError):
                days[text] = (datetime.strptime(words, form) - datetime(1970, 1, 1)).days
                break
    return days
