"""A made-up town: a lattice of streets, bent, with gaps, and cut in two by a river."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from qroute import Graph
from qroute.graph.drawing import Drawing
from qroute.graph.names import Texts
from qroute.graph.points import Coordinates
from qroute.graph.shapes import Shapes
from qroute_service.examples.trips import World

STREETS = (
    "Dune Heath Fern South Tanner Cooper Market Chapel Quay Wharf Rope Abbey High Garden Orchard "
    "North Ridge Beacon Moor"
)
AVENUES = (
    "Alder Ash Aspen Beech West Birch Cedar Cherry Elder Mill Elm Fir Hazel Holly Station Larch "
    "Laurel Lime Maple East Oak Pine Poplar Rowan Willow"
)
MAIN = {"South", "Market", "High", "North", "West", "Mill", "Station", "East"}
ONE_WAY = {"Cooper": 1, "Chapel": -1, "Abbey": 1, "Garden": -1}
SLOW = {"Market Road", "Station Bridge"}
RIVER = 8
"""It runs between this row of junctions and the next."""
MAIN_SPEED, SPEED = 50 / 3.6, 30 / 3.6

Junction = tuple[int, int]


class _Block(NamedTuple):
    tail: Junction
    head: Junction
    name: str
    speed: float


def town() -> World:
    blocks = list(_blocks())
    junctions = sorted({junction for block in blocks for junction in block[:2]})
    tails, heads = np.transpose([[*map(junctions.index, block[:2])] for block in blocks])
    shapes = Shapes.of(_bent(np.linspace(block.tail, block.head, 3)) for block in blocks)
    metres = shapes.lengths(on_globe=True).round(1)
    weights = {"seconds": (metres / [block.speed for block in blocks]).round(1), "metres": metres}
    names = Texts.of([block.name for block in blocks])
    drawing = Drawing(_bent(np.array(junctions, float)), True, None, shapes, names)
    graph = Graph.from_indices(
        range(len(junctions)), tails, heads, weights, directed=True, drawing=drawing
    )
    assert graph.streets
    return World(graph, np.array([name in SLOW for name in graph.streets.texts.listed()]))


def _blocks() -> Iterator[_Block]:
    """Each way of each street, from one junction to the next."""
    rng, streets, avenues = np.random.default_rng(3), STREETS.split(), AVENUES.split()
    for x, y in itertools.product(range(len(avenues)), range(len(streets))):
        for head, word, kind in (
            ((x + 1, y), streets[y], "Street"),
            ((x, y + 1), avenues[x], "Avenue"),
        ):
            is_main, is_bridge = word in MAIN, head[1] > y == RIVER
            is_gap = not is_main and (is_bridge or (kind == "Avenue" and rng.random() < 0.3))
            if is_gap or not (_is_in_town(x, y) and _is_in_town(*head)):
                continue
            name = f"{word} {'Bridge' if is_bridge else 'Road' if is_main else kind}"
            speed = MAIN_SPEED if is_main else SPEED
            if ONE_WAY.get(word) != -1:
                yield _Block((x, y), head, name, speed)
            if ONE_WAY.get(word) != 1:
                yield _Block(head, (x, y), name, speed)


def _is_in_town(x: int, y: int) -> bool:
    return bool((abs(x - 12) / 12.5) ** 3 + (abs(y - 9) / 9.5) ** 3 < 1)


def _bent(points: Coordinates) -> Coordinates:
    """From the lattice to longitude and latitude."""
    x, y = points.T
    y = y + 0.9 * (y - RIVER).clip(0, 1)
    east = x - 12 + 0.7 * np.sin(y / 3.1) + 0.25 * np.sin(x * 0.9) + 0.08 * (y - 9)
    north = y - 9.5 + 0.9 * np.sin(x / 3.7 + 1) + 0.15 * np.sin(y * 1.3 + x / 5)
    return np.column_stack([4 + east * 0.0021, 52 + north * 0.00115])
