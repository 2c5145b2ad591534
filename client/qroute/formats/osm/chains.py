"""Cuts roads into chains: the stretches between the nodes that the graph keeps."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from qroute.formats.osm.nodes import Nodes
from qroute.formats.osm.roads import Roads
from qroute.graph.canonical import pair_keys
from qroute.graph.labels import Indices
from qroute.graph.points import Coordinates
from qroute.graph.shapes import Shapes, offsets, ranges

_BATCH = 1 << 15


class Chains(NamedTuple):
    """In the order of the roads, and along each."""

    roads: Indices
    sources: Indices
    """Places in `Nodes`, as are the targets."""
    targets: Indices
    bends: Shapes
    is_cut: NDArray[np.bool_]
    """For each road, whether the file lacks some of its nodes."""

    def lengths(self, positions: Coordinates) -> NDArray[np.float64]:
        """In metres. They are measured in batches, as that needs many times their own memory."""
        metres = np.empty(len(self.roads))
        for some in np.array_split(np.arange(len(metres)), len(metres) // _BATCH + 1):
            straight = Shapes.straight(positions, self.sources[some], self.targets[some])
            metres[some] = straight.bent(self.bends.take(some)).lengths(on_globe=True)
        return metres


def find_chains(roads: Roads, nodes: Nodes, wanted: NDArray[np.bool_]) -> Chains:
    """Cut where roads end or meet, at gaps, and at the `wanted` nodes.

    Turn rules name nodes, so two chains join the same pair only if both are one straight line.
    """
    points, owners = nodes.of_roads, np.arange(len(roads.ids)).repeat(np.diff(roads.first))
    is_missing = np.isnan(nodes.positions[:, 0])
    is_cut = np.bincount(owners[is_missing[points]], minlength=len(roads.ids)) > 0

    is_new = np.r_[True, (points[1:] != points[:-1]) | (owners[1:] != owners[:-1])]
    points, owners = points[is_new], owners[is_new]
    is_step = (owners[1:] == owners[:-1]) & ~is_missing[points[1:]] & ~is_missing[points[:-1]]
    has_next, has_previous = np.r_[is_step, False], np.r_[False, is_step]

    is_kept = wanted | (np.bincount(points[has_next | has_previous], None, len(wanted)) > 1)
    is_stop = is_kept[points] | (has_next != has_previous)
    begins, ends = np.flatnonzero(is_stop & has_next), np.flatnonzero(is_stop & has_previous)
    is_stop[_telling_apart(points, begins, ends)] = True
    begins, ends = np.flatnonzero(is_stop & has_next), np.flatnonzero(is_stop & has_previous)

    counts = ends - begins - 1
    bends = Shapes(offsets(counts), nodes.positions[points[ranges(begins + 1, counts)]])
    return Chains(owners[begins], points[begins], points[ends], bends, is_cut)


def _telling_apart(points: Indices, begins: Indices, ends: Indices) -> Indices:
    """The places of two inner points of each loop, and one of each chain that has a parallel."""
    sources, targets, steps = points[begins], points[ends], ends - begins
    keys = pair_keys(sources, targets, directed=False)
    _, pairs, counts = np.unique(keys, return_inverse=True, return_counts=True)
    is_loop = sources == targets
    is_parallel = (counts[pairs] > 1) & ~is_loop
    middles = (begins + steps // 2)[is_parallel]
    thirds = [(begins + share * steps // 3)[is_loop] for share in (1, 2)]
    return np.concatenate([middles, *thirds])
