"""Who asks for a job, and how urgently."""

import os
import socket
import uuid
from typing import Literal, NamedTuple, get_args

from qroute.errors import InvalidRequest, quoted
from qroute.naming import is_name

Priority = Literal["low", "normal", "high"]
PRIORITIES = get_args(Priority)
BACKGROUND = "background"
"""The priority of every job that prepares, whoever asks for it."""
MAX_NAME_LENGTH = 100


class Caller(NamedTuple):
    name: str
    priority: str

    def but(self, name: str | None, priority: str | None) -> Caller:
        """This caller with whichever of the two is given; or `InvalidRequest`."""
        if name is not None and not is_name(name, MAX_NAME_LENGTH):
            raise InvalidRequest(
                f"{quoted(name)} cannot name a caller: a name is 1 to {MAX_NAME_LENGTH} "
                "printable characters"
            )
        if priority is not None and priority not in PRIORITIES:
            raise InvalidRequest(f"a priority is low, normal or high, not {quoted(priority)}")
        return Caller(name or self.name, priority or self.priority)


def new_caller() -> Caller:
    """A caller like no other, whose name tells an operator where it runs."""
    return Caller(f"{socket.gethostname()[:64]}:{os.getpid()}:{uuid.uuid4().hex[:6]}", "normal")
