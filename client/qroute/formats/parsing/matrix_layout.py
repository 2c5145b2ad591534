"""Tells an adjacency matrix from a list of edges, and finds its labels."""

from collections.abc import Sequence
from typing import NamedTuple, Self

from qroute.errors import InvalidGraph, quoted
from qroute.formats.parsing.cells import Row, is_quantity
from qroute.formats.parsing.header import named_ends
from qroute.formats.parsing.options import Options
from qroute.formats.parsing.sheet import Sheet
from qroute.graph.weight_fields import INFINITE, heading

BLANK = {"", "-", "\u2013", "\u2014", "x", "na", "n/a", "nan", "null", "none"}
_NARROW = 3
_WIDEST_LIST = 8
"""A list of edges is seldom wider, and as long as it is wide."""


class Layout(NamedTuple):
    columns: list[str] | None
    """The labels in the first row, if it has them."""
    rows: list[str] | None
    """The labels in the first column, if it has them."""
    body: list[Row]

    @classmethod
    def of(cls, table: list[Row], *, top: bool, side: bool) -> Self:
        body = table[top:]
        # R leaves out the corner.
        first = table[0].cells
        is_cornerless = len(first) == len(body) and first[0] in _first_cells(body)
        is_cornerless &= not is_quantity(first[0]) or any(len(r.cells) > len(first) for r in body)
        has_corner = side and not is_cornerless
        return cls(
            first[has_corner:] if top else None,
            _first_cells(body) if side else None,
            [Row(line, cells[side:]) for line, cells in body],
        )

    @property
    def is_square(self) -> bool:
        widths = [len(row.cells) for row in self.body]
        return len(self.body) == (len(self.columns) if self.columns else max(widths))

    @property
    def sides_agree(self) -> bool:
        """Whether the first row and the first column have much the same labels."""
        columns = self.columns or []
        shared = set(map(heading, columns)) & set(map(heading, self.rows or ()))
        return len(shared) >= 2 and 2 * len(shared) > len(columns)

    @property
    def diagonal(self) -> set[str]:
        return {row.cell(i).lower() for i, row in enumerate(self.body)}

    @property
    def has_loops(self) -> bool:
        return any(cell.strip("0.,e+") for cell in self.diagonal - BLANK - INFINITE)

    def column_order(self, sheet: Sheet) -> list[int]:
        """The row of each column: its own position, unless the labels show another order."""
        row_of = {heading(label): i for i, label in enumerate(self.rows or ())}
        exact = {label: i for i, label in enumerate(self.rows or ())}
        order = [exact.get(label, row_of.get(heading(label), -1)) for label in self.columns or ()]
        if not self.rows or all(row in (column, -1) for column, row in enumerate(order)):
            return list(range(len(self.body)))
        unused = set(range(len(self.body))).difference(order)
        if len(unused) != order.count(-1) or len(unused) > 1:
            raise sheet.error(
                "the columns are not in the order of the rows, "
                f"and none is labelled {quoted(self.rows[min(unused)])}",
                sheet.head[0],
            )
        return [unused.pop() if row < 0 else row for row in order]


def find_layout(sheet: Sheet, options: Options) -> Layout | None:
    """How the table is a matrix, or None if it is a list of edges.

    Raises:
        InvalidGraph: It could be read two ways, or is a matrix that is not square.
    """
    is_certain = options.format == "matrix"
    if len(sheet) < 2 or (named_ends(sheet.head[0].cells) and not is_certain):
        return None
    table = list(sheet[: sheet.width + 3])
    if is_certain:
        return _fitting(sheet, table, options.header)
    if _are_entries(table[0].cells):
        return _of_numbers(sheet, table, options.header)
    return _with_words(sheet, table)


def _fitting(sheet: Sheet, table: list[Row], header: bool | None) -> Layout:
    """The layout of what is known to be a matrix."""
    first, is_labelled = table[0].cells, Layout.of(table, top=True, side=True).sides_agree
    has_top = not _are_entries(first[1:]) or (is_labelled and not is_quantity(first[0]))
    for top in (has_top, not has_top) if header is None else (header,):
        for side in (top, not top):
            if (layout := Layout.of(table, top=top, side=side)).is_square:
                return layout
    raise _not_square(sheet)


def _with_words(sheet: Sheet, table: list[Row]) -> Layout | None:
    labelled = Layout.of(table, top=True, side=True)
    if labelled.sides_agree and labelled.is_square:
        entries = [cell for row in labelled.body for cell in row.cells]
        if 2 * sum(_are_entries([cell]) for cell in entries) > len(entries) or not entries:
            return labelled
    # Labels on one side, or two sets that differ: the diagonal betrays such a matrix.
    for top, side in ((True, True), (True, False), (False, True)):
        shape = Layout.of(table, top=top, side=side)
        fits = shape.is_square and len(shape.body) >= (_NARROW if side else 2)
        if fits and not shape.has_loops and all(_are_entries(row.cells) for row in shape.body):
            return shape
    if labelled.sides_agree and not labelled.is_square and len(labelled.columns or ()) >= _NARROW:
        raise _not_square(sheet)
    return None


def _of_numbers(sheet: Sheet, table: list[Row], header: bool | None) -> Layout | None:
    first, size = table[0].cells, len(table) - 1
    labelled = Layout.of(table, top=True, side=True)
    # An empty corner could also begin an empty diagonal.
    if (
        not first[0]
        and labelled.sides_agree
        and len(set(first)) == len(first)
        and header is not False
    ):
        is_counted = any(set(first[1:]) == set(_numbers(len(first) - 1, n)) for n in (0, 1))
        if labelled.diagonal == {""} and not is_counted and header is None:
            raise sheet.error(
                "the first row could be labels or weights; pass --header if it is labels, "
                "or --no-header (header=True or header=False)",
                table[0],
            ).asking("header")
        if labelled.is_square:
            return _unless_a_list(sheet, labelled)
        if is_counted and size >= len(first):
            return None  # a list, as pandas writes it with its index
        raise _not_square(sheet)
    if (bare := Layout.of(table, top=False, side=False)).is_square and not header:
        return _unless_a_list(sheet, bare) if len(table) > _NARROW or not bare.has_loops else None
    above = Layout.of(table, top=True, side=False)
    is_pandas = first == _numbers(size) and size > _NARROW
    is_counted = first in (_numbers(size), _numbers(size, 1)) and size >= _NARROW
    if header is not False and (is_pandas or (is_counted and not above.has_loops)):
        return _unless_a_list(sheet, above)
    return None


def _not_square(sheet: Sheet) -> InvalidGraph:
    return sheet.error(
        f"a matrix is square, but this has {sheet.width:,} columns and {len(sheet):,} rows; "
        "if it lists edges, pass --format edgelist (format=)"
    )


def _unless_a_list(sheet: Sheet, layout: Layout) -> Layout:
    """A few rows that begin with integers are a matrix only beyond doubt."""
    size = len(layout.body)
    if _NARROW <= size <= _WIDEST_LIST and (
        layout.has_loops or (size == _NARROW and not layout.rows)
    ):
        cells = [[row.cell(column) for column in range(size)] for row in layout.body]
        is_symmetric = cells == [list(column) for column in zip(*cells, strict=True)]
        is_binary = size > _NARROW and len({cell for row in cells for cell in row}) <= 2
        if all(cell.isdecimal() for row in cells for cell in row[:2]) and not (
            is_symmetric or is_binary
        ):
            raise sheet.error(
                f"these {size} rows could be a list of edges or a matrix; "
                "pass --format edgelist or --format matrix (format=)"
            )
    return layout


def _first_cells(rows: Sequence[Row]) -> list[str]:
    return [row.cell(0) for row in rows]


def _numbers(count: int, first: int = 0) -> list[str]:
    return [str(first + i) for i in range(count)]


def _are_entries(cells: Sequence[str]) -> bool:
    return all(is_quantity(cell) or cell.lower() in BLANK for cell in set(cells))
