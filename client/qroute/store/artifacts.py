"""Artifacts in Redis. One worker at a time builds each, and the others wait for it to appear."""

from typing import Literal, cast

from qroute.artifacts import Address
from qroute.packing import Record, pack, unpack
from qroute.store import values
from qroute.store.session import Flow, Session

LockState = Literal["locked", "stored", "taken"]


def read(session: Session, address: Address) -> Flow[Record | None]:
    data = yield from values.read(session, session.keys.artifact(address))
    return None if data is None else unpack(data)


def write(session: Session, address: Address, record: Record, for_job: str = "") -> Flow[None]:
    """Store an artifact, unless it alone is larger than the budget.

    One that is a job's whole purpose is stored at any size, but not once that has been cancelled.
    """
    if len(data := pack(record)) <= session.settings.redis_cache_bytes or for_job:
        key = session.keys.artifact(address)
        yield from values.write(session, key, "tables", data, for_job=for_job)


def lock(session: Session, address: Address, lease: str) -> Flow[LockState]:
    """`locked` if the holder of this lease may build it; else it is `stored`, or `taken`."""
    keys = session.keys.lock(address), session.keys.artifact(address)
    reply = yield from session.run("lock", *keys, lease, session.lease_ms)
    return cast(LockState, reply.decode())


def unlock(session: Session, address: Address, lease: str) -> Flow[None]:
    yield from session.run("unlock", session.keys.lock(address), lease)
