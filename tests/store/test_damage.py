"""Readers delete only what is damaged, and damage is never passed over in silence."""

import pytest
import redis

from qroute import Client, Graph, InvalidGraph, UnknownGraph
from qroute.graph.overlay.entries import Entries
from qroute.store.server import Server
from tests.support import shapes


def corrupt_values(cluster, text):
    for key in cluster.raw.scan_iter("*:part"):
        if text in (chunk := cluster.raw.hget(key, "0")):
            cluster.raw.hset(key, "0", chunk.replace(text, text.upper()))


def test_a_slow_download_does_not_delete_a_newer_upload(empty_cluster):
    cluster, graph = empty_cluster(), shapes.chain(150_000)
    writer, steps = cluster.client(), ["delete", "put"]
    writer.put_graph(graph, "roads")

    class Interrupted(redis.Connection):
        """Deletes the graph before the second chunk is read, and puts it again after."""

        def send_command(self, *arguments, **options):
            if steps == ["put"]:
                steps.clear()
                writer.put_graph(graph, "roads")
            elif steps and arguments[0] == "HGET" and arguments[1].endswith(":part"):
                steps.remove("delete")
                writer.delete_graph("roads")
            super().send_command(*arguments, **options)

    with Client(Server(lambda: Interrupted("127.0.0.1", cluster.port, protocol=2), None)) as reader:
        assert reader.get_graph("roads") == graph
    assert not steps
    assert cluster.client().get_graph("roads") == graph


def test_damaged_reasons_are_an_error_until_they_are_restored_or_dropped(empty_cluster, tmp_path):
    cluster, graph = empty_cluster(), Graph.from_edges([("a", "b")])
    cluster.client().put_graph(graph, "site")
    cluster.client().put_graph(graph, "intact")
    cluster.client().update("site", close=[("a", "b")], reason="roadworks")
    cluster.client().export_graph("site", path := tmp_path / "earlier")
    corrupt_values(cluster, b"roadworks")
    for call in (
        lambda client: client.update("site", reopen=[("a", "b")], reason="roadworks"),
        lambda client: client.closures("site"),
        lambda client: client.put_graph(graph, "site"),
        lambda client: client.backup(tmp_path),
    ):
        with pytest.raises(UnknownGraph, match=r"'site' (are|is) damaged"):
            call(cluster.client())
    assert (tmp_path / "intact.qroute").exists()

    cluster.client().import_graph(path)
    assert cluster.client().closures("site")[0].reasons == ["roadworks"]
    corrupt_values(cluster, b"roadworks")
    assert cluster.client().put_graph(graph, "site", keep_closures=False) == graph.hash


def test_an_overlay_from_a_newer_qroute_is_not_half_read(empty_cluster, monkeypatch):
    cluster, to_record = empty_cluster(), Entries.to_record
    with monkeypatch.context() as patch:
        patch.setattr(Entries, "to_record", lambda self: to_record(self) | {"schedule": []})
        cluster.client().put_graph(Graph.from_edges([(0, 1)]), "site")
    with pytest.raises(InvalidGraph, match="newer qroute"):
        cluster.client().update("site", close=[(0, 1)])
