"""How a worker stops on SIGTERM and SIGINT. None of these may log a traceback."""

import signal
import sys

import pytest

from qroute import Sampling
from tests.support.oracle import EIGHT
from tests.support.processes import QROUTE, wait_until
from tests.support.workers import start_paused_worker

each_stop_signal = pytest.mark.parametrize(
    "stop_signal", [signal.SIGTERM, signal.SIGINT], ids=lambda each: each.name
)


def get_events(worker):
    """Return the event of each log line, which is `TIME LEVEL EVENT ...`."""
    assert "Traceback" not in worker.log
    return [line.split()[2] for line in worker.log.splitlines()]


def signal_until_exit(worker, stop_signal):
    wait_until(lambda: worker.send_signal(stop_signal) or worker.poll() is not None)
    return worker.returncode


@each_stop_signal
def test_an_idle_worker_exits_cleanly(empty_cluster, stop_signal):
    cluster = empty_cluster()
    worker = cluster.worker()
    assert worker.end(stop_signal) == 0
    assert get_events(worker) == ["started", "stopped"]
    assert cluster.client().status().workers == []


def test_repeated_signals_do_not_interrupt_the_interpreters_exit(empty_cluster):
    worker = empty_cluster().worker(command=[*QROUTE, "worker"])
    assert signal_until_exit(worker, signal.SIGTERM) == 0
    assert get_events(worker) == ["started", "stopped"]


@each_stop_signal
def test_a_busy_worker_finishes_its_job_and_claims_no_other(empty_cluster, stop_signal):
    cluster = empty_cluster()
    worker, client = start_paused_worker(cluster), cluster.client()
    running_job = client.submit(EIGHT, 0, 7)
    wait_until(lambda: running_job.status() == "running")
    queued_job = client.submit(EIGHT, 1, 7)
    worker.send_signal(stop_signal)
    worker.resume_jobs()
    assert worker.wait() == 0
    assert (running_job.status(), queued_job.status()) == ("done", "queued")
    assert get_events(worker) == ["started", "route", "stopped"]
    assert client.status().workers == []


def test_two_simultaneous_signals_count_as_one(empty_cluster):
    cluster = empty_cluster()
    worker, job = start_paused_worker(cluster), cluster.client().submit(EIGHT, 0, 7)
    wait_until(lambda: job.status() == "running")
    worker.suspend()
    for each in (signal.SIGINT, signal.SIGTERM, signal.SIGCONT):
        worker.send_signal(each)
    worker.resume_jobs()
    assert (worker.wait(), job.status()) == (0, "done")


@each_stop_signal
def test_a_second_signal_requeues_the_running_job(empty_cluster, stop_signal):
    cluster = empty_cluster(lease=3600, max_attempts=1)
    worker, client = cluster.worker(), cluster.client()
    job = client.submit(EIGHT, 0, 7, method=Sampling(steps=10**10))
    wait_until(lambda: job.progress().done)
    assert signal_until_exit(worker, stop_signal) == 0
    assert get_events(worker) == ["started", "stopped"]
    assert (job.status(), client.status().workers) == ("queued", [])

    # The next worker finds the table unlocked, and the interrupted attempt not counted.
    assert cluster.raw.keys("*:lock:*") == []
    cluster.worker()
    progress = job.progress().done
    wait_until(lambda: job.progress().done not in (0, progress))
    assert job.status() == "running"


@each_stop_signal
def test_a_worker_that_is_still_loading_kernels_exits_silently(empty_cluster, stop_signal):
    # As in numba's compiler, the signal arrives in a callback, which cannot pass an exception on.
    script = (
        "import ctypes, signal; from qroute_worker.kernels import jit\n"
        f"callback = ctypes.CFUNCTYPE(None)(lambda: signal.raise_signal({int(stop_signal)}))\n"
        "jit.load_kernels = callback\n"
        "from qroute_service.cli import main; main()"
    )
    worker = empty_cluster().worker(command=[sys.executable, "-c", script, "worker"], ready=False)
    wait_until(lambda: worker.poll() is not None or worker.log)
    assert (worker.log, worker.returncode) == ("", -stop_signal)
