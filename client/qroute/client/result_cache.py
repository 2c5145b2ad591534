"""A client's in-memory cache: results, and the Q-tables and graphs that produce more of them."""

from typing import NamedTuple

from qroute.cache import Cache
from qroute.graph import Graph, Label
from qroute.queries import Answer
from qroute.queries.query import CacheKey
from qroute.store.graph_cache import recall, remember

BYTES_PER_KEY_ITEM = 150
"""A cache key keeps the waypoints of its query in memory."""
BUDGET_PER_SEEN_KEY = 4000
"""One uncached request is remembered for this many bytes of budget. It takes about 80."""


class Version(NamedTuple):
    """One version of a graph, and whatever else the caller's reference to it supplied."""

    hash: str
    graph: Graph | None = None
    name: str | None = None
    default_goal: Label | None = None


class ResultKey(NamedTuple):
    graph_hash: str
    query: CacheKey

    def size(self, answer: Answer) -> int:
        return answer.nbytes + estimate_key_bytes(self.query)


class ValidUntilKey(NamedTuple):
    """The monotonic time until which a graph counts as stored, with no check in Redis."""

    graph_hash: str

    def size(self, seconds: float) -> int:
        return 0


class _UnsentKey(NamedTuple):
    """A `Graph` that only the local engine has seen. Its hash must work all the same."""

    graph_hash: str

    def size(self, graph: Graph) -> int:
        return graph.nbytes


class ResultCache(Cache):
    _has_unsent_graphs = False
    """Most clients never have one, and skip the lookup."""

    def __init__(self, budget: int) -> None:
        super().__init__(budget)
        self.seen_keys: set[int] = set()
        """The hashes of the keys that `put_if_repeated` has seen."""

    def put_if_repeated(self, key: ResultKey, answer: Answer) -> None:
        """Cache `answer` on its second request, since caching costs more than computing it."""
        if (key_hash := hash(key)) in self.seen_keys:
            self.put(key, answer)
        elif len(self.seen_keys) < self.budget // BUDGET_PER_SEEN_KEY:
            self.seen_keys.add(key_hash)
        else:
            self.seen_keys = {key_hash}

    def get_graph(self, version: Version) -> Graph | None:
        return version.graph or recall(self, version.hash)

    def get_unsent_graph(self, graph_hash: str) -> Graph | None:
        return self.get(_UnsentKey(graph_hash)) if self._has_unsent_graphs else None

    def put_unsent_graph(self, graph: Graph) -> None:
        if self.get_unsent_graph(graph.hash) is None:
            self._has_unsent_graphs = True
            self.put(_UnsentKey(graph.hash), graph)

    def put_sent_graph(self, graph: Graph) -> None:
        self.take(_UnsentKey(graph.hash))
        remember(self, graph)

    def evict_graph(self, graph_hash: str) -> None:
        self.forget(lambda key: getattr(key, "graph_hash", None) == graph_hash)


def estimate_key_bytes(key: CacheKey) -> int:
    return 800 + sum(
        BYTES_PER_KEY_ITEM * len(value) if type(value) is tuple else getattr(value, "nbytes", 0)
        for value in key
    )
