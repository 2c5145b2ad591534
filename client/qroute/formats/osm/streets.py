"""The one-way edges that a traveller makes of the chains, and how they join."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from qroute.formats.osm.access import Access
from qroute.formats.osm.chains import Chains
from qroute.formats.osm.roads import Roads
from qroute.graph.labels import Indices

type Turn = tuple[int, ...]
"""Nodes in a row, as places in `Nodes`."""


@dataclass(frozen=True)
class Streets:
    """The edges along the chains of `forward`, and then those against the chains of `backward`."""

    forward: Indices
    backward: Indices
    sources: Indices
    targets: Indices
    is_local: NDArray[np.bool_]

    @classmethod
    def of(cls, roads: Roads, chains: Chains) -> Self:
        table = np.array([passage.access for passage in roads.passages], np.int8)
        along, against = table[roads.kinds[chains.roads]].T
        forward, backward = np.flatnonzero(along), np.flatnonzero(against)
        return cls(
            forward,
            backward,
            np.concatenate([chains.sources[forward], chains.targets[backward]], dtype=np.int32),
            np.concatenate([chains.targets[forward], chains.sources[backward]], dtype=np.int32),
            np.r_[along[forward], against[backward]] == Access.LOCAL,
        )

    def after(self, node: int) -> set[int]:
        """The nodes that an edge leads to from this one."""
        return set(self.targets[self.leaving(node)].tolist())

    def before(self, node: int) -> set[int]:
        return set(self.sources[self.entering(node)].tolist())

    def leaving(self, node: int) -> Indices:
        order, ends = self._by_source
        return order[slice(*ends.searchsorted(np.array([node, node + 1], ends.dtype)))]

    def entering(self, node: int) -> Indices:
        order, ends = self._by_target
        return order[slice(*ends.searchsorted(np.array([node, node + 1], ends.dtype)))]

    @cached_property
    def _by_source(self) -> tuple[Indices, Indices]:
        return (order := self.sources.argsort()), self.sources[order]

    @cached_property
    def _by_target(self) -> tuple[Indices, Indices]:
        return (order := self.targets.argsort()), self.targets[order]
