"""The contraction order: nested dissection, which puts small separators last.

METIS computes it in a child process. It holds the GIL for the whole call, which would stall queries
and the heartbeat, and it cannot be interrupted.
"""

import os
import subprocess
import sys
import threading
from collections.abc import Callable

import numpy as np

from qroute.errors import JobFailed, quoted
from qroute.graph.labels import Indices
from qroute_worker.kernels.cch import metis
from qroute_worker.kernels.graph import Adjacency
from qroute_worker.kernels.jit import Bools, Int64s, UInt32s, kernel

MAX_SMALL_COMPONENT_SIZE = 128
"""In a component of up to this many vertices, any order is good enough."""


def compute_order(adjacency: Adjacency, checkpoint: Callable[[], None]) -> UInt32s:
    """Return the vertices of `adjacency` in contraction order.

    An error from `checkpoint` kills the child. If the child dies, this raises `JobFailed`.
    """
    count = len(adjacency.first_out) - 1
    first_out, _, head, _ = Adjacency.from_edges(
        count, adjacency.tail, adjacency.head, is_directed=False
    )
    # Dead ends and small components go first, since METIS takes time quadratic in their number.
    is_core = _mark_core(first_out, head)
    others, core = np.flatnonzero(~is_core), np.flatnonzero(is_core)
    others = others[np.diff(first_out)[others].argsort(kind="stable")]
    graph = _build_metis_input(first_out, head, np.where(is_core, is_core.cumsum() - 1, -1))
    if len(graph) > len(core) + 2:
        core = core[_run_metis(graph, checkpoint)]
    return np.concatenate([others, core]).astype(np.uint32)


def _run_metis(graph: Indices, checkpoint: Callable[[], None]) -> Indices:
    outputs: list[bytes] = []
    with subprocess.Popen(
        [sys.executable, "-P", metis.__file__, str(os.getpid()), str(graph.nbytes)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
        start_new_session=True,  # Ctrl-C is for the worker to act on
    ) as child:
        data = graph.tobytes()
        reader = threading.Thread(
            target=lambda: outputs.extend(child.communicate(data)), daemon=True
        )
        reader.start()
        try:
            while reader.is_alive():
                checkpoint()
                reader.join(0.05)
        finally:
            child.kill()
            reader.join()
    if child.returncode or len(outputs[0]) != 8 * graph[0]:
        last_line = outputs[1].decode(errors="replace").strip().rpartition("\n")[2]
        cause = quoted(last_line) if last_line else "it may be out of memory"
        raise JobFailed(f"the process that orders the graph ended with {child.returncode}: {cause}")
    return np.frombuffer(outputs[0], np.int64)


@kernel
def _mark_core(first_out: UInt32s, head: UInt32s) -> Bools:
    """Return whether each vertex has two neighbors and lies in a component that is not small."""
    count = len(first_out) - 1
    is_core, is_seen = np.zeros(count, np.bool_), np.zeros(count, np.bool_)
    component = np.empty(count, np.uint32)
    for root in range(count):
        if is_seen[root]:
            continue
        component[0], is_seen[root], size, done = root, True, 1, 0
        while done < size:
            vertex = neighbor = component[done]
            for other in head[first_out[vertex] : first_out[vertex + 1]]:
                if other != vertex:
                    is_core[vertex] |= neighbor != vertex and neighbor != other
                    neighbor = other
                if not is_seen[other]:
                    component[size], is_seen[other], size = other, True, size + 1
            done += 1
        for vertex in component[: size if size <= MAX_SMALL_COMPONENT_SIZE else 0]:
            is_core[vertex] = False
    return is_core


@kernel
def _build_metis_input(first_out: UInt32s, head: UInt32s, new_index: Int64s) -> Indices:
    """Return the subgraph of the vertices with a `new_index`, without loops or parallel arcs."""
    count = 0
    for each in new_index:
        count += each >= 0
    graph, seen = np.empty(count + 2 + len(head), np.int64), np.full(len(new_index), -1, np.int32)
    graph[0], graph[1], end = count, 0, count + 2
    for vertex in range(len(new_index)):
        if new_index[vertex] >= 0:
            seen[vertex] = vertex
            for other in head[first_out[vertex] : first_out[vertex + 1]]:
                if seen[other] != vertex and new_index[other] >= 0:
                    seen[other], graph[end], end = vertex, new_index[other], end + 1
            graph[new_index[vertex] + 2] = end - count - 2
    return graph[:end]
