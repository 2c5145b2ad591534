"""What a file of trips is read into."""

from typing import NamedTuple

from qroute import InvalidRequest, Trip
from qroute.errors import Question


class DateOrderNeeded(InvalidRequest):
    """The dates could have the day or the month first."""

    question = Question("day_first", (True, False))


class Entry(NamedTuple):
    """A trip, and where it was found."""

    file: str
    line: int
    name: str | None
    """The file's own id for it."""
    trip: Trip
    fault: str | None = None
    """Why it cannot be used."""


class Skipped(NamedTuple):
    """A fix that was left out of its trip."""

    file: str
    line: int
    reason: str


class TripFile(NamedTuple):
    entries: list[Entry]
    """Good and bad, in the order of the file."""
    skipped: list[Skipped]
    origin: str
    """How it was understood, as in `nodes from 'path', costs from 'seconds'`."""
    notes: list[str]
    digest: str = ""
    """Of the uncompressed contents and the options that they were read with."""
