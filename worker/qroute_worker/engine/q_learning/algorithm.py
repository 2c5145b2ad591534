"""The algorithm that follows a goal's Q-table, which it learns first if necessary."""

from collections.abc import Iterator

from qroute.graph.labels import Indices
from qroute.queries.methods import Method
from qroute.routes import Path, Paths
from qroute_worker.engine.algorithms.algorithm import Algorithm
from qroute_worker.engine.context import Context
from qroute_worker.engine.preparation.metric import Metric
from qroute_worker.engine.q_learning.tables import QTables
from qroute_worker.engine.weighting.weighting import Weighting
from qroute_worker.kernels.paths import NO_TREE, PATH_RUNNER, ParentTree
from qroute_worker.kernels.q_learning.table import QTable, write_table_path, write_table_paths
from qroute_worker.kernels.virtual_edges import Seeds, VirtualEdges, WaypointEdges


class QLearning(Algorithm):
    def __init__(
        self, weighting: Weighting, context: Context, method: Method, metric: Metric | None
    ) -> None:
        self.weighting, self.context, self.metric = weighting, context, metric
        self._tables = QTables(weighting, context, method, metric)

    @property
    def min_paths_per_table(self) -> int:
        return 0

    def get_q_tables(self) -> QTables:
        return self._tables

    def find_path(self, sources: VirtualEdges, targets: VirtualEdges) -> Path | None:
        table = self._tables.get_table(Seeds.from_edges(targets))
        trees = _get_trees(self._tables, table, is_forward=False)
        return PATH_RUNNER.find_path(
            write_table_path, self.weighting.model, sources, targets, *trees, table.cost
        )


def follow_q_tables(
    algorithm: Algorithm,
    roots: WaypointEdges,
    leaves: WaypointEdges,
    first_leaf: Indices,
    is_forward: bool,
) -> Iterator[Paths]:
    """Yield in chunks the paths of root i, to the leaves from `first_leaf[i]` up to the next."""
    tables, model = algorithm.get_q_tables(), algorithm.weighting.model
    for index, (_, table) in enumerate(
        tables.iterate_tables(roots, range(roots.waypoint_count), is_forward, True)
    ):
        own_leaves = leaves._replace(
            first=leaves.first[first_leaf[index] : first_leaf[index + 1] + 1]
        )
        arguments = (
            roots.select_waypoint(index),
            own_leaves,
            *_get_trees(tables, table, is_forward),
            table.cost,
        )
        yield from PATH_RUNNER.find_paths(
            write_table_paths, own_leaves.waypoint_count, model, *arguments
        )


def _get_trees(tables: QTables, table: QTable, is_forward: bool) -> tuple[ParentTree, ParentTree]:
    graph = tables.get_graph(is_forward)
    tree = ParentTree(graph.tail, graph.edge, table.best_arc)
    return (tree, NO_TREE) if is_forward else (NO_TREE, tree)
