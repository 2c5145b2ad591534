"""Writes on a map: street names, node names and the scale, wherever there is room."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.path import Path
from matplotlib.patheffects import withStroke
from matplotlib.transforms import Bbox

from qroute import Graph, Route
from qroute.graph.labels import Indices, Label
from qroute.graph.points import Coordinates
from qroute.graph.shapes import Shapes
from qroute_service.pictures.text import caption
from qroute_service.pictures.view import View

INK = "#2b2d35"
MAX_STREET_NAMES = 14
MAX_TRIES = 90
MAX_NODE_NAMES = 60

_SIDES = (0, 1), (0, -1), (1, 0), (-1, 0), (1, 1), (-1, -1), (1, -1), (-1, 1)
_HALO = [withStroke(linewidth=3, foreground="white")]


class _Stretch(NamedTuple):
    length: float
    name: str
    place: Coordinates
    heading: Coordinates


class MapLabels:
    """No label covers another, a route or a stop. All coordinates are flat."""

    def __init__(
        self, axes: Axes, view: View, lines: Sequence[Coordinates], stops: Coordinates
    ) -> None:
        self._axes, self._view, self._lines = axes, view, lines
        self._paths = [Path(axes.transData.transform(line)) for line in lines]
        self._taken = [Bbox([at, at]).padded(14) for at in axes.transData.transform(stops)]
        self._glyphs = font_manager.get_font(font_manager.findfont("DejaVu Sans")).get_charmap()

    def number_stops(self, via: Coordinates) -> None:
        style: dict[str, Any] = {"ha": "center", "va": "center_baseline", "weight": "bold"}
        for number, (x, y) in enumerate(via, 1):
            self._axes.text(x, y, str(number), color="white", size=8, zorder=8, **style)

    def add_scale(self) -> None:
        view = self._view
        room = view.size[0] / 5
        power = 10.0 ** math.floor(math.log10(room))
        length = max(step * power for step in (1, 2, 5) if step == 1 or step * power <= room)
        text = f"{length:g}"
        if view.origin:
            text = f"{length:g} m" if length < 1000 else f"{length / 1000:,g} km"
        x, y = view.low + view.size[0] * 0.03
        self._axes.plot([x, x + length], [y, y], "|-", color=INK, lw=1.5, zorder=8)
        self._write(text, np.array([x + length / 2, y]), (0, 1))

    def name_streets(
        self, graph: Graph, routes: Sequence[Route], shapes: Shapes, edges: Indices
    ) -> None:
        """The longest stretches of the routes. `shapes` are those of `edges`."""
        if not graph.streets:
            return
        # A step of a route is a step of an edge, and the sum of its ends is the same either way.
        steps, owners = _sums(shapes.points), shapes.owners
        taken = np.concatenate(list(map(_sums, self._lines)))
        is_used = (owners[1:] == owners[:-1]) & np.isin(steps, taken)
        used = graph.streets.texts.take(edges[owners[1:][is_used]]).listed()
        name_of = dict(zip(steps[is_used].tolist(), used, strict=True))
        stretches: list[_Stretch] = []
        for route, line in zip(routes, self._lines, strict=True):
            names = list(map(name_of.get, _sums(line).tolist()))
            if streets := route.streets:  # the first and last steps may be cut
                names[0], names[-1] = streets[0].name, streets[-1].name
            stretches += _stretches(line, names)
        stretches.sort(key=lambda stretch: -stretch.length)
        written: set[str] = set()
        for _, name, place, (east, north) in stretches[:MAX_TRIES]:
            if name not in written and len(written) < MAX_STREET_NAMES:
                sides = (north, -east), (-north, east)
                if any(self._write(name, place, side) for side in sides):
                    written.add(name)

    def name_nodes(self, graph: Graph) -> None:
        """Only where few are in view, and streets have no names. A tuple only repeats a place."""
        assert graph.geometry
        places = self._view.flat(graph.geometry.positions)
        nodes = self._view.holds(places)
        if graph.streets or len(nodes) > MAX_NODE_NAMES:
            return
        self._axes.plot(*places[nodes].T, "o", color=INK, ms=3, zorder=4.5)
        for node in nodes.tolist():
            name = (graph.names[node] if graph.names else None) or graph.labels[node]
            if not isinstance(name, tuple):
                any(self._write(name, places[node], side, 14) for side in _SIDES)

    def _write(
        self, name: Label, at: Coordinates, side: tuple[float, float], gap: float = 8
    ) -> bool:
        """Write on that side of a place, if there is room and the font has every letter."""
        text = caption(name, 36)
        if not all(ord(letter) in self._glyphs for letter in text):
            return False
        east, north = np.array(side) / (math.hypot(*side) or 1)
        label = self._axes.annotate(
            text,
            (at[0], at[1]),
            xytext=(gap * east, gap * north),
            textcoords="offset points",
            ha="left" if east > 0.2 else "right" if east < -0.2 else "center",
            va="bottom" if north > 0.2 else "top" if north < -0.2 else "center",
            color=INK,
            size=9,
            path_effects=_HALO,
            zorder=8,
        )
        box = label.get_window_extent().padded(2)
        is_inside = all(self._axes.bbox.contains(x, y) for x, y in box.get_points())
        is_crossed = any(path.intersects_bbox(box, filled=False) for path in self._paths)
        if not is_inside or is_crossed or box.count_overlaps(self._taken):
            label.remove()
            return False
        self._taken.append(box)
        return True


def _sums(points: Coordinates) -> Any:
    """For each step, the sum of its two ends as one number."""
    return (points[1:] + points[:-1]) @ np.array([1, 1j])


def _stretches(line: Coordinates, names: Sequence[str | None]) -> Iterator[_Stretch]:
    """Each run of steps under one name, three times over with other places to write it."""
    run = np.append(0, np.hypot(*np.diff(line, axis=0).T).cumsum())
    end = 0
    for name, steps in itertools.groupby(names):
        begin, end = end, end + len(list(steps))
        if not name:
            continue
        for share in (0.5, 0.25, 0.75):
            along = np.interp([share - 0.1, share, share + 0.1], [0, 1], run[[begin, end]])
            before, place, after = np.transpose([np.interp(along, run, axis) for axis in line.T])
            yield _Stretch(run[end] - run[begin], name, place, after - before)
