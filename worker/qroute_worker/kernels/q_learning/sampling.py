"""`Sampling`: classic tabular Q-learning.

Each step draws a state s, then one of its edges, to a, and sets

    Q[s, a] = gamma ** (weight / unit) * (R[s, a] / gamma + max(Q[a, :]))

R is 100 on an edge into the goal, which has a self loop, and otherwise 0. `unit` is the largest
weight, and edges that leave the goal count as `unit`. Q only grows, so each state's maximum and
the score are kept up to date in O(1) a step.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from qroute.queries import Sampling
from qroute.queries.train import GOAL_REWARD
from qroute_worker.kernels.graph import WeightedGraph
from qroute_worker.kernels.jit import (
    Floats,
    Int32s,
    MutableFloats,
    MutableInt32s,
    MutableUInt64s,
    UInt32s,
    kernel,
)
from qroute_worker.kernels.q_learning.sweep import learn_by_sweep
from qroute_worker.kernels.q_learning.table import QTable
from qroute_worker.kernels.q_learning.verification import verify_q_table
from qroute_worker.kernels.virtual_edges import Seeds

FIRST_ROUND_STEPS = 500
MAX_STEPS = 1_000_000_000
"""The cap on a run that was not given `steps`."""
TOLERANCE = 1e-12
MAX_SCORES = 2000
STEPS_PER_CALL = 1_000_000
_SMALLEST_LOG = math.log(math.ulp(0.0))


class ScoreCurve(NamedTuple):
    """Evenly spaced steps, ending at the last, and the score after each."""

    steps: Floats
    scores: Floats


class SamplingResult(NamedTuple):
    table: QTable
    failure: str | None
    """Why the table fails verification, and the remedy."""
    actions: WeightedGraph
    q: Floats
    """The Q-value of each arc of `actions`."""
    curve: ScoreCurve


def learn_by_sampling(
    backward: WeightedGraph,
    forward: WeightedGraph,
    goal: int,
    method: Sampling,
    report_progress: Callable[[int, int], None],
) -> SamplingResult:
    """Run exactly `method.steps` steps, or else doubling rounds until the table is verified."""
    goals = Seeds.from_vertices([goal])
    learner = _Learner(forward, goal, method)

    def check_underflow() -> str | None:
        cost = learn_by_sweep(backward, goals, lambda *_: None).cost
        units = cost[cost < math.inf].max() / learner.unit
        if units * math.log(method.gamma) > _SMALLEST_LOG:
            return None
        return (
            f"a node is {units:,.0f} times the largest weight from the goal, and at gamma "
            f"{method.gamma:g} its value underflows; raise gamma, or use the default method, Sweep"
        )

    failure = check_underflow() if method.steps is None else None
    target = 0 if failure else FIRST_ROUND_STEPS if method.steps is None else method.steps
    while True:
        while learner.steps < target:
            learner.run_steps(min(target - learner.steps, STEPS_PER_CALL))
            report_progress(learner.steps, method.steps or 0)
        table = QTable.from_edges(backward, goals, learner.best_edge, learner.steps)
        if failure or verify_q_table(backward, goals, table, TOLERANCE):
            break
        if method.steps is not None:
            failure = check_underflow() or (
                f"{target:,} steps left a table that fails the proof; give more steps, leave them "
                "out to run until it passes, or use the default method, Sweep"
            )
        elif learner.has_converged():
            failure = (
                "the values have settled, but are too close to tell the shortest routes; "
                "use the default method, Sweep"
            )
        elif target == MAX_STEPS:
            failure = (
                f"the table still fails the proof at the cap of {MAX_STEPS:,} steps; give more "
                "steps, or use the default method, Sweep"
            )
        else:
            target = min(2 * target, MAX_STEPS)
    return SamplingResult(table, failure, learner.actions, learner.q, learner.get_curve())


class _Learner:
    def __init__(self, forward: WeightedGraph, goal: int, method: Sampling) -> None:
        self.actions = actions = _build_actions(forward, goal)
        self.unit = float(actions.weight.max()) or 1.0
        self._goal, self._reward = goal, GOAL_REWARD / method.gamma
        self._discount = method.gamma ** (actions.weight / self.unit)
        self._discount[actions.first_out[goal] : actions.first_out[goal + 1]] = method.gamma

        self.steps = 0
        self.q = np.zeros(len(actions.head))
        self.best_edge = np.full(actions.vertex_count, -1, np.int32)
        self._value = np.zeros(actions.vertex_count)
        self._random = np.array([method.seed], np.uint64)
        self._sum_and_max = np.zeros(2)
        self._scores, self._stride = np.zeros(MAX_SCORES), 1

    def run_steps(self, steps: int) -> None:
        actions, end = self.actions, self.steps + steps
        problem = (
            actions.first_out,
            actions.head,
            actions.edge,
            self._discount,
            self._goal,
            self._reward,
        )
        state = self.q, self._value, self.best_edge, self._random, self._sum_and_max
        while self.steps < end:
            if self.steps == MAX_SCORES * self._stride:
                self._scores[: MAX_SCORES // 2] = self._scores[1::2]
                self._stride *= 2
            until = min(end, MAX_SCORES * self._stride)
            _run_steps(*problem, *state, self._scores, self._stride, self.steps, until)
            self.steps = until
        self.best_edge[self._goal] = -1

    def has_converged(self) -> bool:
        """Return whether no step can change a Q-value."""
        head = self.actions.head
        targets = self._discount * ((head == self._goal) * self._reward + self._value[head])
        return bool((self.q == targets).all())

    def get_curve(self) -> ScoreCurve:
        count = -(-self.steps // self._stride)
        steps = np.minimum(np.arange(1, count + 1) * self._stride, self.steps)
        return ScoreCurve(steps, self._scores[:count])


def _build_actions(forward: WeightedGraph, goal: int) -> WeightedGraph:
    """Return the open arcs of `forward`, and exactly one self-loop on `goal`."""
    is_loop = (forward.tail == goal) & (forward.head == goal)
    is_kept = (forward.weight < math.inf) & ~is_loop
    index = np.count_nonzero(is_kept[: forward.first_out[goal]])
    tail = np.insert(forward.tail[is_kept], index, goal)
    head = np.insert(forward.head[is_kept], index, goal)
    edge = np.insert(forward.edge[is_kept], index, -1)
    weight = np.insert(forward.weight[is_kept], index, 0)
    first_out = tail.searchsorted(np.arange(forward.vertex_count + 1, dtype=np.uint32))
    return WeightedGraph(first_out.astype(np.uint32), tail, head, edge, weight)


@kernel
def _run_steps(
    first_out: UInt32s,
    head: UInt32s,
    edge: Int32s,
    discount: Floats,
    goal: int,
    reward: float,
    q: MutableFloats,
    value: MutableFloats,
    best_edge: MutableInt32s,
    random: MutableUInt64s,
    sum_and_max: MutableFloats,
    scores: MutableFloats,
    stride: int,
    step: int,
    until: int,
) -> None:
    seed, total, max_q = random[0], sum_and_max[0], sum_and_max[1]
    half, state_count = np.uint64(32), np.uint64(len(value))
    while step < until:
        slot = step // stride
        stop = min(until, (slot + 1) * stride)
        for _ in range(stop - step):
            # SplitMix64, spelled out so that a seed means the same in every version of numba.
            seed += np.uint64(0x9E3779B97F4A7C15)
            bits = (seed ^ (seed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
            bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
            bits ^= bits >> np.uint64(31)

            state = (bits >> half) * state_count >> half
            action_count = np.uint64(first_out[state + np.uint64(1)] - first_out[state])
            if not action_count:
                continue
            action = first_out[state] + (np.uint64(np.uint32(bits)) * action_count >> half)
            next_state = head[action]
            target = discount[action] * (
                (reward if next_state == goal else 0.0) + value[next_state]
            )
            total += target - q[action]
            q[action] = target
            # Only a strict improvement moves the best edge, so zero-weight ties form no cycle.
            if target > value[state]:
                value[state], best_edge[state] = target, edge[action]
                max_q = max(max_q, target)
        scores[slot] = 100 * total / max_q if max_q else 0.0
        step = stop
    random[0], sum_and_max[0], sum_and_max[1] = seed, total, max_q
