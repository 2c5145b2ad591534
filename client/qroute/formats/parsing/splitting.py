"""Splits delimited text into a sheet, with Arrow's CSV parser.

Arrow takes rows of one length, with no comments and no padding before a quote. Text that is like
that is parsed as it lies, on every core. Other text is brought to that form.
"""

import io
import itertools
import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from qroute.errors import InvalidGraph, LimitExceeded
from qroute.formats.parsing.document import Document
from qroute.formats.parsing.sheet import Sheet

MAX_COLUMNS = 20_000
_MAX_CELLS_A_BYTE = 16


def split(
    document: Document,
    skip: int,
    delimiter: str,
    width: int,
    marks: str,
    is_comment: Callable[[str, int], bool] = lambda _text, _line: True,
) -> Sheet:
    """The filled rows after the first `skip` lines. Most have `width` cells.

    A line that begins with one of the `marks` is left out if it `is_comment`.
    """
    data, limit = document.utf8, 2 * document.limits.max_edges + 1000
    if len(data) > limit and (line_count := data.count(b"\n")) > limit:
        document.limits.check_size(edges=line_count)  # too many to be blanks and comments
    start = sum(map(len, itertools.islice(io.BytesIO(data), skip)))
    if (table := _regular(memoryview(data)[start:], delimiter, width, marks)) is not None:
        lines = np.arange(len(table))
    else:
        text = _tidied(document, skip, delimiter, marks, is_comment)
        table = _ragged(text.encode(), delimiter, width)
        lines = np.arange(len(table))
        if len(table) < text.count("\n"):
            breaks = sum(pc.count_substring(cells, "\n").to_numpy() for cells in table.columns)
            lines += np.cumsum(breaks) - breaks
    return Sheet(document, table, lines + skip + 1, delimiter).without_blanks()


def _check_shape(height: int, width: int, size: int) -> None:
    """Refuse a table that is too wide, or so ragged that its empty cells would dwarf the file."""
    if width > MAX_COLUMNS:
        raise LimitExceeded(f"{width:,} columns is past the limit of {MAX_COLUMNS:,}")
    if height * width > 1_000_000 + _MAX_CELLS_A_BYTE * size:
        raise InvalidGraph(
            f"a row has {width:,} cells, far more than most; "
            "if this is an adjacency list, pass --format adjlist (format=)"
        )


def _regular(body: memoryview, delimiter: str, width: int, marks: str) -> pa.Table | None:
    """The table, if each line is a row of that width and none needs tidying."""
    try:
        table = _parse(body, delimiter, width)
    except pa.ArrowInvalid:
        return None
    spaced = delimiter == " "
    for column, cells in enumerate(table.columns):
        openings, breaks = '"' + marks * (column == 0), "\r\n" + "\t" * spaced
        for chunk in cells.chunks:
            text = bytes(chunk.buffers()[2] or b"")  # searched many times faster than each cell
            if any(ord(character) in text for character in openings + breaks):
                pattern = rf"^\s*[{openings}]|[{breaks}]"
                if pc.any(pc.match_substring_regex(chunk, pattern)).as_py():
                    return None
        if spaced and not pc.min(pc.binary_length(cells)).as_py():
            return None
    return table


def _ragged(data: bytes, delimiter: str, width: int) -> pa.Table:
    """The table, with empty cells after each row that is shorter than the longest."""
    odd: list[Any] = []
    table = _parse(data, delimiter, width, odd)
    if not odd:
        return table
    height, width = len(table) + len(odd), max(row.actual_columns for row in odd)
    _check_shape(height, width, len(data))
    padded = "".join(f"{row.text}{delimiter * (width - row.actual_columns)}\n" for row in odd)
    rest = _parse(padded.encode(), delimiter, width, [])
    places = np.array([row.number - 1 for row in odd])
    order = np.r_[np.delete(np.arange(height), places), places].argsort()
    table = pa.concat_tables([table, rest], promote_options="default").take(order)
    return pa.table([cells.fill_null("") for cells in table.columns], table.column_names)


def _parse(
    data: bytes | memoryview, delimiter: str, width: int, odd: list[Any] | None = None
) -> pa.Table:
    """Rows of other widths are a fault, unless there is a list for the `odd` ones."""
    _check_shape(0, width, 0)
    names = list(map(str, range(width)))
    is_regular = odd is None

    def set_aside(row: Any) -> str:
        assert odd is not None
        odd.append(row)
        return "skip"

    # Arrow's threads let go of the input late. Python's own bytes would then abort its exit.
    (copy := pa.BufferOutputStream()).write(data)
    return csv.read_csv(
        copy.getvalue(),
        csv.ReadOptions(
            column_names=names,
            use_threads=is_regular,
            block_size=max(1 << 20, width << 14) if is_regular else min(len(data) + 1, 1 << 30),
        ),
        csv.ParseOptions(
            delimiter=delimiter,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=None if is_regular else set_aside,
        ),
        csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )


def _tidied(
    document: Document,
    skip: int,
    delimiter: str,
    marks: str,
    is_comment: Callable[[str, int], bool],
) -> str:
    """The text with its comments left blank and its padding gone. Lines keep their numbers."""
    text = "\n" + "".join(document.text.split("\n", skip)[skip:]) + "\n"
    if delimiter == " ":
        text = text.replace("\t", " ")
        while "  " in text:
            text = text.replace("  ", " ")
        text = text.replace(" \n", "\n").replace("\n ", "\n")
    line, counted = skip, 0

    def tidy(match: re.Match[str]) -> str:
        nonlocal line, counted
        line, counted = line + text.count("\n", counted, match.start() + 1), match.start() + 1
        if match["marked"]:
            return "\n" if is_comment(match["marked"].strip(), line) else match[0]
        if not match["quoted"]:
            raise document.error("a quote is unpaired; inside quotes, write it twice", line)
        return match[0][0] + match["quoted"]

    padding = "[{}]*+".format(" \t".replace(delimiter, ""))
    quoted = rf'"(?:[^"]++|"")*+"(?={padding}[{delimiter}\n])'
    pattern = (
        rf'\n[ \t]*+(?P<marked>[{marks}].*)|[{delimiter}\n]{padding}(?:(?P<quoted>{quoted})|")'
    )
    return (re.sub(pattern, tidy, text) if any(c in text for c in marks + '"') else text)[1:]
