"""A program that orders a graph by nested dissection, with METIS. It imports nothing from qroute.

It reads 64-bit integers: the number of vertices, the offset of each one's neighbors, and those
neighbors. It writes the vertices in order. Its arguments are the process id of its parent, which it
must not outlive, and the size of its input in bytes.
"""

import ctypes
import os
import signal
import sys
from array import array

_PR_SET_PDEATHSIG = 1


def main(parent: int, size: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        if os.getppid() != parent:
            return
    if hasattr(os, "nice"):
        os.nice(10)  # Queries have priority.
    import pymetis

    # Read `size` bytes, since a fork of the parent could keep the pipe open.
    numbers = memoryview(sys.stdin.buffer.read(size)).cast("q")
    graph = pymetis.CSRAdjacency(numbers[1 : numbers[0] + 2], numbers[numbers[0] + 2 :])
    sys.stdout.buffer.write(array("q", pymetis.nested_dissection(graph)[0]))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
