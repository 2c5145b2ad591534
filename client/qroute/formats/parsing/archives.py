"""Takes files out of a gzip, bzip2, xz or zip archive, within a limit on how far it expands."""

import bz2
import contextlib
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from typing import IO, Any, NamedTuple

from qroute.errors import InvalidGraph, listing

SUFFIXES = (".gz", ".bz2", ".xz", ".zip")

_DAMAGED = (EOFError, OSError, ValueError, lzma.LZMAError, zipfile.BadZipFile, zlib.error)
_ALWAYS_READ = 16 << 20
_MAX_EXPANSION = 100  # real graphs shrink between 3 and 30 times
_STREAMS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY&SY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}
_LITTER = re.compile(r"(^|/)(__MACOSX/|\.|Thumbs\.db|$)")
# The files that come with others. Only of shapefiles may there be several, as layers.
_MAIN_FILES = (r"links?\.csv", r"_net(work)?[^/]*\.tntp", r"\.gpkg", r"\.shp", r"\.geojson")


def check_expansion(size: int, packed: int, what: str, remedy: str) -> None:
    if size > _ALWAYS_READ + _MAX_EXPANSION * packed:
        raise InvalidGraph(
            f"the {what} expands more than {_MAX_EXPANSION} times; "
            f"if it really holds a graph, {remedy} first"
        )


def is_workbook(data: bytes) -> bool:
    return data.startswith(b"PK\3\4") and b"xl/workbook.xml" in data


class Archive:
    """A zip archive. One limit holds for all that is taken out of it."""

    def __init__(self, data: bytes, check_size: Callable[[int], None]) -> None:
        self._zip = open_zip(io.BytesIO(data))
        self._packed, self._taken, self._check_size = len(data), 0, check_size
        self.names = [name for name in self._zip.namelist() if not _LITTER.search(name)]

    def read(self, name: str) -> bytes:
        with _unless_damaged(), self._zip.open(name) as stream:
            data = _drained(stream, lambda size: self._check(self._taken + size))
        self._taken += len(data)
        return data

    def opening(self, name: str, size: int) -> bytes:
        with _unless_damaged(), self._zip.open(name) as stream:
            return stream.read(size)

    def _check(self, size: int) -> None:
        check_expansion(size, self._packed, "archive", "unpack it")
        self._check_size(size)


class Unpacked(NamedTuple):
    data: bytes
    name: str
    archive: Archive | None = None
    """The archive that it came from, if that holds other files."""


def unpacked(data: bytes, name: str, check_size: Callable[[int], None]) -> Unpacked:
    """The main file of an archive. Any other file comes back as it is."""
    packed = io.BytesIO(data)

    def check(size: int) -> None:
        check_expansion(size, packed.tell(), "archive", "unpack it")
        check_size(size)

    with _unless_damaged():
        if opener := next((o for magic, o in _STREAMS.items() if re.match(magic, data)), None):
            return Unpacked(_drained(opener(packed), check), name)
        if data.startswith(b"PK\3\4") and not _is_workbook_itself(packed):
            archive = Archive(data, check_size)
            name = _main_file(archive.names)
            return Unpacked(archive.read(name), name, archive if archive.names[1:] else None)
    return Unpacked(data, name)


def _drained(stream: IO[bytes], check: Callable[[int], None]) -> bytes:
    contents = io.BytesIO()
    while chunk := stream.read(1 << 20):
        contents.write(chunk)
        check(contents.tell())
    return contents.getvalue()


@contextlib.contextmanager
def _unless_damaged() -> Iterator[None]:
    try:
        yield
    except InvalidGraph:
        raise
    except (*_DAMAGED, NotImplementedError):
        raise InvalidGraph("the archive is damaged or cut short") from None


def open_zip(file: IO[bytes]) -> zipfile.ZipFile:
    archive = zipfile.ZipFile(file)
    # Python expands the other methods with no bound on one step.
    methods = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
    if any(
        member.flag_bits & 1 or member.compress_type not in methods for member in archive.infolist()
    ):
        raise InvalidGraph("the zip archive has a password or an unusual method; unpack it first")
    return archive


def _is_workbook_itself(file: IO[bytes]) -> bool:
    return "xl/workbook.xml" in zipfile.ZipFile(file).namelist()


def _main_file(names: list[str]) -> str:
    if len(names) == 1:
        return names[0]
    for ending in _MAIN_FILES:
        found = [name for name in names if re.search(f"{ending}$", name, re.I)]
        if len(found) == 1 or (found and found[0].lower().endswith(".shp")):
            return found[0]
    for member, kind in (
        ("content.xml", "an OpenDocument file; save it as .xlsx or CSV"),
        ("xl/workbook.bin", "a binary Excel workbook; save it as .xlsx or CSV"),
        ("word/document.xml", "a Word document"),
        (".npy", "a NumPy archive; load it and use Graph.from_arrays"),
    ):
        if any(name.endswith(member) for name in names):
            raise InvalidGraph(f"this is {kind}")
    raise InvalidGraph(
        f"a zip archive must hold one file, or one map, but this has {listing(names) or 'none'}"
    )
