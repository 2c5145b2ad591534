"""One call's conversation with Redis: its deadline, its retries and the meaning of its errors."""

import math
import time
from collections.abc import Callable, Generator
from typing import Any, Protocol

from redis import exceptions as redis_errors

from qroute.errors import InvalidRequest, Overloaded, Unavailable, quoted
from qroute.store.namespace import Namespace

# Each command may take the time that its call has left, within these bounds in seconds.
SHORTEST_COMMAND, LONGEST_COMMAND = 1.0, 5.0
LONGEST_PAUSE = 0.5
FULL = "Redis is full; collect results, delete graphs or raise its maxmemory"

_PASSING_REPLIES = ("BUSY ", "MASTERDOWN ", "NOREPLICAS ")  # where redis-py has no class for one
_OUTAGES = (
    *(redis_errors.ConnectionError, redis_errors.TimeoutError),
    *(redis_errors.ReadOnlyError, redis_errors.MasterDownError),
)


def is_outage(error: BaseException) -> bool:
    """Whether Redis is away, or cannot serve for now: it is loading, busy or failing over."""
    return isinstance(error, _OUTAGES) or str(error).startswith(_PASSING_REPLIES)


class Link(Protocol):
    """What a flow can ask for. An asyncio link returns an awaitable of each outcome."""

    def send(self, command: tuple[Any, ...], timeout: float) -> Any:
        """Send one command, once, and return its reply."""

    def sleep(self, seconds: float) -> Any: ...

    def compute(self, work: Callable[[], Any]) -> Any:
        """Do work that is too heavy for an event loop."""

    def compute_in_turn(self, work: Callable[[], Any], patience: float) -> Any:
        """The same, for a few at a time. Gives None if its turn does not come in time."""

    def expect(self, message: str) -> Any:
        """Return this link's mailbox, and an event that is set when the message arrives there."""

    def wait(self, event: Any, seconds: float) -> Any: ...


type Flow[T] = Generator[Callable[[Link], Any], Any, T]


def sleep(seconds: float) -> Flow[None]:
    yield lambda link: link.sleep(seconds)


def expect(message: str) -> Flow[tuple[str, object]]:
    expectation: tuple[str, object] = yield lambda link: link.expect(message)
    return expectation


def wait(event: object, seconds: float) -> Flow[None]:
    yield lambda link: link.wait(event, seconds)


def compute[T](work: Callable[[], T]) -> Flow[T]:
    outcome: T = yield lambda link: link.compute(work)
    return outcome


class Session:
    """Sends commands until a deadline. Every command that goes through here is safe to repeat."""

    shortest_command = SHORTEST_COMMAND

    def __init__(self, namespace: Namespace, timeout: float | None = None) -> None:
        self.timeout = namespace.settings.timeout if timeout is None else timeout
        if not isinstance(self.timeout, (int, float)) or not 0 <= self.timeout <= math.inf:
            raise InvalidRequest(f"a timeout is a number of seconds, not {quoted(timeout)}")
        self.namespace, self.caller = namespace, namespace.caller
        self.settings, self.keys, self.rq = namespace.settings, namespace.keys, namespace.rq
        self._deadline = time.monotonic() + self.timeout

    @property
    def remaining(self) -> float:
        return max(0.0, self._deadline - time.monotonic())

    @property
    def lease_ms(self) -> int:
        return max(1, round(self.settings.lease * 1000))

    def run(self, operation: str, *arguments: Any) -> Flow[Any]:
        """Run an operation of the Lua script."""
        try:
            return (yield from self.send("EVALSHA", self.namespace.sha, 0, operation, *arguments))
        except redis_errors.NoScriptError:
            return (yield from self.send("EVAL", self.namespace.script, 0, operation, *arguments))

    def send(self, *command: Any) -> Flow[Any]:
        """Send a command and return its reply, riding out a Redis that is away.

        Raises:
            Overloaded: Redis is full.
            Unavailable: Redis refuses the command, or is still away at the deadline.
        """

        def attempt(link: Link) -> Any:
            seconds = min(max(self.remaining, self.shortest_command), LONGEST_COMMAND)
            return link.send(command, seconds)

        pause = 0.0
        while True:
            try:
                return (yield attempt)
            except redis_errors.NoScriptError:
                raise
            except redis_errors.OutOfMemoryError:
                raise Overloaded(FULL) from None
            except redis_errors.AuthenticationError as error:
                raise Unavailable(f"Redis refused the user or password: {error}") from None
            except redis_errors.RedisError as error:
                if not is_outage(error):
                    raise Unavailable(f"Redis refused a command: {error}") from None
                # An idle connection may have died unseen, so a first failure is always retried.
                stale = not pause and isinstance(error, redis_errors.ConnectionError)
                if not self.remaining and not stale:
                    raise Unavailable(f"Redis cannot be reached: {error}") from None
            yield from sleep(min(pause, self.remaining))
            pause = min(2 * pause or 0.02, LONGEST_PAUSE)
