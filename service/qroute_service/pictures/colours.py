"""The colours that every picture of routes shares."""

ROUTE, CLOSED = "#e6194b", "#ff8c00"
_ALTERNATIVES = ("#2b6cd4", "#12a07c", "#8e44c9", "#a9781c", "#19a8c9")


def route_colour(rank: int) -> str:
    """The best route has rank 0."""
    return _ALTERNATIVES[(rank - 1) % len(_ALTERNATIVES)] if rank else ROUTE
