"""Shapefiles of lines, with the files that belong to them, on disk or in a zip archive."""

import struct
from pathlib import PurePosixPath

import numpy as np

from qroute.formats.parsing import gdal
from qroute.formats.parsing.document import Document
from qroute.formats.parsing.edges import Edges
from qroute.formats.parsing.lines import line_edges
from qroute.formats.parsing.options import Options

_MAGIC = b"\0\0'\n"
_HEADER_BYTES = 100
_POLYLINES = (b"\x03", b"\x0d", b"\x17")  # plain, with Z and with M
# The table keeps ten letters of a name, and these columns must not pass unseen.
_WHOLE_NAMES = {
    name[:10]: name for name in ("reverse_cost", "bidirectional", "unidirectional", "street_name")
}


def read(document: Document, options: Options) -> Edges:
    shapes = _chosen(document, options)
    stem = PurePosixPath(shapes.file_name).stem
    index, table, system, code_page = (
        shapes.beside(stem + suffix) for suffix in (".shx", ".dbf", ".prj", ".cpg")
    )
    if shapes.suffix != ".shp" or index is None or table is None:
        raise document.error(
            "a shapefile is a .shp with its .shx, .dbf and .prj; keep them in one folder and give "
            "the .shp, or put them in a zip archive, as an upload must"
        )
    _check_whole(document, shapes.data, index.data, table.data)
    files = {".shp": shapes.data, ".shx": index.data, ".dbf": table.data}
    files |= {".cpg": code_page.data} if code_page else {}
    crs = system.data.decode("utf-8-sig", "replace").strip("\0 \r\n") if system else ""
    with gdal.copied(files) as path:
        features = gdal.read_layer(document, path, crs or None, encoding=options.encoding)
    columns = {_WHOLE_NAMES.get(name.lower(), name): c for name, c in features.columns.items()}
    return line_edges(document, features._replace(columns=columns), options)


def _chosen(document: Document, options: Options) -> Document:
    """Each shapefile of an archive is a layer."""
    archive = document.archive
    members = [name for name in archive.names if name.lower().endswith(".shp")] if archive else []
    if archive is None or len(members) < 2:
        only = [PurePosixPath(document.file_name).stem]
        gdal.chosen_layer(only, only, options)
        return document
    by_name = {PurePosixPath(member).stem: member for member in members}
    if len(by_name) < len(members):
        by_name = {member[: -len(".shp")]: member for member in members}
    of_lines = [name for name, m in by_name.items() if archive.opening(m, 33)[32:] in _POLYLINES]
    return document.member(by_name[gdal.chosen_layer(list(by_name), of_lines, options)])


def _check_whole(document: Document, shapes: bytes, index: bytes, table: bytes) -> None:
    """GDAL reads what there is of a file that is cut short, and calls the rest empty."""

    def check(suffix: str, is_whole: bool) -> None:
        if not is_whole:
            raise document.error(f"its {suffix} file is damaged or cut short; copy it again")

    # Sizes are in words of two bytes.
    for suffix, data in ((".shp", shapes), (".shx", index)):
        size = max(2 * int.from_bytes(data[24:28]), _HEADER_BYTES)
        check(suffix, data.startswith(_MAGIC) and len(data) >= size)
    count = (len(index) - _HEADER_BYTES) // 8
    document.limits.check_size(edges=count)
    records = np.frombuffer(index, ">u4", 2 * count, _HEADER_BYTES).reshape(-1, 2).astype(np.int64)
    # Records that overlap could make a small file any size.
    words = int(max(records.sum(axis=1).max(initial=0), records[:, 1].sum()))
    check(".shx", 2 * words <= len(shapes))
    rows, header_size, row_size = struct.unpack("<4xIHH", table[:12].ljust(12, b"\xff"))
    check(".dbf", rows == count and len(table) >= header_size + rows * row_size)
