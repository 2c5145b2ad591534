"""Bounds the time and the memory that one response may take."""

import time

from starlette.requests import ClientDisconnect

from qroute import WaitTimeout
from qroute_service.http.osrm.errors import Refusal

MAX_ROUTE_BYTES = 100_000_000
"""Of the encoded legs and geometry in one response of `/route` or `/match`."""


class Budget:
    """Shared by the event loop and the thread that encodes the response."""

    def __init__(self, timeout: float) -> None:
        self._timeout, self._deadline = timeout, time.monotonic() + timeout
        self._route_bytes = 0
        self.is_cancelled = False

    @property
    def remaining_seconds(self) -> float:
        return max(self._deadline - time.monotonic(), 0.0)

    def checkpoint(self) -> None:
        """Raise `ClientDisconnect` if `is_cancelled`, and `WaitTimeout` past the deadline."""
        if self.is_cancelled:
            raise ClientDisconnect
        if self._timeout and not self.remaining_seconds:
            raise WaitTimeout(f"the response was not ready in {self._timeout:g} s (QROUTE_TIMEOUT)")

    def add_route_bytes(self, byte_count: int) -> None:
        """Count `byte_count` toward `MAX_ROUTE_BYTES`, and raise `Refusal` past that limit."""
        self._route_bytes += byte_count
        if self._route_bytes > MAX_ROUTE_BYTES:
            raise Refusal(
                "TooBig",
                f"the legs and geometry of the response exceed the limit of {MAX_ROUTE_BYTES:,} "
                "bytes; use fewer coordinates, annotations=false or overview=simplified",
            )
