"""The turns that pass a barrier, or enter roads that are for local traffic only."""

import itertools
from collections import Counter
from collections.abc import Iterator

import numpy as np

from qroute.formats.osm.streets import Streets, Turn
from qroute.graph.labels import Indices


def turns_through(streets: Streets, nodes: Indices) -> Iterator[Turn]:
    """Every way to pass one of these nodes. Turning round before it is not one."""
    for node in nodes.tolist():
        for before, after in itertools.product(streets.before(node), streets.after(node)):
            if before != after:
                yield before, node, after


def local_entries(streets: Streets) -> Iterator[Turn]:
    """The turns from an open road into a zone of local ones that could be a short cut.

    A zone that meets open roads at one node leads nowhere else, so entering it is left free.
    """
    is_local, sources, targets = streets.is_local, streets.sources, streets.targets
    if not is_local.any():
        return
    zones = _zones(sources[is_local], targets[is_local])
    local_nodes = np.fromiter(zones, np.intp)
    gates = local_nodes[np.isin(local_nodes, np.r_[sources[~is_local], targets[~is_local]])]
    gate_counts = Counter(zones[gate] for gate in gates.tolist())
    for gate in gates.tolist():
        if gate_counts[zones[gate]] > 1:
            ins, outs = streets.entering(gate), streets.leaving(gate)
            from_open = set(sources[ins[~is_local[ins]]].tolist())
            to_local = streets.after(gate) - set(targets[outs[~is_local[outs]]].tolist())
            yield from itertools.product(from_open, [gate], to_local)


def _zones(sources: Indices, targets: Indices) -> dict[int, int]:
    """For each end of these edges, one node that stands for all that they join it to."""
    parents = {node: node for node in np.r_[sources, targets].tolist()}

    def root(node: int) -> int:
        while (parent := parents[node]) != node:
            parents[node] = parents[parent]
            node = parents[node]
        return node

    for source, target in zip(sources.tolist(), targets.tolist(), strict=True):
        parents[root(source)] = root(target)
    return {node: root(node) for node in parents}
