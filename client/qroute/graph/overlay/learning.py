"""Moves learned weights from one graph to another.

A weight that trips have tested is a measurement, and keeps its value whatever the new base weight
is. It is divided among the pieces of a split edge, and summed over those that were merged. An
untested one is only a prior, and follows its base weight.
"""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from qroute.graph import learned
from qroute.graph.estimates import FIRST_VARIANCE, LARGEST, Estimates
from qroute.graph.graph import Graph
from qroute.graph.labels import Indices
from qroute.graph.learned import Measurements
from qroute.graph.overlay.correspondence import Correspondence
from qroute.graph.overlay.proximity import Floats, Overlaps
from qroute.graph.references import matches


class LearningSource(NamedTuple):
    mapping: Correspondence
    estimates: Estimates
    measurements: Measurements

    def pair_measurements(self) -> Overlaps:
        """Return the arc pairs whose old edge has a finite measurement, with its row as `old`."""
        pairs = self.mapping.pairs
        rows, indices, _ = matches(self.measurements.edges, self.mapping.old.edges[pairs.old])
        is_finite = self.measurements.learned_weights[rows] < np.inf
        return pairs.take_rows(indices[is_finite])._replace(old=rows[is_finite])


def transfer_learning(
    sources: Sequence[LearningSource], graph: Graph
) -> tuple[Graph, list[Measurements]]:
    """Return `graph` with the learned weights of `sources`, and what each has left unmatched.

    The last source is the name's current graph. Of two measurements, the more certain prevails.
    """
    all_pairs = [source.pair_measurements() for source in sources]
    closest = max(reversed(range(len(sources))), key=lambda index: len(all_pairs[index].old))
    estimates = dataclasses.replace(
        _rebase_estimates(sources[closest], all_pairs[closest], graph),
        topology=graph.topology.digest,
        **{name: getattr(sources[-1].estimates, name) for name in ("trips", "hours", "errors")},
    )
    priors = estimates.untested(graph.weight(estimates.given).values)
    weights, variances = priors.copy(), np.full(graph.edge_count, FIRST_VARIANCE, np.float32)
    unmatched = []
    for source, pairs in zip(sources, all_pairs, strict=True):
        is_passable = priors[source.mapping.new.edges[pairs.new]] < np.inf
        pairs = pairs.take_rows(is_passable)
        edges, edge_weights, edge_variances = _aggregate_measurements(source, pairs, priors)
        prevails = edge_variances.astype(np.float32) <= variances[edges]
        weights[edges[prevails]] = edge_weights[prevails]
        variances[edges[prevails]] = edge_variances[prevails]

        old = source.measurements
        is_left = old.is_tested | (
            old.learned_weights != source.estimates.untested(old.base_weights)
        )
        is_left[pairs.old] &= ~source.mapping.is_complete_edge[old.edges[pairs.old]]
        unmatched.append(old.take_rows(is_left & (old.learned_weights < np.inf)))
    estimates = dataclasses.replace(estimates, variances=variances)
    return learned.with_learned(graph, weights, estimates), unmatched


def _rebase_estimates(source: LearningSource, pairs: Overlaps, graph: Graph) -> Estimates:
    """Convert the source's prior to the unit of the new base weight, by their median ratio."""
    estimates = source.estimates
    base = graph.weight(estimates.given if estimates.given in graph.weight_names else None)
    with np.errstate(all="ignore"):
        new_weights = base.values[source.mapping.new.edges[pairs.new]] * pairs.new_fractions
        ratios = new_weights / (source.measurements.base_weights[pairs.old] * pairs.old_fractions)
    ratios = np.sort(ratios[(ratios > 1e-100) & (ratios < 1e100)])
    # Between two middle ratios, the one nearest to no change.
    middle = ratios[[(len(ratios) - 1) // 2, len(ratios) // 2]] if len(ratios) else (1, 1)
    ratio = float(np.clip(1, *middle))
    return dataclasses.replace(
        estimates,
        given=base.name,
        scale=estimates.scale / ratio,
        junction=estimates.junction * ratio,
        sample=estimates.sample * (ratio, 1, 1, 1),
    )


def _aggregate_measurements(
    source: LearningSource, pairs: Overlaps, priors: Floats
) -> tuple[Indices, Floats, Floats]:
    """Return the new edges of `pairs`, with the learned weight and the variance of each."""
    old, arc_edges = source.measurements.take_rows(pairs.old), source.mapping.new.edges
    with np.errstate(over="ignore"):
        prior_ratios = priors[arc_edges[pairs.new]] / source.estimates.untested(old.base_weights)
        factors = np.where(old.is_tested, pairs.old_fractions, prior_ratios * pairs.new_fractions)
        contributions = (old.learned_weights * factors.clip(max=LARGEST)).clip(max=LARGEST)

    # The part of an arc that no old one covers takes its prior.
    arcs, groups = np.unique(pairs.new, return_inverse=True)
    coverage = np.bincount(groups, pairs.new_fractions)
    weights = np.bincount(groups, contributions) + priors[arc_edges[arcs]] * (1 - coverage).clip(0)
    gains = np.bincount(
        groups, (FIRST_VARIANCE - old.variances.astype(np.float64)) * pairs.new_fractions
    )

    # An undirected edge takes the mean of its arcs.
    edges, groups = np.unique(arc_edges[arcs], return_inverse=True)
    totals = np.bincount(groups, coverage.clip(1))
    return (
        edges,
        np.bincount(groups, weights) / totals,
        FIRST_VARIANCE - np.bincount(groups, gains) / totals,
    )
