"""Finds the node, point or edge id that a person means by some text, and spells them back."""

import difflib
import itertools
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

from qroute import Graph, Point, UnknownNode
from qroute.errors import quoted
from qroute.graph import Label
from qroute.graph.labels import Labels, kind_name, lookalikes, spelled
from qroute.graph.points import Waypoint
from qroute_service.point_text import is_point_text, parse_point, spelled_stop, with_scheme

MAX_COMPARED = 100_000
"""A suggestion is looked for among this many labels and names."""


def meanings(text: str) -> list[Label]:
    """The labels that print as `text`, likeliest first: `7` is an integer and `"7"` a string."""
    if len(text) > 1 and text[0] == text[-1] == '"':
        return [text, text[1:-1], *meanings(text[1:-1])]
    bare = re.sub(r"[\s()\[\]]", "", text)
    numbers = [label for label in lookalikes(text)[1:] if spelled(label) == bare]
    return [*numbers, text, text.strip()] if bare == text else [text, text.strip(), *numbers]


def label_for(text: str, labels: Labels) -> Label:
    """The label among `labels` that is meant; or else a new one, of the same kind if it can be."""
    candidates = meanings(text)
    known = [label for label in candidates if label in labels]
    alike = [label for label in candidates if kind_name(label) in (labels.kinds or ["integer"])]
    return next(iter(known + alike), text)


class NodeFinder:
    """The nodes of one graph. A stored graph is downloaded only where its kinds leave a doubt."""

    def __init__(self, kinds: Sequence[str], load: Callable[[], Graph]) -> None:
        self.kinds = kinds
        self._load = load
        self._graph: Graph | None = None
        self._unchecked: list[str] = []

    @classmethod
    def of(cls, graph: Graph) -> NodeFinder:
        nodes = cls(graph.labels.kinds, lambda: graph)
        nodes._graph = graph
        return nodes

    @property
    def graph(self) -> Graph:
        if self._graph is None:
            self._graph = self._load()
        return self._graph

    def stop(self, text: str) -> Waypoint:
        """A point, or else as `find`."""
        return self.point(text) or self.find(text)

    def point(self, text: str) -> Point | None:
        """None unless it begins like one. A node that is called `geo:1,2` stays a node."""
        if not is_point_text(text):
            return None
        could_be_node = self._graph is not None or "string" in self.kinds
        return None if could_be_node and self.known(text) is not None else parse_point(text)

    def find(self, text: str) -> Label:
        """As `checked`, but pass the only possible meaning on unseen, to spare a download."""
        if self._graph is None:
            possible = {label for label in meanings(text) if kind_name(label) in self.kinds}
            if len(possible) == 1:
                self._unchecked.append(text)
                return possible.pop()
        return self.checked(text)

    def checked(self, text: str) -> Label:
        """Raises `UnknownNode`, with a suggestion if there is a near miss."""
        if (label := self.known(text)) is None:
            raise UnknownNode(f"the graph has no node {quoted(text)}{self._hint(text)}")
        return label

    def known(self, text: str) -> Label | None:
        """The node with this id, or else the only one with this display name."""
        for label in meanings(text):
            if label in self.graph.labels:
                return label
        named = self._by_name.get(_normal(text), [])
        return self.graph.labels[named[0]] if len(named) == 1 else None

    def recheck(self) -> None:
        """Raise the better error for whichever node was passed on unseen and is missing."""
        for text in self._unchecked:
            self.checked(text)

    def spell(self, label: Waypoint) -> str:
        """Text that `stop` reads back as this node or point."""
        text = spelled_stop(label)
        is_in_doubt = isinstance(label, str) and len(self.kinds) > 1 and meanings(text)[0] != text
        return f'"{text}"' if is_in_doubt else text

    def describe(self, label: Waypoint) -> str:
        """The node, with its display name if the file gave one."""
        graph, text = self._graph, self.spell(label)
        if isinstance(label, Point):
            return text
        name = graph.names[graph.labels.index(label)] if graph and graph.names else None
        return f"{text} ({name})" if name and name != text else text

    @cached_property
    def _by_name(self) -> dict[str, list[int]]:
        """Nodes by their display names, and by their ids as they look."""
        places: dict[str, list[int]] = {}
        ids = self.graph.labels if "string" in self.kinds else ()
        for index, texts in enumerate(itertools.zip_longest(ids, self.graph.names or ())):
            for key in {_normal(text) for text in texts if text and isinstance(text, str)}:
                places.setdefault(key, []).append(index)
        return places

    def _hint(self, text: str) -> str:
        labels = self.graph.labels
        if named := self._by_name.get(_normal(text)):
            ids = _listing(labels[index] for index in named[:5])
            return f"; {len(named)} nodes have that name, so give the id: {ids}"
        if is_point_text(text):
            return "; give a node here, not a point"
        geometry = self.graph.geometry
        if geometry and (point := with_scheme(text, geometry.on_globe)):
            return f"; for a point, write {point}"
        close: list[Label] = [label for label in lookalikes(text) if label in labels]
        if not close:
            words = itertools.islice(self._by_name, MAX_COMPARED)
            folded = {word.casefold(): word for word in words}
            close += [folded[word] for word in difflib.get_close_matches(text.casefold(), folded)]
        if close:
            return f"; did you mean {_listing(close)}?"
        if not len(labels):
            return ""
        first, last = (quoted(spelled(labels[index])) for index in (0, len(labels) - 1))
        return f"; its nodes run from {first} to {last}"


def _normal(text: str) -> str:
    """The same for texts that look the same, such as `ü` in one code point or two."""
    return unicodedata.normalize("NFKC", text).strip()


def _listing(labels: Iterable[Label]) -> str:
    return " or ".join(quoted(spelled(label)) for label in labels)
