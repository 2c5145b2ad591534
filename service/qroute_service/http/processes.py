"""Several processes behind one port. The parent accepts connections, and deals them out in turn.

If they shared the listener, the first to wake would take a whole burst of connections; and under
`SO_REUSEPORT`, another program could join the port unnoticed.

Each child has a *channel* to the parent. It sends one byte when it is ready, and then receives
connections. When either end closes, for whatever cause, the other knows that it is over.
"""

import contextlib
import logging
import multiprocessing
import os
import select
import signal
import socket
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing.process import BaseProcess
from typing import cast

from qroute import Unavailable
from qroute_worker.runtime import logs

TICK_SECONDS = 0.1
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def report_ready(channel: socket.socket) -> None:
    with contextlib.suppress(ConnectionError):  # `receive` will tell that the parent has gone
        channel.send(b".")


def receive(channel: socket.socket) -> list[socket.socket] | None:
    """What the parent has dealt to this child, or None once it has stopped or died."""
    try:
        mark, descriptors, _, _ = socket.recv_fds(channel, 1, 1)
    except ConnectionError:
        return None
    for descriptor in descriptors:
        os.set_inheritable(descriptor, False)
    return [socket.socket(fileno=descriptor) for descriptor in descriptors] if mark else None


@dataclass(eq=False)
class _Child:
    process: BaseProcess
    channel: socket.socket
    is_ready: bool = False

    def fileno(self) -> int:
        return self.channel.fileno()


class Supervisor:
    """Keeps children that each run `serve` on a channel. It forks, so it must start no thread."""

    def __init__(self, listener: socket.socket, serve: Callable[[socket.socket], None]) -> None:
        self._listener, self._serve = listener, serve
        self._children: deque[_Child] = deque()
        self._accepted: socket.socket | None = None
        self._stop_signal: int | None = None

    def run(self, count: int, on_ready: Callable[[], None]) -> None:
        """Serve until SIGTERM or SIGINT, and then wait for the children to drain.

        Raises:
            Unavailable: A child ended before it was ready, so another would too.
        """
        handlers = {number: signal.signal(number, self._on_signal) for number in _STOP_SIGNALS}
        self._listener.setblocking(False)
        try:
            for _ in range(count):
                self._start_child()
            while not (self._stop_signal or all(child.is_ready for child in self._children)):
                self._step()
            if not self._stop_signal:
                on_ready()
            while not self._stop_signal:
                self._step()
        finally:
            self._close_sockets()
            for process in multiprocessing.active_children():
                process.join()
            for number, handler in handlers.items():
                signal.signal(number, handler)
        signal.raise_signal(self._stop_signal)  # to end as a lone process does

    def _on_signal(self, number: int, _: object) -> None:
        if self._stop_signal and number == signal.SIGINT:  # a second one cuts the draining short
            for process in multiprocessing.active_children():
                os.kill(cast(int, process.pid), number)
        self._stop_signal = number

    def _step(self) -> None:
        """While no child has room for a connection, the next wait in the listener's backlog."""
        sources: list[_Child | socket.socket] = [*self._children]
        takers = [child for child in self._children if child.is_ready and self._accepted]
        if not self._accepted:
            sources.append(self._listener)
        heard, _, _ = select.select(sources, takers, [], TICK_SECONDS)
        if not heard:
            multiprocessing.active_children()  # reaps any that was replaced while it drained
        for source in heard:
            if isinstance(source, _Child):
                self._hear(source)
            else:
                with contextlib.suppress(BlockingIOError, ConnectionError):
                    self._accepted, _ = self._listener.accept()
        if self._accepted and self._deal(self._accepted):
            self._accepted.close()
            self._accepted = None

    def _deal(self, connection: socket.socket) -> bool:
        for _ in range(len(self._children)):
            self._children.rotate()
            if (child := self._children[0]).is_ready:
                with contextlib.suppress(OSError):  # its channel is full, or it has just ended
                    socket.send_fds(child.channel, [b"."], [connection.fileno()])
                    return True
        return False

    def _hear(self, child: _Child) -> None:
        with contextlib.suppress(ConnectionError):
            if child.channel.recv(1):
                child.is_ready = True
                return
        self._children.remove(child)
        child.channel.close()
        child.process.join(TICK_SECONDS)  # one that is draining has no exit code yet
        if self._stop_signal:
            return
        pid, code = child.process.pid, child.process.exitcode
        if not child.is_ready:
            raise Unavailable(f"gateway process {pid} ended as it started; the log has any cause")
        logs.event("process replaced", logging.WARNING, pid=pid, exit_code=code)
        self._start_child()

    def _start_child(self) -> None:
        ours, theirs = socket.socketpair()
        ours.setblocking(False)
        process = multiprocessing.get_context("fork").Process(target=self._as_child, args=[theirs])
        self._children.append(_Child(process, ours))
        with theirs:
            process.start()

    def _as_child(self, channel: socket.socket) -> None:
        for number in _STOP_SIGNALS:
            signal.signal(number, signal.SIG_DFL)
        self._close_sockets()  # these copies would hold the port, and hide the parent's death
        self._serve(channel)

    def _close_sockets(self) -> None:
        self._listener.close()
        if self._accepted:
            self._accepted.close()
        for child in self._children:
            child.channel.close()
