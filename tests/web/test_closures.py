import numpy as np
import pytest
from playwright.sync_api import expect

from qroute import Closure, Graph
from qroute.graph.drawing import Drawing
from qroute.graph.names import Texts
from qroute.graph.shapes import Shapes
from tests.web.acts import (
    SQUARE,
    button,
    expect_colour,
    expect_error,
    figure,
    get_closure_rows,
    middle,
    node_at,
    stop_box,
)


def test_a_closure_changes_the_route_until_it_is_reopened(visit, stored, cluster):
    page = visit(f"closures?graph={(name := stored(SQUARE))}&stop=a&stop=c")
    expect(page.get_by_text("Nothing is closed")).to_be_visible()
    expect(figure(page)).to_have_text("cost 20")
    a, b, d = (node_at(page, node) for node in "abd")
    page.mouse.click(*0.7 * a + 0.3 * b)
    page.get_by_label("Reason").fill("roadworks")
    assert cluster.client().closures(name) == []
    button(page, "Close it").click()

    expect(figure(page)).to_have_text("cost 40")
    expect(page.get_by_text("Before the last change: cost 20")).to_be_visible()
    expect_colour(page, 0.7 * a + 0.3 * d, "accent")
    assert cluster.client().closures(name) == [Closure(("a", "b"), "ab", None, ["roadworks"])]
    button(page, "Reopen Edge a — b").click()
    expect(figure(page)).to_have_text("cost 20")
    assert cluster.client().closures(name) == []


def test_what_other_clients_close_appears_and_each_reason_is_lifted_alone(visit, stored, cluster):
    both_ways = Graph.from_edges([(1, 2), (2, 1), (2, 3)], directed=True)
    client, name = cluster.client(), stored(both_ways)
    page = visit(f"closures?graph={name}&stop=1&stop=3", refusals=[422])
    expect(figure(page)).to_have_text("cost 2")
    client.update(name, close=[(1, 2), (2, 1)], reason="flood")
    expect_error(page, "there is no route from 1 to 3")
    expect_colour(page, (node_at(page, 1) + node_at(page, 2)) / 2 + [5, 0], "closed")
    client.update(name, close=[(1, 2)], reason="parade")
    expect(get_closure_rows(page)).to_contain_text(["2 — 1flood", "1 → 2parade"])

    button(get_closure_rows(page).filter(has_text="flood"), "Reopen").click()
    expect(get_closure_rows(page)).to_have_count(1)
    assert client.closures(name) == [Closure((1, 2), None, None, ["parade"])]


def test_closing_by_name_and_what_cannot_be_closed(visit, stored, cluster):
    page = visit(f"closures?graph={(name := stored(SQUARE))}", refusals=[422])
    page.get_by_text("By its nodes").click()
    stop_box(page, "Node").fill("b")
    button(page, "Choose").click()
    button(page, "Close it").click()
    expect(get_closure_rows(page)).to_contain_text(["Node b"])

    stop_box(page, "To node").fill("d")
    button(page, "Choose").click()
    button(page, "Close it").click()
    expect_error(page, "the graph has no edge b - d")
    assert cluster.client().closures(name) == [Closure(None, None, "b", [""])]


def test_a_double_click_reopens_one_row(visit, stored, cluster):
    client, name = cluster.client(), stored(SQUARE)
    client.update(name, close=["ab", "bc", "cd"])
    page = visit(f"closures?graph={name}")
    expect(get_closure_rows(page)).to_have_count(3)
    page.mouse.move(*middle(button(page, "Reopen").first))
    page.mouse.down()
    page.mouse.up()
    expect(get_closure_rows(page)).to_have_count(2)
    expect(page.locator("[inert]")).to_have_count(0)
    # The second click of a slow double click, on the row that has moved up.
    page.mouse.move(*middle(button(page, "Reopen").first))
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    button(page, "Reopen").last.click()
    expect(get_closure_rows(page)).to_have_text(["Edge b — cNo reason givenReopen"])
    assert [closure.edge_id for closure in client.closures(name)] == ["bc"]


@pytest.mark.parametrize("edge_ids", [None, [7, 7, 8, 8]])
def test_parallel_streets_are_listed_and_reopened_apart(visit, stored, cluster, edge_ids):
    shapes = Shapes.of([[[5, 3]], [[5, 3]], [[5, -3]], [[5, -3]]])
    streets = Texts.of(["North", "North", "South", "South"])
    drawing = Drawing(np.array([[0.0, 0], [10, 0]]), False, None, shapes, streets)
    graph = Graph.from_indices(
        [1, 2],
        [0, 1, 0, 1],
        [1, 0, 1, 0],
        [3, 3, 4, 4],
        directed=True,
        ids=edge_ids,
        drawing=drawing,
    )
    client, name = cluster.client(), stored(graph)
    client.update(name, close=[(1, 2), (2, 1)], reason="flood")
    page = visit(f"closures?graph={name}")
    expect(get_closure_rows(page)).to_have_count(2)
    button(page, "Reopen South").click()
    expect(get_closure_rows(page).locator("bdi")).to_have_text(["North"])
    assert (len(client.closures(name)), client.solve(name, 1, 2).cost) == (2, 4)


def test_parallel_edges_without_shapes_are_reopened_by_id(visit, stored, cluster):
    client, name = cluster.client(), stored(Graph.from_edges([(1, 2, 3, "x"), (1, 2, 4, "y")]))
    client.update(name, close=["x"], reason="flood")
    client.update(name, close=["x", "y"], reason="parade")
    page = visit(f"closures?graph={name}")
    expect(get_closure_rows(page)).to_have_count(3)
    button(page, "Reopen Edge 1 — 2 (y)").click()
    expect(get_closure_rows(page)).to_have_count(2)
    assert client.closures(name) == [Closure((1, 2), "x", None, ["flood", "parade"])]


def test_each_closure_starts_with_an_empty_reason(visit, stored, cluster):
    page = visit(f"closures?graph={(name := stored(SQUARE))}")
    page.get_by_text("By its nodes").click()
    for node, reason, action in (
        ("a", "ice", "Close it"),
        ("b", "x", "Cancel"),
        ("c", "fog", "Close it"),
    ):
        stop_box(page, "Node").fill(node)
        page.keyboard.press("Enter")
        button(page, "Choose").click()
        expect(page.get_by_label("Reason")).to_be_focused()
        page.keyboard.type(reason)
        button(page, action).click()
        expect(page.get_by_label("Reason")).to_have_count(0)
        expect(page.get_by_role("status")).to_have_count(0)
    assert [closure.reasons for closure in cluster.client().closures(name)] == [["ice"], ["fog"]]
