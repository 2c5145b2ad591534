"""A trip file counts once for a name, through HTTP and the command line alike."""

import json
import subprocess

import pytest

from qroute import Graph
from tests.support.processes import QROUTE

MONDAY, TUESDAY = "nodes,seconds\na b,25\nb q,3\n", "nodes,seconds\nb c,12\nc d,30\n"


@pytest.fixture
def upload(http, square):
    """Return a function that uploads a file, and returns `already_learned` and the trip count."""

    def post(text, **fields):
        response = http.post(f"/v1/trips/{square}", files={"file": ("a.csv", text)}, data=fields)
        report = response.raise_for_status().json()
        return report["already_learned"], http.get(f"/v1/graphs/{square}").json()["trips"]

    return post


def test_http_and_the_command_line_share_request_ids(upload, square, cluster, tmp_path):
    assert upload(MONDAY) == (0, 1)
    paths = [tmp_path / "monday.csv", tmp_path / "tuesday.csv"]
    for path, text in zip(paths, (MONDAY, TUESDAY), strict=True):
        path.write_text(text)
    command = [*QROUTE, "learn", square, *paths, "--json"]
    report = json.loads(subprocess.check_output(command, env=cluster.environment()))
    assert report["already_learned"] == 1
    assert upload(TUESDAY) == (2, 3)


def test_other_options_or_an_explicit_request_id_count_again(upload):
    assert upload(TUESDAY) == (0, 2)
    assert upload(TUESDAY, timezone="Europe/Lisbon") == (0, 4)
    assert upload(TUESDAY, request_id="again") == (0, 6)


def test_a_file_stays_learned_when_it_parses_differently(upload, square, cluster):
    """The text `1` is an integer label in the first graph, and a string label in the second."""
    for edges, expected in ([(1, 2, 5)], 0), ([("1", "2", 5)], 1):
        cluster.client().put_graph(Graph.from_edges(edges), square, on_unmatched=bool)
        assert upload("nodes,seconds\n1 2,9\n")[0] == expected


def test_a_file_stays_learned_when_the_graph_accepts_more_of_it(upload, square, cluster):
    assert upload(MONDAY) == (0, 1)
    cluster.client().update(square, add=[("b", "q", 1, "bq")])
    assert upload(MONDAY) == (1, 1)


def test_a_file_without_a_valid_trip_is_not_marked_as_learned(upload, square, cluster):
    assert upload("nodes,seconds\nx y,3\n") == (0, 0)
    cluster.client().put_graph(Graph.from_edges([("x", "y", 1)]), square)
    assert upload("nodes,seconds\nx y,3\n") == (0, 1)


def test_a_file_is_learned_again_after_forget(upload, square, cluster):
    assert upload(TUESDAY) == (0, 2)
    cluster.client().update(square, forget=True)
    assert upload(TUESDAY) == (0, 2)
