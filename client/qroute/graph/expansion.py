"""Limits the intermediate arrays that hubs and parallel edges would make quadratic in size."""

from qroute.errors import LimitExceeded

MIN_LIMIT = 1_000_000
MAX_FACTOR = 16


def get_expansion_limit(input_count: int) -> int:
    """Return how many items may be derived from `input_count` items."""
    return max(MIN_LIMIT, MAX_FACTOR * input_count)


def check_expansion_limit(count: int, limit: int, description: str, remedy: str) -> None:
    """Raise `LimitExceeded` if `count` items of `description` exceed `limit`."""
    if count > limit:
        raise LimitExceeded(f"{count:,} {description} is past the limit of {limit:,}; {remedy}")
