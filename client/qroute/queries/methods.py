"""The two methods that learn a Q-table, and the address at which a Q-table is stored."""

import hashlib
from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field
from pydantic_core import to_json

from qroute.artifacts import Address
from qroute.graph import Graph
from qroute.graph.labels import as_label
from qroute.queries.wire import WireMessage


class Sweep(WireMessage):
    """Back up states in order of value, outward from the goal: the work of Dijkstra's algorithm."""

    always_written = ("name",)

    name: Literal["sweep"] = "sweep"

    def __hash__(self) -> int:
        return 0  # All instances are equal, and every cache lookup hashes one.


def _decode_seed(seed: object) -> object:
    return as_label(seed) if isinstance(seed, dict) else seed


class Sampling(WireMessage):
    """Classic tabular Q-learning, from edges drawn at random.

    With `steps` it runs exactly that many. Without, it runs until the proof passes.
    """

    always_written = ("name", "gamma", "steps", "seed")

    name: Literal["sampling"] = "sampling"
    gamma: float = Field(default=0.8, gt=0, lt=1)
    steps: int | None = Field(default=None, ge=0, le=10**10)
    seed: Annotated[int, Field(ge=0, lt=2**63), BeforeValidator(_decode_seed)] = 0


Method = Annotated[Sweep | Sampling, Field(discriminator="name")]
SWEEP = Sweep()


def get_q_table_address(
    graph: Graph, goals: Sequence[object], method: Method, *, is_forward: bool = False
) -> Address:
    """Return the address of a Q-table of `graph`, which has one weight.

    If `is_forward`, the table holds the paths from `goals` instead of to them.
    """
    ordered = tuple(sorted(goals, key=repr))
    text = ascii((graph.hash, ordered, to_json(method.get_written_fields()).decode(), is_forward))
    if graph.has_closed_cells:  # Redis may hold a table in which closed cells block no diagonals
        text += " blocked diagonals"
    if graph.turns:  # or one whose vertices are numbered for another search graph
        text += " edge-based"
    return Address(graph.hash, "table", hashlib.sha256(text.encode()).hexdigest()[:32])
