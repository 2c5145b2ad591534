import json
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlencode

import numpy as np
import pytest
from playwright.sync_api import expect

from qroute import Graph, Point, read_graph
from tests.support.browser import PHONE
from tests.support.processes import wait_until
from tests.support.public_data import ROOT
from tests.web.acts import (
    SQUARE,
    button,
    choose,
    expect_colour,
    expect_error,
    expect_in_address,
    expect_nodes,
    figure,
    middle,
    node_at,
    stop_box,
)

TOWN = read_graph(ROOT / "examples/town.osm")


def test_stops_are_picked_and_dragged_and_the_address_keeps_them(visit, stored):
    page = visit(f"routes?graph={stored(SQUARE)}")
    a, b, c, d = (node_at(page, node) for node in "abcd")
    assert a[0] < b[0]
    assert c[1] < b[1]
    expect_colour(page, 0.7 * a + 0.3 * b, "street-0")
    page.mouse.click(*a)
    expect(page.get_by_text("to choose the goal")).to_be_visible()
    page.mouse.click(*c)
    expect_nodes(page, "a", "b", "c")
    expect_colour(page, 0.7 * a + 0.3 * b, "accent")

    page.mouse.move(*(grip := middle(page.locator(".pin.pin-B"))))
    page.mouse.down()
    page.mouse.move(*(grip - c + (a + d) / 2), steps=5)
    expect(stop_box(page, "Goal")).not_to_have_value("c")
    expect_nodes(page, "a")  # while it is still held
    page.mouse.up()
    wait_until(lambda: float(figure(page).inner_text().split()[1]) == pytest.approx(10, abs=0.2))

    button(page, "Zoom out").click()
    expect_in_address(page, "at=")
    corner = node_at(page, "c")
    page.reload()
    expect_nodes(page, "a")
    assert float(figure(page).inner_text().split()[1]) == pytest.approx(10, abs=0.2)
    wait_until(lambda: node_at(page, "c") == pytest.approx(corner, abs=2))
    assert np.hypot(*(corner - c)) > 50

    page.goto(page.url.partition("&at=")[0])
    wait_until(lambda: node_at(page, "c") == pytest.approx(c, abs=2))
    page.go_back()
    wait_until(lambda: node_at(page, "c") == pytest.approx(corner, abs=2))
    page.go_forward()
    page.set_viewport_size(PHONE)
    for node in "abcd":
        expect(page.locator(".node", has_text=node)).to_be_in_viewport()


def test_streets_are_found_by_name_and_routes_go_by_any_weight(visit, stored, cluster):
    page = visit(f"routes?graph={(name := stored(TOWN))}&stop=geo:52.0001,4.002")
    choose(page, "Goal", "geo:52.0021,4.006")
    expect(figure(page)).to_have_text("1 min 38 s")
    streets = page.get_by_label("Streets").locator("bdi")
    expect(streets).to_have_text(["High Street", "The Crescent", "Park Avenue"])

    stop_box(page, "Goal").fill("mill")
    page.get_by_role("option", name="Mill Lane").click()
    page.get_by_label("Weight").select_option("metres")
    metres = cluster.client().solve(name, Point(lat=52.0001, lon=4.002), 4, weight="metres").cost
    expect(figure(page)).to_have_text(f"{metres / 1000:.2f} km")


def test_stops_between_alternatives_and_a_budget(visit, stored):
    page = visit(f"routes?graph={stored(SQUARE, goal='c')}&stop=a")
    a, b, _, d = (node_at(page, node) for node in "abcd")
    button(page, "Add a stop").click()
    page.keyboard.type("d\n")
    expect_nodes(page, "a", "d", "c")
    button(page, "Remove Stop 1").click()
    expect_nodes(page, "a", "b", "c")

    page.get_by_text("Alternatives").click()
    expect(figure(page)).to_have_text(["cost 20", "cost 40"])
    page.get_by_role("radio", name="cost 40").check()
    expect_nodes(page, "a", "d", "c")

    page.get_by_text("Within").click()
    expect(page.get_by_label("Budget")).to_have_value("10")
    expect(figure(page)).to_have_text(["2 nodes"])
    beside = np.array([4, 4])
    expect_colour(page, 0.25 * a + 0.75 * b + beside, "reached")
    expect_colour(page, 0.25 * a + 0.75 * d + beside, "ground")
    page.get_by_label("Budget").fill("19")
    expect_colour(page, 0.25 * a + 0.75 * d + beside, "reached")


def test_a_grid_is_a_map_whose_walls_take_no_stop(visit, stored):
    floor = Graph.from_grid([[1, 1, 1], [1, 0, 1], [1, 1, 0]], diagonal=False)
    page = visit(f"routes?graph={stored(floor)}&stop=0,0")
    centre = middle(page.locator(".map"))
    cell = centre[0] - middle(page.locator(".pin.pin-A"))[0]
    expect_colour(page, np.add(centre, [0, cell]), "floor")
    expect_colour(page, centre, "wall")
    page.mouse.click(*np.add(centre, [0.4 * cell, 0]))
    expect_nodes(page, "0,0", "1,0", "2,0", "2,1")


def test_no_route_and_no_such_node_are_said_in_the_apis_words(visit, stored):
    one_way = Graph.from_edges([("dock", "hall")], directed=True)
    page = visit(f"routes?graph={stored(one_way)}&stop=hall&stop=dock", refusals=[422])
    expect_error(page, "there is no route from 'hall' to 'dock'")
    button(page, "Reverse").click()
    expect_nodes(page, "dock", "hall")
    choose(page, "Goal", "hal1")
    expect_error(page, "did you mean 'hall'?")
    expect(page.locator(".line.route")).to_have_count(0)


def test_a_graph_too_large_to_lay_out_still_has_routes(visit, stored):
    chain = Graph.from_edges([(node, node + 1) for node in range(1500)])
    page = visit(f"routes?graph={stored(chain)}&stop=3", refusals=[413])
    expect(page.get_by_text("too many to lay out")).to_be_visible()
    choose(page, "Goal", "5")
    expect_nodes(page, 3, 4, 5)


@pytest.mark.parametrize("is_embedded", [False, True])
def test_the_download_the_curl_and_the_python_give_the_same_route(
    visit, gateway, embedded_gateway, cluster, is_embedded
):
    at = embedded_gateway if is_embedded else gateway
    page = visit("graphs", at=at)
    name, odd, wide = 'it\'s "$(here)"/?#', 'o\'brien \\ "x" `y`', 2**60 + 1
    graph = {
        "name": name,
        "directed": True,
        "edges": [[odd, wide, 1], [wide, [1, 2], 2], [[1, 2], "z", 8]],
        "positions": [[n, {"x": x, "y": 0}] for x, n in enumerate([odd, wide, [1, 2], "z"])],
    }
    assert page.request.post(f"{at.url}/v1/graphs", data=json.dumps(graph)).ok
    stops = [odd, wide, "1,2", "xy:2.5,0"]
    page.goto(f"{at.url}/#routes?{urlencode({'graph': name, 'stop': stops}, doseq=True)}")
    expect(figure(page)).to_have_text("cost 7")

    page.get_by_text("GeoJSON, curl and Python").click()
    with page.expect_download() as download:
        button(page, "Download GeoJSON").click()
    feature = json.loads(Path(download.value.path()).read_text())
    assert feature["geometry"]["coordinates"] == [[0, 0], [1, 0], [2, 0], [2.5, 0]]
    expect(page.locator("pre")).to_have_count(2)
    curl, python = page.locator("pre").all_inner_texts()
    env = cluster.environment() | {"no_proxy": "*"}
    assert json.loads(subprocess.check_output(["bash", "-c", curl], env=env))["cost"] == 7
    printed = subprocess.check_output([sys.executable, "-c", python], env=env, text=True)
    assert ("'cost': 7.0" if is_embedded else "cost=7.0") in printed


def test_a_route_follows_the_weights_that_another_client_sets(visit, stored, cluster):
    name = stored(Graph.from_edges([("a", "b", {"seconds": 5, "metres": 70})]))
    page = visit(f"routes?graph={name}&stop=a&stop=b")
    expect(figure(page)).to_have_text("5 s")
    cluster.client().update(name, default_weight="metres", weights={("a", "b"): {"metres": 9}})
    expect(figure(page)).to_have_text("9 m")
    expect_nodes(page, "a", "b")
    expect(page.locator(".pin")).to_have_count(2)
    expect(page.get_by_text("Before the last change")).to_have_count(0)


def test_a_goal_that_looks_like_another_node_is_not_taken_for_it(visit, stored):
    twins = Graph.from_edges([(1, 7), (7, "7")])
    expect_nodes(visit(f"routes?graph={stored(twins, goal='7')}&stop=1"), 1, 7, '"7"')


def test_a_late_write_of_the_address_does_not_undo_a_move_to_another_view(visit, stored):
    page = visit(f"routes?graph={stored(SQUARE)}")
    expect(stop_box(page, "Start")).to_be_visible()
    page.evaluate("location.hash = 'graphs'; document.body.click()")  # a click writes it at once
    expect(page.get_by_role("heading", name="Stored graphs")).to_be_visible()


def test_a_click_between_distant_cities_picks_the_nearer(visit, stored):
    cities = {"Lisbon": Point(lat=38.7, lon=-9.1), "Oslo": Point(lat=59.9, lon=10.8)}
    backbone = Graph.from_edges([tuple(cities)], positions=cities)
    page = visit(f"routes?graph={stored(backbone)}&stop=Lisbon")
    page.mouse.click(*node_at(page, "Oslo") + np.array([-60, 10]))
    expect_nodes(page, "Lisbon", "Oslo")


def test_a_double_click_removes_one_stop(visit, stored):
    page = visit(f"routes?graph={stored(SQUARE)}&stop=a&stop=b&stop=c&stop=d&stop=a")
    expect_nodes(page, "a", "b", "c", "d", "a")
    button(page, "Remove Stop 1").dblclick()
    expect(stop_box(page, "Stop 1")).to_have_value("c")
    expect(button(page, "Remove Stop")).to_have_count(2)
