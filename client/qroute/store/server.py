"""Where Redis is: at an address, or wherever its Sentinels say."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

import redis
import redis.asyncio

from qroute.errors import InvalidRequest, Unavailable, quoted

SENTINEL_PORT, SENTINEL_SECONDS = 26379, 0.5

_SENTINEL_URL = re.compile(r"(rediss?)\+sentinel://(.*@)?([^/@]+)/([^/?]+)(/\d+)?/?(?:\?(.*))?")
# Later versions of redis-py default to the third protocol, and earlier ones know only the second.
_PROTOCOL = {"protocol": 2} if int(redis.__version__.split(".")[0]) >= 5 else {}


class Server(NamedTuple):
    """Makes connections, not yet open, to one Redis."""

    connection: Callable[[], Any]
    async_connection: Callable[[], Any]
    locate: Callable[[], tuple[str, int]] | None = None
    """Gives the host and port for a new connection, if they can change. It blocks."""
    is_empty: Callable[[], bool] = lambda: False
    """True of a server that a first connection would start, so that reading it is in vain."""

    @classmethod
    def at(cls, url: str) -> Server:
        try:
            locate = None
            if parts := _SENTINEL_URL.fullmatch(url):
                url, locate = _through_sentinels(*parts.groups(""))
            pools = redis.ConnectionPool, redis.asyncio.ConnectionPool
            server = cls(_maker(pools[0], url), _maker(pools[1], url), locate)
            server.connection()
        except ValueError, TypeError, redis.RedisError:
            # The cause would quote part of the URL, which may be the password.
            raise InvalidRequest(
                "the Redis URL is not valid; its form is redis://[user:password@]host:port/db, or "
                "redis+sentinel://[user:password@]host:port,host:port/service/db, with rediss "
                "for TLS and the password percent-encoded"
            ) from None
        return server


def _maker(pool_class: Any, url: str, **extra: Any) -> Callable[[], Any]:
    pool = pool_class.from_url(url)
    options = pool.connection_kwargs | _PROTOCOL | {"decode_responses": False} | extra
    return lambda: pool.connection_class(**options)


def _through_sentinels(
    scheme: str, login: str, hosts: str, service: str, database: str, query: str
) -> tuple[str, _Sentinels]:
    """The master's URL, but for its address; and whom to ask for that."""
    options = dict(parse_qsl(query))
    own = {name: options.pop(f"sentinel_{name}", None) for name in ("username", "password")}
    own_options = own | dict.fromkeys(
        ("socket_timeout", "socket_connect_timeout"), SENTINEL_SECONDS
    )
    query = urlencode(options)
    addresses = (
        host if urlsplit(f"//{host}").port else f"{host}:{SENTINEL_PORT}"
        for host in hosts.split(",")
    )
    makers = [
        _maker(redis.ConnectionPool, f"{scheme}://{address}?{query}", **own_options)
        for address in addresses
    ]
    return f"{scheme}://{login}master{database}?{query}", _Sentinels(makers, unquote(service))


class _Sentinels:
    def __init__(self, makers: list[Callable[[], Any]], service: str) -> None:
        self._makers, self._service = makers, service

    def __call__(self) -> tuple[str, int]:
        """The master, as the first Sentinel that knows it says. That one is asked first again."""
        makers, outage = self._makers, None
        for at, maker in enumerate(makers):
            connection = maker()
            try:
                connection.send_command("SENTINEL", "get-master-addr-by-name", self._service)
                if address := connection.read_response():
                    self._makers = makers[at:] + makers[:at]
                    return address[0].decode(), int(address[1])
            except redis.AuthenticationError:
                raise Unavailable("a Sentinel refused the URL's sentinel_password") from None
            except (redis.ConnectionError, redis.TimeoutError) as error:
                outage = error
            finally:
                connection.disconnect()
        if outage:
            raise redis.ConnectionError(f"no Sentinel names a master: {outage}")
        raise Unavailable(f"the Sentinels know no service {quoted(self._service)}")
