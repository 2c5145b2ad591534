"""Runs one test on both clients."""

import asyncio
import contextlib
import uuid

import pytest

from qroute import AsyncClient, Client

both_clients = pytest.mark.parametrize("flavour", ["sync", "async"])


class Awaited:
    """Lets a test of `Client` drive an `AsyncClient` or its jobs."""

    def __init__(self, target, runner):
        self._target, self._runner = target, runner

    def __getattr__(self, name):
        def call(*arguments, **options):
            value = self._runner.run(member(*arguments, **options))
            return Awaited(value, self._runner) if hasattr(value, "result") else value

        member = getattr(self._target, name)
        return call if callable(member) else member


@contextlib.contextmanager
def connected(flavour, server, **options):
    if flavour == "sync":
        with Client(server, **options) as client:
            yield client
        return
    with (
        asyncio.Runner() as runner,
        contextlib.closing(Awaited(AsyncClient(server, **options), runner)) as client,
    ):
        yield client


def named(client, graph, **options):
    """Put a graph under a name of its own."""
    client.put_graph(graph, name := uuid.uuid4().hex, **options)
    return name
