"""Merges the paths of a large batch into one pool that holds each directed edge once."""

import itertools
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from qroute.graph import Graph
from qroute.routes import END, Paths
from qroute_worker.kernels.jit import ONE, Int64s, MutableInt32s, MutableInt64s, noalloc_kernel

MAX_UNSHARED_ENTRIES = 200_000


class _Pool(NamedTuple):
    nodes: MutableInt32s
    edges: MutableInt32s
    positions: MutableInt32s
    """One more than the pool index of each directed edge and, from the end, each goal; or 0."""


def merge_paths(chunks: Iterable[Paths], graph: Graph) -> Paths:
    """Return the paths of all `chunks`, whose paths have one run each, as one batch."""
    iterator, pending, entry_count = iter(chunks), list[Paths](), 0
    for chunk in iterator:
        pending.append(chunk)
        if (entry_count := entry_count + len(chunk.nodes)) > MAX_UNSHARED_ENTRIES:
            break
    else:
        return Paths.concatenate(pending)

    # Only the pages that are written take memory.
    capacity, no_entries = 2 * graph.edge_count + graph.node_count, np.empty(0, np.int32)
    pool, size, merged = _Pool(*np.zeros((3, capacity), np.int32)), 0, list[Paths]()
    for chunk in itertools.chain(pending, iterator):
        runs = np.empty(2 * len(chunk.nodes), np.int32)
        first_run = np.zeros(len(chunk.first_run), np.intp)
        nodes, edges, old_runs, old_first_run = (
            np.asarray(column, np.intp) for column in chunk[:4]
        )
        size = _add_paths(nodes, edges, old_runs, old_first_run, pool, size, runs, first_run)
        merged.append(
            Paths(no_entries, no_entries, runs[: first_run[-1]].copy(), first_run, *chunk[4:])
        )
    return Paths.concatenate(merged)._replace(
        nodes=pool.nodes[:size].copy(), edges=pool.edges[:size].copy()
    )


@noalloc_kernel
def _add_paths(
    nodes: Int64s,
    edges: Int64s,
    old_runs: Int64s,
    old_first_run: Int64s,
    pool: _Pool,
    size: int,
    runs: MutableInt32s,
    first_run: MutableInt64s,
) -> int:
    """Write each path as `runs` of `pool`, which has `size` entries. Return its new size."""
    end = 0
    for path in range(len(first_run) - 1):
        entry = last_entry = np.uint64(0)
        if old_first_run[path] < old_first_run[path + 1]:
            run = old_runs[old_first_run[path] :]
            entry, last_entry = np.uint64(run[0]), np.uint64(run[1])
        while entry < last_entry:
            node, edge = nodes[entry], edges[entry]
            key = -1 - node if edge == END else 2 * edge + (node < nodes[entry + ONE])
            if not pool.positions[key]:
                pool.nodes[size], pool.edges[size], size = node, edge, size + 1
                pool.positions[key] = size
            position = np.uint64(pool.positions[key] - 1)
            if end == first_run[path] or runs[end - 1] != position:
                runs[end], end = position, end + 2
            limit = min(last_entry, entry + np.uint64(size) - position)
            while (
                entry < limit
                and pool.edges[position] == edges[entry]
                and pool.nodes[position] == nodes[entry]
            ):
                position, entry = position + ONE, entry + ONE
            runs[end - 1] = position
        first_run[path + 1] = end
    return size
