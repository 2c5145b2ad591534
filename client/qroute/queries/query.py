"""The base classes of query models."""

import hashlib
import uuid
from operator import methodcaller
from typing import Any, ClassVar, NamedTuple, Self

from pydantic import Field, StrictStr
from pydantic_core import to_json

from qroute.errors import InvalidRequest
from qroute.graph import Label
from qroute.graph.fields import EdgeSet, NodeOrPoint, NodeSet, Radius, WeightName
from qroute.graph.points import DEFAULT_RADIUS, Waypoint
from qroute.queries.wire import WireMessage
from qroute.settings import Settings

type CacheKey = tuple[Any, ...]
"""The value of every field of a query, in the order of its model."""


class ResultSize(NamedTuple):
    """The memory to reserve in Redis for a result, in terms that do not depend on the graph."""

    fixed_bytes: int = 0
    route_count: int = 0
    """Each route is assumed twice as long as the side of a square grid with the graph's nodes."""
    tree_count: int = 0
    """The routes of one shortest-path tree share their edges, so it has each node at most once."""
    node_list_count: int = 0
    """Each list has a cost for every node."""


class Query(WireMessage):
    """A request about one graph. These fields are options of every kind."""

    is_preparation: ClassVar[bool] = False
    """Whether it computes a contraction order. Its result is valid only while that is stored."""
    ignores_closures: ClassVar[bool] = False

    kind: str
    weight: WeightName | None = Field(default=None, description="Default: the graph's first.")
    avoid_nodes: NodeSet = Field(default=(), description="They can be left, but not entered.")
    avoid_edges: EdgeSet = Field(default=(), description="Each is `[u, v]`, an id or a point.")
    radius: Radius = DEFAULT_RADIUS

    @property
    def has_avoided_items(self) -> bool:
        return bool(self.avoid_nodes or self.avoid_edges)

    @property
    def needs_worker(self) -> bool:
        """Whether it goes to the queue even from a client that has an engine."""
        return False

    @property
    def runs_in_background(self) -> bool:
        """Whether its job runs on a worker's second thread, so that no other job waits for it."""
        return self.is_preparation

    @property
    def is_cacheable(self) -> bool:
        return not self.is_preparation

    def check_request(self, settings: Settings) -> None:
        """Raise if the fields conflict, or exceed a limit in `settings`."""

    def estimate_result_size(self) -> ResultSize:
        return ResultSize(route_count=1, tree_count=1)

    def bind_name(self, name: str | None, default_goal: Label | None) -> Self:
        """Return the query completed by the graph's `name` and that name's `default_goal`."""
        return self

    def get_cache_key(self) -> CacheKey:
        """Return its identity within one process, which is faster to compute than a job id."""
        return tuple(self.__dict__.values())

    def to_json(self) -> str:
        """Return the text of its job. The kind lists the options in use, as in `route+weight`.

        A worker that lacks one of them then fails the job, and a retry clears that failure.
        Otherwise it would report an invalid request, which is a cached result.
        """
        written = self.get_written_fields()
        written["kind"] = "+".join([self.kind, *self.list_options(written)])
        return to_json(written, inf_nan_mode="strings", fallback=methodcaller("to_dict")).decode()

    def compute_job_id(self, graph_hash: str, text: str) -> str:
        """Derive the id from the job's `text`, so that equal requests make one job."""
        return f"{graph_hash}-{_compute_digest(text)[:32]}"


class GoalQuery(Query):
    """A query with one goal, which the graph's name may supply."""

    goal: NodeOrPoint | None = Field(default=None, description="Default: the name's goal.")

    @property
    def required_goal(self) -> Waypoint:
        if (goal := self.goal) is None:
            raise InvalidRequest("give a goal, or use a name that was put with a default goal")
        return goal

    def bind_name(self, name: str | None, default_goal: Label | None) -> Self:
        if self.goal is not None:
            return self
        goal = self.required_goal if default_goal is None else default_goal
        return self.model_copy(update={"goal": goal})


class Command(Query):
    """A job that moves a name to a new version of its graph, exactly once.

    Its id does not derive from the graph's hash, because the name has moved when it is repeated.
    """

    name: StrictStr = Field(default="", description="Taken from `graph`.")
    request_id: StrictStr = Field(
        default_factory=lambda: uuid.uuid4().hex,
        min_length=1,
        description="Makes a retry harmless.",
    )

    @property
    def needs_worker(self) -> bool:
        return True

    @property
    def is_cacheable(self) -> bool:
        """Only the name's idempotency records can identify a repeat."""
        return False

    def bind_name(self, name: str | None, default_goal: Label | None) -> Self:
        if name is None:
            raise InvalidRequest(f"{self.kind} changes a graph, so give the graph's name")
        return self.model_copy(update={"name": name})

    def compute_job_id(self, graph_hash: str, text: str) -> str:
        return super().compute_job_id(_compute_digest(ascii(self.name)), text)


def _compute_digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
