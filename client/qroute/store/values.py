"""Reads and writes stored values: in chunks, whole or not at all, and checked."""

import zlib
from collections.abc import Callable
from functools import partial
from typing import Literal, NamedTuple

from qroute.errors import Overloaded
from qroute.store.session import FULL, Flow, Session, compute

CHUNK = 1 << 20
"""Bytes a command. Larger ones would stall every other client of the server."""
INLINE = 1 << 16
"""Up to this size a value travels as an argument of the script, which is slow with bulk."""

OnProgress = Callable[[int, int], None]
"""Called with the work done so far and the total, in any one unit. A total of 0 is unknown."""


class Staged(NamedTuple):
    """A value as the script takes it: with its one chunk, or the key that it was uploaded to."""

    head: bytes
    chunk: bytes
    upload: str


def _head(data: bytes) -> bytes:
    return b"%d %d %d" % (-(-len(data) // CHUNK), len(data), zlib.crc32(data))


def inline(data: bytes) -> Staged:
    return Staged(_head(data), data, "")


def stage(
    session: Session,
    data: bytes,
    on_progress: OnProgress | None = None,
    *,
    is_reserved: bool = False,
) -> Flow[Staged]:
    """Return the arguments that make the script store `data`, after uploading it if it is large.

    Raises:
        Overloaded: Redis lacks the room; or has promised it to jobs, unless it `is_reserved`.
    """
    if len(data) <= INLINE:
        return inline(data)
    head, upload, reply = _head(data), session.keys.new_upload(), b"again"
    while reply == b"again":
        reply = yield from session.run("begin_upload", upload, head, int(is_reserved))
    if reply == b"no room":
        raise Overloaded(FULL)
    try:
        for offset in range(0, len(data), CHUNK):
            yield from session.send("HSET", upload, offset // CHUNK, data[offset : offset + CHUNK])
            if on_progress:
                on_progress(min(offset + CHUNK, len(data)), len(data))
    except Overloaded:
        # Left to expire, the half that did fit would keep Redis full.
        yield from session.send("UNLINK", upload)
        raise
    return Staged(head, b"", upload)


def write(
    session: Session,
    key: str,
    tier: Literal["incoming", "tables"],
    data: bytes,
    on_progress: OnProgress | None = None,
    *,
    for_job: str = "",
) -> Flow[None]:
    """Store a value, unless Redis loses part of the upload or the job that it is for has ended."""
    value = yield from stage(session, data, on_progress)
    if (yield from session.run("write", key, tier, *value, for_job)) == b"no room":
        raise Overloaded(FULL)


def read(
    session: Session, key: str, is_intact: Callable[[bytes], bool] | None = None
) -> Flow[bytes | None]:
    """Return the value, or None if it is missing or damaged.

    A damaged value is deleted, so that it is made again. Since another client may replace the
    value between two chunks, that is conditional on the write timestamp that the read began with.

    Args:
        is_intact: A check of the bytes, besides their CRC.
    """
    while begun := (yield from session.run("read", key)):
        head, first, timestamp = begun
        data = yield from read_chunks(session, key, head, first)
        if data is not None and (
            is_intact is None or (yield from compute(partial(is_intact, data)))
        ):
            return data
        if (yield from session.run("discard", key, "written", timestamp)):
            break
    return None


def read_chunks(session: Session, key: str, head: bytes, first: bytes) -> Flow[bytes | None]:
    """Return the value whose `first` chunk has been read, or None if it does not match `head`."""
    chunks = [first]
    while len(chunks[-1]) == CHUNK:
        chunks.append((yield from session.send("HGET", key, len(chunks))) or b"")
    data = b"".join(chunks)
    return data if _head(data) == head else None
