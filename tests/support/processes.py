"""Real processes on loopback, for the tests and the benchmarks: Redis, workers and gateways."""

import collections
import contextlib
import os
import secrets
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from qroute import Client
from qroute.settings import Settings
from qroute.store.server import Server
from tests.support.forking import ForkedWorker

QROUTE = [sys.executable, "-m", "qroute_service"]
TIMEOUT_SECONDS = 60
"""For a wait that should succeed. It only ends a hang, and no test measures time with it."""
_PORTS = range(20_000, 32_000)
"""Below the ephemeral ports, which the kernel gives to any outgoing connection."""
_port_reservations = collections.deque()


def wait_until(condition, seconds=TIMEOUT_SECONDS):
    """Return the condition's value once it is true."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"{condition} was still false after {seconds} s")
        time.sleep(0.02)
    return value


def free_port():
    """Return an unused TCP port. Holding the same UDP port keeps other test processes off it."""
    while len(_port_reservations) >= 100:
        _port_reservations.popleft().close()
    while True:
        address = "127.0.0.1", secrets.choice(_PORTS)
        reservation = socket.socket(type=socket.SOCK_DGRAM)
        with contextlib.suppress(OSError):
            reservation.bind(address)
            socket.create_server(address).close()
            _port_reservations.append(reservation)
            return address[1]
        reservation.close()


def environment(**settings):
    """This process's variables, with these settings in place of its own."""
    kept = {name: text for name, text in os.environ.items() if not name.startswith("QROUTE_")}
    return kept | {f"QROUTE_{name.upper()}": str(value) for name, value in settings.items()}


def megabytes(pid, field="VmRSS"):
    """A process's memory now or, with `VmHWM`, at its peak."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) * 1024 / 1e6 for line in lines if line.startswith(field))


class _LoggedProcess:
    """A child whose output is kept in the file `_log`."""

    @property
    def log(self):
        return self._log.read_text()

    def wait_for(self, text):
        wait_until(lambda: text in self.log or self.poll() is not None, 120)
        assert text in self.log, self.log
        return self

    def end(self, how=signal.SIGKILL):
        self.send_signal(how)
        return self.wait()

    def suspend(self):
        """Send SIGSTOP, and return once the process has stopped."""
        self.send_signal(signal.SIGSTOP)
        wait_until(lambda: psutil.Process(self.pid).status() == psutil.STATUS_STOPPED)


class Process(_LoggedProcess, subprocess.Popen):
    def __init__(self, command, log, **options):
        self._log = log
        with log.open("ab") as output:
            super().__init__(
                command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, **options
            )


class _ForkedProcess(_LoggedProcess, ForkedWorker):
    pass


class Cluster:
    """One Redis, as durable as Compose ships it, and whatever is started against it.

    Leaving the block ends them all. With `shared_port`, it uses the Redis that is already there,
    and flushes it at the end. With `fork_workers`, workers start from `tests.support.forking`.
    """

    def __init__(
        self, *redis_options, password=None, shared_port=None, fork_workers=False, **settings
    ):
        # A child that is rewriting the AOF outlives a Redis that was killed.
        self._folder = tempfile.TemporaryDirectory(prefix="qroute-", ignore_cleanup_errors=True)
        self.folder, self.port = Path(self._folder.name), shared_port or free_port()
        self.url = f"redis://{f':{password}@' if password else ''}127.0.0.1:{self.port}"
        self.settings = settings
        self.raw = redis.Redis.from_url(self.url, protocol=2, retry=Retry(NoBackoff(), 1))
        self._redis_options = [*redis_options, *(["--requirepass", password] if password else [])]
        self._processes, self._clients = [], []
        self._is_shared, self._fork_workers = bool(shared_port), fork_workers
        if not self._is_shared:
            self.start_redis()

    def _get_log_path(self):
        return self.folder / f"{len(self._processes)}.log"

    def spawn(self, command, **options):
        self._processes.append(Process(command, self._get_log_path(), **options))
        return self._processes[-1]

    def start_redis(self):
        options = ["--port", str(self.port), "--bind", "127.0.0.1", "--dir", self.folder]
        options += [
            "--appendonly",
            "yes",
            "--appendfsync",
            "always",
            "--save",
            "",
            *self._redis_options,
        ]
        self.redis = self.spawn(["redis-server", *options]).wait_for("Ready to accept")

    def environment(self, **settings):
        return environment(**{"redis_url": self.url} | self.settings | settings)

    def worker(self, *, command=None, patch="", ready=True, **settings):
        """Start `command`, or else `qroute worker`, in a fork that first executes `patch`."""
        variables = self.environment(**settings)
        if not command and (patch or self._fork_workers):
            self._processes.append(worker := _ForkedProcess(patch, self._get_log_path(), variables))
        else:
            worker = self.spawn(command or [*QROUTE, "worker"], env=variables)
        return worker.wait_for("started") if ready else worker

    def stock_worker(self, *options):
        """RQ's own `SimpleWorker`, on the queue `stock`."""
        command = [Path(sys.executable).with_name("rq"), "worker", "stock", "--url", self.url]
        return self.spawn([*command, "--worker-class", "rq.SimpleWorker", *options])

    def gateway(self, *options, command=QROUTE, **settings):
        port = free_port()
        command = [*command, "serve", "--port", str(port), *options]
        gateway = self.spawn(command, env=self.environment(**settings)).wait_for("Listening")
        gateway.url = f"http://127.0.0.1:{port}"
        return gateway

    def client(self, **options):
        self._clients.append(Client(self.url, **self.settings | options))
        return self._clients[-1]

    def store(self, **settings):
        """Runs the store's own flows, as a worker does."""
        from qroute_worker.runtime.store import Store

        self._clients.append(Store(Server.at(self.url), Settings(**self.settings | settings)))
        return self._clients[-1]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for client in self._clients:
            client.close()
        for process in reversed(self._processes):
            process.end()
        if self._is_shared:
            self.raw.client_kill_filter(_type="normal", skipme=True)  # and their pending commands
            self.raw.flushall()
        self.raw.close()
        self._folder.cleanup()
