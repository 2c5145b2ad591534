"""Pictures of routes, trainings and errors, as matplotlib figures."""

from pathlib import Path

from matplotlib.figure import Figure

from qroute import InvalidRequest
from qroute.errors import quoted
from qroute_service.pictures.errors import draw_errors
from qroute_service.pictures.maps import draw_map, is_street_map
from qroute_service.pictures.routes import draw_routes
from qroute_service.pictures.training import draw_training

__all__ = ["draw_errors", "draw_map", "draw_routes", "draw_training", "is_street_map", "save"]


def save(figure: Figure, path: Path | str) -> None:
    """Write a figure in the format of the path's suffix."""
    try:
        figure.savefig(path, dpi=150, bbox_inches="tight")
    except OSError as error:
        raise InvalidRequest(f"cannot write {quoted(str(path))}: {error.strerror}") from None
