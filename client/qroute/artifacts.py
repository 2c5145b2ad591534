"""The names by which an engine, which does not know Redis, and the store refer to artifacts."""

from typing import TYPE_CHECKING, NamedTuple, Protocol

from qroute.packing import Record

if TYPE_CHECKING:
    from qroute.graph import Graph

WORTH_PREPARING_EDGES = 5000
"""A smaller graph is prepared only on request, as Dijkstra's algorithm is almost as fast on it."""


class Address(NamedTuple):
    source: str
    """The hash of just those parts of the graph that the artifact depends on."""
    kind: str
    digest: str
    """Tells it from the others of its kind."""


def order_address(topology_digest: str) -> Address:
    """Where the order of a hierarchy is stored, or the verdict that the graph suits none."""
    return Address(topology_digest, "order", "order")


class Shared(Protocol):
    """A client engine's access to the workers. Neither method raises, or blocks for long."""

    def fetch_artifact(self, address: Address) -> Record | None:
        """Read a stored artifact, if there is one."""

    def request_preparation(self, graph: Graph) -> None: ...
