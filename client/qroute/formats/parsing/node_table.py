"""Joins a table of nodes, from a file beside that of the edges, to those edges."""

import contextlib
import itertools
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from qroute.errors import counted
from qroute.formats.parsing.cells import decimal_mark, number
from qroute.formats.parsing.edges import Edges
from qroute.formats.parsing.nodes import composed, typed
from qroute.graph.adapters.drawings import placed
from qroute.graph.drawing import Drawing
from qroute.graph.labels import listed
from qroute.graph.points import Coordinates


def with_nodes(edges: Edges, ids: Sequence[str], drawing: Drawing, crs: Any = None) -> Edges:
    """The edges with a drawing whose positions and names follow `ids`, as the table spells them.

    A node that has no edge is added, and one that the table lacks has no position.
    """
    given = edges.labels
    labels = listed(given if isinstance(given, np.ndarray) else list(given))
    nodes = composed(ids)
    if isinstance(labels[0], int):
        nodes = [typed([node.removesuffix(".0")])[0] for node in nodes]
    rows = {node: row for row, node in enumerate(nodes) if node != ""}
    known = set(labels)
    if known.isdisjoint(rows):
        return replace(edges, notes=(*edges.notes, "the table of nodes, as no edge ends at any"))
    labels += [node for node in rows if node not in known and type(node) is type(labels[0])]
    drawing = drawing.of_nodes(np.array([rows.get(label, -1) for label in labels]))
    unplaced = int(np.isnan(np.asarray(drawing.positions)).any(axis=1).sum())
    drawing, notes = placed(drawing, edges.sources, edges.targets, crs)
    if unplaced:
        notes += (f"placing {counted(unplaced, 'node')} with no numbers in the table of nodes",)
    return replace(edges, labels=labels, drawing=drawing, notes=edges.notes + notes)


def positions_of(xs: Sequence[str], ys: Sequence[str]) -> Coordinates:
    """NaN where a cell is not a bare number."""
    mark = decimal_mark(itertools.chain(xs, ys), ".")

    def value(cell: str) -> float:
        if mark == ".":
            with contextlib.suppress(ValueError):
                return float(cell)  # many times quicker
        with contextlib.suppress(ValueError):
            return number(cell, mark)
        return math.nan

    return np.array([list(map(value, xs)), list(map(value, ys))], np.float64).T
