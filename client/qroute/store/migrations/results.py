"""Converts the results and the queued jobs of releases up to 0.2.0, as they are read."""

import bisect
from typing import Any

import numpy as np

from qroute.graph.labels import Indices, listed
from qroute.graph.shapes import Shapes
from qroute.packing import Record
from qroute.queries import Query, RouteQuery
from qroute.routes import END


def migrate_query_fields(query_fields: Record) -> Record:
    """`runs` asked for the batch format that is now the only one."""
    query_fields.pop("runs", None)
    return {
        "with_snaps" if key == "with_spots" else key: value for key, value in query_fields.items()
    }


def migrate_result(result: Record, query: Query | None) -> Record:
    """Return the stored `result` of `query` in the current format."""
    if "joins" not in result:
        return result
    if isinstance(query, RouteQuery) and query.via and "via" not in result:
        # Release 0.1.0 did not record the legs. Each ends where it first reaches its waypoint.
        nodes, steps = listed(result["nodes"]), [0]
        for waypoint in query.via:
            steps.append(nodes.index(waypoint, steps[-1]))
        result = result | {"via": steps[1:]}
    return _convert_tree_to_runs(result)


def _convert_tree_to_runs(result: Record) -> Record:
    """A tree has branches, each with an end in `stops` and a continuation in `joins`.

    Each route begins at one of `entries`. The routes of an `outward` tree are read backward, and
    each of its entries holds the edge that arrives at its node.
    """
    ends, joins, entries = (np.asarray(result[key], int) for key in ("stops", "joins", "entries"))
    size, end_list, join_list = len(result["nodes"]), ends.tolist(), joins.tolist()
    runs, bounds, roots = list[int](), [0], list[int]()
    for entry in entries.tolist():
        own = list[int]()
        while entry != END:
            branch = bisect.bisect_right(end_list, entry)
            own += entry, end_list[branch]
            entry = join_list[branch]
        if own and result["outward"]:
            own[-1] -= 1
            terminal = size + len(roots)
            roots.append(own[-1])
            own = own[:-2] if own[-2] == own[-1] else own
            own = [size - bound for bound in reversed(own)] + [terminal, terminal + 1]
        runs += own
        bounds.append(len(runs))

    converted = {key: result[key] for key in result.keys() - {"stops", "joins", "entries"}}
    converted |= {"runs": np.array(runs, np.int32), "bounds": np.array(bounds), "outward": False}
    if not result["outward"]:
        return converted
    # The pool is reversed, with each edge under its tail. Each route gains a terminal entry.
    tails = np.arange(1, size + 1)
    tails[ends - 1] = joins
    converted["nodes"] = _take_items(result["nodes"], np.r_[tails[::-1], entries[entries != END]])
    indices = np.r_[np.arange(size)[::-1], np.array(roots, int)]
    for key, column in result.items():
        if key.startswith("weights") or (key in ("edge_ids", "streets") and column is not None):
            converted[key] = _take_items(column, indices)
    if "shape" in result:
        shapes = Shapes(result["shape_first"], result["shape"]).take(indices)
        converted["shape_first"], converted["shape"] = shapes
    return converted


def _take_items(column: Any, indices: Indices) -> Any:
    return column[indices] if isinstance(column, np.ndarray) else [column[i] for i in indices]
