"""The web page in Chromium with no GPU, at 1280 x 800, on the large graph as OpenStreetMap ways.

*Drawn* runs from the navigation, with an empty browser cache, to the frame that has every tile. A
drag is timed from a move of the mouse to the frame that has its route.
"""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks.maps import write_map
from benchmarks.timing import duration, heading, row
from qroute import read_graph
from tests.support.browser import DESKTOP, chromium
from tests.support.processes import Cluster

AFTER_A_FRAME = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"
DRAWN = f"""async () => {{
  const count = (more) => document.querySelectorAll(`.tiles-graph canvas${{more}}`).length;
  while (!count("") || count(":not(.leaflet-tile-loaded)")) await {AFTER_A_FRAME};
  await {AFTER_A_FRAME};
  return performance.now() / 1000;
}}"""
WATCH_A_DRAG = f"""() => {{
  const line = () => document.querySelector(".line.route")?.getAttribute("d");
  const old = line();
  window.lag = new Promise((done) => addEventListener("mousemove", async ({{ timeStamp }}) => {{
    while (line() === old && performance.now() < timeStamp + 2000) await {AFTER_A_FRAME};
    done((performance.now() - timeStamp) / 1000);
  }}, {{ once: true, capture: true }}));
}}"""
WATCH_FRAMES = """() => {
  window.frameTimes = [];
  const note = (time) => { frameTimes.push(time / 1000); requestAnimationFrame(note); };
  requestAnimationFrame(note);
}"""


def run(large, _):
    rng = np.random.default_rng(large.seed)
    with tempfile.TemporaryDirectory() as folder:
        graph = read_graph(write_map(large.graph, Path(folder, "map.osm.pbf"), 0, rng))
    with Cluster() as cluster, chromium() as browser:
        cluster.worker()
        cluster.client().put_graph(graph, "city")
        assert cluster.client().prepare("city", timeout=600).prepared

        def drawn(gateway):
            page = browser.new_page(viewport=DESKTOP)
            page.goto(f"{gateway.url}/#routes?graph=city", wait_until="commit")
            seconds = page.evaluate(DRAWN)
            page.close()
            return seconds

        first, later = [], []
        for _ in range(5):
            gateway = cluster.gateway()
            first.append(drawn(gateway))
            later.append(drawn(gateway))

        heading("Work", "Median", "95th percentile", "Longest")
        _report("drawn, by a gateway that has not seen the graph", first)
        _report("drawn, after that", later)
        page = browser.new_page(viewport=DESKTOP)
        lon, lat = graph.positions[0]
        page.goto(f"{gateway.url}/#routes?graph=city&stop=geo:{lat},{lon}&stop=geo:{lat},{lon}")
        page.evaluate(DRAWN)
        _report("a dragged pin's route", _drags(page, _streets(page, graph, rng)))
        _report("a frame while panning and zooming", _frames(page))


def _report(work, seconds):
    row(work, *map(duration, np.percentile(seconds, [50, 95, 100])))


def _streets(page, graph, rng):
    """The pixels of random nodes, since a point at sea would have no route."""
    lon, lat = np.radians(graph.positions.T)
    places = np.c_[lon, -np.arcsinh(np.tan(lat))]
    places -= (places.min(axis=0) + places.max(axis=0)) / 2
    box = page.locator(".map").bounding_box()
    scale = ((np.array([box["width"], box["height"]]) - 36) / np.ptp(places, axis=0)).min()
    middle = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    pixels = middle + scale * rng.choice(places, 400)
    return pixels[np.abs(pixels[:, 1] - middle[1]) < box["height"] / 2 - 90][:100]


def _drags(page, pixels):
    page.locator(".line.route").wait_for(state="attached")
    page.locator(".pin-B.pin").hover(force=True)
    page.mouse.down()
    lags = []
    for x, y in pixels.tolist():
        page.evaluate(WATCH_A_DRAG)
        page.mouse.move(x, y - 20)  # it is held above its tip
        lags.append(page.evaluate("lag"))
    page.mouse.up()
    return lags


def _frames(page):
    page.evaluate(WATCH_FRAMES)
    for step in [-1] * 5 + [1] * 5:
        page.mouse.move(900, 300)
        page.mouse.wheel(0, 100 * step)
        page.wait_for_timeout(500)
        page.mouse.down()
        page.mouse.move(900 + 250 * step, 300 + 100 * step, steps=30)
        page.mouse.up()
    return np.diff(page.evaluate("frameTimes"))
