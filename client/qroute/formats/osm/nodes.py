"""Picks the nodes of the roads out of a file."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from qroute.formats.osm import opl
from qroute.formats.osm.access import Access, node_access
from qroute.formats.osm.passage import is_conditional
from qroute.formats.osm.profiles import Profile
from qroute.formats.osm.roads import Roads
from qroute.graph.labels import Indices
from qroute.graph.points import Coordinates


class Nodes(NamedTuple):
    """All that the roads refer to, in the order of their ids."""

    ids: NDArray[np.int64]
    positions: Coordinates
    """NaN for a node that the file lacks."""
    access: NDArray[np.int8]
    of_roads: Indices
    """`Roads.nodes`, as places in `ids`."""
    conditional: int
    """How many barriers have tags for certain times."""


def read_nodes(path: Path, roads: Roads, profile: Profile) -> Nodes:
    """Of a node that is listed more than once, the newest version counts."""
    ids, of_roads = np.unique(roads.nodes, return_inverse=True)
    positions = np.full((len(ids), 2), np.nan)
    for some, places in roads.placed:
        at, is_found = _find(ids, some)
        positions[at[is_found]] = places[is_found]
    access = np.full(len(ids), Access.OPEN, np.int8)
    best, conditional = np.full(len(ids), -1), np.zeros(len(ids), bool)

    for block in opl.blocks(path, b"n"):
        at, is_found = _find(ids, block.ids)
        rows = np.flatnonzero(is_found)
        # Overpass may list a node again without its tags, and that copy must lose.
        is_barrier = np.array([b"barrier=" in block.tags[row] for row in rows.tolist()], bool)
        ranks = 2 * block.versions[rows] + (is_barrier | block.is_deleted[rows])
        winners = opl.newest(at[rows], ranks)
        winners = winners[ranks[winners] >= best[at[rows[winners]]]]
        rows, barriers = rows[winners], rows[winners[is_barrier[winners]]]
        nodes, listed = at[rows], rows.tolist()
        best[nodes], access[nodes], conditional[nodes] = ranks[winners], Access.OPEN, False
        for axis, texts in enumerate(block.rest):
            positions[nodes, axis] = opl.degrees([texts[row] for row in listed])
        positions[nodes[block.is_deleted[rows]]] = np.nan
        for row in barriers.tolist():
            tags = opl.tags_of(block.tags[row])
            access[at[row]] = node_access(tags, profile)
            conditional[at[row]] = is_conditional(tags, profile)
    return Nodes(ids, positions, access, of_roads, int(conditional.sum()))


def _find(ids: NDArray[np.int64], wanted: NDArray[np.int64]) -> tuple[Indices, NDArray[np.bool_]]:
    """The place of each among the sorted ids, and whether it is there."""
    at = ids.searchsorted(wanted).clip(max=len(ids) - 1)
    return at, ids[at] == wanted
