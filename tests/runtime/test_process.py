"""The worker and the embedded stack, as processes."""

import os
import re
import shutil
import signal
import subprocess
import sys

import pytest

from tests.support.oracle import EIGHT
from tests.support.processes import environment, wait_until
from tests.support.public_data import ROOT


def test_a_kernel_compiles_where_no_folder_can_be_written(tmp_path):
    shutil.copy(ROOT / "worker/qroute_worker/kernels/jit.py", tmp_path)
    (tmp_path / "one.py").write_text(
        "from jit import kernel\n@kernel\ndef double(n: int) -> int:\n    return 2 * n\n"
    )
    (tmp_path / "__pycache__").touch()  # a file in the folder's place stops even root
    nowhere = {"HOME": os.devnull, "XDG_CACHE_HOME": os.devnull, "NUMBA_CACHE_DIR": ""}
    command = [sys.executable, "-c", "import one; print(one.double(21))"]
    assert subprocess.check_output(command, cwd=tmp_path, env=environment() | nowhere) == b"42\n"


@pytest.mark.parametrize(
    "trap",
    [
        "lambda *_: 1 / 0",
        "lambda *_: setattr(leases, 'beat', lambda *_: 1 / 0)",
    ],
    ids=["work loop", "heartbeat"],
)
def test_a_worker_that_crashes_exits_with_an_error(empty_cluster, trap):
    cluster = empty_cluster()
    patch = f"import signal; from qroute.store import leases; signal.signal(signal.SIGUSR2, {trap})"
    worker = cluster.worker(patch=patch)
    assert cluster.client().solve(EIGHT, 0, 7).cost == 3
    # Inside a job, or while that is logged, the error would be the job's and not the loop's.
    [record] = cluster.raw.keys("rq:worker:*")
    wait_until(lambda: cluster.raw.hget(record, "successful_job_count") == b"1")
    worker.send_signal(signal.SIGUSR2)
    assert worker.wait() == 3
    assert "ZeroDivisionError" in worker.log


def test_embedded_works_after_a_fork_or_says_why_not():
    script = """
import os, sys
from qroute import Graph, Unavailable
from qroute_service import embedded

graph = Graph.from_edges([(0, 1, 2)])

def in_child(work):
    if pid := os.fork():
        assert os.waitpid(pid, 0)[1] == 0
        return
    try:
        print(work(), flush=True)
    except Unavailable as error:
        print(error, flush=True)
    sys.exit()  # through the end of the block

def afresh():
    with embedded() as own:
        return own.submit(graph, 1, 0).result().cost

with embedded() as client:
    in_child(lambda: client.submit(graph, 0, 1).result().cost)
    client.submit(graph, 0, 1).result()
    in_child(lambda: client.solve(graph, 1, 0).cost)
    in_child(lambda: client.submit(graph, 1, 1))
    in_child(afresh)
    print(client.submit(graph, 1, 0).result().cost)
"""
    said = subprocess.check_output([sys.executable, "-c", script], text=True)
    unstarted, quick, queued, new, parent = said.splitlines()
    assert [unstarted, quick, new, parent] == ["2.0"] * 4
    assert "fork" in queued


def test_a_worker_loads_every_kernel_before_its_first_job():
    script = (
        "from qroute_worker import Engine; from qroute_service.stack import embedded_server\n"
        "with embedded_server(Engine()):\n"
        "    from qroute_worker.kernels import jit\n"
        "    from qroute_worker.kernels.matching import candidates, viterbi\n"
        "    from qroute_worker.kernels.travel_times import kalman_filter, walks\n"
        "    print(all(kernel._loaded for kernel in jit._KERNELS))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], env=environment()) == b"True\n"


def test_the_demo_compiles_only_the_kernels_that_it_calls(tmp_path):
    script = """
import atexit
from qroute_service.cli import main
from qroute_worker.kernels import jit

def record_call(kernel, *arguments, call=jit._Kernel.__call__, **named):
    unloaded = [each for each in jit._KERNELS if each._loaded is None]
    result = call(kernel, *arguments, **named)
    called.update(each for each in unloaded if each._loaded)  # It and the kernels that it calls.
    return result

called, jit._Kernel.__call__ = set(), record_call
atexit.register(lambda: print(sum(k._loaded is not None for k in set(jit._KERNELS) - called)))
main()
"""
    commands = re.findall(r"/qroute (.*)", (ROOT / "Makefile").read_text())
    assert [command.split()[0] for command in commands] == ["train", "solve"]
    variables = environment() | {"NUMBA_CACHE_DIR": str(tmp_path)}
    for command in commands:
        arguments = [sys.executable, "-c", script, *command.split()]
        output = subprocess.check_output(arguments, cwd=ROOT, env=variables, text=True)
        unused_kernel_count = int(output.splitlines()[-1])
        assert unused_kernel_count == 0
    assert 0 < len(list(tmp_path.rglob("*.nbi"))) <= 10  # numba writes an index for each kernel
