"""What a user does on the page, and what they see there."""

import io

import numpy as np
from matplotlib.image import imread
from playwright.sync_api import expect

from qroute import Graph, Point
from tests.support.gateway import EDGES, PLACES
from tests.support.processes import wait_until

SQUARE = Graph.from_edges(EDGES, positions={n: Point(x=x, y=y) for n, (x, y) in PLACES.items()})


def button(page, name):
    return page.get_by_role("button", name=name)


def stop_box(page, title):
    return page.get_by_role("combobox", name=title, exact=True)


def choose(page, title, text):
    stop_box(page, title).fill(text)
    page.keyboard.press("Enter")


def go_to(page, view):
    page.get_by_role("navigation").get_by_role("link", name=view).click()


def confirm(page, name, *, accept=True):
    page.once("dialog", lambda dialog: dialog.accept() if accept else dialog.dismiss())
    button(page, name).click()


def upload(page, name, text):
    data = text if isinstance(text, bytes) else text.encode()
    file = {"name": name, "mimeType": "application/octet-stream", "buffer": data}
    page.locator("input[type=file]").set_input_files(file)


def figure(page):
    return page.locator(".headline .figure")


def get_closure_rows(page):
    return page.get_by_role("list", name="Closures").locator("li")


def expect_nodes(page, *nodes):
    expect(page.get_by_role("list", name="Nodes").locator("li")).to_have_text(list(map(str, nodes)))


def expect_error(page, words):
    expect(page.locator("main [role=alert]").filter(has_text=words)).to_be_visible()


def expect_in_address(page, text):
    page.wait_for_url(lambda url: text in url)


def middle(locator):
    box = wait_until(locator.bounding_box)  # None while the element is being redrawn
    return np.array([box["x"] + box["width"] / 2, box["y"] + box["height"] / 2])


def node_at(page, label):
    """The pixel of a node that is drawn as a dot."""
    return middle(page.locator(".node").filter(has=page.get_by_text(str(label), exact=True)))


def colour_at(page, pixel):
    x, y = map(round, pixel)
    shot = page.screenshot(clip={"x": x, "y": y, "width": 1, "height": 1})
    return "#" + "".join(f"{round(255 * part):02x}" for part in imread(io.BytesIO(shot))[0, 0, :3])


def expect_colour(page, pixel, name):
    """That of the theme which has this name."""
    script = "name => getComputedStyle(document.body).getPropertyValue(`--${name}`)"
    wait_until(lambda: colour_at(page, pixel) == page.evaluate(script, name))
