"""Every field of every query takes part in its cache key and its job id."""

import pytest

from qroute import Point, Sampling, Trip
from qroute.queries import KINDS

POINTS = [Point(x=0, y=0), Point(x=1, y=0)]
VALUES = {
    "start": (0, 1),
    "goal": (0, 1),
    "starts": ([0], [1]),
    "goals": ([0], [1]),
    "via": ([0], [1]),
    "pairs": ([(0, 1)], [(1, 0)]),
    "points": (POINTS, POINTS[::-1]),
    "trips": ([Trip(nodes=[0, 1], cost=1)], [Trip(nodes=[0, 1], cost=2)]),
    "method": (Sampling(seed=1), Sampling(seed=2)),
    "avoid_nodes": ([0], [1]),
    "avoid_edges": ([(0, 1)], [(1, 0)]),
}
"""Two values for each field that takes no plain boolean, number or text."""
QUERY_TYPES = [kind.query for kind in KINDS.values() if kind.query.__module__.startswith("qroute")]


def get_two_values(query_type, field_name):
    if field_name in VALUES:
        return VALUES[field_name]
    annotation = str(query_type.model_fields[field_name].annotation)
    by_type = {"bool": (False, True), "float": (0.25, 0.5), "int": (1, 2), "": "ab"}
    return next(values for name, values in by_type.items() if name in annotation)


def get_identities(query):
    return query.get_cache_key(), query.compute_job_id("0" * 64, query.to_json())


@pytest.mark.parametrize("query_type", QUERY_TYPES)
def test_changing_any_field_changes_cache_key_and_job_id(query_type):
    names = [name for name in query_type.model_fields if name != "kind"]
    values = {name: get_two_values(query_type, name) for name in names}
    first = {name: pair[0] for name, pair in values.items()}
    cache_key, job_id = get_identities(query_type(**first))
    assert get_identities(query_type(**first)) == (cache_key, job_id)
    for name, (_, second) in values.items():
        changed_key, changed_id = get_identities(query_type(**first | {name: second}))
        assert (changed_key != cache_key, changed_id != job_id) == (True, True), name
