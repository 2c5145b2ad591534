"""Users' labels as text in a picture."""

from qroute.graph.points import Waypoint
from qroute_service.point_text import spelled_stop

MAX_CHARACTERS = 24


def caption(label: Waypoint, limit: int = MAX_CHARACTERS) -> str:
    """Short, with no character that SVG forbids and no `$` that would begin a formula."""
    text = "".join(c if c.isprintable() else " " for c in spelled_stop(label))
    if len(text) > limit:
        text = text[: limit - 1] + "…"
    return text.replace("$", r"\$")
