"""The queries of a job that are too long, or too many, to pass through the script.

They are one value: a table of offsets, and then the texts. A worker reads only the one it needs.
"""

import itertools
import struct
from collections.abc import Sequence

from qroute.errors import JobFailed
from qroute.store.session import Flow, Session
from qroute.store.values import CHUNK


def joined(texts: Sequence[str]) -> bytes:
    encoded = [text.encode() for text in texts]
    offsets = itertools.accumulate(map(len, encoded), initial=8 * (len(texts) + 1))
    return b"".join([struct.pack(f"<{len(texts) + 1}Q", *offsets), *encoded])


def read(session: Session, rq_id: str, index: int) -> Flow[str]:
    chunks: dict[int, bytes] = {}

    def between(begin: int, end: int) -> Flow[bytes]:
        numbers = range(begin // CHUNK, (end - 1) // CHUNK + 1)
        for number in numbers:
            if number not in chunks:
                chunks[number] = yield from session.send("HGET", session.keys.texts(rq_id), number)
            if not chunks[number]:
                raise JobFailed("the job's query is no longer in Redis")
        return b"".join(map(chunks.__getitem__, numbers))[begin % CHUNK :][: end - begin]

    bounds = struct.unpack("<2Q", (yield from between(8 * index, 8 * index + 16)))
    return (yield from between(*bounds)).decode()
