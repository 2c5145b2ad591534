"""Draws the error of the given and the learned weight, as trips arrive."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter, StrMethodFormatter

from qroute.queries.learn import Stretch
from qroute_service.pictures.colours import ROUTE
from qroute_service.pictures.maps import MAIN_ROAD

MAX_POINTS = 40


def draw_errors(stretches: Sequence[Stretch], *, axes: Axes | None = None) -> Figure:
    """`stretches` are those of one report, or of several end to end. There must be some."""
    table = np.array(stretches, np.float64)
    counts, sums = table[:, 0], table[:, 1:] * table[:, :1]
    arrived = counts.cumsum()
    bins = np.ceil(arrived * MAX_POINTS / arrived[-1])
    firsts = np.unique(bins, return_index=True)[1]
    sizes = np.add.reduceat(counts, firsts)
    errors = np.add.reduceat(sums, firsts) / sizes[:, None]

    axes = axes or Figure(figsize=(8, 4.5), layout="constrained").subplots()
    means = sums.sum(axis=0) / arrived[-1]
    for line, mean, name, colour in zip(
        errors.T, means, ("given", "learned"), (MAIN_ROAD, ROUTE), strict=True
    ):
        label = f"{name} weight: {mean:.1%} in all"
        axes.plot(sizes.cumsum(), line, ".-", color=colour, lw=2, label=label)
    # One wild cost would otherwise flatten both lines.
    top = min(errors.max(), 3 * np.median(errors, axis=0).max())
    axes.set(
        xlim=(0, None), ylim=(0, 1.15 * top or 1), xlabel="trips", ylabel="mean relative error"
    )
    axes.set_title("Error on each trip, before it is learned from")
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure = axes.get_figure(root=True)
    assert figure
    return figure
