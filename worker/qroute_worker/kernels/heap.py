"""A 4-ary min-heap of vertices with decrease-key, for kernels to inline.

The children of position p are 4p - 2 to 4p + 1. The root is 1, so position 0 means "absent".
"""

import math
from typing import Any, NamedTuple

import numpy as np

from qroute_worker.kernels.jit import FOUR, ONE, TWO, MutableFloats, MutableUInt32s, inline


class Heap(NamedTuple):
    keys: MutableFloats
    vertices: MutableUInt32s
    positions: MutableUInt32s
    """By vertex."""

    @classmethod
    def allocate_arrays(cls, vertex_count: int) -> Heap:
        capacity = vertex_count + 4
        return cls(
            np.empty(capacity), np.empty(capacity, np.uint32), np.zeros(vertex_count, np.uint32)
        )


@inline
def pop_min(heap: Heap, size: Any) -> Any:
    """Remove the root, and return the new `size`."""
    keys, vertices, positions = heap
    root, key, last, hole = vertices[1], keys[size], vertices[size], ONE
    keys[size] = keys[size + ONE] = keys[size + TWO] = math.inf
    size -= ONE
    while FOUR * hole - TWO <= size:
        left, right = FOUR * hole - TWO, FOUR * hole
        left += np.uint64(keys[left + ONE] < keys[left])
        right += np.uint64(keys[right + ONE] < keys[right])
        child = left + (right - left) * np.uint64(keys[right] < keys[left])
        if keys[child] >= key:
            break
        keys[hole], vertices[hole], positions[vertices[child]] = keys[child], vertices[child], hole
        hole = child
    keys[hole], vertices[hole], positions[last] = key, last, hole
    positions[root] = 0
    return size


@inline
def push_vertex(heap: Heap, size: Any, vertex: Any, key: float) -> Any:
    """Insert `vertex` or decrease its `key`, and return the new `size`."""
    keys, vertices, positions = heap
    hole = np.uint64(positions[vertex])
    if not hole:
        size = hole = size + ONE
    # The newest of equal keys goes first, so a search follows one of many tied paths to its end.
    while hole > ONE and key <= keys[(hole + TWO) // FOUR]:
        parent = (hole + TWO) // FOUR
        keys[hole] = keys[parent]
        vertices[hole] = vertices[parent]
        positions[vertices[parent]] = hole
        hole = parent
    keys[hole], vertices[hole], positions[vertex] = key, vertex, hole
    return size
