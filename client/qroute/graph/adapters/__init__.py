"""Brings what other libraries and files hold to a graph's terms."""

from qroute.graph.adapters.columns import (
    edge_columns,
    grid_arrays,
    networkx_columns,
    scipy_arrays,
    tuple_columns,
    unless_empty,
)
from qroute.graph.adapters.drawings import attribute_drawing

__all__ = [
    "attribute_drawing",
    "edge_columns",
    "grid_arrays",
    "networkx_columns",
    "scipy_arrays",
    "tuple_columns",
    "unless_empty",
]
