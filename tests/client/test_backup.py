"""Exports and backups restore the same graphs, and damaged ones restore nothing."""

import dataclasses
import math
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from qroute import (
    Conflict,
    Graph,
    InvalidGraph,
    InvalidRequest,
    Point,
    Trip,
    UnknownGraph,
    read_graph,
)
from qroute.graph.overlay.overlay import Overlay
from qroute.store.backup_file import Backup, write_backup
from qroute.store.names import Revision
from qroute_service import embedded
from tests.support.clients import both_clients, connected, named
from tests.support.public_data import ROOT

TOWN = read_graph(ROOT / "examples/town.osm")
TRIPS = [Trip(nodes=[1, 2, 3], cost=150, at="2027-01-04T08:15"), Trip(nodes=[5, 6], cost=40)] * 20
ODD_NAMES = ["City", "city", "../up", "a/b", "é" * 200, ".", "nul"]


@pytest.fixture(scope="module")
def source():
    with embedded() as client:
        client.put_graph(TOWN, "town", goal=6)
        client.learn("town", TRIPS)
        client.update("town", close=[Point(lat=52.001, lon=4.004)], reason="market")
        client.update("town", turns={(3, 2, 1): math.inf}, weights={(6, 5): math.inf})
        client.update(
            "town", add=[(6, 9, {"seconds": 1, "metres": 1})], close=[(6, 9)], reason="gate"
        )
        client.put_graph(TOWN, "town", goal=6, on_dropped=len, on_unmatched=bool)
        client.put_graph(Graph.from_edges([(1, (2, 3))], nodes=["x"]))
        for index, name in enumerate(ODD_NAMES):
            client.put_graph(Graph.from_edges([(0, 1, index)]), name)
        yield client


@pytest.fixture
def target():
    with embedded() as client:
        yield client


def describe_graphs(client):
    return [(info.name, info.hash, info.goal) for info in client.graphs()]


def test_a_restored_backup_has_the_same_hashes_closures_and_forecasts(source, target, tmp_path):
    hashes = source.backup(directory := tmp_path / "backup")
    assert len({path.name.lower() for path in directory.iterdir()}) == len(ODD_NAMES) + 2
    assert target.restore(directory) == target.restore(directory) == hashes
    assert describe_graphs(target) == describe_graphs(source)
    assert target.closures("town") == source.closures("town")
    assert target.forecast("town", TRIPS) == source.forecast("town", TRIPS)

    # The rest of the overlay shows in the next upload.
    dropped = []
    version = target.put_graph(TOWN, "town", on_dropped=dropped.extend)
    assert version == hashes["town.qroute"]
    assert [(closure.edge, closure.reasons) for closure in dropped] == [((6, 9), ["gate"])]


def test_restore_overwrites_a_changed_name_only_on_request(source, target, tmp_path):
    source.backup(tmp_path)
    target.import_graph(tmp_path / "town.qroute")
    target.update("town", close=[(2, 5)], reason="same hash, and one more reason")
    with pytest.raises(Conflict, match="'town' exists"):
        target.restore(tmp_path)
    assert len(target.graphs()) == 1
    target.restore(tmp_path, replace=True)
    assert target.closures("town") == source.closures("town")


@both_clients
def test_an_export_can_be_imported_under_another_name(flavour, source, server, tmp_path):
    version = source.export_graph("town", path := str(tmp_path / "town.qroute"))
    with connected(flavour, server) as client:
        name = named(client, Graph.from_edges([(0, 1)]))
        with pytest.raises(Conflict):
            client.import_graph(path, name, expected=version)
        assert client.import_graph(path, name=name) == client.export_graph(name, path) == version
        assert client.closures(name) == source.closures("town")


def test_a_damaged_file_is_refused_and_nothing_is_restored(source, target, tmp_path):
    source.backup(tmp_path)
    data = (path := tmp_path / "town.qroute").read_bytes()
    offsets = range(0, len(data), len(data) // 40)
    flipped = [data[:i] + bytes([data[i] ^ 1]) + data[i + 1 :] for i in offsets]
    for damaged in (*flipped, *(data[:i] for i in offsets), data[:-1], data + b"\n"):
        path.write_bytes(damaged)
        with pytest.raises(InvalidGraph, match=r"town\.qroute"):
            target.restore(tmp_path)
    assert target.graphs() == []


@pytest.mark.parametrize(
    ("part", "field", "change"),
    [
        ("closed_edges", "values", lambda _: np.array([99], np.int32)),
        ("turns", "nodes", lambda nodes: nodes + 9),
        ("turns", "costs", lambda costs: costs * np.nan),
        ("geometry", "positions", lambda positions: positions[:-1]),
        ("estimates", "hours", lambda hours: hours[:, :5]),
        ("estimates", "variances", lambda variances: variances[1:]),
    ],
)
def test_a_file_with_a_valid_checksum_and_inconsistent_arrays_is_refused(
    source, target, tmp_path, part, field, change
):
    graph = source.get_graph("town")
    old = getattr(graph, part)
    new = dataclasses.replace(old, **{field: change(getattr(old, field))})
    graph = dataclasses.replace(graph, **{part: new})
    write_backup(
        path := tmp_path / "bad", Backup("bad", Revision(graph, Overlay.from_graph(graph), None))
    )
    with pytest.raises(InvalidGraph, match="inconsistent"):
        target.import_graph(path)


def test_bad_paths_are_named_and_a_failed_export_keeps_the_earlier_file(source, tmp_path):
    (path := tmp_path / "town.qroute").write_bytes(b"earlier")
    with pytest.raises(UnknownGraph):
        source.export_graph("missing", path)
    with pytest.raises(InvalidRequest, match="No such file"):
        source.export_graph("town", tmp_path / "missing" / "town.qroute")
    with pytest.raises(InvalidRequest, match="directory with"):
        source.restore(tmp_path / "missing")
    with pytest.raises(InvalidGraph, match="No such file"):
        source.import_graph(tmp_path / "missing")
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [b"earlier"]


def test_an_export_during_updates_holds_one_version(empty_cluster, target, tmp_path):
    cluster, is_done = empty_cluster(), threading.Event()
    # With no cache, Redis drops each superseded version at once.
    writer = cluster.client(redis_cache_bytes=1)
    writer.put_graph(Graph.from_edges([(0, 1), (1, 2)]), "line")
    writer.update("line", weights={(0, 1): 0}, close=[(1, 2)], reason="0")

    def update_repeatedly():
        step = 0
        while not is_done.is_set():
            step += 1
            writer.update("line", weights={(0, 1): step}, close=[(1, 2)], reason=str(step))

    with ThreadPoolExecutor(1) as pool:
        updating = pool.submit(update_repeatedly)
        try:
            for _ in range(15):
                cluster.client().backup(tmp_path)
                target.restore(tmp_path, replace=True)
                [closure] = target.closures("line")
                assert len(closure.reasons) == target.get_graph("line").weight().values[0] + 1
        finally:
            is_done.set()
        updating.result()


def test_an_import_frees_request_ids_only_if_it_changes_the_name(target, tmp_path):
    target.put_graph(TOWN, "town")
    target.learn("town", TRIPS, request_id="monday")
    target.backup(tmp_path)
    target.restore(tmp_path)
    target.learn("town", TRIPS, request_id="monday")
    assert target.graph_info("town").trips == len(TRIPS)
    for _ in range(2):
        target.update("town", close_nodes=[4], request_id="flood")
        assert len(target.closures("town")) == 1
        target.restore(tmp_path, replace=True)
    target.put_graph(TOWN, "town", goal=1)
    with pytest.raises(Conflict):
        target.restore(tmp_path)
