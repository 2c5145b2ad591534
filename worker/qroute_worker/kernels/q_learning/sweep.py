"""`Sweep`: Q-learning in logarithms, with vertices backed up in order of value.

    Q[s, e] = weight[e] + min(Q[head[e], :])

Any order of backups gives the same costs; a good order only avoids repeating them. A heap gives the
perfect order, with a mispredicted branch at every level. So this works in rounds: each backs up the
cheapest part of an unsorted queue, split off in one pass without branches. Where that repeats too
much work, Dijkstra's algorithm takes over.
"""

import math
from collections.abc import Callable

import numpy as np

from qroute_worker.kernels.graph import WeightedGraph
from qroute_worker.kernels.jit import (
    Floats,
    MutableFloats,
    MutableInt32s,
    MutableUInt32s,
    UInt32s,
    kernel,
    prefetch,
)
from qroute_worker.kernels.q_learning.table import QTable
from qroute_worker.kernels.search.dijkstra import finish_with_heap
from qroute_worker.kernels.virtual_edges import Seeds

SAMPLE_COUNT, MAX_RANK = 16, 5
"""A round takes the vertices up to the sample of some rank: at most about a third of the queue."""
WORK_PER_CALL = 8_000_000
"""The arcs and queue entries that a kernel scans before it returns: about 50 ms."""
MAX_WORK_PER_ARC = 12
"""Above this, the heap replaces the rounds, which bounds the worst case."""


def learn_by_sweep(
    graph: WeightedGraph, goals: Seeds, report_progress: Callable[[int, int], None]
) -> QTable:
    """Return each vertex's cost to the cheapest of `goals`."""
    count = graph.vertex_count
    cost, best_arc = np.full(count, math.inf), np.full(count, -1, np.int32)
    cost[goals.vertices] = goals.costs
    # A round adds at most an entry for each arc. Only the pages that are used take memory.
    capacity = len(goals.vertices) + 2 * len(graph.head)
    keys, queued = np.empty(capacity), np.empty(capacity, np.uint32)
    size, step_count = len(goals.vertices), 0
    keys[:size], queued[:size] = goals.costs, goals.vertices

    arrays = (graph.first_out, graph.head, graph.weight)
    budget = MAX_WORK_PER_ARC * (len(graph.head) + count)
    while size and budget > 0:
        work_limit = min(budget, WORK_PER_CALL)
        size, backup_count, is_wasteful = _run_rounds(
            *arrays, cost, best_arc, keys, queued, size, work_limit
        )
        step_count += backup_count
        budget = 0 if is_wasteful else budget - work_limit
        report_progress(min(step_count, count), count)
    if size:
        pending = queued[:size][keys[:size] == cost[queued[:size]]]
        step_count += finish_with_heap(graph, pending, cost, best_arc)
    return QTable(cost, best_arc, step_count)


@kernel
def _run_rounds(
    first_out: UInt32s,
    head: UInt32s,
    weight: Floats,
    cost: MutableFloats,
    best_arc: MutableInt32s,
    keys: MutableFloats,
    queued: MutableUInt32s,
    size: int,
    work_limit: int,
) -> tuple[int, int, bool]:
    """Process a queue of `size`. Return its new size, the backup count, and whether to stop."""
    batch_keys, batch_vertices = np.empty(len(keys)), np.empty(len(keys), np.uint32)
    samples = np.empty(SAMPLE_COUNT)
    rank, backup_count, repeat_count = MAX_RANK, 0, 0

    while size and work_limit > 0:
        if size < 2 * SAMPLE_COUNT:
            threshold = keys[0]
            for i in range(1, size):
                threshold = min(threshold, keys[i])
        else:
            for i in range(SAMPLE_COUNT):
                samples[i] = keys[(2 * i + 1) * size // (2 * SAMPLE_COUNT)]
            threshold = 0.0
            for i in range(SAMPLE_COUNT):
                smaller_count = 0
                for j in range(SAMPLE_COUNT):
                    smaller_count += samples[j] < samples[i]
                threshold = max(threshold, samples[i] if smaller_count <= rank else 0.0)

        work_limit -= size
        batch_size = kept_count = np.uint64(0)
        for i in range(size):
            key, current = keys[i], queued[i]
            batch_keys[batch_size] = key
            batch_vertices[batch_size] = current
            keys[kept_count] = key
            queued[kept_count] = current
            batch_size += np.uint64(key <= threshold)
            kept_count += np.uint64(key > threshold)

        repeated_work = 0
        for i in range(batch_size):
            value, current = batch_keys[i], batch_vertices[i]
            if value > cost[current]:
                continue  # It has improved since, and is queued again.
            begin, end = first_out[current], first_out[current + 1]
            backup_count += 1
            work_limit -= int(np.int64(end - begin))
            for arc in range(begin, end):
                vertex, q = head[arc], value + weight[arc]
                # Only a strict improvement moves the best arc, so zero-weight ties form no cycle.
                if q < cost[vertex]:
                    if cost[vertex] <= threshold:
                        repeated_work += int(np.int64(first_out[vertex + 1] - first_out[vertex]))
                    cost[vertex], best_arc[vertex] = q, arc
                    keys[kept_count], queued[kept_count] = q, vertex
                    kept_count += np.uint64(1)
                    prefetch(weight, first_out[vertex])
                    prefetch(head, first_out[vertex])
        size = int(np.int64(kept_count))

        # A vertex that improves after its backup was taken too early, so the next round is smaller.
        repeat_count += repeated_work
        rank = rank // 2 if 2 * repeated_work > np.int64(batch_size) else min(rank + 1, MAX_RANK)
        if repeat_count > 2 * backup_count + len(head) // 16 or size + len(head) > len(keys):
            return size, backup_count, True
    return size, backup_count, False
