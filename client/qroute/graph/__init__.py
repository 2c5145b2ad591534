"""Immutable graphs: their labels, their canonical form and hash, and edits to them."""

from qroute.graph.graph import Graph
from qroute.graph.labels import Label

__all__ = ["Graph", "Label"]
