"""A table of trips or fixes: its header, and the columns that this names."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from qroute.errors import InvalidGraph, listing, quoted
from qroute.formats.parsing.cells import Row
from qroute.formats.parsing.delimited import whole_lines
from qroute.formats.parsing.sheet import Sheet
from qroute.formats.tables import is_text
from qroute.graph.weight_fields import heading
from qroute_service.coordinates import MAX_TITLE_LINES, PointTable
from qroute_service.trip_files.options import Options

# Each is matched against a whole heading, in lower case and without anything between its words.
_LIST = "(ids|list|seq|sequence|path)"
NODES = rf"(path|route|trip|osm)?(nodes|vertices|stops|(node|vertex|stop){_LIST})(visited)?"
EDGES = rf"(path|route|trip)?(edge|link|segment|arc)(s|{_LIST})"
EITHER = r"(trip)?(path|route|way)"
TRIP = r"(trip|track|trace|trajectory|traj|ride|journey|run|tour|mission)(id|no|nr|number|name)?"


@dataclass(frozen=True)
class Table:
    sheet: Sheet
    """The rows below the header."""
    header: Row
    options: Options

    @classmethod
    def of(cls, sheet: Sheet, options: Options) -> Self:
        if not (rows := [*sheet.head[:MAX_TITLE_LINES], *sheet.commented_header]):
            raise sheet.error("it has no trips")
        if table := cls._found(sheet, options):
            return table
        # In a lone column, what divides the nodes has been taken to divide cells.
        if is_text(sheet.document) and (table := cls._found(whole_lines(sheet.document), options)):
            return table
        first = next((row for row in rows if len(row.cells) > 1), rows[0])
        lists = "; a column of lists must be saved as text" * (sheet.document.suffix == ".parquet")
        raise sheet.error(
            f"none of the headings {listing(first.cells)} is known to hold trips; name the column "
            "of each trip's way with --nodes-column or --edges-column, or call the columns of GPS "
            f"fixes lat and lon, or x and y{lists}",
            first,
        )

    @classmethod
    def _found(cls, sheet: Sheet, options: Options) -> Self | None:
        rows = [*sheet.head[:MAX_TITLE_LINES], *sheet.commented_header]
        tables = [cls(sheet, header, options) for header in rows]
        # A title may be one word that a header would have, such as `Route`.
        wide = [table for table in tables if len(table.headings) > 1]
        sure = [table for table in tables if table._names_ways]
        for table in (*wide, *sure, *tables):
            header = table.header
            if table.points or table._names_ways or table.matching(EITHER):
                below = sheet[int(sheet.lines.searchsorted(header.line, "right")) :]
                return cls(below.without(header.cells), header, options)
        return None

    @cached_property
    def points(self) -> PointTable | None:
        return PointTable.under(self.sheet, self.header, self.sheet.head)

    @property
    def holds_fixes(self) -> bool:
        """A row with two points and a path is a trip, and one with a point and a route is a fix."""
        if self.points is None or self._names_ways:
            return False
        return len(self.points.fitting(True)) == 1 or not self.matching(EITHER)

    @property
    def _names_ways(self) -> bool:
        named = {_squeezed(n) for n in (self.options.nodes_column, self.options.edges_column) if n}
        return bool(named & {*self.headings} or self.matching(NODES) or self.matching(EDGES))

    @cached_property
    def headings(self) -> list[str]:
        return list(map(_squeezed, self.header.cells))

    def matching(self, pattern: str) -> list[int]:
        return [i for i, name in enumerate(self.headings) if re.fullmatch(pattern, name)]

    def column(self, role: str, *candidates: list[int]) -> int | None:
        """The one that `--<role>-column` names, or else that of the first list that has any."""
        if (name := getattr(self.options, f"{role}_column")) is not None:
            exact = [i for i, cell in enumerate(self.header.cells) if cell == name]
            if not (found := exact or self.matching(re.escape(_squeezed(name)))):
                there = listing(self.header.cells)
                raise self.error(f"there is no column {quoted(name)}; there is {there}")
        else:
            found = next(filter(None, candidates), [])
        if any(self.sheet.texts(other) != self.sheet.texts(found[0]) for other in found[1:]):
            names = listing(self.header.cells[i] for i in found)
            raise self.error(f"the {role} could be any of {names}; name it with --{role}-column")
        return found[0] if found else None

    def title(self, column: int) -> str:
        return quoted(self.header.cells[column])

    def cells(self, column: int) -> pa.ChunkedArray:
        if column >= self.sheet.width:
            return pa.chunked_array([pa.repeat("", len(self.sheet))])
        return pc.utf8_trim_whitespace(self.sheet.table[column])

    @property
    def are_too_wide(self) -> NDArray[np.bool_]:
        """Whether each row has cells past the header's last, so that its others may be astray."""
        wide = np.zeros(len(self.sheet), bool)
        for column in range(len(self.header.cells), self.sheet.width):
            wide |= self.sheet.filled(column)
        return wide

    def error(self, cause: str) -> InvalidGraph:
        return self.sheet.error(cause, self.header)


def _squeezed(cell: str) -> str:
    return re.sub(r"[_\"'*]", "", heading(cell))
