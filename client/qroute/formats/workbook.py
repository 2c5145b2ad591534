"""Excel workbooks. Cells are taken at their stored values, whatever their number format."""

import contextlib
import io
import itertools
import re
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from qroute.errors import QRouteError, listing
from qroute.formats.parsing import archives
from qroute.formats.parsing.document import Document
from qroute.formats.parsing.header import named_ends
from qroute.formats.parsing.options import Options, named
from qroute.formats.parsing.sheet import Sheet
from qroute.graph.weight_fields import SAMPLE_SIZE

_UNSAVED = re.compile(rb'<c (?![^<>]*t="str")[^<>]*><f[^<>]*>[^<]*</f>(<v ?/>|<v></v>)?</c>')


def read(document: Document, options: Options) -> Sheet:
    # Faster readers lay out every cell up to the last, so one far cell would take all memory.
    import openpyxl

    with _as_workbook(document):
        archive = archives.open_zip(io.BytesIO(document.data))
        _check(document, sum(member.file_size for member in archive.infolist()))
        sheets = (archive.read(name) for name in archive.namelist() if "worksheets/" in name)
        if any(b"</f>" in xml and _UNSAVED.search(xml) for xml in sheets):
            raise document.error("its formulas have no values yet; open it in Excel and save it")
        book = openpyxl.load_workbook(
            io.BytesIO(document.data), read_only=True, data_only=True, keep_links=False
        )
        rows = dict(_rows(document, _chosen(document, book.worksheets, options)))
    _check(document, 8 * len(rows) * max(map(len, rows.values()), default=0))
    padded = itertools.zip_longest(*rows.values(), fillvalue="")
    columns = list(itertools.dropwhile(lambda cells: not any(cells), padded)) or [()]
    table = pa.table({str(i): pa.array(cells, pa.string()) for i, cells in enumerate(columns)})
    return Sheet(document, table, np.array(list(rows), np.intp))


def _chosen(document: Document, sheets: list[Any], options: Options) -> Any:
    """The sheet that is named; or the only one that is filled, or has the header of edges."""
    if options.sheet is not None:
        return sheets[named(options.sheet, [sheet.title for sheet in sheets], "sheet")]
    heads = {
        sheet: [cells for _, cells in itertools.islice(_rows(document, sheet), SAMPLE_SIZE)]
        for sheet in sheets
        if sheet.sheet_state == "visible"
    }
    filled = [sheet for sheet, head in heads.items() if head] or sheets[:1]
    with_edges = [
        sheet
        for sheet in filled
        if any(named_ends(cells, options.source, options.target) for cells in heads[sheet])
    ]
    if len(candidates := with_edges or filled) > 1:
        titles = [sheet.title for sheet in candidates]
        doubt = f"the sheet could be {listing(titles)}; name it with --sheet (sheet=)"
        raise document.error(doubt).asking("sheet", titles)
    return candidates[0]


def _rows(document: Document, sheet: Any) -> Iterator[tuple[int, list[str]]]:
    """The number and the cells of each row that is neither empty nor a note beginning `# `."""
    sheet.reset_dimensions()  # the size that a sheet declares is often wrong
    size = 0
    for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
        cells = ["" if value is None else str(value).strip() for value in values]
        _check(document, size := size + 8 + 8 * len(cells) + sum(map(len, cells)))
        while cells and not cells[-1]:
            cells.pop()
        if len(cells) > 1 or (cells and not cells[0].startswith("# ")):
            yield number, cells


def _check(document: Document, size: int) -> None:
    archives.check_expansion(size, len(document.data), "workbook", "save it as CSV")


@contextlib.contextmanager
def _as_workbook(document: Document) -> Iterator[None]:
    """openpyxl warns of the styles that it drops, and raises whatever a damaged file leads to."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except QRouteError, MemoryError:
        raise
    except Exception:
        raise document.error("this is not an Excel workbook, or it is damaged") from None
