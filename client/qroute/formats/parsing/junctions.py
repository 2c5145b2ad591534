"""Finds where the lines of a map meet."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from qroute.graph.adapters.drawings import end_gaps
from qroute.graph.canonical import pair_keys
from qroute.graph.labels import Indices
from qroute.graph.points import Coordinates
from qroute.graph.shapes import Shapes, offsets, ranges

# Seven decimal places, as OpenStreetMap keeps: about a centimetre, in degrees.
_STEPS_A_UNIT = 10**7
LARGEST = 2**62 / _STEPS_A_UNIT


class Pieces(NamedTuple):
    labels: NDArray[np.int64]
    """Each node's (x, y) in ten-millionths, which no change to other lines can alter."""
    positions: Coordinates
    sources: Indices
    targets: Indices
    shapes: Shapes
    lines: Indices
    """The line that each was cut from."""


class _Vertices(NamedTuple):
    numbers: Indices
    """Of each point. Points that agree to seven decimal places are one vertex."""
    labels: NDArray[np.int64]
    positions: Coordinates


def cut(shapes: Shapes, on_globe: bool) -> Pieces:
    """Cut the lines at each vertex that they share, or that one of them passes twice."""
    vertices, owners = _vertices(shapes.points, on_globe), shapes.owners
    numbers = vertices.numbers
    moves = np.r_[True, (numbers[1:] != numbers[:-1]) | (owners[1:] != owners[:-1])]
    kept = moves & (np.bincount(owners, moves) > 1)[owners]
    numbers, owners = numbers[kept], owners[kept]

    is_node = np.bincount(numbers, minlength=len(vertices.labels)) > 1
    is_tip = (np.diff(owners, prepend=-1) != 0) | (np.diff(owners, append=-1) != 0)
    is_node[numbers[is_tip]] = True
    stops = np.flatnonzero(is_node[numbers])
    are_joined = owners[stops[1:]] == owners[stops[:-1]]
    begins, ends = stops[:-1][are_joined], stops[1:][are_joined]
    counts, nodes = ends - begins + 1, is_node.cumsum() - 1
    return Pieces(
        vertices.labels[is_node],
        vertices.positions[is_node],
        nodes[numbers[begins]],
        nodes[numbers[ends]],
        Shapes(offsets(counts), vertices.positions[numbers[ranges(begins, counts)]]),
        owners[begins],
    )


def anchored(
    shapes: Shapes, sources: Indices, targets: Indices, on_globe: bool
) -> tuple[Coordinates, Shapes]:
    """A position for each node that the lines name, and the lines running from their sources.

    A line may be drawn either way. A node is surely where lines to two other nodes both end.
    """
    ends = np.r_[sources, targets].astype(np.int64)
    vertices = _vertices(_tips(shapes), on_globe)
    tips, size = vertices.numbers.reshape(2, -1), len(vertices.labels)
    _, distinct = np.unique(pair_keys(sources, targets, directed=False), return_index=True)
    distinct = distinct[(sources != targets)[distinct] & (tips[0] != tips[1])[distinct]]
    guesses = ends.reshape(2, 1, -1)[..., distinct] * size + tips[:, distinct]
    guesses, votes = np.unique(guesses, return_counts=True)
    sure_nodes, sure_vertices = np.divmod(guesses[votes > 1], size)
    sure = np.full((ends.max() + 1, 2), np.nan)
    sure[sure_nodes] = vertices.positions[sure_vertices]

    along, against = np.nansum(end_gaps(shapes, sure[sources], sure[targets], on_globe), axis=1)
    backward = against < along
    shapes = shapes.take(np.arange(len(sources)), backward)
    lowest = np.full(len(sure), size)
    np.minimum.at(lowest, ends, np.where(backward, tips[::-1], tips).ravel())
    return np.where(np.isnan(sure), vertices.positions[lowest], sure), shapes


def _tips(shapes: Shapes) -> Coordinates:
    return shapes.points[np.r_[shapes.first[:-1], shapes.first[1:] - 1]]


def _vertices(points: Coordinates, on_globe: bool) -> _Vertices:
    keys = np.rint(points * _STEPS_A_UNIT).astype(np.int64)
    if on_globe:  # GeoJSON cuts a line in two at the date line
        keys[keys[:, 0] == -180 * _STEPS_A_UNIT, 0] *= -1
    order = np.lexsort(keys.T[::-1])
    keys = keys[order]
    is_new = np.r_[True, (keys[1:] != keys[:-1]).any(axis=1)]
    numbers = np.empty(len(keys), np.intp)
    numbers[order] = is_new.cumsum() - 1
    # The least of each, so that the order of the lines does not matter.
    positions = np.minimum.reduceat(points[order], np.flatnonzero(is_new))
    return _Vertices(numbers, keys[is_new], positions)
