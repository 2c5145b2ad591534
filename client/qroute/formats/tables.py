"""Tables of any kind of file, which hold a list of edges or an adjacency matrix."""

from dataclasses import replace

from qroute.formats import edge_table, matrix, parquet, workbook
from qroute.formats.parsing import archives
from qroute.formats.parsing.delimited import read_delimited
from qroute.formats.parsing.document import Document
from qroute.formats.parsing.edges import Edges
from qroute.formats.parsing.matrix_layout import find_layout
from qroute.formats.parsing.options import Options
from qroute.formats.parsing.sheet import Sheet


def is_text(document: Document) -> bool:
    return not (archives.is_workbook(document.data) or parquet.is_parquet(document.data))


def open_sheet(document: Document, options: Options) -> Sheet:
    if archives.is_workbook(document.data) or options.format == "xlsx":
        return workbook.read(document, options)
    if options.sheet is not None:
        raise document.error("--sheet is for workbooks, but this is not one")
    if parquet.is_parquet(document.data) or options.format == "parquet":
        return parquet.read(document)
    return read_delimited(document)


def read(document: Document, options: Options) -> tuple[str, Edges]:
    """The edges, after the kind of table in words."""
    sheet = open_sheet(document, options).without_titles()
    if parquet.is_parquet(document.data):
        options = replace(options, header=True)
    is_list = options.format == "edgelist" or (options.source, options.target) != (None, None)
    if not is_list and (layout := find_layout(sheet, options)):
        return "adjacency matrix", matrix.read(sheet, layout, options)
    return "edge table", edge_table.read(sheet, options)
