"""Reads the nodes or edge ids that one cell lists."""

import ast
import contextlib
import functools
import json
import re
import warnings
from collections.abc import Callable

from qroute.graph import Label
from qroute.graph.labels import Labels, as_label, spelled
from qroute_service.node_finder import label_for

_SEPARATORS = ("->", "\N{RIGHTWARDS ARROW}", "|", ";")
_TUPLE = re.compile(r"[(\[][^()\[\]]*[)\]]")
_NUMPY = re.compile(r"np\.\w+\(([^()]*)\)")


class WayReader:
    """What the graph lacks goes through as it is written, so that its trip alone is reported."""

    def __init__(
        self, labels: Labels, by_name: Callable[[str], Label | None] | None = None
    ) -> None:
        self._labels, self._kinds, self._by_name = labels, labels.kinds, by_name
        self._label = functools.cache(self._find)

    def __call__(self, cell: str) -> list[Label]:
        texts = self._split(cell)
        if self._kinds == ["integer"]:
            with contextlib.suppress(ValueError):
                return list(map(int, texts))
        return [self._label(text) for text in map(str.strip, texts) if text]

    def knows(self, cell: str) -> bool:
        labels = self(cell)
        return bool(labels) and all(label in self._labels for label in labels)

    def _split(self, cell: str) -> list[str]:
        cell = _NUMPY.sub(r"\1", cell.removeprefix("'") if cell[1:2] in "=+-@" else cell)
        for separator in _SEPARATORS:
            if separator in cell and not cell.startswith(("['", '["')):
                return cell.strip("[]{}").split(separator)
        if "tuple" in self._kinds and len(tuples := _TUPLE.findall(cell)) > 1:
            return tuples
        if cell[:1] + cell[-1:] in ("[]", "()", "{}"):
            if ("'" in cell or '"' in cell) and (items := _literal(cell)):
                return items
            cell = cell[1:-1]
        if "tuple" in self._kinds or "," not in cell:
            return [cell] if "string" in self._kinds and cell in self._labels else cell.split()
        return cell.split(",")

    def _find(self, text: str) -> Label:
        if (label := label_for(text, self._labels)) in self._labels:
            return label
        text = text.strip('"')
        if self._by_name and (named := self._by_name(text)) is not None:
            return named
        return label_for(text if "string" in self._kinds else text.removesuffix(".0"), self._labels)


def _literal(cell: str) -> list[str] | None:
    """The items of a list in JSON or Python. Strings keep quotes, as `"7"` is not `7`."""
    quoted_apart = re.sub(r"(?<=')\s+(?=')", ",", cell)  # NumPy prints no commas
    for parse in (json.loads, ast.literal_eval):
        with (
            contextlib.suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError),
            warnings.catch_warnings(action="ignore"),
        ):
            if isinstance(items := parse(quoted_apart), list | tuple):
                return [f'"{x}"' if isinstance(x, str) else spelled(as_label(x)) for x in items]
    return None
