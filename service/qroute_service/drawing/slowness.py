"""Where trips were slower than the given weight says, beyond the one scale that fits them all."""

from typing import Annotated, TypedDict

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from qroute import Graph
from qroute.graph.estimates import LEARNED
from qroute_service.drawing.places import Places, Position

SLOW = (1.25, 1.75)
"""An edge that takes so many times as long is of level 1, or 2."""
LISTED = 12


class SlowStreet(TypedDict):
    name: Annotated[str, Field(description="For an edge of no street, its ends.")]
    ratio: Annotated[float, Field(description="Of its slow edges: learned, over given and scaled.")]
    edges: Annotated[int, Field(description="How many of them are slow.")]
    position: Position | None


class SlownessDocument(TypedDict):
    given: Annotated[str | None, Field(description="The weight that learning began from.")]
    levels: list[float]
    streets: Annotated[list[SlowStreet], Field(description="The greatest delay first.")]


def _expected(graph: Graph) -> NDArray[np.float64]:
    assert graph.estimates
    return graph.estimates.untested(graph.weight(graph.estimates.given).values)


def ratios(graph: Graph) -> NDArray[np.float64]:
    """For each edge. It is 1 where nothing is known."""
    found = np.ones(graph.edge_count)
    if not graph.estimates:
        return found
    learned, expected = graph.weight(LEARNED).values, _expected(graph)
    with np.errstate(over="ignore"):
        np.divide(learned, expected, out=found, where=np.maximum(learned, expected) < np.inf)
    return found


def slowest(graph: Graph, places: Places) -> SlownessDocument:
    if not graph.estimates:
        return {"given": None, "levels": list(SLOW), "streets": []}
    edges = np.flatnonzero(ratios(graph) >= SLOW[0])
    learned, expected = graph.weight(LEARNED).values[edges], _expected(graph)[edges]
    codes = graph.streets.texts.codes[edges] if graph.streets else np.zeros_like(edges)
    groups = np.unique(np.where(codes > 0, codes, -1 - edges), return_inverse=True)[1]
    delays, streets = learned - expected, list[SlowStreet]()
    for group in (-np.bincount(groups, delays)).argsort()[:LISTED]:
        own = np.flatnonzero(groups == group)
        worst = int(edges[own[delays[own].argmax()]])
        streets.append(
            {
                "name": places.street(worst) or places.ends(worst),
                "ratio": float(learned[own].sum() / expected[own].sum()),
                "edges": len(own),
                "position": places.middle(worst),
            }
        )
    return {"given": graph.estimates.given, "levels": list(SLOW), "streets": streets}
