from qroute import Graph
from tests.cli.test_commands import EXAMPLE, as_json, run


def test_backup_and_restore_move_graphs_to_another_redis(new_cluster, tmp_path, monkeypatch):
    source, target = new_cluster(), new_cluster()
    monkeypatch.setenv("QROUTE_REDIS_URL", source.url)
    run("graphs", "put", EXAMPLE, "--name", "city", "--goal", 7)
    run("update", "city", "--close", 2, 7, "--reason", "works")
    source.client().put_graph(Graph.from_edges([(0, 1)]), "old")
    run("backup", tmp_path)
    source.client().delete_graph("old")
    assert "old.qroute is of no stored graph" in run("backup", tmp_path).stderr
    (tmp_path / "old.qroute").unlink()
    expected = as_json("graphs", "list"), as_json("closures", "city")

    monkeypatch.setenv("QROUTE_REDIS_URL", target.url)
    assert as_json("restore", tmp_path) == {
        "files": {"city.qroute": expected[0]["graphs"][0]["hash"]}
    }
    run("update", "city", "--close", 4, 7)
    assert "--replace" in run("restore", tmp_path, code=2).stderr
    run("restore", tmp_path, "--replace")
    assert (as_json("graphs", "list"), as_json("closures", "city")) == expected
    refusal = run("update", "city", "--reopen", 2, 7, code=2).stderr
    assert "the reasons that hold are 'works'" in refusal
