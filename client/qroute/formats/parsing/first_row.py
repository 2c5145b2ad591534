"""Tells a first edge from a header of unusual names, or from a row of counts."""

from typing import TYPE_CHECKING

from qroute.errors import InvalidGraph, listing
from qroute.formats.parsing.cells import Row, is_quantity
from qroute.graph.weight_fields import is_weight_name

if TYPE_CHECKING:
    from qroute.formats.parsing.sheet import Sheet

_PANDAS = [str(column) for column in range(100)]


def is_edge(sheet: Sheet, first: Row, ends: tuple[int, int]) -> bool:
    """Raises `InvalidGraph` where that would be a guess."""
    below = sheet.head[1:]
    if not below:
        return True
    if first.cells in (_PANDAS[: len(first.cells)], ["", *_PANDAS[: len(first.cells) - 1]]):
        has_words = not any(is_quantity(row.cell(end)) for row in below for end in ends)
        if has_words or not first.cells[0]:
            return False
        # `0 1 2`, or `0,1` among such nodes, begins too many a plain list to ask about.
        is_odd = len(first.cells) > 2 or not has_known_end(sheet, first, ends)
        if is_odd and sheet.delimiter != " ":
            raise doubt(sheet, first, "the header that pandas writes")
    if all(map(str.isdecimal, first.cells)):
        lengths = {len(row.cells) for row in below}
        is_counts, is_short = _is_counts(sheet, first), len(first.cells) < min(lengths)
        if is_counts and (is_short or lengths == {len(first.cells) - 1}):
            return False
        if is_short or (is_counts and sheet.directed is None):  # SNAP's counts are comments
            raise doubt(sheet, first, "the counts of nodes and edges (if METIS, pass --format)")
    if any(map(is_quantity, first.cells)):
        return True
    numeric = {
        column
        for column, cell in enumerate(first.cells)
        if cell and 2 * sum(is_quantity(row.cell(column)) for row in below) > len(below)
    }
    if numeric.issuperset(ends) or any(map(is_weight_name, first.cells[2:])):
        return False
    if has_known_end(sheet, first, ends):
        return True
    if numeric:
        return False
    raise doubt(sheet, first, "a header")


def _is_counts(sheet: Sheet, first: Row) -> bool:
    """Whether a row of integers gives the size of the graph below it."""
    longest = 5 if sheet.delimiter == " " else 2
    if not 2 <= len(first.cells) <= longest or max(map(len, first.cells)) > 18:
        return False
    counts, rows = [int(cell) for cell in first.cells], len(sheet) - 1
    if len(counts) == 3 and counts[0] == counts[1]:  # the size of a sparse matrix
        del counts[0]
    either_way = len(counts) == 2 and rows > 2
    for nodes, edges in (counts, counts[::-1]) if either_way else [counts[:2]]:
        if rows == edges or rows == 2 * edges > 4:
            ends = set(sheet[1:].texts(0, 1))
            highest = max((float(end) for end in ends if end.isdecimal()), default=0)
            if max(len(ends), highest) <= nodes:
                return True
    return False


def has_known_end(sheet: Sheet, first: Row, ends: tuple[int, int]) -> bool:
    """Whether a cell of this row is an end of some other edge."""
    return not {first.cell(end) for end in ends}.isdisjoint(sheet.without(first.cells).texts(*ends))


def doubt(sheet: Sheet, row: Row, what: str) -> InvalidGraph:
    return sheet.error(
        f"{listing(row.cells)} could be {what}, or an edge; pass --header to take it for a header, "
        "or --no-header for an edge (header=True or header=False)",
        row,
    ).asking("header")
