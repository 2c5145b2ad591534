"""RoutingKit's customizable contraction hierarchy on a workload, whose weights are integers."""

import functools
import time

import numpy as np
import routingkit_cch as cch

from benchmarks.timing import timed

CLOSED = 2**31 - 1


@functools.cache
def routingkit(workload):
    """The suites share it, as preparing takes seconds."""
    return RoutingKit(workload)


class RoutingKit:
    def __init__(self, workload):
        cells, self._first = workload.forward.tocoo(), workload.first
        (self._tails, self._heads), self._count = cells.coords, workload.graph.node_count
        arcs = self._count, cells.row.tolist(), cells.col.tolist()
        self.weights, places = cells.data.astype(int).tolist(), workload.graph.positions
        began = time.perf_counter()
        if places is None:
            order = cch.compute_order_degree(*arcs)
        else:
            order = cch.compute_order_inertial(*arcs, places[:, 1].tolist(), places[:, 0].tolist())
        self._shape = cch.CCH(order, *arcs[1:], False)
        self._metric = cch.CCHMetric(self._shape, self.weights)
        self._query = cch.CCHQuery(self._metric)
        self.preparation = time.perf_counter() - began

    def route(self, pair):
        """The cost, after making the list of nodes."""
        return self._route(self._query, pair)

    def _route(self, query, pair):
        found = query.run(pair[0] - self._first, pair[1] - self._first)
        return found.distance if found.node_path else np.inf

    def nodes(self, pair):
        found = self._query.run(pair[0] - self._first, pair[1] - self._first)
        return [node + self._first for node in found.node_path]

    def routes(self, pairs):
        """The same, keeping every list as a batch does."""
        first, kept = self._first, []
        for start, goal in pairs:
            found = self._query.run(start - first, goal - first)
            kept.append((found.distance, found.node_path))
            del found  # a query has one result at a time
        return [cost if nodes else np.inf for cost, nodes in kept]

    def matrix(self, starts, goals):
        query = cch.CCHOneToMany(self._metric, [goal - self._first for goal in goals])
        return [query.distances_from(start - self._first) for start in starts]

    def nearest(self, ends):
        """From the first to the nearest of the others, with its nodes."""
        start, *goals = ((end - self._first, 0) for end in ends)
        found = self._query.run_multi([start], goals)
        return found.distance if found.node_path else np.inf

    def to_all(self):
        """Gives a function from a goal to every node's cost. It finds no best edges."""
        query = cch.CCHManyToOne(self._metric, list(range(self._count)))
        return lambda goal: query.distances_to(goal - self._first)

    def spare_metric(self):
        return cch.CCHMetric(self._shape, self.weights)

    def closing(self):
        """Gives a function from the ends of all closed arcs and a pair, to a cost and its seconds.

        Only closing and routing are timed: not reopening, nor the binding's making a new query.
        """
        metric, updater = self.spare_metric(), cch.CCHMetricPartialUpdater(self._shape)
        keys, closed = self._tails.astype(int) * self._count + self._heads, set()

        def route(tails, heads, pair):
            arcs = set(keys.searchsorted(tails.astype(int) * self._count + heads).tolist())
            updater.apply(metric, {arc: self.weights[arc] for arc in closed - arcs})
            changes = dict.fromkeys(arcs - closed, CLOSED)
            closed.clear(), closed.update(arcs)
            update = timed(lambda _: updater.apply(metric, changes), [0])
            query = cch.CCHQuery(metric)
            found = timed(lambda ends: self._route(query, ends), [pair])
            return found.results[0], update.median + found.median

        return route
