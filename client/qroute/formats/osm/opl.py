"""Has osmium rewrite a file as OPL, which has a line for each element.

Lines are parsed in bulk several times sooner than osmium hands its objects to Python. They are

    n1 v2 dV Tbarrier=gate x7.42 y43.73
    w5 v1 dV Thighway=primary,name=Rue%20%Grimaldi Nn1xy,n2xy
    r9 v1 dD Ttype=restriction Mw5@from,n2@via,w6@to

where `v` is the version and `dD` marks what is deleted. A way may give its nodes' positions.
"""

import contextlib
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from qroute.formats.osm import pbf
from qroute.formats.parsing.binary import is_pbf
from qroute.formats.parsing.document import Document
from qroute.graph.labels import Indices

_BLOCK_BYTES = 1 << 20
_FIELDS = {b"n": 6, b"w": 5, b"r": 5}
_ESCAPE = re.compile(r"%([0-9a-f]+)%")
_DELETED = re.compile(rb"""<(?:node|way|relation)\b(?>[^<>]*?\saction=["']delete["'])[^<>]*>""")
_OVERPASS_FAULT = re.compile(rb"<remark>\s*runtime error")
_API_ERROR = re.compile(rb"<error>[^<]*</error>\s*</osm>")


class Block(NamedTuple):
    """Some elements of one kind, as columns. Each text still begins with its field's letter."""

    ids: NDArray[np.int64]
    versions: NDArray[np.int64]
    is_deleted: NDArray[np.bool_]
    tags: list[bytes]
    rest: list[list[bytes]]
    """A node's x and y, a way's nodes, or a relation's members."""


@contextlib.contextmanager
def rewritten(document: Document) -> Iterator[Path]:
    """A temporary file with the document's elements, in the document's order."""
    import osmium

    if is_pbf(document.data):
        pbf.check_frames(document.data)
        source = osmium.io.FileBuffer(document.data, "pbf")
    else:
        source = osmium.io.FileBuffer(_xml(document), "osm")
    with tempfile.TemporaryDirectory(prefix="qroute-") as folder:
        path = Path(folder, "map.opl")
        target = osmium.io.File(str(path), "opl,add_metadata=version,locations_on_ways=true")
        try:
            # Merging in no changes is a copy. A SimpleWriter would abort the process on a fault.
            with (
                osmium.io.Reader(source) as reader,
                contextlib.closing(osmium.io.Writer(target)) as writer,
            ):
                osmium.MergeInputReader().apply_to_reader(reader, writer, with_history=True)
        except (RuntimeError, ValueError, IndexError, osmium.InvalidLocationError) as error:
            if str(error).startswith("Write failed"):
                cause = f"there is no room to unpack it ({error}); set TMPDIR to a larger disk"
            else:
                cause = f"the file is damaged or cut short ({str(error)[:200]}); fetch it again"
            raise document.error(cause) from None
        yield path


def blocks(path: Path, kind: bytes) -> Iterator[Block]:
    """The elements whose lines begin with this letter."""
    width, letter = _FIELDS[kind], kind[0]
    with path.open("rb") as file:
        while text := file.read(_BLOCK_BYTES) + file.readline():
            if not (text.startswith(kind) or b"\n" + kind in text):
                continue
            fields = b" ".join([line for line in text.splitlines() if line[0] == letter]).split()
            ids, versions, states, tags, *rest = (fields[at::width] for at in range(width))
            is_deleted = np.frombuffer(b"".join(states), np.uint8)[1::2] == ord("D")
            yield Block(integers(ids), integers(versions), is_deleted, tags, rest)


def newest(ids: Indices, versions: NDArray[np.int64]) -> Indices:
    """For each id in order, where its highest version is listed last."""
    order = np.lexsort((versions, ids))
    is_last = np.ones(len(ids), bool)
    is_last[:-1] = ids[order[1:]] != ids[order[:-1]]
    return order[is_last]


def integers(texts: list[bytes]) -> NDArray[np.int64]:
    """All that are in these ids, versions, or lists of nodes without positions."""
    digits = b" ".join(texts).replace(b",", b" ").translate(None, b"nwrvNxy").strip()
    return np.fromstring(digits, np.int64, sep=" ")


def degrees(texts: list[bytes]) -> NDArray[np.float64]:
    """Of these coordinates, with NaN for one that is not given."""
    numbers = b" ".join([text[1:] or b"nan" for text in texts])
    return np.fromstring(numbers, np.float64, sep=" ")


def tags_of(text: bytes) -> dict[str, str]:
    pairs = (tag.partition(b"=") for tag in text[1:].split(b",") if tag)
    return {unescaped(key): unescaped(value) for key, _, value in pairs}


def unescaped(written: bytes) -> str:
    text = written.decode(errors="replace")
    if "%" not in text:
        return text
    return _ESCAPE.sub(lambda found: chr(min(int(found[1], 16), 0x10FFFF)), text)


def _xml(document: Document) -> bytes:
    """With what JOSM has deleted marked in the way that osmium knows."""
    data = document.utf8 if document.encoding else document.data
    if document.encoding:
        data = re.sub(rb"\A<\?xml[^>]*>", b"", data)
    if _OVERPASS_FAULT.search(data):
        raise document.error("Overpass cut this answer short; ask it again, for a smaller area")
    if _API_ERROR.search(data):
        raise document.error("the server truncated this download with an <error>; fetch it again")

    def hidden(found: re.Match[bytes]) -> bytes:
        tag = re.sub(rb"""\svisible=["']\w*["']""", b"", found[0])
        return re.sub(rb"""action=["']delete["']""", b'visible="false"', tag)

    return _DELETED.sub(hidden, data) if b"action=" in data else data
