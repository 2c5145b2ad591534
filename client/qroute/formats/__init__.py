"""Reads graph files, and stops with a question wherever a file could mean two things.

A file becomes a `Document`, the module of its format finds the `Edges` in it, and those become a
graph. The rules for nodes, numbers and fields are shared by every format.
"""

from qroute.formats.parsing.edges import DirectionNeeded
from qroute.formats.parsing.options import Options
from qroute.formats.reading import FORMATS, Reading, read_file, read_graph, read_sheet

__all__ = [
    "FORMATS",
    "DirectionNeeded",
    "Options",
    "Reading",
    "read_file",
    "read_graph",
    "read_sheet",
]
