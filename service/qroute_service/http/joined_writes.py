"""Sends a reply's head and a short body in one packet, where uvicorn would send two."""

import asyncio
from typing import Any

SHORT_BYTES = 16_384


class JoinedWrites:
    """Stands for the transport in one reply. It holds the first write until the next, or until
    the loop turns."""

    def __init__(self, transport: asyncio.Transport, loop: asyncio.AbstractEventLoop) -> None:
        self._transport, self._loop = transport, loop
        self._head: bytes | None = None

    def write(self, data: bytes) -> None:
        if self._head is None:
            self._head = data
            self._loop.call_soon(self._flush)
        elif self._head and len(data) <= SHORT_BYTES:
            self._head += data
            self._flush()
        else:
            self._flush()
            self._transport.write(data)

    def _flush(self) -> None:
        if head := self._head:
            self._head = b""
            self._transport.write(head)

    def __getattr__(self, name: str) -> Any:
        self._flush()
        return getattr(self._transport, name)
