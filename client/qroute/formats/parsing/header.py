"""Finds the header of an edge table, if it has one, and the columns where edges begin and end."""

import itertools
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from qroute.errors import listing, quoted
from qroute.formats.parsing import first_row
from qroute.formats.parsing.cells import Row, is_quantity
from qroute.formats.parsing.options import Options, matching
from qroute.graph.weight_fields import heading, is_weight_name

if TYPE_CHECKING:
    from qroute.formats.parsing.sheet import Sheet

_ENDS = [
    ({"source", "src"}, {"target", "dst", "dest", "destination", "tgt"}),
    ({"from", "fromnode", "fromnodeid"}, {"to", "tonode", "tonodeid"}),
    ({"origin", "orig"}, {"destination", "dest"}),
    ({"node_1"}, {"node_2"}),
    ({"node_a"}, {"node_b"}),
    ({"start"}, {"end", "goal"}),
    ({"tail"}, {"head"}),
    ({"u"}, {"v"}),
]
_NOUNS = {"node", "vertex", "id", "name", "city", "station", "stop", "airport"}
_NAME_THE_ENDS = "name the columns with --source and --target (source=, target=)"


class Header(NamedTuple):
    names: list[str]
    """One for each column. Those of a table with no header are its numbers, from 1."""
    source: int
    target: int
    line: int
    """The edges are the rows below this line."""
    is_named: bool
    """Whether its names are words, which say what the columns hold."""


def find_header(sheet: Sheet, options: Options) -> Header:
    """Raises `InvalidGraph` where the header or the ends would be a guess."""
    rows = sheet.head
    if not rows:
        raise sheet.error("the file has no edges")
    width = max(len(row.cells) for row in rows)
    commented = [row for row in sheet.commented_header if len(row.cells) == width]
    candidates = [rows[0], *commented, *rows[1:]]
    for row in candidates if options.header is not False else ():
        if ends := named_ends(row.cells, options.source, options.target):
            if options.header is None:
                _check_is_header(sheet, row, ends)
            # R's `write.table` numbers the rows, under no heading.
            edges = [each.cells for each in rows if each.line > row.line]
            if sheet.delimiter == " " and _are_numbered(edges) and len(edges[0]) > len(row.cells):
                return Header(["", *row.cells], ends[0] + 1, ends[1] + 1, row.line, is_named=True)
            return Header(row.cells, *ends, row.line, is_named=True)
    return _by_position(sheet, width, options)


def _by_position(sheet: Sheet, width: int, options: Options) -> Header:
    """No row names the ends, so they are the first two columns, or those that are numbered."""
    rows, first = sheet.head, sheet.head[0]
    numbers = [str(column + 1) for column in range(width)]
    # pandas and R put the numbers of the rows first, under no name.
    index = int(width > 2 and not first.cells[0] and options.header is not False)
    ends = (
        _column(sheet, numbers, options.source, index),
        _column(sheet, numbers, options.target, index + 1),
    )
    if ends[0] == ends[1]:
        raise sheet.error(f"edges cannot begin and end in one column; {_NAME_THE_ENDS}")
    is_header = (
        not first_row.is_edge(sheet, first, ends) if options.header is None else options.header
    )
    if not is_header or all(map(str.isdecimal, first.cells[index:])):
        edges = [row.cells for row in rows[is_header:]]
        numbers = numbers[: max(map(len, edges), default=width)]
        is_path = all(a[1:2] == b[:1] for a, b in itertools.pairwise(edges))
        is_open = len(numbers) > 3 and not index and options.source is None
        if is_open and _are_numbered(edges) and not is_path:
            raise sheet.error(f"column 1 could number the rows or hold nodes; {_NAME_THE_ENDS}")
        names = ["", *numbers[1:]] if index and is_header else numbers
        return Header(names, *ends, first.line - (not is_header), is_named=False)
    if None in (options.source, options.target) and (
        not all(_could_be_end(first.cell(end)) for end in ends)
        or not (width == index + 3 or all(map(is_weight_name, first.cells[index + 2 :])))
    ):
        raise sheet.error(f"the columns are {listing(first.cells)}; {_NAME_THE_ENDS}", first)
    return Header(first.cells, *ends, first.line, is_named=True)


def named_ends(
    cells: Sequence[str], source: str | None = None, target: str | None = None
) -> tuple[int, int] | None:
    """The columns of the two ends, if the cells name them as the caller does or as is usual."""
    if any(name is not None and name.isdecimal() for name in (source, target)):
        return None
    # In `start,end,5` they are nodes.
    if len(cells) == 3 and is_quantity(cells[2]):
        return None
    headings = {i: heading(cell) for i, cell in enumerate(cells) if cell}
    for usual_sources, usual_targets in _ENDS:
        sources = _usual(headings, usual_sources) if source is None else matching(source, cells)
        targets = _usual(headings, usual_targets) if target is None else matching(target, cells)
        if len(sources) == len(targets) == 1 and sources != targets:
            return sources[0], targets[0]
    return None


def _usual(headings: dict[int, str], names: set[str]) -> list[int]:
    """The columns with one of these names, or else with one such as `from_node_id`."""
    exact = [i for i, name in headings.items() if name in names]
    words = {i: [w for w in name.split("_") if w not in _NOUNS] for i, name in headings.items()}
    return exact or [i for i, rest in words.items() if len(rest) == 1 and rest[0] in names]


def _could_be_end(name: str) -> bool:
    return heading(name) not in ("", "id", "edge", "edge_id", "index") and not is_weight_name(name)


def _column(sheet: Sheet, numbers: list[str], wanted: str | None, default: int) -> int:
    if wanted is None:
        return default
    if wanted not in numbers:
        first = sheet.head[0]
        raise sheet.error(
            f"no header names both ends, with {quoted(wanted)} as one of them; "
            f"the first row has {listing(first.cells)}",
            first,
        )
    return numbers.index(wanted)


def _check_is_header(sheet: Sheet, header: Row, ends: tuple[int, int]) -> None:
    """Make sure that no edge is lost by skipping the header and the title above it."""
    for row in itertools.takewhile(lambda row: row.line < header.line, sheet.head):
        fills_the_ends = all(row.cell(end) for end in ends) and len(row.cells) <= len(header.cells)
        if fills_the_ends and (len(header.cells) == 2 or any(map(is_quantity, row.cells[2:]))):
            raise sheet.error(
                f"this could be a title or an edge, as line {header.line} looks like the header; "
                "move it below the header if it is an edge, or else pass --header (header=True)",
                row,
            )
    if header.cells in (["u", "v"], ["start", "end"]) and first_row.has_known_end(
        sheet, header, ends
    ):
        raise first_row.doubt(sheet, header, "a header")


def _are_numbered(rows: Sequence[list[str]]) -> bool:
    """Whether they are all of one length, and begin 0, 1, 2 or 1, 2, 3."""
    counts = ([str(n) for n in range(first, first + len(rows))] for first in (0, 1))
    return len(set(map(len, rows))) == 1 and [cells[0] for cells in rows] in counts
