import pytest
from playwright.sync_api import expect

from qroute import JobCancelled, Sampling
from tests.web.acts import SQUARE, button, confirm, expect_colour, figure, go_to, node_at


def section(page, title):
    return page.locator("section", has=page.get_by_role("heading", name=title, exact=True))


def test_an_operator_sees_the_service_through_its_troubles(visit, new_cluster):
    cluster = new_cluster()
    gateway, client = cluster.gateway(), cluster.client(caller="<b>nightly</b>")
    client.put_graph(SQUARE, "site")
    connection_errors = ["CONNECTION_REFUSED", "CONNECTION_RESET", "CONNECTION_CLOSED"]
    refusals = [503, *connection_errors, "EMPTY_RESPONSE", "CONTENT_LENGTH_MISMATCH"]
    page = visit("learning?graph=site&lesson=classic&stop=a&stop=c", at=gateway, refusals=refusals)
    banner = page.locator("#banner")
    expect(banner).to_contain_text("No worker is running")
    expect(page.get_by_text("Waiting for a worker")).to_be_visible()
    worker = cluster.worker()
    expect(page.get_by_role("table", name="Q", exact=True)).to_be_visible()
    expect(banner).to_be_empty()

    endless = [Sampling(steps=10**10, seed=seed) for seed in range(3)]
    jobs = [client.submit("site", "a", "c", method=method) for method in endless]
    go_to(page, "Operations")
    expect(section(page, "Workers")).to_contain_text("Busy")
    expect(section(page, "Cache")).to_contain_text("of 512 MB")
    expect(section(page, "Queue by caller").locator("tbody td")).to_contain_text(
        ["<b>nightly</b>", "1", "2"]
    )
    running = section(page, "Jobs").locator("tr", has_text="%, running")
    expect(running).to_contain_text(jobs[0].id[-8:])
    page.once("dialog", lambda dialog: dialog.accept())
    button(running, "Cancel").click()
    with pytest.raises(JobCancelled):
        jobs[0].result()
    confirm(page, "Cancel all the work of")
    expect(section(page, "Jobs")).to_contain_text("No job is running or queued")
    expect(section(page, "Failed jobs").locator("tr", has_text="Cancelled")).to_have_count(3)
    expect(section(page, "Failed jobs")).not_to_contain_text("100%")

    worker.end()
    limited_worker = cluster.worker(job_time_limit=0.2)
    client.submit("site", "a", "c", method=endless[0])
    expect(section(page, "Failed jobs")).to_contain_text("QROUTE_JOB_TIME_LIMIT")
    limited_worker.end()  # no other job may run under that limit
    cluster.worker()

    go_to(page, "Routes")
    expect(figure(page)).to_have_text("cost 20")
    # The tiles must have arrived before the outage.
    expect_colour(page, 0.7 * node_at(page, "a") + 0.3 * node_at(page, "d"), "street-0")
    cluster.redis.end()
    expect(banner).to_contain_text("Redis")
    expect(page.locator(".health")).to_have_text("Offline")
    expect_colour(page, 0.7 * node_at(page, "a") + 0.3 * node_at(page, "d"), "street-0")
    cluster.start_redis()
    client.update("site", close=[("a", "b")])
    expect(figure(page)).to_have_text("cost 40")
    expect(banner).not_to_contain_text("Redis")
    gateway.end()
    expect(banner).to_contain_text("the gateway does not answer")
