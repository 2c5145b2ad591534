"""Finds alternative routes between two waypoints."""

import itertools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from qroute.errors import no_route
from qroute.graph.shapes import offsets
from qroute.routes import Path
from qroute_worker.engine.algorithms.algorithm import Algorithm
from qroute_worker.engine.algorithms.workspaces import get_workspace_pool
from qroute_worker.engine.runtime import Runtime
from qroute_worker.engine.snapping.snaps import Snaps
from qroute_worker.engine.weighting.weighting import estimate_search_seconds, get_weighted_graph
from qroute_worker.kernels.cost_model import CostModel
from qroute_worker.kernels.graph import NO_ARC, WeightedGraph
from qroute_worker.kernels.jit import Floats
from qroute_worker.kernels.paths import NO_VERTEX, PATH_RUNNER, write_given_path
from qroute_worker.kernels.search.alternatives import AlternativeSearch, Candidate
from qroute_worker.kernels.search.dijkstra import DijkstraWorkspace
from qroute_worker.kernels.virtual_edges import INSIDE_EDGE, Seeds, VirtualEdge, VirtualEdges


class _Connector(NamedTuple):
    """An extra arc for a source, a target, or a path between both that stays inside one edge."""

    tail: int
    head: int
    weight: float
    source: int | None
    target: int | None


def find_alternatives(
    algorithm: Algorithm, snaps: Snaps, count: int, max_overlap: float | None
) -> list[Path]:
    """Return up to `count` loop-free paths between the two `snaps`, cheapest first."""
    weighting = algorithm.weighting
    context = algorithm.context
    sources, targets = snaps.connect_waypoints(1)
    model, runtime = weighting.model, context.runtime
    runtime.check_estimate(estimate_search_seconds(weighting))
    goal_costs = algorithm.get_q_tables().get_table(Seeds.from_edges(targets)).cost
    graph = get_weighted_graph(weighting, context, is_forward=True)
    sources = sources[:1] if sources["arc"][0] == NO_ARC else sources
    augmented, start, goal = None, sources["vertex"].item(0), targets["vertex"].item(0)
    if weighting.turns or INSIDE_EDGE in snaps.nodes:
        augmented = _AugmentedGraph(model, graph, sources, targets, runtime)
        graph, start, goal = augmented.graph, graph.vertex_count, graph.vertex_count + 1
        goal_costs = augmented.extend_goal_costs(goal_costs)
    if goal_costs[start] == math.inf:
        raise no_route(snaps.waypoints[0], snaps.waypoints[1:])

    pool = get_workspace_pool(context, DijkstraWorkspace, graph.vertex_count)
    search = AlternativeSearch(
        model.graph, graph, goal_costs, start, goal, workspace := pool.acquire_workspace()
    )
    if max_overlap is None:
        candidates = search.iterate_cheapest(runtime.checkpoint)
    else:
        candidates = search.iterate_different(max_overlap, runtime.checkpoint)
    paths: list[Path] = []
    for candidate in itertools.islice(candidates, count):
        arguments = (
            augmented.convert_candidate(candidate)
            if augmented
            else (sources, targets, start, candidate.arcs)
        )
        paths += filter(None, [PATH_RUNNER.find_path(write_given_path, model, *arguments)])
        runtime.report_progress(len(paths), count)
    pool.release_workspace(workspace)
    return sorted(paths, key=lambda path: path.cost)


class _AugmentedGraph:
    """A forward graph with one more vertex for the start, and one for the goal.

    No path in it passes either waypoint on its way, since that never helps.
    """

    def __init__(
        self,
        model: CostModel,
        graph: WeightedGraph,
        sources: VirtualEdges,
        targets: VirtualEdges,
        runtime: Runtime,
    ) -> None:
        self._model, self._sources, self._targets = model, sources, targets
        self._start = graph.vertex_count
        self._goal = graph.vertex_count + 1
        weight = graph.weight.copy()
        for edges, ends in ((sources, graph.head), (targets, graph.tail)):
            if edges["arc"][0] == NO_ARC:
                weight[model.graph.get_nodes(ends) == edges["vertex"][0]] = math.inf
            else:
                weight[np.isin(graph.edge, graph.edge[edges["arc"]])] = math.inf

        connectors = sorted(self._iterate_connectors(runtime), key=lambda each: each.tail)
        arcs = [
            targets["arc"][c.target] if c.source is None else sources["arc"][c.source]
            for c in connectors
        ]
        edge = np.array([NO_ARC if arc == NO_ARC else graph.edge[arc] for arc in arcs])
        tails, heads, weights, _, _ = map(np.array, zip(*connectors, strict=True))
        indices = graph.first_out.take(tails + 1, mode="clip").astype(np.intp)
        first_out = np.append(graph.first_out, [graph.first_out[-1]] * 2)
        self.graph = WeightedGraph(
            (first_out + offsets(np.bincount(tails, minlength=self._goal + 1))).astype(np.uint32),
            np.insert(graph.tail, indices, tails),
            np.insert(graph.head, indices, heads),
            np.insert(graph.edge, indices, edge),
            np.insert(weight, indices, weights),
        )
        self._connector_arcs = indices + np.arange(len(indices))
        self._connectors = dict(zip(self._connector_arcs.tolist(), connectors, strict=True))

    def _iterate_connectors(self, runtime: Runtime) -> Iterator[_Connector]:
        """Where a virtual edge would pass the other waypoint, the path stays on that edge."""
        graph, targets = self._model.graph, self._targets
        is_passed = np.zeros(len(targets), bool)
        for index, source in enumerate(map(VirtualEdge._make, self._sources.tolist())):
            runtime.checkpoint()
            arguments = self._sources[index : index + 1], targets, NO_VERTEX, np.empty(0, np.intp)
            if not (direct := PATH_RUNNER.find_path(write_given_path, self._model, *arguments)):
                yield _Connector(self._start, source.vertex, source.cost, index, None)
                continue
            yield _Connector(
                self._start, self._goal, direct.cost, index, chosen := direct.target_index
            )
            if source.begin == targets["end"][chosen]:  # Both are one location, with one route.
                return
            directions = (
                graph.edge[targets["arc"]],
                graph.get_nodes(targets["vertex"]),
                targets["begin"],
            )
            is_passed |= np.all([column == column[chosen] for column in directions], axis=0)
        for index in np.flatnonzero(~is_passed).tolist():
            yield _Connector(
                targets["vertex"].item(index), self._goal, targets["cost"][index], None, index
            )

    def extend_goal_costs(self, goal_costs: Floats) -> Floats:
        costs = np.append(goal_costs, [math.inf, 0.0])
        arcs = slice(self.graph.first_out[self._start], None)
        costs[self._start] = (self.graph.weight[arcs] + costs[self.graph.head[arcs]]).min(
            initial=math.inf
        )
        return costs

    def convert_candidate(self, candidate: Candidate) -> tuple[Any, ...]:
        """Return the arguments of `write_given_path`, in the arcs of the search graph."""
        first, last = self._connectors[candidate.arcs[0]], self._connectors[candidate.arcs[-1]]
        arcs = candidate.arcs[1:-1]
        first_vertex = candidate.vertices.item(1) if len(candidate.arcs) > 1 else NO_VERTEX
        edges = self._sources[first.source :][:1], self._targets[last.target :][:1]
        return *edges, first_vertex, arcs - self._connector_arcs.searchsorted(arcs)
