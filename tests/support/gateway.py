"""A client of a gateway, and a small map to send it."""

import httpx

#  d --- c      Each side is 100 long. The way by d costs more.
#  |     |
#  a --- b
PLACES = {"a": (0, 0), "b": (100, 0), "c": (100, 100), "d": (0, 100)}
EDGES = [["a", "b", 10, "ab"], ["b", "c", 10, "bc"], ["c", "d", 20, "cd"], ["d", "a", 20, "da"]]


def at(x, y):
    return {"x": x, "y": y}


SQUARE = {
    "edges": EDGES,
    "directed": False,
    "positions": [[node, at(*place)] for node, place in PLACES.items()],
}


def connect(gateway):
    return httpx.Client(base_url=gateway.url, timeout=60, trust_env=False)
