import contextlib
import functools
import os
import shutil

import pytest
from hypothesis import HealthCheck, settings

from qroute import Client
from qroute_service.stack import embedded_server
from qroute_worker import Engine
from qroute_worker.runtime.worker import load_all_kernels
from tests.support.processes import TIMEOUT_SECONDS, Cluster
from tests.support.public_data import missing

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("EXAMPLES", 60)),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

load_all_kernels()  # or compiling them would count against the first test's time

# No test may reach the Redis of whoever runs it.
for _name in [name for name in os.environ if name.startswith("QROUTE_") and "TEST" not in name]:
    del os.environ[_name]
os.environ["QROUTE_TIMEOUT"] = str(TIMEOUT_SECONDS)


@pytest.fixture(scope="session")
def redis_server():
    if not shutil.which("redis-server"):
        missing("redis-server is not installed")


@pytest.fixture
def new_cluster(redis_server):
    """Starts a Redis of this test's own, with no worker yet.

    Unless told to, its workers prepare nothing unasked, so that a large matrix is long work.
    """

    def start(*options, **settings):
        defaults = {"prepare_unasked": False, "fork_workers": True}
        return stack.enter_context(Cluster(*options, **defaults | settings))

    with contextlib.ExitStack() as stack:
        yield start


@pytest.fixture(scope="session")
def shared_redis_port(redis_server):
    with Cluster() as owner:
        yield owner.port


@pytest.fixture
def empty_cluster(new_cluster, shared_redis_port):
    """Like `new_cluster`, on a Redis that tests use one after another, and that is flushed between.

    A test calls it once, and must not stop or reconfigure that Redis, or read its `INFO`.
    """
    return functools.partial(new_cluster, shared_port=shared_redis_port)


@pytest.fixture(scope="session")
def cluster(redis_server):
    """A real Redis and a worker process, for the tests that break neither."""
    with Cluster() as shared:
        shared.worker()
        yield shared


@pytest.fixture(scope="session")
def server():
    """A real Redis with a worker; or the embedded stack, without `redis-server`."""
    if not (shutil.which("redis-server") or os.environ.get("CI")):
        with embedded_server(Engine()) as memory:
            yield memory
        return
    with Cluster() as own:
        own.worker()
        yield own.url


@pytest.fixture(scope="session", params=["queued", "in process"])
def service(server, request):
    """A client whose queries go to a worker, and one with an engine of its own."""
    with Client(server, engine=Engine() if request.param == "in process" else None) as client:
        yield client
