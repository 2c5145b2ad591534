"""Wakes the waiters of one link over one connection, however many they are.

A waiter leaves the link's mailbox, a Redis list, with its job or in a name's line. Whoever ends
the job or the turn before posts an id there. Waiters also look again, so a lost message only
costs time.
"""

import threading
import weakref
from collections.abc import Callable
from typing import Any

from redis import RedisError

from qroute.errors import Unavailable
from qroute.store.session import LONGEST_COMMAND, LONGEST_PAUSE, Flow, sleep


class Mailbox:
    def __init__(self, key: str, new_event: Callable[[], Any]) -> None:
        self._key = key
        self._new_event = new_event
        # An event lives as long as somebody waits on it, so a waiter has nothing to clean up.
        self._events: weakref.WeakValueDictionary[str, Any] = weakref.WeakValueDictionary()
        self._attended = threading.Lock()

    def expect(self, message: str) -> tuple[str, Any]:
        return self._key, self._events.setdefault(message, self._new_event())

    @property
    def attended(self) -> bool:
        return self._attended.locked()

    def attend(self) -> Flow[None]:
        """Deliver messages until there has been no waiter for a second."""
        while self._events and self._attended.acquire(blocking=False):
            try:
                while (yield from self._deliver()) or self._events:
                    pass
            finally:
                self._attended.release()

    def _deliver(self) -> Flow[bool]:
        try:
            message = yield lambda link: link.send(("BLPOP", self._key, 1), LONGEST_COMMAND)
        except RedisError, Unavailable:
            yield from sleep(LONGEST_PAUSE)
            return False
        if message and (event := self._events.pop(message[1].decode(), None)):
            event.set()
        return bool(message)
