"""One table, in process. Each side has prepared its graph, and keeps costs and best edges.

qroute's time includes its proof. The peers prove nothing.
"""

import mdptoolbox.mdp
import numpy as np

from benchmarks.edsger import edsger_on
from benchmarks.timing import Workload, check, duration, heading, race, rounded, row, timed
from qroute import Sampling, read_graph
from qroute_worker.kernels.q_learning.sampling import learn_by_sampling
from qroute_worker.kernels.q_learning.sweep import learn_by_sweep
from qroute_worker.kernels.q_learning.verification import verify_q_table
from qroute_worker.kernels.virtual_edges import Seeds
from tests.support import shapes
from tests.support.search_graphs import create_weighted_graph


def run(large, _):
    heading("Work", "qroute", "Of that, the proof", "Peer", "Its time", "Speed")
    _sweep(large)
    for shape in shapes.SHAPES:
        name = shape.__name__.replace("_", " ")
        workload = Workload(name, shape(250_000, large.seed + 1), large.seed)
        _sweep(workload)
    _sampling()


def _sweep(workload):
    arcs, edsger = create_weighted_graph(workload.graph), edsger_on(workload.backward)

    def goals(goal):
        return Seeds.from_vertices([goal - workload.first])

    tables = []

    def train(goal):
        tables[:] = [learn_by_sweep(arcs, goals(goal), lambda *_: None)]
        return tables[0].cost[::97].copy()

    ours, proof, scipy, other = race(
        workload.nodes(15),
        train,
        lambda goal: verify_q_table(arcs, goals(goal), tables[0]),
        lambda goal: workload.scipy_table(goal)[0][::97].copy(),
        lambda goal: edsger.run(goal - workload.first, path_tracking=True)[::97].copy(),
    )
    check(ours.results, scipy.results)
    check(ours.results, other.results)
    assert all(proof.results)
    fastest, name = min((scipy.median, "SciPy"), (other.median, "edsger"))
    whole = float(np.median(np.add(ours.seconds, proof.seconds)))
    _row(f"`Sweep`, {workload.name}", whole, f"{proof.median / whole:.0%}", name, fastest)


def _row(work, ours, share, peer, theirs):
    row(work, duration(ours), share, peer, duration(theirs), f"{rounded(theirs / ours)}x")


def _sampling():
    graph = read_graph(shapes.EXAMPLE)
    backward, forward = (create_weighted_graph(graph, is_forward=side) for side in (False, True))
    is_edge = shapes.scipy_matrix(graph).toarray() > 0
    # An action names the next node. One along no edge stays where it is.
    moves = np.array([np.where(is_edge[:, [a]], np.eye(8)[a], np.eye(8)) for a in range(8)])
    rewards = np.where(is_edge, np.where(np.arange(8) == 7, 100.0, 0.0), -1.0)

    def ours(seed):
        return learn_by_sampling(
            backward, forward, 7, Sampling(steps=10**7, seed=seed), lambda *_: None
        ).failure

    def theirs(_):
        mdptoolbox.mdp.QLearning(moves, rewards, 0.8, n_iter=50_000).run()

    mine, peer = timed(ours, range(5)), timed(theirs, range(5))
    assert not any(mine.results)
    _row("`Sampling`, one step", mine.median / 10**7, "", "pymdptoolbox", peer.median / 50_000)
