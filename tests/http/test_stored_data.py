"""Exports, backups, unmatched overlay entries and deletions over HTTP."""

import io
import tarfile
import uuid

import pytest

from tests.support.gateway import SQUARE, connect
from tests.support.processes import wait_until


def list_closures(http, name):
    return http.get(f"/v1/closures/{name}").json()["closures"]


def test_an_export_is_imported_with_its_reasons(http, square):
    version = http.patch(f"/v1/graphs/{square}", json={"close": ["ab"], "reason": "works"}).json()
    export = http.get(f"/v1/export/{square}")
    assert export.headers["content-disposition"] == f'attachment; filename="{square}.qroute"'
    name = uuid.uuid4().hex
    damaged = http.post(f"/v1/import?name={name}", content=export.content[:-1])
    assert (damaged.status_code, damaged.json()["code"]) == (422, "invalid_graph")
    assert http.get(f"/v1/export/{name}").status_code == 404
    assert http.post(f"/v1/import?name={name}", content=export.content).json() == version
    assert list_closures(http, name)[0]["reasons"] == ["works"]


def test_a_backup_archive_is_restored_whole_or_not_at_all(new_cluster):
    names = ["first", 'a "b"/c']
    with connect(new_cluster().gateway()) as http:
        for name in names:
            http.post("/v1/graphs", json=SQUARE | {"name": name}).raise_for_status()
        http.patch("/v1/graphs/first", json={"close": ["ab"], "reason": "works"})
        graphs, archive = http.get("/v1/graphs").json(), http.get("/v1/backup").content
        http.patch("/v1/graphs/first", json={"close": ["bc"]})
        assert http.post("/v1/restore", content=archive).status_code == 409
        http.post("/v1/restore?replace=true", content=archive).raise_for_status()
        assert http.get("/v1/graphs").json() == graphs

        for name in names:
            http.delete(f"/v1/graphs/{name}").raise_for_status()
        with tarfile.open(fileobj=io.BytesIO(archive)) as opened:
            last = opened.getmembers()[-1]
        for size in (0, last.offset, last.offset + 100, last.offset_data + 100):
            assert http.post("/v1/restore", content=archive[:size]).status_code == 422
        assert http.get("/v1/graphs").json() == {"graphs": []}
        assert len(http.post("/v1/restore", content=archive).json()["files"]) == 2
        assert http.get("/v1/graphs").json() == graphs
        assert list_closures(http, "first")[0]["reasons"] == ["works"]


def test_an_upload_reports_what_it_cannot_apply(http, square):
    changes = {"close": ["ab"], "turns": [["a", "b", "c", 5]], "weights": [["cd", "Infinity"]]}
    http.patch(f"/v1/graphs/{square}", json=changes).raise_for_status()
    other = {"edges": [["x", "y"]], "directed": False, "name": square}
    document = http.post("/v1/graphs", json=other).json()
    assert [closure["edge_id"] for closure in document["dropped"]] == ["ab"]
    assert document["unmatched"] == {
        "turn_rules": [["a", "b", "c"]],
        "infinite_weights": [["c", "d", "weight"]],
        "weight_names": [],
        "learned_edge_count": 0,
    }


@pytest.mark.parametrize("path", ["graphs", "map/outline", "closures", "export"])
def test_a_graph_that_another_client_deletes_is_no_longer_served(cluster, http, path):
    body = {"edges": [["a", "b"], ["b", uuid.uuid4().hex]], "directed": False}
    graph_hash = http.post("/v1/graphs", json=body).json()["hash"]

    def get_statuses():
        route = http.post("/v1/routes", json={"graph": graph_hash, "start": "a", "goal": "b"})
        return {route.status_code, http.get(f"/v1/{path}/{graph_hash}").status_code}

    assert get_statuses() == {200}
    cluster.client().delete_graph(graph_hash)
    assert wait_until(lambda: get_statuses() == {404})
