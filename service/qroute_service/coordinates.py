"""Finds the columns of a table that hold points. Only their headings say which is which."""

import contextlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

from qroute import InvalidGraph, InvalidRequest, Point
from qroute.errors import listing, quoted
from qroute.formats import read_sheet
from qroute.formats.parsing.cells import Row, decimal_mark, number
from qroute.formats.parsing.document import Document
from qroute.graph.weight_fields import heading

if TYPE_CHECKING:
    from qroute.formats.parsing.sheet import Sheet

MAX_TITLE_LINES = 20

_AXES = {"lat": "lat", "latitude": "lat", "breitengrad": "lat", "latitud": "lat"}
_AXES |= dict.fromkeys(("lon", "lng", "long", "longitude", "längengrad", "longitud"), "lon")
_AXES |= {"x": "x", "easting": "x", "xcoord": "x", "y": "y", "northing": "y", "ycoord": "y"}
_ROLES = {
    "start": {"start", "from", "origin", "orig", "o", "source", "src", "pickup", "begin", "1"},
    "goal": {"goal", "end", "to", "destination", "dest", "dst", "d", "target", "dropoff", "2"},
}
_FILLERS = {"deg", "degrees", "decimal", "dd", "wgs", "84", "gps", "coord", "coordinate", "m", ""}
_NOUNS = {"node", "id", "station", "stop", "point", "location"}
_JOINED = re.compile(
    rf"({'|'.join(sorted(word for role in _ROLES.values() for word in role if len(word) > 1))})"
    r"(lat|latitude|lon|lng|long|longitude|x|y)"
)
_DEGREES = re.compile(r"([-+]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[-+]?\d+)?) ?°? ?([nsew]?)", re.I)


class _Axes(NamedTuple):
    """Two columns whose headings differ only in the axis, such as `from_lat` and `from_lon`."""

    words: tuple[str, ...]
    """The rest of their headings."""
    x: int
    y: int
    are_degrees: bool


def _words(cell: str) -> list[str]:
    name = re.sub(r"(pick|drop)_(up|off)", r"\1\2", heading(re.sub(r"[\"'°*]", "", cell)))
    words = [re.sub(rf"^{_JOINED.pattern}$", r"\1_\2", word) for word in name.split("_")]
    return [word for word in "_".join(words).split("_") if word not in _FILLERS]


def _find_axes(cells: Sequence[str]) -> list[_Axes]:
    """A heading that is repeated gives several, so that it shows as a doubt."""
    found = []
    for column, cell in enumerate(cells):
        words = _words(cell)
        axes = {_AXES[word] for word in words if word in _AXES}
        if len(axes := axes & {"lat", "lon"} or axes) == 1:  # as in `Latitude (y)`
            found.append((tuple(w for w in words if w not in _AXES), axes.pop(), column))
    return [
        _Axes(words, x, y, first == "lon")
        for words, first, x in found
        for others, second, y in found
        if words == others and (first, second) in (("lon", "lat"), ("x", "y"))
    ]


def _has_role(words: Sequence[str], role: str) -> bool:
    rest = set(words) - _NOUNS
    return len(rest) == 1 and rest <= _ROLES[role]


def node_column(header: Row, role: str) -> int | None:
    """The one column that is headed `start`, `from_node` or the like."""
    found = [i for i, cell in enumerate(header.cells) if _has_role(_words(cell), role)]
    return found[0] if len(found) == 1 else None


def too_wide(row: Row, header: Row) -> str:
    return (
        f"the row has {len(row.cells)} cells, but the header {len(header.cells)}; "
        "put quotes round a cell that has a comma"
    )


@contextlib.contextmanager
def as_request() -> Iterator[None]:
    """These files share the graph readers' tolerance, but are not graphs."""
    try:
        yield
    except InvalidGraph as error:
        fault = InvalidRequest(str(error))
        fault.question = error.question
        raise fault from None


@dataclass(frozen=True)
class PointColumns:
    header: Row
    x: int
    y: int
    on_globe: bool
    mark: str | None
    """The decimal mark on a plane. Degrees have no thousands, so either mark is a decimal one."""

    @property
    def title(self) -> str:
        x, y = (quoted(self.header.cells[column]) for column in (self.x, self.y))
        return f"{y} (latitude) and {x} (longitude)" if self.on_globe else f"{x} and {y}"

    def are_empty(self, row: Row) -> bool:
        return not (row.cell(self.x) or row.cell(self.y))

    def point(self, sheet: Sheet, row: Row) -> Point:
        """Raises `InvalidGraph`, as the sheet does, with the line."""
        try:
            return self.read(row)
        except InvalidRequest as error:
            raise sheet.error(str(error), row) from None

    def read(self, row: Row) -> Point:
        """Raises `InvalidRequest`, with the cause alone."""
        if len(row.cells) > len(self.header.cells):
            raise InvalidRequest(too_wide(row, self.header))
        if self.on_globe:
            return Point(lat=self._read(row, self.y, "ns"), lon=self._read(row, self.x, "ew"))
        return Point(x=self._read(row, self.x), y=self._read(row, self.y))

    def _read(self, row: Row, column: int, hemispheres: str = "") -> float:
        cell = row.cell(column)
        text = cell.removeprefix("'").replace("\N{MINUS SIGN}", "-")
        try:
            if not (self.on_globe and text):
                return number(text, self.mark)
            match = _DEGREES.fullmatch(text)
            side = match[2].lower() if match else ""
            if not match or side not in hemispheres or (side and text[0] in "+-"):
                raise ValueError(f"{quoted(cell)}; write decimal degrees, such as -43.73")
            return float(match[1].replace(",", ".")) * (-1 if side == hemispheres[1] else 1)
        except ValueError as error:
            raise InvalidRequest(f"{quoted(self.header.cells[column])} is {error}") from None


@dataclass(frozen=True)
class PointTable:
    """A table whose header names coordinates."""

    sheet: Sheet
    header: Row
    rows: list[Row]
    axes: list[_Axes]

    @classmethod
    def open(cls, path: Path, encoding: str | None) -> Self | None:
        """None if it has no such header."""
        document = Document.open(path, encoding=encoding)
        if document.suffix not in (".xlsx", ".parquet"):
            # A list of nodes need not be a table at all, so look before reading it as one.
            lines = document.opening.splitlines()[:MAX_TITLE_LINES]
            splits = (re.split(marks, line) for line in lines for marks in (r"[\t,;|]", r"\s+"))
            if not any(map(_find_axes, splits)):
                return None
        sheet = read_sheet(path, encoding)
        for header in [*sheet.head[:MAX_TITLE_LINES], *sheet.commented_header]:
            if axes := _find_axes(header.cells):
                below = (row for row in sheet if row.line > header.line)
                return cls(sheet, header, [row for row in below if row.cells != header.cells], axes)
        return None

    @classmethod
    def under(cls, sheet: Sheet, header: Row, rows: list[Row]) -> Self | None:
        """The same for a header that is known."""
        return cls(sheet, header, rows, axes) if (axes := _find_axes(header.cells)) else None

    def fitting(self, on_globe: bool) -> list[_Axes]:
        """On the globe, x and y are longitude and latitude, unless the table has those too."""
        plain = [axes for axes in self.axes if not axes.are_degrees]
        degrees = [axes for axes in self.axes if axes.are_degrees]
        return (degrees or plain) if on_globe else plain

    def one(self, on_globe: bool, role: str | None = None) -> PointColumns:
        """The only point of each row, or else the one that has this role."""
        found = self._usable(on_globe)
        if len(found) > 1 and role and (columns := self.of_role(on_globe, role)):
            return columns
        return self._only(on_globe, found)

    def of_role(self, on_globe: bool, role: str) -> PointColumns | None:
        found = [axes for axes in self._usable(on_globe) if _has_role(axes.words, role)]
        return self._only(on_globe, found) if found else None

    def _usable(self, on_globe: bool) -> list[_Axes]:
        if not (found := self.fitting(on_globe)):
            raise self.sheet.error("the graph lies on a plane, so give x and y", self.header)
        return found

    def _only(self, on_globe: bool, found: list[_Axes]) -> PointColumns:
        if len(found) > 1:
            columns = sorted({column for axes in found for column in (axes.x, axes.y)})
            names = listing(self.header.cells[column] for column in columns)
            raise self.sheet.error(
                f"the point could be in more than one pair of the columns {names}; "
                "remove or rename the others",
                self.header,
            )
        _, x, y, _ = found[0]
        cells = (row.cell(column) for row in self.rows for column in (x, y))
        mark = None if on_globe else decimal_mark(cells, self.sheet.usual_mark)
        return PointColumns(self.header, x, y, on_globe, mark)
