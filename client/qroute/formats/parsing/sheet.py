"""A table of text in Arrow's columns, whichever kind of file it came from."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from qroute.errors import InvalidGraph
from qroute.formats.parsing.cells import Row, decimal_mark
from qroute.formats.parsing.document import Document
from qroute.graph.weight_fields import SAMPLE_SIZE

_STATED_DIRECTION = re.compile(r"(un)?directed($| graph| network)|a?sym ", re.IGNORECASE)


@dataclass(frozen=True)
class Sheet:
    document: Document
    table: pa.Table
    lines: NDArray[np.intp]
    delimiter: str = ","
    comments: Sequence[Row] = ()
    """Those above the first row, each as one cell without its mark."""

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, rows: slice | NDArray[np.bool_]) -> Self:
        if isinstance(rows, slice):
            table = self.table[rows]
        else:
            mask = pa.py_buffer(np.packbits(rows, bitorder="little"))
            table = self.table.filter(pa.Array.from_buffers(pa.bool_(), len(rows), [None, mask]))
        return replace(self, table=table, lines=self.lines[rows])

    def __iter__(self) -> Iterator[Row]:
        texts = self.texts(*range(self.width))
        for i, line in enumerate(self.lines.tolist()):
            cells = texts[i :: len(self)]
            while cells and not cells[-1]:
                cells.pop()
            yield Row(line, cells)

    @property
    def width(self) -> int:
        return int(self.table.num_columns)

    @property
    def usual_mark(self) -> str | None:
        # Semicolons are the choice of locales that write a thousand as 1.000.
        return None if self.delimiter == ";" else "."

    @property
    def directed(self) -> bool | None:
        """What a comment says, as those of SNAP and KONECT do."""
        said = (text.lower() for _, [text] in self.comments if _STATED_DIRECTION.match(text))
        return next((text.startswith(("directed", "asym")) for text in said), None)

    @property
    def commented_header(self) -> list[Row]:
        """The last comment as a row, if there is one: NumPy and SNAP put their headers there."""
        delimiter = self.delimiter.strip(" ") or None
        last = self.comments[-1:]
        return [Row(line, list(map(str.strip, text.split(delimiter)))) for line, [text] in last]

    @cached_property
    def head(self) -> list[Row]:
        """The first rows, from which the layout is judged."""
        return list(self[:SAMPLE_SIZE])

    def without_blanks(self) -> Self:
        """Without empty rows, and the empty columns at its right."""
        width = next((n for n in range(self.width, 1, -1) if self.filled(n - 1).any()), 1)
        if width < self.width:
            return replace(self, table=self.table.select(range(width))).without_blanks()
        filled = np.zeros(len(self), bool)
        for column in range(self.width):
            if (filled := filled | self.filled(column)).all():
                return self
        return self[filled]

    def without_titles(self) -> Self:
        """From the first row that has two cells, if any has."""
        counts = (sum(map(bool, row.cells)) for row in self.head)
        titles = next((i for i, count in enumerate(counts) if count > 1), 0)
        return self[titles:] if titles else self

    def without(self, cells: list[str]) -> Self:
        """Without the rows that are these cells."""
        column = next(column for column, cell in enumerate(cells) if cell)
        same = self.starts_with(column, cells[column])
        if not same.any():
            return self
        same[same] = [row.cells == cells for row in self[same]]
        return self[~same]

    def filled(self, column: int) -> NDArray[np.bool_]:
        return _numpy(pc.binary_length(self._column(column))) > 0

    def starts_with(self, column: int, text: str) -> NDArray[np.bool_]:
        return _numpy(pc.starts_with(self._column(column), text).cast(pa.uint8())).view(bool)

    def sample(self, column: int) -> list[str]:
        """The first of its filled cells."""
        cells = [cell for row in self.head if (cell := row.cell(column))]
        return cells or self[self.filled(column)][:SAMPLE_SIZE].texts(column)

    def texts(self, *columns: int) -> list[str]:
        """The cells of one column after another. Equal cells are one string."""
        distinct, codes = self.coded(*columns)
        return list(np.array(distinct, object)[codes])

    def coded(self, *columns: int) -> tuple[list[str], NDArray[np.int32]]:
        """Their distinct cells, and the place of each cell among those."""
        distinct, codes = self._encoded(columns)
        return distinct.to_pylist(), codes

    def sorted_codes(self, *columns: int) -> tuple[list[str], NDArray[np.int32]]:
        """As `coded`, but in the order of labels, into which Arrow sorts them sooner."""
        distinct, codes = self._encoded(columns)
        order = pc.sort_indices(distinct)
        places = np.empty(len(order), np.int32)
        places[_numpy(pa.chunked_array([order]))] = np.arange(len(order))
        return distinct.take(order).to_pylist(), places.take(codes)

    def _encoded(self, columns: tuple[int, ...]) -> tuple[pa.Array, NDArray[np.int32]]:
        chunks = [chunk for column in columns for chunk in self._column(column).chunks]
        coded = pa.chunked_array(chunks, pa.string()).dictionary_encode().chunks
        codes = _numpy(pa.chunked_array([chunk.indices for chunk in coded], pa.int32()))
        return coded[-1].dictionary if coded else pa.nulls(0, pa.string()), codes

    def integers(self, column: int, *, plain: bool = True) -> NDArray[np.int64] | None:
        """The cells, if all are integers. `007` is not a plain one."""
        cells = self._column(column)
        try:
            values = _numpy(cells.cast(pa.int64()))
        except pa.ArrowInvalid:
            return None
        openings = ["0"] if values.min(initial=1) > 0 else ["0", "-0"]
        for opening in openings if plain else ():
            odd = cells.filter(pc.starts_with(cells, opening))
            if not odd.cast(pa.int64()).cast(pa.string()).equals(odd):
                return None
        return values

    def floats(self, column: int) -> NDArray[np.float64] | None:
        """The cells, if all are bare numbers that leave no doubt. `cells.numbers` reads others."""
        cells, mark = self._column(column), decimal_mark(self.sample(column), self.usual_mark)
        if mark != "." and pc.any(pc.match_substring(cells, ".")).as_py():
            return None
        try:
            values = _numpy(
                (pc.replace_substring(cells, ",", ".") if mark == "," else cells).cast("f8")
            )
        except pa.ArrowInvalid:
            return None
        # Arrow reads 1e999 as infinity, which would pass for a bar.
        odd = np.count_nonzero(~np.isfinite(values))
        is_spelled = (
            not odd or odd == pc.sum(pc.match_substring(cells, "inf", ignore_case=True)).as_py()
        )
        return values if is_spelled else None

    def error(self, cause: str, row: Row | None = None) -> InvalidGraph:
        """An error that names the file, and the line of `row`."""
        return self.document.error(cause, row.line if row else None)

    def _column(self, column: int) -> pa.ChunkedArray:
        if column >= self.width:
            return pa.chunked_array([pa.repeat("", len(self))])
        return pa.chunked_array(map(_stripped, self.table[column].chunks), pa.string())


def _stripped(cells: pa.Array) -> pa.Array:
    # Most columns hold no blank at all, which is many times quicker to see than to trim.
    lowest = np.frombuffer(cells.buffers()[2] or b"", np.int8).min(initial=127)
    return cells if lowest > ord(" ") else pc.utf8_trim_whitespace(cells)


def _numpy(values: pa.ChunkedArray) -> NDArray[Any]:
    """Arrow's `to_numpy` imports pandas if it is there, which would slow every command."""
    chunks = [np.from_dlpack(chunk) for chunk in values.chunks if len(chunk)]
    return np.concatenate(chunks) if chunks else np.empty(0, np.uint8)
