"""GET requests to one API server. Every failure comes out as a ClusterError."""

import asyncio
import contextlib
import re
import socket
import time
from collections.abc import AsyncIterator, Mapping
from email.utils import mktime_tz, parsedate_tz
from typing import Any, Self
from urllib.parse import urlsplit

import aiohttp
from aiohttp.http_exceptions import HttpProcessingError
from isal import isal_zlib

from exporter import __version__
from exporter.kube import limits
from exporter.kube.auth.cluster_config import ClusterConfig
from exporter.kube.auth.credentials import Credentials, Identity
from exporter.kube.http.errors import (
    KARMADA_GROUP,
    KARMADA_PROXY,
    ClusterError,
    from_denial,
    from_status,
    from_transport,
    too_large,
)
from exporter.kube.http.proxy import is_loopback, proxy_for
from exporter.kube.http.resolver import OwnThreadResolver
from exporter.timing import DEFAULT_TIMING, Timing

aiohttp.set_zlib_backend(isal_zlib)

Query = Mapping[str, str | int]

_HOST = re.compile(r"(?=.{1,253}$)(?:[\w:-]{1,63}(?:\.|\Z))+", re.ASCII)
_LONGEST_STATUS = 2**14
_KARMADA_PROXY_ADVICE = f"check that {KARMADA_PROXY} runs, and can reach this member's API server"
_CLOCK_TOLERANCE = 5  # a Date header is in whole seconds, and takes time to arrive


class Client:
    """Has its own connections, so that no cluster waits for another's. Use it with `async with`."""

    def __init__(self, access: ClusterConfig, cluster: str, timing: Timing = DEFAULT_TIMING) -> None:
        self.timing = timing
        self.access = access
        self.cluster = cluster
        self.clock_offset = 0.0
        """How far the API server's clock is ahead of ours."""
        self._credentials = Credentials(access, cluster, timing)
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(
                limit=0,
                keepalive_timeout=90,
                resolver=OwnThreadResolver(),
                socket_factory=_socket_with_keepalive,
            ),
            timeout=aiohttp.ClientTimeout(total=None, connect=timing.connect),
            cookie_jar=aiohttp.DummyCookieJar(),
            headers={
                "Accept": "application/json",
                "Accept-Encoding": "gzip" if access.compress else "identity",
                "User-Agent": f"kubecap/{__version__}",
            },
        )

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self._session.close()

    async def get(self, path: str, action: str, query: Query | None = None, seconds: float = 0) -> bytes:
        body = bytearray()
        async with self.open(path, action, query, seconds or self.timing.response) as response:
            async for chunk in chunks(response, action):
                body += chunk
                check_size(body, action)
        check_values(body, action)
        return bytes(body)

    @contextlib.asynccontextmanager
    async def open(
        self, path: str, action: str, query: Query | None, seconds: float
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """A 200 response, to be read within `seconds`. `action`, such as `list pods`, goes into errors."""
        if refusal := self.access.refusal:
            raise ClusterError(refusal.reason, refusal.cause)
        try:
            for last_try in (False, True):
                identity = await self._credentials.current()
                async with asyncio.timeout(seconds), await self._send(path, query, identity) as response:
                    if response.status == 401 and not last_try and self._credentials.renew(identity):
                        continue
                    if response.status != 200:
                        raise await self._error_of(response, action)
                    # An aggregated API's Date is the clock of whatever serves it.
                    if path.startswith("/api/") and (date := _http_date(response.headers.get("Date", ""))):
                        offset = date - time.time()
                        self.clock_offset = offset if abs(offset) > _CLOCK_TOLERANCE else 0
                    yield response
                    return
        except (aiohttp.ClientError, HttpProcessingError, OSError) as error:
            raise from_transport(error, action, self.access.address) from None

    async def _error_of(self, response: aiohttp.ClientResponse, action: str) -> ClusterError:
        through_karmada = f"/apis/{KARMADA_GROUP}/" in self.access.server
        if response.status == 403:
            try:
                body = await response.content.readexactly(_LONGEST_STATUS)
            except asyncio.IncompleteReadError as whole:
                body = whole.partial
            return from_denial(body, action, through_karmada=through_karmada)
        advice = _KARMADA_PROXY_ADVICE if through_karmada and response.status >= 500 else ""
        return from_status(response.status, action, _retry_after(response), advice)

    async def _send(self, path: str, query: Query | None, identity: Identity) -> aiohttp.ClientResponse:
        access = self.access
        if access.server_name and not _HOST.fullmatch(access.server_name):
            raise ClusterError("tls", "tls-server-name is not a host name")
        proxy = proxy_for(access)
        headers = list(access.impersonation)
        # Like kubectl, we put no credential on a network in the clear.
        stays_here = proxy is None and is_loopback(urlsplit(access.server).hostname or "")
        if identity.authorization and (identity.tls or stays_here):
            headers.append(("Authorization", identity.authorization))
        try:
            return await self._session.get(
                access.server + path,
                params=query,
                headers=headers,
                proxy=proxy,
                ssl=identity.tls or True,
                server_hostname=(access.server_name or None) if identity.tls else None,
                allow_redirects=False,
            )
        except ValueError as error:
            if isinstance(error, OSError):  # a certificate that is not trusted is both
                raise
            cause = "the server's URL, or the proxy's user and password cannot be sent as given"
            raise ClusterError("credentials", cause) from None


async def chunks(response: aiohttp.ClientResponse, action: str) -> AsyncIterator[bytes]:
    size = 0
    async for chunk in response.content.iter_chunked(limits.PIECE):
        size += len(chunk)
        if max(size, response.content_length or 0) > limits.RESPONSE:
            raise too_large(action, f"the answer is over {limits.RESPONSE >> 20} MiB")
        yield chunk


def check_size(held: bytearray, action: str) -> None:
    if len(held) > limits.HELD:
        raise too_large(action, f"one object in the answer is over {limits.HELD >> 20} MiB")


def check_values(held: bytearray, action: str) -> None:
    if len(held) > limits.VALUES and held.count(b",") > limits.VALUES:
        raise too_large(action, f"one object in the answer has over {limits.VALUES:,} values")


def _retry_after(response: aiohttp.ClientResponse) -> float:
    value = response.headers.get("Retry-After", "")
    if value.isdecimal():
        return float(value)
    return (_http_date(value) or 0) - time.time()


def _http_date(text: str) -> int | None:
    try:
        return mktime_tz(parts) if (parts := parsedate_tz(text)) else None
    except (ValueError, OverflowError):
        return None


def _socket_with_keepalive(address: tuple[Any, ...]) -> socket.socket:
    """Keeps NATs and load balancers from dropping a quiet watch."""
    family, kind, protocol, *_ = address
    sock = socket.socket(family, kind, protocol)
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for option, value in (("TCP_KEEPIDLE", 30), ("TCP_KEEPINTVL", 10), ("TCP_KEEPCNT", 3)):
        if hasattr(socket, option):
            sock.setsockopt(socket.IPPROTO_TCP, getattr(socket, option), value)
    return sock
