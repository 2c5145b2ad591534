"""Robots in a warehouse learn that one aisle is slow, and stop using it.

    python examples/slow_aisle.py slow-aisle.png

The trips are simulated. Nobody tells qroute where the robots lose time: each only reports what its
whole trip took. This runs embedded. For real workers, put `Client(url)` in place of `embedded()`.
"""

import sys
from collections import Counter
from itertools import pairwise, product

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from qroute import Graph, Route
from qroute_service import embedded, pictures

SHIFTS = 15
SLOW_AISLE = {(x, 6) for x in range(9, 20)}  # people pack boxes here
DOCKS = [(0, 5), (0, 7)]
SHELVES = [(25, 3), (23, 6), (26, 6), (28, 5), (28, 7), (24, 9)]
ORDERS = list(product(DOCKS, SHELVES))

rng = np.random.default_rng(0)
floor = np.ones((13, 29), bool)
for top in range(1, 12, 3):
    for racks in (slice(2, 7), slice(9, 20), slice(22, 27)):
        floor[top : top + 2, racks] = False


def drive(route: Route) -> float:
    """The seconds that it really takes: one a cell, two in the slow aisle, and some luck."""
    return sum(2 if cell in SLOW_AISLE else 1 for cell in route.nodes[1:]) * rng.lognormal(0, 0.05)


def draw_floor(axes: Axes, routes: list[Route], title: str) -> None:
    traffic = Counter(step for route in routes for step in pairwise(route.nodes))
    widths = [0.5 + 7 * count / len(routes) for count in traffic.values()]
    axes.imshow(floor, cmap="gray", vmin=-1, vmax=1.05)
    axes.fill_between([8.5, 19.5], 5.5, 6.5, color="gold", linewidth=0)
    axes.add_collection(LineCollection(list(traffic), lw=widths, color="crimson", capstyle="round"))
    axes.set(title=title, xticks=[], yticks=[])


def main(picture: str) -> None:
    shifts, shares, seconds = [], [], []
    with embedded() as client:
        client.put_graph(Graph.from_grid(floor, diagonal=False), name="floor")
        for shift in range(SHIFTS):
            routes = client.solve_many("floor", ORDERS)
            trips = [route.to_trip(cost=drive(route)) for route in routes]
            client.learn("floor", trips)
            if shift == 0:
                client.update("floor", default_weight="learned")

            shifts.append(routes)
            shares.append(100 * np.mean([not SLOW_AISLE.isdisjoint(r.nodes) for r in routes]))
            seconds.append(np.mean([trip.cost for trip in trips]))

    figure = Figure(figsize=(13, 2.7), layout="constrained")
    before, after, use = figure.subplots(1, 3, width_ratios=[3, 3, 2])
    for axes, shift, name in ((before, 0, "First shift"), (after, -1, "Last shift")):
        print(f"{name}: {shares[shift]:.0f}% take the slow aisle, {seconds[shift]:.1f} s a trip")
        draw_floor(axes, shifts[shift], f"{name}: {seconds[shift]:.0f} s a trip")
    use.plot(len(ORDERS) * np.arange(SHIFTS), shares, "o-", color="crimson", markersize=4)
    use.set(
        title="Use of the slow (yellow) aisle",
        xlabel="simulated trips learned",
        ylabel="% of trips",
    )
    use.spines[["top", "right"]].set_visible(False)
    pictures.save(figure, picture)


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else "slow-aisle.png")
