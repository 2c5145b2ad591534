"""A trip, as callers report it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from qroute.graph import Label
from qroute.graph.points import Point


@dataclass(slots=True, kw_only=True)
class Trip:
    """A path that was driven, given by its `nodes`, its `edges` or both, or else by its `points`.

    Nothing is validated here, so that `learn` can reject an invalid trip and use the others.
    """

    nodes: Sequence[Label] | None = None
    edges: Sequence[int | str | None] | None = None
    """Edge ids. Together with `nodes`, None matches any edge between two of them."""
    points: Sequence[Point] | None = None
    """The points of a GPS trace, in order."""
    cost: float | timedelta | None = None
    """The measured cost, such as a duration. A forecast needs none."""
    at: datetime | None = None
    """The local time of departure."""
    shares: Sequence[float] | None = None
    """Together with `nodes`: the fraction of each edge that was driven, if not all."""
