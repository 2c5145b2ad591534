"""Edits a graph without a store."""

from qroute.graph.overlay.overlay import Overlay


def edited(graph, changes):
    return changes.revised(graph, Overlay.from_graph(graph))[0]
