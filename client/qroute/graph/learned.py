"""Keeps what a graph has learned in step with its given weights and its edges."""

import dataclasses
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from qroute.errors import InvalidGraph
from qroute.graph.estimates import FIRST_VARIANCE, LEARNED, Estimates, bounded
from qroute.graph.graph import Graph
from qroute.graph.labels import Indices
from qroute.graph.parts import Layer
from qroute.graph.weights import check_names, check_total


class Measurements(NamedTuple):
    """What some edges have learned, and the base weights that they had then. Sorted by edge."""

    edges: Indices
    base_weights: NDArray[np.float64]
    learned_weights: NDArray[np.float64]
    variances: NDArray[np.float32]

    @classmethod
    def create_empty(cls) -> Self:
        return cls(np.empty(0, np.int64), np.empty(0), np.empty(0), np.empty(0, np.float32))

    @classmethod
    def from_graph(cls, graph: Graph, edges: Indices) -> Self:
        assert graph.estimates
        base, weights = (graph.weight(name).values for name in (graph.estimates.given, LEARNED))
        return cls(
            edges.astype(np.int64), base[edges], weights[edges], graph.estimates.variances[edges]
        )

    @property
    def is_tested(self) -> NDArray[np.bool_]:
        return self.variances < FIRST_VARIANCE

    def take_rows(self, rows: Indices | NDArray[np.bool_]) -> Measurements:
        return Measurements._make(column[rows] for column in self)

    def sort_rows(self) -> Measurements:
        return self.take_rows(self.edges.argsort())


def with_learned(graph: Graph, values: NDArray[np.float64], estimates: Estimates) -> Graph:
    """Return `graph` with `values` as its weight `learned`.

    Raises:
        InvalidGraph: The graph was given a weight of that name, or a number is NaN.
    """
    if np.isnan(values).any() or estimates.has_nan:
        raise InvalidGraph(f"the weight {LEARNED!r} or its estimates would be NaN; nothing changed")
    layers = {weight.name: weight for weight in graph.weights}
    if LEARNED in layers and not graph.estimates:
        raise InvalidGraph(
            f"the graph has a weight of its own called {LEARNED!r}, which is the name for what is "
            "learned from trips; rename it"
        )
    layers[LEARNED] = Layer("weights", graph.topology.digest, values, LEARNED)
    check_names(layers)
    return dataclasses.replace(graph, weights=tuple(layers.values()), estimates=estimates)


def forgotten(graph: Graph) -> Graph:
    if not graph.estimates:
        return graph
    if graph.weight().name == LEARNED:
        graph = graph.with_default(graph.estimates.given)
    given = tuple(weight for weight in graph.weights if weight.name != LEARNED)
    return dataclasses.replace(graph, weights=given, estimates=None)


def reindex_learning(old: Graph, new: Graph, old_edges: Indices) -> Graph:
    """Return `new` with what `old` has learned. `old_edges` has each edge's old index, or -1."""
    estimates, is_kept = old.estimates, old_edges >= 0
    assert estimates
    kept = Measurements.from_graph(old, old_edges[is_kept])
    weights = estimates.untested(new.weight(estimates.given).values)
    variances = np.full(new.edge_count, FIRST_VARIANCE, np.float32)
    weights[is_kept], variances[is_kept] = kept.learned_weights, kept.variances
    estimates = dataclasses.replace(estimates, topology=new.topology.digest, variances=variances)
    return with_learned(new, weights, estimates)


def restore_measurements(graph: Graph, saved: Measurements) -> Measurements:
    """Return the measurements of all edges, from `saved` where no later trip replaced them."""
    measurements, saved = (
        Measurements.from_graph(graph, np.arange(graph.edge_count)),
        _select_valid(graph, saved),
    )
    for column, values in zip(measurements, saved, strict=True):
        np.asarray(column)[saved.edges] = values
    return measurements


def set_base_weights(
    graph: Graph, saved: Measurements, edges: Indices, values: NDArray[np.float64]
) -> tuple[Graph, Measurements]:
    """Set the base weight of the sorted `edges`, and rescale their learned weights in proportion.

    An edge whose base weight changes to or from zero or infinity takes its prior. The original
    measurements join `saved`, so that an upload or a later change starts from them again.
    """
    assert graph.estimates
    original, saved = _save_measurements(graph, saved, edges)
    before = original.base_weights
    with np.errstate(all="ignore"):
        is_scaled = (np.minimum(values, before) > 0) & (np.maximum(values, before) < np.inf)
        scaled = bounded(
            original.learned_weights * (values / before), original.learned_weights < np.inf
        )
    cases = [values == before, is_scaled]
    weights = np.select(cases, [original.learned_weights, scaled], graph.estimates.untested(values))
    variances = np.select(
        cases, [original.variances, _mark_inferred(original.variances)], FIRST_VARIANCE
    )
    graph = _write_measurements(graph, Measurements(edges, values, weights, variances))
    return graph, saved.take_rows(~np.isin(saved.edges, edges[cases[0]]))


def set_learned_weights(
    graph: Graph, saved: Measurements, edges: Indices, values: NDArray[np.float64]
) -> tuple[Graph, Measurements]:
    """Set the learned weight of the sorted `edges`. An infinite one only hides the measurement."""
    is_infinite, current = values == np.inf, Measurements.from_graph(graph, edges)
    original, saved = _save_measurements(graph, saved, edges)
    variances = np.where(
        is_infinite & current.is_tested, _mark_inferred(original.variances), current.variances
    )
    graph = _write_measurements(
        graph, current._replace(learned_weights=values, variances=variances)
    )
    return graph, saved.take_rows(~np.isin(saved.edges, edges[~is_infinite]))


def _mark_inferred(variances: NDArray[np.float32]) -> NDArray[np.float32]:
    """Raise `variances` slightly, so that a later trip changes them even at steady state."""
    return (variances * np.float32(1.001)).clip(max=FIRST_VARIANCE).astype(np.float32)


def _select_valid(graph: Graph, saved: Measurements) -> Measurements:
    """Return the rows of `saved` whose edges no trip has tested since."""
    current = Measurements.from_graph(graph, saved.edges)
    return saved.take_rows(
        ~current.is_tested | (current.variances == _mark_inferred(saved.variances))
    )


def _save_measurements(
    graph: Graph, saved: Measurements, edges: Indices
) -> tuple[Measurements, Measurements]:
    """Return the original measurements of `edges`, and `saved` with a row for each."""
    saved = _select_valid(graph, saved)
    added = Measurements.from_graph(graph, np.setdiff1d(edges, saved.edges))
    saved = Measurements._make(np.r_[a, b] for a, b in zip(saved, added, strict=True)).sort_rows()
    return saved.take_rows(saved.edges.searchsorted(edges)), saved


def _write_measurements(graph: Graph, rows: Measurements) -> Graph:
    estimates = graph.estimates
    assert estimates
    weights, variances = graph.weight(LEARNED).values.copy(), estimates.variances.copy()
    weights[rows.edges], variances[rows.edges] = rows.learned_weights, rows.variances
    graph = set_weights(graph, estimates.given, rows.edges, rows.base_weights)
    return with_learned(graph, weights, dataclasses.replace(estimates, variances=variances))


def set_weights(graph: Graph, name: str, edges: Indices, values: NDArray[np.float64]) -> Graph:
    """Set the weight `name` of `edges`, and nothing else."""
    layer = graph.weight(name)
    if (layer.values[edges] == values).all():
        return graph
    column = layer.values.copy()
    column[edges] = values
    check_total(name, column)
    changed = dataclasses.replace(layer, values=column)
    return dataclasses.replace(
        graph, weights=tuple(changed if each is layer else each for each in graph.weights)
    )
