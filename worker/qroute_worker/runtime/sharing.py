"""Shares one job's artifacts through Redis, so that no two workers build the same one."""

import contextlib
import math
import time
from collections.abc import Callable
from typing import NamedTuple

from qroute.artifacts import Address
from qroute.cache import Cache
from qroute.errors import Overloaded, QRouteError, Unavailable
from qroute.graph import Graph
from qroute.packing import Record
from qroute.store import artifacts, preparing
from qroute_worker.engine.runtime import Runtime
from qroute_worker.runtime.store import Store

FULL_PAUSE_SECONDS = 0.5
OFFER_SECONDS = 10.0
"""How often an artifact in use here is offered again to a Redis that may have evicted it."""


class _OfferedKey(NamedTuple):
    address: Address

    def size(self, when: float) -> int:
        return 0


class Sharing(Runtime):
    """It holds one lock and one offer at a time. A second lock could deadlock two workers."""

    stores_artifacts = True
    stores_for = ""
    """RQ's id of the job, if storing an artifact is its purpose and not a courtesy."""

    def __init__(self, store: Store, cache: Cache, lease: str) -> None:
        self.store, self._cache, self._lease = store, cache, lease
        self.lock: Address | None = None
        self._offer: tuple[Address, Callable[[], Record]] | None = None

    @property
    def needs_flush(self) -> bool:
        return bool(self._offer or self.lock)

    def should_share(self, build_seconds: float) -> bool:
        return True  # light clients fetch even the smallest table

    def fetch_or_lock(self, address: Address) -> Record | None:
        """Wait until the artifact is in Redis, or it is this job's turn to build it."""
        self.flush_artifacts()
        pause = 0.001
        while (state := self._try_lock(address)) != "locked":
            self.checkpoint()
            if state == "stored" and (record := self.store.run(artifacts.read, address)):
                return record
            time.sleep(pause)
            pause = min(1.5 * pause, 0.1)
        return None

    def fetch_artifact(self, address: Address) -> Record | None:
        with contextlib.suppress(QRouteError):
            return self.store.run(artifacts.read, address, timeout=0)
        return None

    def request_preparation(self, graph: Graph) -> None:
        with contextlib.suppress(QRouteError):
            self.store.run(preparing.want, graph, timeout=0)

    def offer_artifact(self, address: Address, encode: Callable[[], Record]) -> None:
        if address != self.lock:
            self.flush_artifacts()
        offered = self._cache.get(_OfferedKey(address)) or -math.inf
        if self.lock or self.stores_for or time.monotonic() - offered > OFFER_SECONDS:
            self._offer = (address, encode)

    def flush_artifacts(self) -> None:
        offer, self._offer = self._offer, None
        if offer and self.stores_for:
            self._insist(*offer)
        elif offer:
            with contextlib.suppress(Overloaded, Unavailable):  # an artifact can be built again
                self._write(*offer)
        lock, self.lock = self.lock, None
        with contextlib.suppress(Unavailable):  # and a lock lapses
            if lock:
                self.store.run(artifacts.unlock, lock, self._lease, timeout=0)

    def _insist(self, address: Address, encode: Callable[[], Record]) -> None:
        """Wait for room, up to the job's time limit."""
        while True:
            with contextlib.suppress(Overloaded):
                return self._write(address, encode)
            self.checkpoint()
            time.sleep(FULL_PAUSE_SECONDS)

    def _write(self, address: Address, encode: Callable[[], Record]) -> None:
        self._cache.put(_OfferedKey(address), time.monotonic())
        if self.lock or self._try_lock(address) == "locked":
            self.store.run(artifacts.write, address, encode(), self.stores_for, timeout=1)

    def _try_lock(self, address: Address) -> artifacts.LockState:
        state = self.store.run(artifacts.lock, address, self._lease)
        if state == "locked":
            self.lock = address
        return state
