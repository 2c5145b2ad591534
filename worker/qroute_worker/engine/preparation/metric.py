"""A `Metric`: a hierarchy that is customized and verified for one weighting."""

import itertools
import math
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from qroute_worker.engine.context import Context, Key
from qroute_worker.engine.preparation.contraction import ContractedGraph
from qroute_worker.engine.weighting.weighting import Weighting
from qroute_worker.kernels.cch.astar import Potentials
from qroute_worker.kernels.cch.customization import (
    Customization,
    customize_fully,
    customize_partially,
    find_changed_ranks,
    get_patch_capacity,
)
from qroute_worker.kernels.cch.pruning import prune_hierarchy
from qroute_worker.kernels.cch.upward import Hierarchy
from qroute_worker.kernels.cch.verification import (
    verify_customization,
    verify_patch,
    verify_pruning,
)
from qroute_worker.kernels.cost_model import compute_arc_costs
from qroute_worker.kernels.graph import WeightedGraph
from qroute_worker.kernels.jit import Floats
from qroute_worker.kernels.tolerance import build_verification_error

_serial_numbers = itertools.count()


@dataclass(frozen=True, eq=False)
class Metric:
    weighting: Weighting
    contraction: ContractedGraph
    hierarchy: Hierarchy
    arc_costs: Floats
    customization_key: Key
    """The full customization that it has, or that its patch applies to."""
    is_patched: bool = False
    is_pruned: bool = False
    serial_number: int = field(default_factory=_serial_numbers.__next__, init=False)

    @property
    def nbytes(self) -> int:
        """Without what it shares: the search graph, the contraction and the full customization."""
        customization, arrays = self.hierarchy.customization, list[Any]([self.arc_costs])
        if self.is_patched:
            arrays += customization.row_begin, customization.patch_cost, customization.patch_via
        for graph in (self.hierarchy.up, self.hierarchy.down) if self.is_pruned else ():
            arrays += graph.first_up, graph.head_depth, graph.cost
        return self.weighting.nbytes + sum(array.nbytes for array in arrays)

    @property
    def has_large_patch(self) -> bool:
        """Whether its patch, which each further patch copies, should be merged."""
        customization = self.hierarchy.customization
        return len(customization.patch_cost) > get_patch_capacity(customization)

    def patch_metric(self, weighting: Weighting, max_triangles: int) -> Metric | None:
        """Return the metric of `weighting` by partial customization, if `max_triangles` suffice."""
        (tree, topology, old, *_), costs = self.hierarchy, compute_arc_costs(weighting.model, False)
        graph = WeightedGraph(*weighting.model.graph.adjacency, costs)
        changed = find_changed_ranks(tree, graph, self.arc_costs, max_triangles // 100)
        if changed is None or not (
            new := customize_partially(tree, topology, costs, old, changed, max_triangles)
        ):
            return None
        if not verify_patch(tree, topology, costs, new, old, changed):
            raise build_verification_error("a partial customization")
        hierarchy = Hierarchy.from_customization(
            tree, topology, new, float(costs.min(initial=math.inf))
        )
        return Metric(
            weighting, self.contraction, hierarchy, costs, self.customization_key, is_patched=True
        )

    def prune_metric(self) -> Metric:
        hierarchy = prune_hierarchy(self.hierarchy)
        if not verify_pruning(hierarchy):
            raise build_verification_error("the pruning of a hierarchy")
        return replace(self, hierarchy=hierarchy, is_pruned=True)


def build_metric(
    weighting: Weighting, contraction: ContractedGraph, context: Context, is_cached: bool = True
) -> Metric:
    """Return the metric of `weighting` by full customization."""
    (tree, topology, *_), costs = contraction, compute_arc_costs(weighting.model, False)

    def customize_and_verify() -> Customization:
        customization = customize_fully(tree, topology, costs)
        if not verify_customization(tree, topology, costs, customization):
            raise build_verification_error("a customization")
        return customization

    key = "customization", weighting.digest, contraction.order_digest
    customization = context.get_artifact(key, customize_and_verify, is_cached=is_cached)
    hierarchy = Hierarchy.from_customization(
        tree, topology, customization, float(costs.min(initial=math.inf))
    )
    return Metric(weighting, contraction, hierarchy, costs, key)


class LowerBound(NamedTuple):
    """The potentials of a `weighting` that is never itself queried, without its customization."""

    weighting: Weighting
    potentials: Potentials

    @property
    def nbytes(self) -> int:
        return sum(
            array.nbytes for graph in self.potentials[1:] for array in (*graph[:2], graph.cost)
        )
