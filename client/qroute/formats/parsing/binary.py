"""Names a file that is not UTF-8 text, by how it begins."""

import re

_PBF = rb"\0\0..\n\tOSMHeader"
_KINDS = {
    rb"\xff\xfe\0\0|\0\0\xfe\xff": "UTF-32 text; pass --encoding utf-32 (encoding=)",
    rb"\xff\xfe|\xfe\xff": "UTF-16 text; pass --encoding utf-16 (encoding=)",
    rb"([\t-~]\0){4}": "UTF-16 text; pass --encoding utf-16-le (encoding=)",
    rb"\xd0\xcf\x11\xe0": "an old or locked Office file, such as Excel's .xls; save it as .xlsx",
    rb"%PDF-": "a PDF document",
    rb"\x89PNG": "a PNG image",
    rb"\xff\xd8\xff": "a JPEG image",
    rb"GIF8[79]a": "a GIF image",
    rb"SQLite format 3\0.{52}GP": "a GeoPackage",
    rb"SQLite format 3\0": "an SQLite database; export its edges as CSV",
    _PBF: "an OpenStreetMap PBF extract",
    rb"\0\0'\n": "a shapefile",
    rb"\x80[\x02-\x05]": "a Python pickle, which is not safe to open; export GraphML or CSV",
    rb"\x93NUMPY": "a NumPy array; load it and use Graph.from_arrays",
    rb"\x89HDF": "an HDF5 file; export its edges as CSV",
    rb"MATLAB \d\.\d MAT": "a MATLAB file; export it as Matrix Market",
    rb"ARROW1\0": "an Arrow (Feather) file; save it as Parquet",
    rb"\x28\xb5\x2f\xfd": "a Zstandard archive; unpack it first",
    rb"7z\xbc\xaf": "a 7-Zip archive; unpack it first",
    rb"Rar!\x1a": "a RAR archive; unpack it first",
    rb".{257}ustar[\0 ]": "a tar archive; unpack it first",
    rb"\x1f\x8b|BZh\d1AY|\xfd7zXZ|PK\x03\x04": "an archive inside an archive; unpack it first",
}


def is_pbf(data: bytes) -> bool:
    return bool(re.match(_PBF, data, re.DOTALL))


def kind_of(data: bytes) -> str | None:
    """Completes "this is ...", or is None for what could be text."""
    for magic, kind in _KINDS.items():
        if re.match(magic, data, re.DOTALL):
            return kind
    return "a binary file, of no format that qroute reads" if b"\0" in data else None
