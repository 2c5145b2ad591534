"""Checks the frames of a PBF file before osmium unpacks them."""

from qroute.errors import InvalidGraph
from qroute.formats.parsing.archives import check_expansion

_BLOB_SIZE, _UNPACKED_SIZE = 3, 2


def check_frames(data: bytes) -> list[int]:
    """Return the offset of each frame.

    Raises `InvalidGraph` if the last is not whole, or if they expand too far.
    """
    view, at, unpacked, offsets = memoryview(data), 0, 0, []
    try:
        while at < len(data):
            offsets.append(at)
            blob = at + 4 + int.from_bytes(view[at : at + 4])
            at = blob + _numbers(view[at + 4 : blob])[_BLOB_SIZE]
            unpacked += _numbers(view[blob:at]).get(_UNPACKED_SIZE, 0)
    except IndexError, KeyError:
        at = -1
    if at != len(data):
        raise InvalidGraph("the file is damaged or cut short; fetch it again")
    check_expansion(unpacked, len(data), "file", "save it as .osm")
    return offsets


def count_last_block_elements(data: bytes) -> int:
    """Return the number of nodes, ways and relations in the last block of the valid file `data`."""
    import osmium

    offsets = check_frames(data)
    if len(offsets) == 1:
        return 0
    header_and_last_block = data[: offsets[1]] + data[offsets[-1] :]
    return sum(1 for _ in osmium.FileProcessor(osmium.io.FileBuffer(header_and_last_block, "pbf")))


def _numbers(message: memoryview) -> dict[int, int]:
    """The integer fields of a protocol buffer whose other fields are bytes."""
    numbers, at = {}, 0
    while at < len(message):
        key, at = _varint(message, at)
        value, at = _varint(message, at)
        if key & 7:
            at += value
        else:
            numbers[key >> 3] = value
    return numbers


def _varint(message: memoryview, at: int) -> tuple[int, int]:
    """Its value, and where it ends."""
    value = 0
    for size in range(10):
        value |= (message[at + size] & 127) << 7 * size
        if message[at + size] < 128:
            return value, at + size + 1
    raise IndexError
