"""Reads a layer with GDAL, which is shown only private copies under names of our own.

It is given no coordinate system either, as one can name files.
"""

import contextlib
import struct
import tempfile
import warnings
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from qroute.errors import InvalidGraph, listing
from qroute.formats.parsing.document import Document
from qroute.formats.parsing.lines import NO_GEOMETRY, POINT_BYTES, Features, Geometry
from qroute.formats.parsing.options import Options, named

_LINE, _LINES = 2, 5
_KINDS = {1: "a Point", 3: "a Polygon", 4: "a MultiPoint", 6: "a MultiPolygon"}
_KINDS |= {7: "a GeometryCollection"}
_HEADER = struct.Struct("<xII")
"""Of well-known binary: the kind of geometry, and how many points or parts it has."""


@contextlib.contextmanager
def copied(files: Mapping[str, bytes]) -> Iterator[Path]:
    """The path of the first of these files, by suffix, in a folder that holds nothing else."""
    with tempfile.TemporaryDirectory(prefix="qroute-") as folder:
        paths = [Path(folder, f"layer{suffix}") for suffix in files]
        for path, data in zip(paths, files.values(), strict=True):
            path.write_bytes(data)
        yield paths[0]


def chosen_layer(names: Sequence[str], of_lines: Sequence[str], options: Options) -> str:
    """The layer that the caller names, or else the only one that could hold lines."""
    if options.layer is not None:
        return names[named(options.layer, names, "layer")]
    if len(of_lines) > 1:
        raise InvalidGraph(
            f"the layers {listing(of_lines)} hold lines; pick one with --layer (layer=)"
        ).asking("layer", of_lines)
    if not of_lines:
        others = f", only {listing(names)}" if names else ""
        raise InvalidGraph(f"the file has no layer of lines{others}")
    return of_lines[0]


def read_layer(
    document: Document,
    path: Path,
    crs: str | None,
    *,
    layer: str | None = None,
    key: str | None = None,
    encoding: str | None = None,
) -> Features:
    """`key` names the column that numbers the features, which GDAL keeps apart from the rest."""
    from pyogrio import errors, raw

    try:
        with warnings.catch_warnings(action="ignore"):  # such as that M values are dropped
            meta, keys, geometries, values = raw.read(
                path,
                layer=layer,
                encoding=encoding,
                force_2d=True,
                return_fids=True,
                datetime_as_string=True,
            )
    except UnicodeError, LookupError:
        raise document.error(
            "its text is not in the encoding that is declared; give the right one, such as "
            "cp1252, with --encoding (encoding=)"
        ) from None
    except (errors.DataSourceError, errors.DataLayerError, ValueError) as error:
        cause = str(error).replace(f"{path.parent}/", "")
        raise document.error(f"the file is damaged or cut short: {cause}") from None
    columns = dict(zip(meta["fields"], values, strict=True)) | ({key: keys} if key else {})
    return Features(
        list(map(_geometry, [None] * len(keys) if geometries is None else geometries)),
        {name: column.tolist for name, column in columns.items()},
        crs,
    )


def _geometry(wkb: bytes | None) -> Geometry:
    """pyogrio gives it little-endian, in two dimensions, and with curves made into lines."""
    if wkb is None:
        return NO_GEOMETRY
    kind, count = _HEADER.unpack_from(wkb)
    if kind == _LINE:
        return (wkb[_HEADER.size :],)
    if kind != _LINES:
        return _KINDS.get(kind, "a surface")
    parts, end = [], _HEADER.size
    for _ in range(count):
        begin = end + _HEADER.size
        end = begin + POINT_BYTES * _HEADER.unpack_from(wkb, end)[1]
        parts.append(wkb[begin:end])
    return tuple(parts)
