"""Groups the waypoints of a matrix or a batch by the side that has fewer distinct ones."""

from typing import NamedTuple

import numpy as np

from qroute.graph.labels import Indices
from qroute_worker.engine.runtime import Runtime
from qroute_worker.engine.snapping.snaps import Snaps
from qroute_worker.kernels.virtual_edges import WaypointEdges

SUBTASK_SECONDS = 0.5
MAX_SUBTASKS = 2000


class Grouping(NamedTuple):
    """The *roots* are the distinct waypoints of the smaller side, and the *leaves* the other."""

    is_forward: bool
    """Whether the roots are the starts."""
    roots: Indices
    root_of: Indices
    """For each waypoint of that side, its index in `roots`."""
    leaves: Indices

    @classmethod
    def from_snaps(
        cls, snaps: Snaps, starts: Indices, goals: Indices, allows_forward: bool = True
    ) -> Grouping:
        """`starts` and `goals` are indices of `snaps`."""
        identities = snaps.get_identities()
        is_forward = allows_forward and len(set(identities[starts].tolist())) < len(
            set(identities[goals].tolist())
        )
        side, leaves = (starts, goals) if is_forward else (goals, starts)
        _, firsts, root_of = np.unique(identities[side], return_index=True, return_inverse=True)
        return cls(is_forward, side[firsts], root_of, leaves)

    def connect_sides(
        self, snaps: Snaps, roots: Indices, leaves: Indices
    ) -> tuple[WaypointEdges, WaypointEdges]:
        """Return the virtual edges of `roots` and of `leaves`."""
        starts, goals = (roots, leaves) if self.is_forward else (leaves, roots)
        sides = snaps.select_waypoints(np.concatenate([starts, goals])).connect_waypoints(
            len(starts)
        )
        sources, targets = map(WaypointEdges.from_edges, sides)
        return (sources, targets) if self.is_forward else (targets, sources)

    def split_roots(self, seconds: float, runtime: Runtime) -> list[int]:
        """Return where to split work of about `seconds` into subtasks; nowhere if it runs here.

        Raises:
            BudgetExceeded: It is too long for a client's engine.
        """
        if len(self.roots) > 1:  # A single Q-table may be cached.
            runtime.check_estimate(seconds)
        count = (
            min(len(self.roots), MAX_SUBTASKS, round(seconds / SUBTASK_SECONDS))
            if runtime.may_split
            else 1
        )
        return [len(self.roots) * index // count for index in range(1, count)]
