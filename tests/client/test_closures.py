"""Reasons, and what becomes of closures in a new upload."""

import contextlib
import uuid
import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qroute import (
    Client,
    Closure,
    ClosuresDropped,
    Conflict,
    Graph,
    InvalidRequest,
    NoRoute,
    UnknownGraph,
)
from tests.support import clients

ROADS = [("a", "b", 1, "ab"), ("b", "c", 1, "bc"), ("a", "c", 5, "ac")]


@pytest.fixture(scope="module")
def client(server):
    with Client(server) as opened:
        yield opened


def named(client, edges=ROADS, directed=True):
    return clients.named(client, Graph.from_edges(edges, directed=directed))


def put(client, name, edges, directed=True, **options):
    return client.put_graph(Graph.from_edges(edges, directed=directed), name, **options)


def closed(client, name):
    return {c.edge_id or c.edge or c.node: c.reasons for c in client.closures(name)}


def test_a_closure_holds_while_any_reason_does(client, server):
    name = named(client)
    first = client.update(name, close=[("a", "b")], reason="ban")
    assert client.update(name, close=["ab"], reason="roadworks") == first
    with Client(server) as other:
        assert other.closures(name) == [Closure(("a", "b"), "ab", None, ["ban", "roadworks"])]
    assert client.closures(first)[0].reasons == [""]
    for reason in ("", "unheard of"):
        with pytest.raises(InvalidRequest, match="the reasons that hold are 'ban', 'roadworks'"):
            client.update(name, reopen=[("a", "b")], reason=reason, weights={"ac": 4})
    client.update(name, reopen=[("a", "b")], reason="roadworks")
    assert client.solve(name, "a", "c").cost == 5
    client.update(name, reopen=["ab"], reason="ban")
    assert (client.solve(name, "a", "c").cost, client.closures(name)) == (2, [])
    client.update(name, reopen=["ab"], reason="ban")  # a repeat is harmless
    client.update(name, close=["bc"], reason="ban")
    with pytest.raises(
        InvalidRequest, match=r"nothing is closed at 'ab'.* holds on the edge \('b'"
    ):
        client.update(name, reopen=["ab"], reason="ban")
    with pytest.raises(InvalidRequest, match="reason"):
        client.update(name, close=["ab"], reason="two\nlines")


@given(st.data())
def test_any_sequence_of_changes_and_uploads_agrees_with_a_plain_model(client, data):
    nodes, reasons = st.sampled_from([0, 1, "x", (2, 3)]), st.sampled_from(["", "p", "q"])
    some_edges = st.lists(st.tuples(nodes, nodes), min_size=1, max_size=6, unique=True)
    edges, model, unmatched = data.draw(some_edges), set(), set()
    name, present = named(client, edges), {end for edge in edges for end in edge}
    for _ in range(data.draw(st.integers(1, 8))):
        action = data.draw(st.sampled_from(["close", "close", "reopen", "put", "reshape"]))
        if action == "put":
            edges, dropped = data.draw(some_edges), []
            present, before = {end for edge in edges for end in edge}, model | unmatched
            put(client, name, edges, on_dropped=dropped.extend)
            model = {row for row in before if row[1] in (present if row[0] else edges)}
            unmatched = before - model
            assert rows(dropped) == unmatched
        elif action == "reshape":
            old, new = data.draw(st.sampled_from(edges)), data.draw(st.tuples(nodes, nodes))
            if new not in edges:
                client.update(name, remove=[old], add=[new])
                edges, present = [*(e for e in edges if e != old), new], present | {*new}
                model = {row for row in model if row[:2] != (False, old)}
        else:
            on_node, reason = data.draw(st.booleans()), data.draw(reasons)
            item = data.draw(st.sampled_from(sorted(present, key=repr) if on_node else edges))
            row, changes = (on_node, item, reason), {action + "_nodes" * on_node: [item]}
            if action == "close":
                client.update(name, **changes, reason=reason)
                model.add(row)
            elif row in model:
                client.update(name, **changes, reason=reason)
                model, unmatched = model - {row}, unmatched - {row}
            elif row not in unmatched:
                is_mismatch = any(each[:2] == row[:2] or each[2] == reason != "" for each in model)
                with pytest.raises(InvalidRequest) if is_mismatch else contextlib.nullcontext():
                    client.update(name, **changes, reason=reason)
        assert rows(client.closures(name)) == model
        info = client.graph_info(name)
        assert info.closed_edges + info.closed_nodes == len({row[:2] for row in model})
    client.delete_graph(name)


def rows(closures):
    return {(not c.edge, c.edge or c.node, reason) for c in closures for reason in c.reasons}


def test_an_upload_keeps_the_closures_and_returns_the_names_hash(client):
    name = named(client)
    client.update(name, close=[("a", "b")], reason="flood")
    with warnings.catch_warnings(action="error"):
        version = put(client, name, [*ROADS, ("0", "a", 1)])
    route = client.solve(name, "0", "c")
    assert (route.cost, route.graph_hash) == (6, version)
    assert client.put_graph(client.get_graph(name), name) == version
    assert closed(client, name) == {"ab": ["flood"]}
    assert (
        put(client, name, ROADS, keep_closures=False) == Graph.from_edges(ROADS, directed=True).hash
    )
    assert client.closures(name) == []


def test_a_closure_by_id_follows_the_id_and_one_by_ends_the_ends(client):
    name = named(client)
    client.update(name, close=["ab", ("b", "c")], reason="works")
    put(
        client, name, [("a", "m", 1, "ab"), ("m", "b", 1, "ab"), ("a", "b", 1, 1), ("b", "c", 1, 2)]
    )
    assert [c.edge for c in client.closures(name)] == [("m", "b"), ("b", "c"), ("a", "m")]
    with pytest.warns(ClosuresDropped, match=r"\('a', 'm'\) \(id 'ab'\)") as caught:
        put(client, name, [("a", "m", 1, "new"), ("b", "c", 1, 2)])
    assert len(caught[0].message.closures) == 2
    assert caught[0].filename == __file__
    assert closed(client, name) == {2: ["works"]}
    put(client, name, [("a", "m", 1, "new"), ("x", "y", 1, "ab"), ("b", "c", 1, 2)])
    assert closed(client, name) == {"ab": ["works"], 2: ["works"]}


def test_a_parallel_edge_that_was_open_stays_open(client):
    pair = [("a", "b", 1, "ramp"), ("a", "b", 2, "lift")]
    name = named(client, pair)
    client.update(name, close=[("a", "b")])
    put(client, name, [*pair, ("a", "b", 3, "stairs")])
    assert closed(client, name).keys() == {"ramp", "lift", "stairs"}
    client.update(name, reopen=["lift", "stairs"])
    put(client, name, pair)
    assert closed(client, name) == {"ramp": [""]}


def test_an_undirected_closure_closes_both_ways_of_a_directed_upload(client):
    name = named(client, [(1, 2)], directed=False)
    client.update(name, close=[(2, 1)])
    put(client, name, [(1, 2), (2, 1)])
    assert closed(client, name).keys() == {(1, 2), (2, 1)}
    put(client, name, [(2, 1)], directed=False)
    assert closed(client, name) == {(1, 2): [""]}


def test_what_an_upload_closes_itself_is_for_the_next_upload_to_say(client):
    def nightly(is_closed):
        ends = np.array([0]), np.array([1])
        return Graph.from_indices(["a", "b"], *ends, directed=True, closed=np.array([is_closed]))

    name = uuid.uuid4().hex
    client.put_graph(nightly(False), name)
    client.update(name, close=[("a", "b")], reason="works")
    client.put_graph(nightly(True), name)
    client.update(name, reopen=[("a", "b")], reason="works")
    with pytest.raises(NoRoute):
        client.solve(name, "a", "b")
    client.put_graph(nightly(False), name)
    assert client.solve(name, "a", "b").cost == 1


def test_a_version_that_was_downloaded_brings_no_closures_of_its_own(client):
    name = named(client)
    earlier = client.get_graph(client.update(name, close=["ab"], reason="ban"))
    client.update(name, weights={"bc": 9})
    client.put_graph(earlier, name)
    assert closed(client, name) == {"ab": ["ban"]}
    client.put_graph(earlier, name, keep_closures=False)
    put(client, name, ROADS)
    assert closed(client, name) == {"ab": [""]}


def test_an_upload_or_a_deletion_can_expect_a_version(client):
    name = named(client)
    old = client.graph_info(name).hash
    new = client.update(name, weights={"ab": 3})
    for stale in (
        lambda: put(client, name, ROADS, expected=old),
        lambda: put(client, name + " too", ROADS, expected=old),
        lambda: client.delete_graph(name, expected=old),
    ):
        with pytest.raises(Conflict):
            stale()
    assert put(client, name, ROADS, expected=[old, new]) == old
    client.delete_graph(name, expected=old)
    with pytest.raises(UnknownGraph):
        client.closures(name)


def test_a_deleted_name_leaves_no_reasons_behind(empty_cluster):
    cluster = empty_cluster()
    client = cluster.client()
    name = named(client)
    client.update(name, close=["ab"], reason="works")
    client.delete_graph(name)
    assert client.status().stored_bytes["held"] == 0
    put(client, name, ROADS)
    assert client.closures(name) == []
