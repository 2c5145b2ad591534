"""What a job's text holds, now and after an upgrade."""

import json
from typing import get_args, get_type_hints

import pytest

import qroute
from qroute import Graph, InvalidGraph, JobFailed, MatrixQuery, RouteQuery, Sampling
from qroute.client.operations.queries import QueryOperations
from qroute.graph.stored import part_from_record
from qroute.queries import read_query
from qroute.store import jobs
from qroute.store.jobs import Request
from tests.support.oracle import EIGHT


def test_an_option_at_its_default_changes_nothing():
    class LaterMethod(Sampling):
        warmth: float = 0.5

    class Later(RouteQuery):
        depart: float = 1000

    plain = RouteQuery(start=0, goal=7, method=Sampling()).to_json()
    assert Later(start=0, goal=7, method=LaterMethod(), weight=None, depart=1000).to_json() == plain
    assert json.loads(Later(start=0, goal=7, depart=5).to_json())["depart"] == 5


def test_the_kind_names_the_options_in_use():
    query = MatrixQuery(starts=[0], goals=[(1, 2)], total="m", avoid_edges=[(0, "a"), 4])
    assert json.loads(query.to_json())["kind"] == "matrix+avoid_edges+total"
    assert read_query(query.to_json()) == query


@pytest.mark.parametrize(
    "text",
    [
        '{"kind": "route+depart", "start": 0, "goal": 7, "depart": 5}',
        '{"kind": "route", "start": {"address": "1 Main St"}, "goal": 7}',
        '{"kind": "route", "start": 0, "goal": 7, "method": {"name": "hierarchy"}}',
        '{"kind": "tour"}',
        '{"kind": 1}',
        "[]",
        "junk",
    ],
)
def test_a_job_that_a_worker_does_not_understand_leaves_no_lasting_error(cluster, text):
    client, query = cluster.client(), RouteQuery(start=0, goal=7)
    request = Request(query.compute_job_id(client.put_graph(EIGHT), text), EIGHT.hash, query, text)
    for _ in range(2):
        assert not cluster.store().run(jobs.submit, request, "keep").ended
        job = client.job(request.id)
        with pytest.raises(JobFailed, match="does not understand"):
            job.result()
        assert job.status() == "failed"


@pytest.mark.parametrize("later", [{"role": "timetable"}, {"unit": "s"}])
def test_a_part_from_a_newer_qroute_is_not_half_read(later):
    for part in Graph.from_edges([(0, 1)]).parts:
        with pytest.raises(InvalidGraph, match="newer qroute"):
            part_from_record(part.to_record() | later)


def test_what_a_newer_qroute_adds_to_a_manifest_is_passed_over(empty_cluster):
    cluster = empty_cluster()
    key = f"qroute:v1:{cluster.client().put_graph(EIGHT)}:graph"
    cluster.raw.hset(key, "extra", '{"prepared": true}')
    assert cluster.client().get_graph(EIGHT.hash) == EIGHT


@pytest.mark.parametrize(
    ("method", "kind"),
    [
        ("solve", "Route"),
        ("solve_many", "Batch"),
        ("train", "Train"),
        *((kind.lower(), kind) for kind in ("Nearest", "Matrix", "Within", "Alternatives")),
    ],
)
def test_a_method_types_every_field_of_its_message(method, kind):
    hints = get_type_hints(getattr(QueryOperations, method))
    [options] = get_args(hints["options"])
    of_the_record = {"edges", "with_metres", "with_snaps"}
    fields = set(getattr(qroute, f"{kind}Query").model_fields) - {"kind", *of_the_record}
    assert fields - set(hints) == set(get_type_hints(options))


@pytest.mark.parametrize("option", ["weight", "total"])
def test_a_weight_that_is_not_text_is_a_bad_request(option):
    with pytest.raises(qroute.InvalidRequest, match=option):
        MatrixQuery(starts=[0], goals=[1], **{option: "\ud800"})
