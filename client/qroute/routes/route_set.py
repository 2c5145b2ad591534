"""Paths together with the columns that describe them, and the stored form of both."""

from collections.abc import Hashable, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from qroute.graph import Label
from qroute.graph.json_labels import has_wide
from qroute.graph.labels import listed
from qroute.graph.names import Texts
from qroute.graph.shapes import Shapes
from qroute.graph.weights import UNNAMED
from qroute.packing import Record, size_of
from qroute.routes.columns import GraphColumns, StoredColumns
from qroute.routes.path import NO_ADJUSTMENTS, Paths

_NO_INDICES = np.empty(0, np.intp)


class RouteSet:
    """One or more routes. It converts a column to a list once, and slices each route from that.

    Attributes:
        weight: The name of the weight that the routes minimize.
        snaps: If any waypoint is a point, a row for each waypoint of each route: the snapped x and
            y, the distance, and the requested x and y. The row of a node is NaN.
        via: For a single route, the number of steps before each intermediate waypoint.
    """

    __slots__ = ("_lists", "_run_lists", "columns", "paths", "snaps", "via", "weight")

    def __init__(
        self,
        paths: Paths,
        columns: GraphColumns | StoredColumns,
        weight: str,
        snaps: NDArray[np.float64] | None = None,
        via: Sequence[int] = (),
    ) -> None:
        self.paths, self.columns, self.weight = paths, columns, weight
        self.snaps, self.via = snaps, via
        self._lists: dict[Hashable, Any] = {}
        self._run_lists: tuple[list[int], list[int]] | None = None

    def detach_graph(self) -> StoredColumns:
        """Read every column, so that this set no longer keeps its graph in memory."""
        if isinstance(columns := self.columns, GraphColumns):
            columns = self.columns = columns.read_all()
        return columns

    def __reduce__(self) -> tuple[Any, ...]:
        return RouteSet, (self.paths, self.detach_graph(), self.weight, self.snaps, self.via)

    @property
    def nbytes(self) -> int:
        """An estimate that includes the lists built on first use."""
        columns, paths = self.detach_graph(), self.paths
        item_count = len(columns.labels) + len(paths.costs)
        label_bytes = size_of(columns.labels) * (1 if type(columns.labels) is list else 6)
        others = columns.edge_ids, columns.shapes, columns.streets, paths.adjustments, self.snaps
        item_bytes = (76 + 40 * len(columns.weights)) * item_count
        return 1200 + label_bytes + item_bytes + 44 * len(paths.runs) + size_of(others)

    @property
    def has_wide_integers(self) -> bool:
        """Whether a label or an edge id may be too large for a JSON number."""
        if "wide" not in self._lists:
            self._lists["wide"] = has_wide(self.columns.labels) or has_wide(self.columns.edge_ids)
        return bool(self._lists["wide"])

    def gather_items(self, index: int, column: Sequence[Any]) -> list[Any]:
        """Return the items of `column` along route `index`, with that of its final node."""
        if self._run_lists is None:
            runs, first_run = self.paths.runs, self.paths.first_run
            self._run_lists = (
                runs if isinstance(runs, list) else runs.tolist(),
                first_run if isinstance(first_run, list) else first_run.tolist(),
            )
        runs, first_run = self._run_lists
        items: list[Any] = []
        for run in range(first_run[index], first_run[index + 1], 2):
            items += column[runs[run] : runs[run + 1]]
        return items

    def get_labels(self, index: int) -> list[Label]:
        """Return the tail of each step of route `index`, and then the head of the last."""
        if (labels := self._lists.get("labels")) is None:
            labels = self._lists["labels"] = listed(self.columns.labels)
        return self.gather_items(index, labels)

    def get_weights(self, index: int, name: str) -> list[float]:
        """Return the weight `name` of each whole edge of route `index`."""
        if (key := ("weights", name)) not in self._lists:
            self._lists[key] = self.columns.get_weights(name).tolist()
        return self.gather_items(index, self._lists[key])[:-1]

    def get_edge_ids(self, index: int) -> list[Any]:
        if "ids" not in self._lists:
            self._lists["ids"] = self.columns.edge_ids or [None] * len(self.columns.labels)
        return self.gather_items(index, self._lists["ids"])[:-1]

    def get_entries(self, index: int) -> list[int]:
        """Return the pool index of each step of route `index`, and then of its final node."""
        return self.gather_items(index, range(2**31))

    def get_adjustments(self, index: int) -> list[list[float]]:
        if not len(self.paths.adjustments):
            return []
        first = self.paths.first_adjustment
        rows: list[list[float]] = self.paths.adjustments[first[index] : first[index + 1]].tolist()
        return rows

    def get_shapes(self, index: int) -> Shapes | None:
        """Return the shape of each whole edge of route `index`; without edges, its node twice."""
        if (shapes := self.columns.shapes) is None:
            return None
        runs = self.paths.runs[self.paths.first_run[index] : self.paths.first_run[index + 1]]
        if len(runs) > 2:
            return shapes.take(np.array(self.get_entries(index)[:-1]))
        first = shapes.first[runs[0] : runs[1]]
        if len(first) == 1:
            return Shapes(np.array([0, 2]), shapes.points[first.repeat(2)])
        return Shapes(first - first[0], shapes.points[first[0] : first[-1]])

    def select_leg(self, leg: int, begin: int, end: int, cost: float) -> RouteSet:
        """Return steps `begin` to `end` of a single route, which are its leg number `leg`."""
        rows = self.paths.adjustments
        if len(rows):
            rows = rows[(rows[:, 0] >= begin) & (rows[:, 0] < end)]
            rows[:, 0] -= begin
        paths = Paths(*self.paths[:2], [begin, end + 1], [0, 2], [cost], rows, [0, len(rows)])
        snaps = None if self.snaps is None else self.snaps[:, leg : leg + 2]
        selected = RouteSet(paths, self.detach_graph(), self.weight, snaps)
        selected._lists = self._lists
        return selected

    def to_record(self) -> Record:
        columns, paths = self.detach_graph(), self.paths
        record: Record = {
            "graph_hash": columns.graph_hash,
            "nodes": columns.labels,
            "edge_ids": columns.edge_ids,
            "runs": np.asarray(paths.runs, np.int32),
            "bounds": paths.first_run,
            "costs": paths.costs,
            "outward": False,
            "weight": self.weight,
            "weight_names": columns.weight_names,
        }
        for name, values in columns.weights.items():
            record[_get_weight_key(name, self.weight)] = values
        if columns.shapes:
            record["shape_first"], record["shape"] = columns.shapes
            record["on_globe"] = columns.is_geographic
        if columns.streets:
            record["street_names"], record["streets"] = columns.streets
        if len(paths.adjustments):
            record["marks"], record["mark_bounds"] = paths.adjustments, paths.first_adjustment
        if self.snaps is not None:
            record["snaps"] = self.snaps
        return record | {"via": self.via} if self.via else record

    @classmethod
    def from_record(cls, record: Record) -> Self:
        weight, names = record.get("weight", UNNAMED), record.get("weight_names", [UNNAMED])
        columns = StoredColumns(
            record["graph_hash"],
            record["nodes"],
            {name: record[_get_weight_key(name, weight)] for name in names},
            record["edge_ids"],
            Shapes(record["shape_first"], record["shape"]) if "shape" in record else None,
            record.get("on_globe", False),
            Texts(record["street_names"], record["streets"]) if "streets" in record else None,
        )
        runs = record["runs"], record["bounds"]
        adjustments = record.get("marks", NO_ADJUSTMENTS), record.get("mark_bounds", [])
        paths = Paths(_NO_INDICES, _NO_INDICES, *runs, record["costs"], *adjustments)
        return cls(paths, columns, weight, record.get("snaps"), record.get("via", ()))


def _get_weight_key(name: str, minimized_name: str) -> str:
    return "weights" if name == minimized_name else f"weights.{name}"
