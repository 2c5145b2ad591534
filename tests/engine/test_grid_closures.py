"""A closed or avoided cell of a grid blocks diagonal moves, exactly as an obstacle does."""

import itertools
import math

import networkx as nx
import numpy as np
import pytest

from qroute import (
    AlternativesQuery,
    BatchQuery,
    Client,
    Graph,
    InvalidGraph,
    MatrixQuery,
    NearestQuery,
    NoRoute,
    PrepareQuery,
    RouteQuery,
    Sampling,
    WithinQuery,
    read_graph,
)
from qroute.graph.edits import Changes
from qroute_worker import Engine
from tests.support.clients import named
from tests.support.edits import edited

OPEN_GRID = Graph.from_grid(np.ones((4, 4), bool))
ANTIDIAGONAL = [(0, 3), (1, 2), (2, 1), (3, 0)]


def build_reference(passable, closed_cells):
    """Return the NetworkX graph of the grid in which `closed_cells` are obstacles."""
    cells = {(int(x), int(y)) for y, x in np.argwhere(passable)} - set(closed_cells)
    reference = nx.empty_graph(sorted(cells))
    for (x, y), (dx, dy) in itertools.product(cells, [(1, 0), (0, 1), (1, 1), (1, -1)]):
        if {(x + dx, y + dy), (x + dx, y), (x, y + dy)} <= cells:
            reference.add_edge((x, y), (x + dx, y + dy), weight=math.hypot(dx, dy))
    return reference


def get_cost(graph, start, goal, **options):
    return Engine().answer(graph, RouteQuery(start=start, goal=goal, **options)).value().cost


@pytest.mark.parametrize("u_turn", [0, 1e-12])
@pytest.mark.parametrize("is_prepared", [False, True])
@pytest.mark.parametrize("is_avoided", [False, True])
@pytest.mark.parametrize("side", [7, 50])
def test_every_query_equals_networkx_with_obstacles(side, is_avoided, is_prepared, u_turn):
    generator, engine = np.random.default_rng(side), Engine()
    passable = generator.random((side, side + 1)) > 0.1
    graph = Graph.from_grid(passable).with_turns(u_turn=u_turn)
    closed_cells = [graph.labels[index] for index in generator.choice(graph.node_count, side)]
    reference = build_reference(passable, closed_cells)
    component = sorted(max(nx.connected_components(reference), key=len))
    cells = [component[index] for index in generator.choice(len(component), 6, replace=False)]
    expected = {cell: nx.single_source_dijkstra_path_length(reference, cell) for cell in cells}
    if is_prepared:
        assert engine.answer(graph, PrepareQuery()).value().prepared
    options = {"avoid_nodes": closed_cells} if is_avoided else {}
    graph = graph if is_avoided else edited(graph, Changes(close_nodes=closed_cells))

    def answer(query_type, **fields):
        return engine.answer(graph, query_type(**fields, **options)).value()

    pairs, (start, via, goal) = list(itertools.product(cells, cells)), cells[:3]
    costs = pytest.approx([expected[source][target] for source, target in pairs])
    assert [answer(RouteQuery, start=source, goal=target).cost for source, target in pairs] == costs
    assert [route.cost for route in answer(BatchQuery, pairs=pairs)] == costs
    assert answer(MatrixQuery, starts=cells, goals=cells).ravel().tolist() == costs
    assert answer(WithinQuery, start=start, budget=1e6) == pytest.approx(expected[start])
    inward_costs = answer(WithinQuery, start=start, budget=1e6, inward=True)
    assert {cell: inward_costs[cell] for cell in component} == pytest.approx(expected[start])
    nearest_cost = min(expected[start][cell] for cell in cells[1:])
    assert answer(NearestQuery, start=start, goals=cells[1:]).cost == pytest.approx(nearest_cost)
    via_cost = expected[start][via] + expected[via][goal]
    assert answer(RouteQuery, start=start, via=[via], goal=goal).cost == pytest.approx(via_cost)
    for route in answer(AlternativesQuery, start=start, goal=goal, k=5):
        assert nx.is_path(reference, route.nodes)
    engine.background_tasks.wait_until_idle()


def test_closed_diagonal_is_a_wall_until_reopened(service):
    name = named(service, OPEN_GRID)
    service.update(name, close_nodes=ANTIDIAGONAL)
    for options in ({}, {"method": Sampling()}):
        with pytest.raises(NoRoute):
            service.solve(name, (0, 0), (3, 3), **options)
    service.update(name, reopen_nodes=ANTIDIAGONAL)
    assert service.solve(name, (0, 0), (3, 3)).cost == pytest.approx(3 * math.sqrt(2))


def test_closed_cell_can_be_left_but_not_past_another():
    assert get_cost(OPEN_GRID, (1, 1), (2, 2), avoid_nodes=[(1, 1)]) == math.sqrt(2)
    assert get_cost(OPEN_GRID, (1, 1), (2, 2), avoid_nodes=[(1, 1), (1, 2)]) == 2


@pytest.mark.parametrize("options", [{}, {"directed": True}])
def test_grid_file_blocks_diagonals(tmp_path, options):
    path = tmp_path / "floor.map"
    path.write_text("type octile\nheight 2\nwidth 3\nmap\n..@\n...\n")
    assert get_cost(read_graph(path, **options), (0, 0), (1, 1), avoid_nodes=[(1, 0)]) == 2


@pytest.mark.parametrize(
    "changes",
    [
        {"remove": [((1, 0), (0, 1))]},
        {"remove": [((0, 0), (1, 0))]},
        {"add": [((0, 3), (3, 0), 1), ((3, 3), "dock", 1), (7, (1, 2, 3), 1)]},
        {"add": [((3, 3), (4, 4), 1), ((3, 3), (2**63 - 1, -(2**63)), 1)]},
        {"add": [((2, 1), (3, 2), 1)]},
        {"weights": {((0, 0), (1, 1)): 0.5}},
    ],
)
def test_edited_grid_blocks_diagonals(changes):
    passable = np.ones((4, 4), bool)
    passable[2, 2] = False
    graph = edited(Graph.from_grid(passable), Changes(**changes))
    assert get_cost(graph, (0, 0), (1, 1), avoid_nodes=[(1, 0)]) == 2


@pytest.mark.parametrize(
    ("steps", "obstacles"),
    [([(1, 0), (0, 1), (1, 1)], []), ([(1, 0), (0, 1), (1, 1), (1, -1)], [(2, 2)])],
    ids=["hexagonal lattice", "diagonals that cut corners"],
)
def test_other_graph_with_pair_labels_keeps_its_diagonals(steps, obstacles):
    cells = set(itertools.product(range(4), repeat=2)) - set(obstacles)
    edges = [((x, y), (x + dx, y + dy)) for x, y in cells for dx, dy in steps]
    graph = Graph.from_edges(edge for edge in edges if edge[1] in cells)
    assert get_cost(graph, (0, 0), (1, 1), avoid_nodes=[(1, 0)]) == 1


def test_light_client_follows_table_around_closed_cell(server):
    with Client(server) as client:
        name = named(client, Graph.from_grid(np.ones((9, 9), bool)))
        client.update(name, close_nodes=[(4, 4)])
        reference = build_reference(np.ones((9, 9)), [(4, 4)])
        expected = nx.single_source_dijkstra_path_length(reference, (5, 4))
        costs = {cell: client.solve(name, cell, (5, 4)).cost for cell in expected}
    assert costs == pytest.approx(expected)


@pytest.mark.parametrize("value", [100, -1, 0.5, math.nan, math.inf])
def test_from_grid_rejects_values_other_than_zero_and_one(value):
    with pytest.raises(InvalidGraph, match=rf"passable\[1\]\[0\] is {value}, .*grid == 0"):
        Graph.from_grid([[0, 1], [value, 0]])


@pytest.mark.parametrize("dtype", [np.uint8, int, float])
def test_from_grid_reads_zero_and_one_as_booleans(dtype):
    passable = np.array([[True, False], [True, True]])
    assert Graph.from_grid(passable.astype(dtype)) == Graph.from_grid(passable)
