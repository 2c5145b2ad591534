"""The contraction order of a topology, its `ContractedGraph`, and whether it suits a hierarchy."""

import math
from typing import NamedTuple

import numpy as np

from qroute.artifacts import order_address
from qroute.errors import LimitExceeded
from qroute.graph.parts import digest_of
from qroute.packing import Record
from qroute_worker.engine.context import Context, Key
from qroute_worker.engine.weighting.weighting import Weighting
from qroute_worker.kernels.cch.edge_order import derive_edge_order
from qroute_worker.kernels.cch.order import compute_order
from qroute_worker.kernels.cch.topology import CchSize, CchTopology, Contraction, EliminationTree
from qroute_worker.kernels.cch.verification import verify_topology
from qroute_worker.kernels.graph import Adjacency, SearchGraph
from qroute_worker.kernels.jit import UInt32s
from qroute_worker.kernels.tolerance import build_verification_error

MAX_SHORTCUTS_PER_ARC, MAX_TRIANGLES_PER_ARC = 32, 2000
"""Above either, bidirectional Dijkstra is the better algorithm."""
MIN_ARC_COUNT = 5000
"""A smaller graph has the limits of one of this size."""


class Unsuitable(Exception):
    """The message says why a graph does not suit a hierarchy."""


class Order(NamedTuple):
    """The only slow step, and the only one stored. It orders nodes, so any turn rules share it."""

    nodes: UInt32s
    unsuitable: str | None = None
    """The reason, if `nodes` is empty because the graph suits no hierarchy."""

    @classmethod
    def from_record(cls, record: Record) -> Order:
        return cls(record.get("states", np.empty(0, np.uint32)), record.get("unsuitable"))

    def to_record(self) -> Record:
        return {"unsuitable": self.unsuitable} if self.unsuitable else {"states": self.nodes}

    @property
    def nbytes(self) -> int:
        return self.nodes.nbytes


class ContractedGraph(NamedTuple):
    """The part of a hierarchy that every weighting of a search graph shares."""

    tree: EliminationTree
    topology: CchTopology
    size: CchSize
    order_digest: str
    path_seconds: float
    cell_seconds: float
    """Estimates for one path, and for one cell of a matrix."""

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in (*self.tree[:-1], *self.topology))

    @property
    def customization_work(self) -> int:
        """In triangles."""
        return 10 * self.size.arc_count + self.size.triangle_count


def get_contraction_key(weighting: Weighting) -> Key:
    return "contraction", weighting.search_graph_key


def fetch_order(context: Context) -> Order | None:
    """Return the order from memory or from Redis, without waiting for a worker to compute it."""
    digest = context.graph.topology.digest
    order: Order | None = context.find_artifact(("order", digest))
    if order is None and (record := context.runtime.fetch_artifact(order_address(digest))):
        context.put_artifact(("order", digest), order := Order.from_record(record))
    return order


def get_order(weighting: Weighting, context: Context) -> Order:
    """Return the order from memory or from Redis, or else compute it and offer it to Redis."""
    runtime, digest = context.runtime, context.graph.topology.digest

    def fetch_or_compute() -> Order:
        if record := runtime.fetch_or_lock(order_address(digest)):
            return Order.from_record(record)
        runtime.check_estimate(math.inf)
        adjacency = _get_node_adjacency(weighting.model.graph)
        _check_memory(weighting, context, 0)
        nodes = compute_order(adjacency, runtime.checkpoint)
        try:
            _check_memory(weighting, context, _measure_contraction(adjacency, nodes)[1].arc_count)
        except Unsuitable as reason:
            return Order(nodes[:0].copy(), str(reason))
        return Order(nodes)

    order = context.get_artifact(("order", digest), fetch_or_compute)
    runtime.offer_artifact(order_address(digest), order.to_record)
    return order


def get_contraction(weighting: Weighting, order: Order, context: Context) -> ContractedGraph:
    """Raises `Unsuitable`, or `LimitExceeded` if the hierarchy would not fit in the cache."""
    if order.unsuitable:
        raise Unsuitable(order.unsuitable)
    return context.get_artifact(
        get_contraction_key(weighting), lambda: _contract_graph(weighting, order.nodes, context)
    )


def _contract_graph(weighting: Weighting, order: UInt32s, context: Context) -> ContractedGraph:
    graph = weighting.model.graph
    if not np.array_equal(np.sort(order), np.arange(graph.node_count)):
        raise build_verification_error("the stored order")
    adjacency = _get_node_adjacency(graph)
    contraction, size = _measure_contraction(adjacency, order)
    if graph.is_edge_based:
        order = derive_edge_order(graph, contraction, adjacency)
        # Virtual edges replace the arcs of a vertex that no arc enters, so those become self-loops.
        is_start = np.arange(graph.vertex_count) < graph.node_count
        is_start[graph.head] = False
        adjacency = graph.adjacency._replace(
            head=np.where(is_start[graph.tail], graph.tail, graph.head)
        )
        contraction, size = _measure_contraction(adjacency, order)
    _check_memory(weighting, context, size.arc_count)
    context.runtime.checkpoint()
    tree, topology = contraction.tree, contraction.build_topology()
    if not verify_topology(adjacency, tree, topology):
        raise build_verification_error("the topology of a hierarchy")

    # A search visits a rank if it begins in that rank's subtree. Pruning drops about half the arcs.
    visit_rates = (np.arange(1, len(order) + 1) - tree.subtree_begin) / len(order)
    path_seconds = (
        6e-6 + 2e-9 * float(visit_rates @ contraction.degrees) + 40e-9 * math.sqrt(len(order))
    )
    cell_seconds = 3e-9 + 0.15e-9 * float(visit_rates @ visit_rates)
    return ContractedGraph(tree, topology, size, digest_of(order.data), path_seconds, cell_seconds)


def _get_node_adjacency(graph: SearchGraph) -> Adjacency:
    first_out = graph.first_out[: graph.node_count + 1]
    arcs = slice(first_out[-1])
    return Adjacency(
        first_out, graph.tail[arcs], graph.get_nodes(graph.head[arcs]), graph.edge[arcs]
    )


def _measure_contraction(adjacency: Adjacency, order: UInt32s) -> tuple[Contraction, CchSize]:
    contraction, arc_count = Contraction(adjacency, order), max(len(adjacency.head), MIN_ARC_COUNT)
    size = contraction.measure_size(MAX_SHORTCUTS_PER_ARC * arc_count)
    if size and size.triangle_count <= MAX_TRIANGLES_PER_ARC * arc_count:
        return contraction, size
    limit = f"{MAX_TRIANGLES_PER_ARC:,} triangles" if size else f"{MAX_SHORTCUTS_PER_ARC} shortcuts"
    raise Unsuitable(
        f"the graph has no small separators: contraction exceeds {limit} per arc "
        f"(arc_count={len(adjacency.head)})"
    )


def _check_memory(weighting: Weighting, context: Context, cch_arc_count: int) -> None:
    """A hierarchy that does not fit in the cache beside its graph would be rebuilt endlessly."""
    graph, model = weighting.model.graph, weighting.model
    byte_count = (
        context.graph.with_only(weighting.name).nbytes + graph.nbytes + model.edge_weights.nbytes
    )
    byte_count += 50 * cch_arc_count + 14 * len(graph.head) + 44 * graph.vertex_count
    if byte_count > (budget := context.state.cache.budget):
        raise LimitExceeded(
            f"the graph and its hierarchy need {byte_count:,} bytes or more, which is past the "
            f"limit of {budget:,} (QROUTE_WORKER_CACHE_BYTES)"
        )
