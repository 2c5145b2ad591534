"""Who can use the page: by token, by keyboard, on a phone; and what users' text cannot do."""

import functools
import http.server
import threading
from urllib.parse import urlencode

import numpy as np
import pytest
from playwright.sync_api import expect

from qroute import Graph, Point, read_graph
from qroute.graph.drawing import Drawing
from qroute.graph.names import Texts
from tests.support.browser import PHONE
from tests.support.processes import wait_until
from tests.support.public_data import ROOT
from tests.web.acts import SQUARE, button, colour_at, expect_nodes, figure, go_to, middle, stop_box

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
def tile_server(tmp_path):
    """Another origin, which has a link to the page and notes what is asked of it."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            server.paths.append(self.path)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(server.body)

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.paths, server.body = [], (ROOT / "docs/training.png").read_bytes()
        server.url = f"http://localhost:{server.server_port}"
        threading.Thread(target=functools.partial(server.serve_forever, 0.05)).start()
        yield server
        server.shutdown()


def test_the_token_is_asked_once_and_the_base_map_only_when_wanted(
    visit, cluster, stored, tile_server
):
    token, tiles = "s3crét", tile_server.url + "/{z}/{x}/{y}.png"
    gateway = cluster.gateway(token=token, base_map=tiles, base_map_credit=MARKUP)
    name = stored(read_graph(ROOT / "examples/town.osm"))
    view, urls = f"routes?graph={name}&stop=1&stop=2", []
    page = visit(view, at=gateway, refusals=[401], other_host=tile_server.url)
    page.on("request", lambda request: urls.append(request.url))
    for typed in ("wrong", token):
        page.get_by_label("Token", exact=True).fill(typed)
        page.keyboard.press("Enter")
        expect(page.get_by_text("That token was refused")).to_have_count(int(typed != token))
    expect(figure(page)).to_be_visible()
    page.reload()
    expect(figure(page)).to_be_visible()
    expect(page.locator("pre").first).to_contain_text("$QROUTE_TOKEN")
    assert "s3cr" not in page.content()

    assert tile_server.paths == []
    page.get_by_label("Base map").check()
    expect(page.locator(".base-switch")).to_contain_text(MARKUP)
    expect(page.locator(".base-map img").first).to_be_attached()
    expect(page.locator(".base-map img:not(.leaflet-tile-loaded)")).to_have_count(0)
    covering = [list(map(int, path[1:-4].split("/"))) for path in tile_server.paths]
    down = 0.5 - np.arcsinh(np.tan(np.radians(52.001))) / (2 * np.pi)
    zoom = covering[0][0]
    assert [zoom, int(184.004 / 360 * 2**zoom), int(down * 2**zoom)] in covering

    go_to(page, "Operations")
    page.get_by_role("link", name="API docs").click()
    page.locator(".opblock-summary", has_text="/v1/about").click()
    button(page, "Try it out").click()
    button(page, "Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text('"embedded": false')
    assert not [url for url in urls if "s3cr" in url]
    page.close()
    gateway.end()


def test_a_link_from_another_site_opens_the_page(visit, gateway, stored, tile_server):
    link = f"{gateway.url}/#routes?graph={stored(SQUARE)}&stop=a&stop=c"
    tile_server.body = f'<!doctype html><a href="{link}">See this route</a>'.encode()
    page = visit("graphs", other_host=tile_server.url)
    page.goto(tile_server.url)
    page.get_by_role("link").click()
    expect_nodes(page, "a", "b", "c")


def test_labels_names_and_reasons_stay_text(visit, stored, cluster):
    texts = Texts.of([MARKUP, "plain"])
    drawing = Drawing(np.array([[0.0, 0], [1, 1]]), False, texts, None, Texts.of([MARKUP] * 2))
    weights = {MARKUP: [1, 2], "__proto__": [3, 4]}
    graph = Graph.from_indices(
        [MARKUP, "b"], [0, 1], [1, 0], weights, directed=True, drawing=drawing
    )
    name = stored(graph, MARKUP)
    cluster.client().update(name, close=[("b", MARKUP)], reason=MARKUP)
    page = visit("routes?" + urlencode({"graph": name, "stop": [MARKUP, "b"]}, doseq=True))
    for view, shown in (
        ("Routes", ".streets"),
        ("Routes", ".headline"),
        ("Routes", ".node b >> nth=0"),
        ("Closures", ".entry small"),
        ("Graphs", ".stored"),
    ):
        go_to(page, view)
        expect(page.locator(shown)).to_contain_text(MARKUP)
        expect(page.locator("main img")).to_have_count(0)
    write = "() => { try { document.body.innerHTML = '<i>'; } catch (e) { return e.name; } }"
    with page.context.new_page() as quiet:
        quiet.goto(page.url)
        assert quiet.evaluate(write) == "TypeError"


def test_the_keyboard_alone_finds_a_route_and_closes_its_edge(visit, stored):
    line = Graph.from_edges(
        [("west", "east", 1), ("west", "north", 2), ("north", "east", 2), ("east", "south", 9)],
        positions={
            node: Point(x=x, y=y)
            for node, x, y in (("west", -1, 0), ("east", 1, 0), ("north", 0, 1), ("south", 0, -1))
        },
    )
    page = visit(f"routes?graph={stored(line)}")

    def tab_to(target):
        expect(target).to_be_visible()
        for _ in range(40):
            page.keyboard.press("Tab")
            if target.evaluate("element => element === document.activeElement"):
                return
        pytest.fail(f"Tab never reaches {target}")

    tab_to(stop_box(page, "Start"))
    page.keyboard.type("st")
    expect(page.get_by_role("listbox").get_by_role("option")).to_have_text(["east", "west"])
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    tab_to(stop_box(page, "Goal"))
    page.keyboard.type("ea\n")
    expect_nodes(page, "west", "east")

    tab_to(page.get_by_role("link", name="Closures"))
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Close something")).to_be_visible()
    tab_to(page.locator(".map"))
    page.keyboard.press("Enter")
    expect(page.get_by_label("Reason")).to_be_focused()
    page.keyboard.type("ice\n")
    expect(figure(page)).to_have_text("cost 4")
    tab_to(button(page, "Reopen"))
    page.keyboard.press("Enter")
    expect(figure(page)).to_have_text("cost 1")


def test_every_view_fits_a_phone_and_follows_its_colours(visit, stored):
    name = stored(SQUARE, "a-long-name-" * 12)
    page = visit(f"routes?graph={name}&stop=a&stop=c&lesson=classic", viewport=PHONE)
    too_wide = "[...document.querySelectorAll('html, main')].some(e => e.scrollWidth > innerWidth)"
    for view, shown in (
        ("Graphs", ".example >> nth=0"),
        ("Routes", ".nodes"),
        ("Closures", "section.ruled .figure"),
        ("Operations", "dl"),
        ("Learning", ".chart"),
    ):
        go_to(page, view)
        expect(page.locator(shown)).to_be_visible()
        assert not page.evaluate(too_wide), view
    wait_until(lambda: colour_at(page, middle(page.locator(".map"))) > "#e")
    page.emulate_media(color_scheme="dark")
    wait_until(lambda: colour_at(page, middle(page.locator(".map"))) < "#2")
