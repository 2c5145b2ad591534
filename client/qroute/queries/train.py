"""The query that learns one Q-table, and its report."""

import math
from dataclasses import dataclass, field
from typing import Any, Literal, NotRequired, TypedDict, cast

import numpy as np
from numpy.typing import NDArray

from qroute.errors import InvalidRequest, LimitExceeded
from qroute.graph import Label
from qroute.graph.json_labels import JsonLabel, json_label
from qroute.graph.labels import Indices, listed
from qroute.graph.points import JsonPoint, Point, Waypoint, as_stop
from qroute.queries.answer import Answer
from qroute.queries.methods import SWEEP, Method
from qroute.queries.query import GoalQuery
from qroute.queries.registry import query_kind
from qroute.routes.columns import LabelColumn

MAX_MATRIX_NODES = 1000
"""A training reports its Q-values only up to this size, as the matrix is quadratic."""
GOAL_REWARD = 100.0


class TrainingDocument(TypedDict):
    graph_hash: str
    goal: JsonLabel | JsonPoint
    method: Literal["sweep", "sampling"]
    converged: bool
    reason: str | None
    steps: int
    scores: list[float]
    score_steps: list[int]
    nodes: list[JsonLabel] | None
    q_matrix: list[list[float | None]] | None
    reward_matrix: NotRequired[list[list[float]]]


@dataclass(frozen=True)
class Training:
    """The report on how a Q-table was learned."""

    graph_hash: str
    goal: Waypoint
    method: str
    converged: bool
    """Whether the table passed verification. Only then is it stored and used for routes."""
    reason: str | None
    """Why it did not, and the remedy."""
    steps: int
    """The number of updates: edges drawn by `Sampling`, or vertices backed up by `Sweep`."""
    scores: list[float] = field(repr=False)
    """`100 * sum(Q) / max(Q)` after each of `score_steps`. Empty for `Sweep`."""
    score_steps: list[int] = field(repr=False)
    """Every step of a short run; evenly thinned for a long one."""
    nodes: list[Label] | None = field(repr=False)
    """The labels of the matrices' rows and columns, or None if the graph is too large."""
    _answer: TrainingAnswer = field(repr=False, compare=False)

    def q_matrix(self, *, normalized: bool = False) -> NDArray[np.float64]:
        """Q[state, next state]. If `normalized`, scaled so that its largest entry is 100.

        `Sampling` learns rewards, with 0 where there is no edge. `Sweep` learns costs, with
        infinity there.

        Raises:
            LimitExceeded: The graph has more than 1,000 nodes.
        """
        matrix = self._allocate_matrix(0.0 if self.method == "sampling" else math.inf)
        matrix[self._answer.states, self._answer.actions] = self._get_q_values(normalized)
        return matrix

    def _get_q_values(self, normalized: bool) -> NDArray[np.float64]:
        q = self._answer.q
        largest = q[np.isfinite(q)].max(initial=0)
        return q / largest * 100 if normalized and largest else q

    def _build_q_rows(self, count: int) -> list[list[float | None]]:
        """Return the normalized matrix as JSON. Only the few cells of edges are converted."""
        no_edge_value = 0.0 if self.method == "sampling" else None
        rows = [[no_edge_value] * count for _ in range(count)]
        columns = self._answer.states, self._answer.actions, self._get_q_values(True)
        for state, action, q in zip(*(column.tolist() for column in columns), strict=True):
            rows[state][action] = None if q == math.inf else q
        return rows

    def reward_matrix(self) -> NDArray[np.float64]:
        """The rewards of `Sampling`: -1 for no edge, 0 on an edge, 100 on one into the goal."""
        matrix = self._allocate_matrix(-1.0)
        assert self.nodes is not None
        if isinstance(self.goal, Point):
            raise InvalidRequest("rewards are for reaching a node, but this goal is a point")
        goal, actions = self.nodes.index(self.goal), self._answer.actions
        matrix[self._answer.states, actions] = np.where(actions == goal, GOAL_REWARD, 0)
        matrix[goal, goal] = GOAL_REWARD
        return matrix

    def _allocate_matrix(self, fill: float) -> NDArray[np.float64]:
        if self.nodes is None:
            raise LimitExceeded(f"a matrix is only kept for up to {MAX_MATRIX_NODES:,} nodes")
        return np.full((len(self.nodes), len(self.nodes)), fill)

    def to_dict(self) -> TrainingDocument:
        """The object that `--json` and HTTP print."""
        fields = {name: value for name, value in vars(self).items() if name != "_answer"}
        q = None if self.nodes is None else self._build_q_rows(len(self.nodes))
        nodes = self.nodes and list(map(json_label, self.nodes))
        goal = self.goal.to_dict() if isinstance(self.goal, Point) else json_label(self.goal)
        changed = {"goal": goal, "nodes": nodes, "q_matrix": q}
        if q and self.method == "sampling" and not isinstance(self.goal, Point):
            changed["reward_matrix"] = self.reward_matrix().tolist()
        return cast(TrainingDocument, fields | changed)


@dataclass(frozen=True, eq=False)
class TrainingAnswer(Answer, tag="training"):
    """The stored form of a `Training`."""

    graph_hash: str
    goal: Label | JsonPoint
    method: str
    converged: bool
    reason: str | None
    steps: int
    scores: NDArray[np.float64]
    score_steps: NDArray[Any]
    nodes: LabelColumn | None = None
    states: Indices = field(default_factory=lambda: np.empty(0, np.intp))
    actions: Indices = field(default_factory=lambda: np.empty(0, np.intp))
    q: NDArray[np.float64] = field(default_factory=lambda: np.empty(0))
    """With `states` and `actions`, the Q matrix in coordinate form."""

    def value(self) -> Training:
        return Training(
            self.graph_hash,
            as_stop(self.goal),
            self.method,
            self.converged,
            self.reason,
            self.steps,
            self.scores.tolist(),
            self.score_steps.tolist(),
            None if self.nodes is None else listed(self.nodes),
            self,
        )

    def document(self) -> TrainingDocument:
        return self.value().to_dict()


@query_kind(TrainingAnswer)
class TrainQuery(GoalQuery):
    """Learn a goal's table, and report how that went."""

    always_written = ("kind", "goal", "method")

    kind: Literal["train"] = "train"
    method: Method = SWEEP

    @property
    def needs_worker(self) -> bool:
        return True  # only a worker stores its table for everyone
