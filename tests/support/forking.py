"""Runs `qroute worker` in a fork of a server process that has already loaded the kernels.

A new interpreter needs over a second to load them, and the tests start hundreds of workers.
"""

import contextlib
import multiprocessing
import os
import signal
import subprocess
import sys

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["tests.support.preloading"])


def _run_worker(patch, log_path, environment):
    from qroute_service.cli import main

    with log_path.open("ab") as log:
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv = ["qroute", "worker"]
    exec(patch, {})
    main()


class ForkedWorker:
    """A worker process with the interface of `Popen`. It first executes the source `patch`."""

    def __init__(self, patch, log_path, environment):
        self._log = log_path
        log_path.touch()
        self._process = _CONTEXT.Process(target=_run_worker, args=(patch, log_path, environment))
        self._process.start()
        self.pid, self.returncode = self._process.pid, None

    def poll(self):
        with contextlib.suppress(subprocess.TimeoutExpired):
            return self.wait(0)
        return None

    def wait(self, timeout=None):
        if self.returncode is None:
            self._process.join(timeout)
            if self._process.exitcode is None:
                raise subprocess.TimeoutExpired("qroute worker", timeout)
            self.returncode = self._process.exitcode
            self._process.close()
        return self.returncode

    def send_signal(self, signal_number):
        if self.poll() is None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, signal_number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)
