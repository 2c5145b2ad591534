"""Workers whose timing a test controls, so that no assertion depends on the machine's speed."""

import tempfile
from pathlib import Path

import psutil
import rq

from tests.support.processes import wait_until

_PAUSE_JOBS = """
import os, time
from qroute_worker.runtime import running

def answer_when_resumed(engine, attempt, request, answer=running.answer):
    while not os.path.exists({flag_path!r}):
        time.sleep(0.01)
    return answer(engine, attempt, request)

running.answer = answer_when_resumed
"""
_SUSPEND_ORDERING = """
import os, runpy, signal

def suspend_if_requested(_):
    for name in os.listdir({token_directory!r})[:1]:
        os.unlink(os.path.join({token_directory!r}, name))
        signal.raise_signal(signal.SIGSTOP)

os.nice = suspend_if_requested
runpy.run_path({metis_path!r}, run_name="__main__")
"""


def start_paused_worker(cluster, **settings):
    """Start a worker that claims a job, but executes none until its `resume_jobs()` is called."""
    flag_path = Path(tempfile.mkdtemp(dir=cluster.folder), "resumed")
    worker = cluster.worker(patch=_PAUSE_JOBS.format(flag_path=str(flag_path)), **settings)
    worker.resume_jobs = flag_path.touch
    return worker


def start_worker_with_clock(cluster, seconds_expression, **settings):
    """Start a worker that takes an attempt's run time from an expression in `attempt`."""
    patch = (
        "from qroute_worker.runtime.attempt import Attempt\n"
        f"Attempt.seconds = property(lambda attempt: {seconds_expression})"
    )
    return cluster.worker(patch=patch, **settings)


def start_worker_with_suspended_ordering(cluster, count=1):
    """Start a worker whose first `count` METIS processes each stop until they get SIGCONT."""
    from qroute_worker.kernels.cch import metis

    token_directory = tempfile.mkdtemp(dir=cluster.folder)
    for index in range(count):
        Path(token_directory, str(index)).touch()
    script = Path(f"{token_directory}.py")
    script.write_text(
        _SUSPEND_ORDERING.format(token_directory=token_directory, metis_path=metis.__file__)
    )
    patch = f"from qroute_worker.kernels.cch import metis; metis.__file__ = {str(script)!r}"
    return cluster.worker(patch=patch)


def wait_for_suspended_child(process):
    """Return the child of `process` that is stopped, once there is one."""

    def find_suspended_child():
        for child in psutil.Process(process.pid).children():
            try:
                if child.status() == psutil.STATUS_STOPPED:
                    return child
            except psutil.NoSuchProcess:
                continue
        return None

    return wait_until(find_suspended_child)


def get_lease_deadline(cluster):
    """Return when the only running job's lease expires, in seconds on Redis's clock."""
    [(_, deadline_ms)] = cluster.raw.zrange("qroute:v1:leases", 0, -1, withscores=True)
    return deadline_ms / 1000


class UnsubscribedWorker(rq.Worker):
    """RQ's stock worker without its pub/sub thread, which can delay the exit by 60 seconds."""

    def subscribe(self):
        pass
