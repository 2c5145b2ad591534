import uuid

from playwright.sync_api import expect

from qroute import Graph, read_graph
from tests.support.osm import node, osm_xml, way, write_pbf
from tests.support.public_data import ROOT
from tests.web.acts import (
    SQUARE,
    button,
    confirm,
    expect_error,
    expect_in_address,
    figure,
    go_to,
    upload,
)


def test_a_newcomer_starts_from_each_example(visit, embedded_gateway):
    page = visit(at=embedded_gateway)
    expect(page.get_by_text("There are none yet")).to_be_visible()
    for title, cost in (("Eight nodes", "cost 3"), ("Warehouse", "cost 50.66"), ("Town", "min")):
        button(page, title).click()
        expect(figure(page)).to_contain_text(cost)
        go_to(page, "Graphs")
    expect(page.locator(".stored tbody tr")).to_have_count(3)

    page.get_by_role("link", name="example-town").click()
    go_to(page, "Learning")
    button(page, "Learn from simulated trips").click()
    expect(page.get_by_label("Slow streets").locator("li").first).to_contain_text("Market Road")


def test_a_file_is_asked_its_weights_and_its_direction(visit, cluster):
    page, name = visit("graphs", refusals=[422]), uuid.uuid4().hex
    upload(page, f"{name}.csv", "from,to,km,minutes,cost\na,b,1,5,7\nb,c,2,6,7\n")
    button(page, "Add it").click()
    page.get_by_role("checkbox", name="km").check()
    page.get_by_role("checkbox", name="minutes").check()
    button(page, "Add it").click()
    page.get_by_role("radio", name="One way").check()
    expect(page.locator("form")).not_to_contain_text("--")
    button(page, "Add it").click()
    expect_in_address(page, f"routes?graph={name}")
    edges = [("a", "b", {"km": 1, "minutes": 5}), ("b", "c", {"km": 2, "minutes": 6})]
    assert cluster.client().get_graph(name) == Graph.from_edges(edges, directed=True)


def test_a_dropped_map_is_asked_its_profile(visit, cluster):
    page, name, path = visit("graphs"), uuid.uuid4().hex, ROOT / "examples/town.osm"
    dropped = page.evaluate_handle(
        "([text, name]) => { const d = new DataTransfer(); d.items.add(new File([text], name)); "
        "return d; }",
        [path.read_text(), f"{name}.osm"],
    )
    page.locator(".drop").dispatch_event("drop", {"dataTransfer": dropped})
    page.get_by_role("radio", name="on foot").check()
    button(page, "Add it").click()
    expect_in_address(page, name)
    assert cluster.client().get_graph(name) == read_graph(path, profile="foot")


def test_a_bad_file_gets_the_readers_words(visit):
    page = visit("graphs", refusals=[422])
    upload(page, "roads.csv", "source,target,weight\na,b,1\nb,c,\n")
    button(page, "Add it").click()
    expect_error(page, "roads.csv, line 3")
    button(page, "Cancel").click()
    expect(button(page, "Add it")).to_have_count(0)
    expect(page.locator("input[type=file]")).to_be_focused()


def test_a_graph_is_replaced_or_deleted_only_when_that_is_confirmed(visit, cluster, stored):
    page, client = visit("graphs"), cluster.client()
    name = stored(SQUARE)
    upload(page, f"{name}.csv", "source,target,type\n1,2,Undirected\n")
    for accept, nodes in ((False, 4), (True, 2)):
        with page.expect_event("dialog"):
            confirm(page, "Add it", accept=accept)
        expect(page.get_by_role("status")).to_have_count(0)
        assert client.graph_info(name).node_count == nodes

    expect(page.get_by_role("combobox", name="Start")).to_be_visible()  # it opens the new one
    page.goto(page.url.partition("#")[0] + "#graphs")
    confirm(page, f"Delete {name}", accept=False)
    assert name in [graph.name for graph in client.graphs()]
    confirm(page, f"Delete {name}")
    expect(page.get_by_role("link", name=name)).to_have_count(0)
    assert name not in [graph.name for graph in client.graphs()]


def test_no_graph_and_an_unknown_one_lead_to_the_list(visit):
    expect(visit("routes").get_by_text("No graph is open")).to_be_visible()
    page = visit("routes?graph=..", refusals=[404])
    expect_error(page, "a browser cannot ask for a graph named '..'")
    page.goto(page.url.replace("routes?graph=..", "closures?graph=atlantis"))
    expect_error(page, "no graph is named 'atlantis'")
    page.get_by_role("link", name="Choose or add a graph").click()
    expect(page.get_by_role("heading", name="Stored graphs")).to_be_visible()


def test_deleting_a_hash_warns_of_the_names_that_go_with_it(visit, cluster, stored):
    name = stored(graph := Graph.from_edges([("only", "here")]))
    cluster.client().put_graph(graph)
    page = visit("graphs")
    with page.expect_event("dialog") as asked:
        confirm(page, f"Delete {graph.hash[:12]}", accept=False)
    assert f"go with it: {name}." in asked.value.message


def test_a_map_that_may_be_truncated_is_stored_with_a_note(visit, tmp_path):
    text = osm_xml(node(1, 0, 0), node(2, 1, 0), way(10, [1, 2]))
    page = visit("graphs")
    upload(page, f"{uuid.uuid4().hex}.osm.pbf", write_pbf(tmp_path / "map.pbf", text).read_bytes())
    page.get_by_role("radio", name="A car").check()
    button(page, "Add it").click()
    expect(page.get_by_text("may be truncated")).to_be_visible()


def test_a_poll_between_press_and_release_does_not_lose_the_click(visit, stored):
    name = stored(SQUARE)
    page = visit("graphs")
    button(page, f"Delete {name}").hover()
    page.mouse.down()
    other_name = stored(SQUARE, f"~{name}")
    expect(page.locator("option", has_text=other_name)).to_be_attached()
    page.once("dialog", lambda dialog: dialog.dismiss())
    with page.expect_event("dialog"):
        page.mouse.up()
