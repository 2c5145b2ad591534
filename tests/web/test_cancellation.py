"""Cancel stops a change, or the page says that it was too late."""

import pytest
from playwright.sync_api import expect

from qroute import JobStatus
from tests.support.processes import wait_until
from tests.web.acts import SQUARE, button, go_to, stop_box, upload


def start_graph_upload(page, name):
    page.on("dialog", lambda dialog: dialog.accept())
    upload(page, f"{name}.csv", "source,target,type\n1,2,Undirected\n")
    button(page, "Add it").click()


def start_trip_upload(page, _name):
    upload(page, "monday.csv", "nodes,seconds\na b,50\n")
    button(page, "Learn from it").click()


def start_closure(page, _name):
    page.get_by_text("By its nodes").click()
    stop_box(page, "Node").fill("b")
    page.keyboard.press("Enter")
    button(page, "Choose").click()
    button(page, "Close it").click()


CHANGES = {"graphs": start_graph_upload, "learning": start_trip_upload, "closures": start_closure}


@pytest.fixture(params=CHANGES)
def held_change(request, visit, stored):
    """Start a change, and return the page, the graph's name and the change's intercepted route."""
    view, name, routes = request.param, stored(SQUARE), []
    page = visit(f"{view}?graph={name}", refusals=[409])

    def hold_first_change(route):
        if route.request.method == "GET" or routes:
            route.continue_()
        else:
            routes.append(route)

    page.route("**/v1/**", hold_first_change)
    # Playwright omits a file from an intercepted body, so keep what is needed to send it again.
    page.evaluate("""() => {
        const send = window.fetch;
        window.fetch = (path, options) => {
            if (options.body) window.resend ??= () => send(path, { ...options, signal: null });
            return send(path, options);
        };
    }""")
    CHANGES[view](page, name)
    wait_until(lambda: page.evaluate("true") and routes)  # a call into Playwright runs its handlers
    return page, name, routes[0]


def get_notifications(page):
    return page.get_by_role("region", name="Notifications")


def deliver_request(page):
    """Send the held request to the gateway, without the page's code seeing the response."""
    return page.evaluate("async () => (await window.resend()).status")


def test_cancel_aborts_the_request(held_change, cluster):
    page, name, route = held_change
    with page.expect_event("requestfailed", lambda request: request == route.request):
        button(page, "Cancel").click()
    expect(get_notifications(page)).to_contain_text("Cancelled. Nothing was changed.")
    assert cluster.client().graph_info(name).hash == SQUARE.hash


def test_cancel_after_the_commit_says_that_it_was_too_late(held_change, cluster):
    page, name, _ = held_change
    assert deliver_request(page) == 200
    button(page, "Cancel").click()
    expect(get_notifications(page)).to_contain_text("Too late to cancel")
    expect(get_notifications(page)).not_to_contain_text("Nothing was changed")
    assert cluster.client().graph_info(name).hash != SQUARE.hash


@pytest.mark.parametrize("held_change", ["closures"], indirect=True)
def test_a_cancelled_closure_is_refused_if_it_arrives_later(held_change, cluster):
    page, name, _ = held_change
    button(page, "Cancel").click()
    expect(get_notifications(page)).to_contain_text("Cancelled.")
    assert deliver_request(page) == 409
    assert cluster.client().closures(name) == []


def test_a_change_stays_visible_in_another_view(held_change, cluster):
    page, name, route = held_change
    go_to(page, "Operations")
    expect(button(get_notifications(page), "Cancel")).to_be_visible()
    route.continue_()
    expect(button(get_notifications(page), "Dismiss")).to_be_visible()
    assert cluster.client().graph_info(name).hash != SQUARE.hash
    assert "#operations" in page.url


def test_cancel_in_another_view_cancels_the_queued_job(visit, new_cluster):
    cluster = new_cluster()
    client = cluster.client()
    client.put_graph(SQUARE, "site")
    page = visit("learning?graph=site", at=cluster.gateway())
    start_trip_upload(page, "site")
    [job] = wait_until(client.jobs)
    go_to(page, "Graphs")
    button(get_notifications(page), "Cancel").click()
    expect(get_notifications(page)).to_contain_text("Cancelled.")
    wait_until(lambda: client.job(job.id).status() == JobStatus.FAILED)
    assert (client.jobs(), client.graph_info("site").trips) == ([], 0)
    page.close()
