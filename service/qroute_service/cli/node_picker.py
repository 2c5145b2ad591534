"""Takes a point for a node, where nothing but a node will do."""

from functools import cached_property

from qroute import Point
from qroute.graph import Label
from qroute.graph.pointing import Finder, edge_index
from qroute.graph.points import DEFAULT_RADIUS
from qroute_service.cli import terminal
from qroute_service.node_finder import NodeFinder


class NodePicker:
    """A point stands for the nearer end of the nearest edge, as it does in an update."""

    def __init__(self, nodes: NodeFinder, radius: float = DEFAULT_RADIUS) -> None:
        self.nodes, self._radius = nodes, radius

    def node(self, text: str) -> Label:
        """Says which node a point was taken for."""
        if (point := self.nodes.point(text)) is None:
            return self.nodes.find(text)
        node = self.node_at(point)
        terminal.say(f"Took {self.nodes.spell(point)} for the node {self.nodes.describe(node)}")
        return node

    def node_at(self, point: Point) -> Label:
        return self.nodes.graph.labels[int(self._finder.nodes([point])[0])]

    def edges_at(self, point: Point) -> list[tuple[Label, Label]]:
        graph, edges = self.nodes.graph, self._finder.edges([point])[0]
        ends = zip(graph.topology.sources[edges], graph.topology.targets[edges], strict=True)
        return [(graph.labels[u], graph.labels[v]) for u, v in ends]

    @cached_property
    def _finder(self) -> Finder:
        return Finder(self.nodes.graph, self._radius, edge_index)
