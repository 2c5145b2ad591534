import numpy as np
from playwright.sync_api import expect

from qroute import Graph, Sampling, read_graph
from tests.support.public_data import ROOT
from tests.web.acts import (
    SQUARE,
    button,
    confirm,
    expect_colour,
    expect_error,
    figure,
    go_to,
    node_at,
    upload,
)

EIGHT = read_graph(ROOT / "examples/eight-nodes.csv")


def matrix(page, name, nothing):
    cells = page.get_by_role("table", name=name, exact=True).locator("tbody td").all_inner_texts()
    return np.reshape([nothing if cell == "·" else float(cell) for cell in cells], (8, 8))


def hold_later_frames(route):
    if route.request.post_data_json["method"]["steps"] == 0:
        route.continue_()


def test_q_learning_is_shown_as_the_library_trains_it(visit, stored, cluster):
    page = visit(f"learning?graph={stored(EIGHT, goal=7)}&steps=0")
    expect(page.get_by_text("Not proven after 0 steps")).to_be_visible()
    expect(page.locator(".arrow")).to_have_count(0)
    page.get_by_label("Gamma").press("ArrowRight")
    page.get_by_label("Steps", exact=True).press("End")
    expect(page.get_by_text("Proven optimal after 100,000 steps")).to_be_visible()

    training = cluster.client().train(EIGHT, 7, method=Sampling(gamma=0.85, steps=100_000))
    assert (matrix(page, "Rewards", -1) == training.reward_matrix()).all()
    assert abs(matrix(page, "Q", 0) - training.q_matrix(normalized=True)).max() <= 0.5
    expect(page.get_by_role("img", name=f"score is {training.scores[-1]:,.0f}")).to_be_visible()
    expect(page.locator(".arrow")).to_have_count(7)
    five, four, one = (node_at(page, node) for node in (5, 4, 1))
    expect_colour(page, 0.6 * five + 0.4 * four, "accent")
    expect_colour(page, 0.6 * five + 0.4 * one, "street-0")

    # Holding the second frame's request keeps the animation at its first.
    page.route("**/v1/train*", hold_later_frames)
    button(page, "Play").click()
    expect(page.get_by_text("Not proven after 0 steps")).to_be_visible()
    expect(page.get_by_label("Steps", exact=True)).not_to_have_value("0")
    button(page, "Pause").click()
    expect(button(page, "Play")).to_be_visible()


def test_a_graph_too_large_to_watch_says_so(visit, stored):
    page = visit(f"learning?graph={stored(Graph.from_grid(np.ones((9, 9))))}&lesson=classic")
    expect(page.get_by_text("up to 64 nodes, and this one has 81")).to_be_visible()


def test_trips_show_the_slow_edge_and_then_change_the_route(visit, stored, cluster):
    page = visit(f"learning?graph={(name := stored(SQUARE))}&stop=a&stop=c", refusals=[422])
    expect(page.get_by_text("has not learned from any trip")).to_be_visible()
    rows = ["a b,50", "b c,10", "c d,20", "d a,20"] * 60 + ["a q,5"]
    upload(page, "monday.csv", "nodes,seconds,start\n" + ",01/03/2027 08:00\n".join([*rows, ""]))
    button(page, "Learn from it").click()
    page.get_by_role("radio", name="Day first").check()
    button(page, "Learn from it").click()

    expect(page.get_by_role("img", name="on 240 trips was 20% by the given")).to_be_visible()
    page.get_by_text("1 trip left out").click()
    expect(page.get_by_text("Line 242: the graph has no node 'q'")).to_be_visible()
    expect(page.get_by_label("Slow streets").locator("bdi")).to_have_text(["a — b"])
    a, b, c = (node_at(page, node) for node in "abc")
    expect_colour(page, 0.7 * a + 0.3 * b, "slow-2")
    expect_colour(page, 0.7 * c + 0.3 * b, "street-0")

    button(page, "Route by learned").click()
    expect(button(page, "Route by weight")).to_be_visible()
    go_to(page, "Routes")
    expect(figure(page)).to_contain_text("learned")
    expect(page.get_by_label("Nodes").locator("li")).to_have_text(["a", "d", "c"])
    go_to(page, "Learning")
    confirm(page, "Forget")
    expect(page.get_by_text("has not learned from any trip")).to_be_visible()
    assert cluster.client().get_graph(name) == SQUARE


def test_a_file_of_trips_that_cannot_be_used_says_why(visit, stored):
    page = visit(f"learning?graph={stored(SQUARE)}", refusals=[422])
    upload(page, "monday.csv", "id,nodes\n1,a b\n")
    button(page, "Learn from it").click()
    expect_error(page, "no column is known to hold what a trip took")
    upload(page, "monday.csv", "nodes,seconds\na c,4\n")
    button(page, "Learn from it").click()
    expect(page.get_by_text("No trip could be used")).to_be_visible()
    expect(page.get_by_text("Line 2:")).to_be_visible()


def test_a_file_of_trips_counts_once(visit, stored, cluster):
    page = visit(f"learning?graph={(name := stored(SQUARE))}")
    for expected_text in ("error on 2 trips", "Already learned: 2 trips"):
        upload(page, "monday.csv", "nodes,seconds\na b,50\nb c,10\n")
        button(page, "Learn from it").click()
        expect(page.get_by_text(expected_text)).to_be_visible()
        assert cluster.client().graph_info(name).trips == 2
