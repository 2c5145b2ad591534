"""The two drivers of flows: one blocks its thread, the other awaits.

Both use redis-py's connections directly. Its client gives every command one fixed timeout, and
here each gets the time that its call has left.
"""

import asyncio
import contextlib
import os
import queue
import socket
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import redis

from qroute.store.mailbox import Mailbox
from qroute.store.namespace import Namespace
from qroute.store.server import Server
from qroute.store.session import Flow, is_outage

ENGINE_THREADS = 2 * (os.cpu_count() or 1)


class BlockingLink:
    """Runs flows in the calling thread. Threads share a bounded set of connections."""

    def __init__(self, server: Server, namespace: Namespace) -> None:
        self._server = server
        self._mailbox = Mailbox(namespace.keys.new_mailbox(), threading.Event)
        self._idle: list[Any] = []
        self._permits: queue.SimpleQueue[None] = queue.SimpleQueue()
        for _ in range(namespace.settings.max_connections + 1):  # one is the mailbox's
            self._permits.put(None)
        self._closed = False

    def run[T](self, flow: Flow[T]) -> T:
        try:
            step = next(flow)
            while True:
                try:
                    outcome = step(self)
                except Exception as error:
                    step = flow.throw(error)
                else:
                    step = flow.send(outcome)
        except StopIteration as end:
            result: T = end.value
            return result
        finally:
            flow.close()

    def send(self, command: tuple[Any, ...], timeout: float) -> Any:
        try:
            self._permits.get(timeout=timeout)
        except queue.Empty:
            raise redis.TimeoutError("every connection is waiting for a reply") from None
        try:
            return self._exchange(self._connection(), command, timeout)
        finally:
            self._permits.put(None)

    def _connection(self) -> Any:
        with contextlib.suppress(IndexError):
            return self._idle.pop()
        connection = self._server.connection()
        if self._server.locate:
            connection.host, connection.port = self._server.locate()
        return connection

    def _exchange(self, connection: Any, command: tuple[Any, ...], timeout: float) -> Any:
        if connection.socket_timeout != timeout:
            connection.socket_timeout = connection.socket_connect_timeout = timeout
            # No public call does this to an open connection in every version of redis-py.
            if isinstance(connection._sock, socket.socket):
                connection._sock.settimeout(timeout)
        is_usable = True
        try:
            connection.send_command(*command)
            return connection.read_response()
        except BaseException as error:
            is_usable = _leaves_connection_usable(error)
            if is_outage(error):
                self._close_idle()
            raise
        finally:
            if is_usable and not self._closed:
                self._idle.append(connection)
            else:
                connection.disconnect()

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    def compute[T](self, work: Callable[[], T]) -> T:
        return work()

    def compute_in_turn[T](self, work: Callable[[], T], patience: float) -> T | None:
        return work()

    def expect(self, message: str) -> tuple[str, threading.Event]:
        return self._mailbox.expect(message)

    def wait(self, event: threading.Event, seconds: float) -> None:
        if not self._mailbox.attended:
            flow = self._mailbox.attend()
            threading.Thread(target=self.run, args=[flow], name="qroute", daemon=True).start()
        event.wait(seconds)

    def close(self) -> None:
        self._closed = True
        self._close_idle()

    def _close_idle(self) -> None:
        with contextlib.suppress(IndexError):
            while True:
                self._idle.pop().disconnect()


class AsyncLink:
    """Runs flows on one event loop. Tasks share a bounded set of connections."""

    def __init__(self, server: Server, namespace: Namespace) -> None:
        self._server = server
        self._mailbox = Mailbox(namespace.keys.new_mailbox(), asyncio.Event)
        self._idle: list[Any] = []
        self._permits = asyncio.Semaphore(namespace.settings.max_connections + 1)
        self._attendant: asyncio.Task[None] | None = None
        self._is_reading = False
        self._gathering: dict[object, asyncio.Task[Any]] = {}
        # The loop's own threads stay free for the application, and for looking up host names.
        self._threads = ThreadPoolExecutor(ENGINE_THREADS, "qroute engine")
        self._turns = asyncio.Semaphore(ENGINE_THREADS)

    async def run[T](self, flow: Flow[T]) -> T:
        try:
            step = next(flow)
            while True:
                try:
                    outcome = await step(self)
                except Exception as error:
                    step = flow.throw(error)
                else:
                    step = flow.send(outcome)
        except StopIteration as end:
            result: T = end.value
            return result
        finally:
            flow.close()

    async def send(self, command: tuple[Any, ...], timeout: float) -> Any:
        if command[0] != "HGET":
            return await self._send(command, timeout)
        if not self._is_reading:
            self._is_reading = True
            try:
                return await self._send(command, timeout)
            finally:
                self._is_reading = False
        # Any more tasks that read one field, such as a name, in a turn of the loop share the reply.
        # The command leaves only after the last of them has asked, so none sees an older version.
        key = (command, round(timeout))
        if key not in self._gathering:
            self._gathering[key] = asyncio.create_task(self._send_gathered(key))
        return await asyncio.shield(self._gathering[key])

    async def _send_gathered(self, key: tuple[tuple[Any, ...], int]) -> Any:
        del self._gathering[key]
        return await self._send(*key)

    async def _send(self, command: tuple[Any, ...], timeout: float) -> Any:
        try:
            async with asyncio.timeout(timeout), self._permits:
                return await self._exchange(command)
        except TimeoutError:
            await self._close_idle()
            raise redis.TimeoutError(f"no reply within {timeout:.1f} s") from None
        except redis.RedisError as error:
            if is_outage(error):
                await self._close_idle()
            raise

    async def _exchange(self, command: tuple[Any, ...]) -> Any:
        connection = self._idle.pop() if self._idle else await self._new_connection()
        is_usable = True
        try:
            await connection.send_command(*command)
            return await connection.read_response()
        except BaseException as error:
            is_usable = _leaves_connection_usable(error)
            raise
        finally:
            if is_usable:
                self._idle.append(connection)
            else:
                await connection.disconnect(nowait=True)

    async def _new_connection(self) -> Any:
        connection = self._server.async_connection()
        connection.socket_timeout = None  # `_send` holds the only timer
        if self._server.locate:
            connection.host, connection.port = await asyncio.to_thread(self._server.locate)
        return connection

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def compute[T](self, work: Callable[[], T]) -> T:
        return await asyncio.to_thread(work)

    async def compute_in_turn[T](self, work: Callable[[], T], patience: float) -> T | None:
        try:
            async with asyncio.timeout(patience):
                await self._turns.acquire()
        except TimeoutError:
            return None
        try:
            return await asyncio.get_running_loop().run_in_executor(self._threads, work)
        finally:
            self._turns.release()

    async def expect(self, message: str) -> tuple[str, asyncio.Event]:
        return self._mailbox.expect(message)

    async def wait(self, event: asyncio.Event, seconds: float) -> None:
        if self._attendant is None or self._attendant.done():
            self._attendant = asyncio.create_task(self.run(self._mailbox.attend()))
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await event.wait()

    async def close(self) -> None:
        if self._attendant:
            self._attendant.cancel()
            await asyncio.wait([self._attendant])
        await self._close_idle()

    async def _close_idle(self) -> None:
        while self._idle:
            await self._idle.pop().disconnect(nowait=True)


def _leaves_connection_usable(error: BaseException) -> bool:
    """Only a whole error reply does. After anything else, a late reply could reach the next call.

    A server that cannot serve is left too, with the idle connections to it, so that the master is
    looked up again.
    """
    return isinstance(error, redis.ResponseError) and not is_outage(error)
