"""Made-up graphs for a newcomer to try, and simulated trips on them."""

from collections.abc import Callable
from typing import NamedTuple

from qroute_service.examples.small import eight_nodes, warehouse
from qroute_service.examples.town import town
from qroute_service.examples.trips import World, simulated_trips

__all__ = ["EXAMPLES", "Example", "simulated_trips"]


class Example(NamedTuple):
    name: str
    title: str
    summary: str
    stops: tuple[str, str]
    build: Callable[[], World]


EXAMPLES = (
    Example(
        "example-town",
        "Town",
        "Made-up streets by a river. Drag a route, close a bridge, and learn from trips.",
        ("geo:51.9948,3.9832", "geo:52.0058,4.0088"),
        town,
    ),
    Example(
        "example-warehouse",
        "Warehouse",
        "A grid of racks and aisles, as robots see it.",
        ("45,4", "1,13"),
        warehouse,
    ),
    Example(
        "example-eight-nodes",
        "Eight nodes",
        "The classic example. Watch Q-learning find the way to node 7.",
        ("0", "7"),
        eight_nodes,
    ),
)
