import re
import uuid

import pytest

from tests.support.browser import DESKTOP, chromium
from tests.support.gateway import connect

REFUSED = re.compile(r"Failed to load resource: (?:.*status of (\d+)|net::ERR_(\w+))")


@pytest.fixture(scope="module")
def browser():
    """Not for the session: no other event loop can run beside Playwright's."""
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="session")
def gateway(cluster):
    return cluster.gateway()


@pytest.fixture(scope="session")
def shared_embedded_gateway(cluster):
    return cluster.gateway(redis_url="")


@pytest.fixture
def embedded_gateway(shared_embedded_gateway):
    """A gateway without a Redis, and without graphs."""
    with connect(shared_embedded_gateway) as client:
        for graph in client.get("/v1/graphs").json()["graphs"]:
            client.delete(f"/v1/graphs/{graph['hash']}")
    return shared_embedded_gateway


@pytest.fixture
def http(gateway):
    with connect(gateway) as client:
        yield client


@pytest.fixture
def stored(cluster):
    """Puts a graph under a new name, and gives that."""

    def put(graph, name=None, **options):
        name = name or uuid.uuid4().hex[:12]
        cluster.client().put_graph(graph, name, **options)
        return name

    return put


@pytest.fixture
def visit(browser, gateway):
    """Opens a page, which may then write nothing to the console and call no other host.

    Chromium itself notes each error reply there, so a test lists those that it provokes.
    """
    contexts, faults = [], []

    def open_page(view="", *, at=gateway, refusals=(), other_host=None, **options):
        contexts.append(browser.new_context(**{"viewport": DESKTOP} | options))
        page, own = contexts[-1].new_page(), (at.url, "blob:", "data:", other_host or at.url)

        def on_console(message):
            refused = REFUSED.match(message.text)
            if not (refused and (refused[1] or refused[2]) in map(str, refusals)):
                faults.append(f"{message.text} at {message.location['url']}")

        page.on("console", on_console)
        page.on("pageerror", lambda error: faults.append(error.stack or error.message))
        page.on("request", lambda sent: sent.url.startswith(own) or faults.append(sent.url))
        page.goto(f"{at.url}/#{view}")
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []
