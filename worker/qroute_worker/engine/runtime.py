"""What an engine needs from its host: a time budget, and access to shared artifacts."""

import time
from collections.abc import Callable, Iterator, Sequence

from qroute.artifacts import Address, Shared
from qroute.graph import Graph
from qroute.packing import Record

MAX_CLIENT_ESTIMATE, MAX_CLIENT_SECONDS = 0.5, 5.0
"""A client sends work to the queue if it is estimated at more, or turns out to take longer."""
MAX_INLINE_ESTIMATE, MAX_INLINE_SECONDS = 0.001, 0.005
"""The same limits for work on an event loop, which otherwise moves to a thread."""
MIN_FETCH_SECONDS = 0.002
"""A client builds an artifact that is cheaper than this, instead of fetching it."""
ITEMS_PER_CHECKPOINT = 50_000


class BudgetExceeded(Exception):
    """The work is too long for this runtime."""


class Runtime:
    """The default has no time limit, and shares no artifacts."""

    may_split = False
    is_subtask = False
    stores_artifacts = False
    training_count = 0

    def check_estimate(self, seconds: float) -> None:
        """Raise `BudgetExceeded` if work of about `seconds` may not begin."""

    def checkpoint(self, *_: int) -> None:
        """Raise if the work is cancelled or out of time. Long work calls this often."""

    def report_progress(self, done: int, total: int) -> None:
        self.checkpoint()

    def iterate_chunks[T](self, items: Sequence[T]) -> Iterator[Sequence[T]]:
        """Yield consecutive slices of `items`, with a checkpoint before each."""
        for begin in range(0, len(items), ITEMS_PER_CHECKPOINT):
            self.checkpoint()
            yield items[begin : begin + ITEMS_PER_CHECKPOINT]

    def should_share(self, build_seconds: float) -> bool:
        """Return whether to fetch and offer an artifact that takes `build_seconds` to build."""
        return False

    def fetch_or_lock(self, address: Address) -> Record | None:
        """Return the stored artifact, or None if this engine is to build it."""
        return self.fetch_artifact(address)

    def fetch_artifact(self, address: Address) -> Record | None:
        """Return the stored artifact, if any. Any thread may call this, also after the query."""
        return None

    def request_preparation(self, graph: Graph) -> None:
        """Ask the workers to prepare `graph`. Any thread may call this."""

    def offer_artifact(self, address: Address, encode: Callable[[], Record]) -> None:
        """Offer an artifact for other engines. It may be stored after the answer is sent."""

    def flush_artifacts(self) -> None:
        """Store the offered artifacts now."""


class ClientRuntime(Runtime):
    """A caller's own thread or event loop. It reads shared artifacts, and rejects long work."""

    def __init__(
        self, timeout: float, shared: Shared, is_inline: bool, is_preparation: bool
    ) -> None:
        self._max_estimate = MAX_INLINE_ESTIMATE if is_inline else MAX_CLIENT_ESTIMATE
        if is_inline or not is_preparation:
            timeout = min(timeout, MAX_INLINE_SECONDS if is_inline else MAX_CLIENT_SECONDS)
        self._deadline, self._shared = time.monotonic() + timeout, shared

    def check_estimate(self, seconds: float) -> None:
        if seconds > self._max_estimate or time.monotonic() + seconds > self._deadline:
            raise BudgetExceeded

    def checkpoint(self, *_: int) -> None:
        if time.monotonic() > self._deadline:
            raise BudgetExceeded

    def should_share(self, build_seconds: float) -> bool:
        return build_seconds > MIN_FETCH_SECONDS

    def fetch_artifact(self, address: Address) -> Record | None:
        return self._shared.fetch_artifact(address)

    def request_preparation(self, graph: Graph) -> None:
        self._shared.request_preparation(graph)


class BackgroundRuntime(Runtime):
    """For a background task that a query on the runtime `origin` scheduled."""

    def __init__(self, origin: Runtime, should_continue: Callable[[], bool]) -> None:
        self._origin, self._should_continue = origin, should_continue

    def checkpoint(self, *_: int) -> None:
        if not self._should_continue():
            raise BudgetExceeded("the engine or the program is shutting down")

    def fetch_artifact(self, address: Address) -> Record | None:
        return self._origin.fetch_artifact(address)

    def request_preparation(self, graph: Graph) -> None:
        self._origin.request_preparation(graph)
