"""Robots in a warehouse head for the dock. An aisle closes, and they reroute.

    python examples/warehouse.py warehouse.png

This runs embedded. To use real workers, put `Client(url)` in place of `embedded()`.
"""

import math
import sys

import numpy as np
from matplotlib.figure import Figure

from qroute import Graph
from qroute_service import embedded, pictures

DOCK = (1, 13)
ROBOTS = [(45, 4), (33, 10), (46, 13), (38, 19), (21, 22)]
AISLE = [(x, y) for x in range(4, 16) for y in (10, 13, 16)]


def floor_plan() -> Graph:
    """Three blocks of racks, with an aisle between each two rows."""
    passable = np.ones((27, 49), bool)
    for top in range(2, 24, 3):
        for left in (4, 18, 32):
            passable[top : top + 2, left : left + 12] = False
    return Graph.from_grid(passable)


def main(picture: str) -> None:
    figure = Figure(figsize=(13, 3.6), layout="compressed")
    with embedded() as client:
        client.put_graph(floor_plan(), name="floor", goal=DOCK)
        for title, axes in zip(("All open", "Aisles closed"), figure.subplots(1, 2), strict=True):
            if title == "Aisles closed":
                client.update("floor", close_nodes=AISLE)
            routes = [client.solve("floor", robot) for robot in ROBOTS]
            print(f"{title}:", ", ".join(f"{route.cost:.1f}" for route in routes))

            costs = client.within("floor", DOCK, math.inf, inward=True)
            pictures.draw_routes(client.get_graph("floor"), routes, costs, title=title, axes=axes)
    pictures.save(figure, picture)


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else "warehouse.png")
