"""Finds the columns that say when: a fix's time, or a trip's start and end."""

import re

import pyarrow.compute as pc

from qroute_service.trip_files.table import Table
from qroute_service.trip_files.times import Times, read_times

_ZONE = "(utc|gmt|local|iso|epoch|unix)?(s|sec|seconds|ms|millis|milliseconds)?"
_WHEN = "(time|datetime|timestamp|ts|epoch|unixtime|at)"
_START = "(trip|tpep|lpep)?(start|started|begin|began|depart|departed|departure|pickup)"
_END = "(trip|tpep|lpep)?(end|ended|finish|finished|stop|arrive|arrived|arrival|dropoff)"
START, END = (rf"({each}{_WHEN}|time{each}){_ZONE}" for each in (_START, _END))
BARE_START, BARE_END = (rf"{each}(date)?{_ZONE}" for each in (_START, _END))
START_DATE, END_DATE = (rf"{each}(date|day)" for each in (_START, _END))
TIME = rf"(gps|fix|device|local|utc|unix|recorded|position)?({_WHEN}|t|when|utc){_ZONE}"
DATE = rf"(gps|trip|local)?(date|day){_ZONE}"

_INSTANT = re.compile(r".*\d.*[ T]\d\d?:\d\d.*|\d{10,}([.,]\d*)?|\d{8}T\d+Z?|[3-6]\d{4}[.,]\d{4,}")
_CLOCK = re.compile(r"\d\d?:\d\d.*")


def holds_instants(table: Table, column: int) -> bool:
    """Whether most of its cells have a date as well as a clock time."""
    return _mostly(table, column, _INSTANT) and "day" not in "".join(table.sheet.sample(column)[:9])


def holds_clocks(table: Table, column: int) -> bool:
    return _mostly(table, column, _CLOCK)


def _mostly(table: Table, column: int, pattern: re.Pattern[str]) -> bool:
    cells = table.sheet.sample(column)
    return 2 * sum(bool(pattern.fullmatch(cell)) for cell in cells) > len(cells)


def times_in(table: Table, column: int, *own_dates: str) -> Times:
    """A column of clock times takes its dates from another, if there is one."""
    cells = table.cells(column)
    dates = [i for pattern in (*own_dates, DATE) for i in table.matching(pattern) if i != column]
    if dates and holds_clocks(table, column):
        days = pc.replace_substring_regex(table.cells(dates[0]), r"[ T]00:00:00[.0]*$", "")
        cells = pc.if_else(pc.equal(cells, ""), "", pc.binary_join_element_wise(days, cells, " "))
    return read_times(cells, table.headings[column], table.sheet.document, table.options)
