"""Asks a Prometheus, or whatever speaks its API, one query at a time."""

import asyncio
import base64
import math
from pathlib import Path
from typing import Literal, Self
from urllib.parse import urlsplit

import aiohttp
import msgspec
from aiohttp.http_exceptions import HttpProcessingError
from msgspec import Struct, field

from exporter import __version__
from exporter.config.disk import read_bytes
from exporter.config.prometheus import Prometheus
from exporter.errors import InputError
from exporter.history.promql import HistoryError, LimitError, PartError, Question, Series
from exporter.kube.auth.cluster_config import ClusterConfig
from exporter.kube.auth.credentials import Credentials
from exporter.kube.http.errors import ClusterError, from_status, from_transport
from exporter.kube.http.proxy import is_loopback, proxy_for
from exporter.kube.http.resolver import OwnThreadResolver
from exporter.timing import DEFAULT_TIMING, Timing

MOST_BYTES = 32 * 2**20

# Servers differ in the status that they give a query that is too long, too heavy or too slow.
_AT_A_LIMIT = (400, 413, 414, 422, 500, 503, 504)
# Thanos and VictoriaMetrics would otherwise answer from the stores that are up, and the latter would
# move a query of the present back by 30 seconds.
_WHOLE_ANSWERS = {"partial_response": "false", "deny_partial_response": "1", "latency_offset": "1ms"}
_WAITS = (1, 4, 15)
_LONGEST_WAIT = 60


class _Sample(Struct, frozen=True, gc=False):
    metric: dict[str, str]
    value: tuple[float, str]


class _Vector(Struct, frozen=True):
    result: list[_Sample] | None


class _Reply(Struct, frozen=True):
    status: Literal["success"]
    data: _Vector
    warnings: list[str] | None = None
    is_partial: bool = field(name="isPartial", default=False)


class _BusyError(Exception):
    def __init__(self, retry_after: str) -> None:
        self.seconds = min(float(retry_after), _LONGEST_WAIT) if retry_after.isdecimal() else None


class Client:
    """Use it with `async with`. After a failure that is not a part's own, it asks nothing more."""

    def __init__(self, config: Prometheus, timing: Timing = DEFAULT_TIMING) -> None:
        tls = config.tls_config
        authority, certificate, key = (
            Path(path) if path else None for path in (tls.ca_file, tls.cert_file, tls.key_file)
        )
        self._config = config
        self._access = ClusterConfig(
            config.url.rstrip("/"),
            authority,
            bool(tls.insecure_skip_verify),
            certificate=certificate,
            key=key,
        )
        self.address = self._access.address
        self._tls = Credentials(self._access, "", timing)
        self._turn = asyncio.Lock()
        self._failure = ""
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(resolver=OwnThreadResolver()),
            timeout=aiohttp.ClientTimeout(total=None, connect=timing.connect),
            cookie_jar=aiohttp.DummyCookieJar(),
            headers={"Accept-Encoding": "gzip", "User-Agent": f"kubecap/{__version__}"},
        )

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._session.close()

    async def ask(self, question: Question) -> list[Series]:
        async with self._turn:
            if not self._failure:
                try:
                    return _series(await self._patiently(question))
                except ClusterError as error:
                    self._failure = error.problem.cause
                except (aiohttp.ClientError, HttpProcessingError, OSError) as error:
                    self._failure = from_transport(error, "query it", self.address).problem.cause
                except ValueError:
                    self._failure = "the URL, the server_name or the proxy cannot be used as given"
            raise HistoryError(f"Prometheus: {self._failure}")

    async def _patiently(self, question: Question) -> bytearray:
        waits = iter(_WAITS)
        while True:
            try:
                async with asyncio.timeout(self._config.timeout):
                    return await self._post(question)
            except aiohttp.ConnectionTimeoutError:
                raise
            except TimeoutError:
                raise LimitError("Prometheus did not answer in time") from None
            except _BusyError as busy:
                if (wait := next(waits, None)) is None:
                    raise from_status(429, "query it") from None
                await asyncio.sleep(wait if busy.seconds is None else busy.seconds)

    async def _post(self, question: Question) -> bytearray:
        tls, proxy = (await self._tls.current()).tls, proxy_for(self._access)
        headers = dict(self._config.headers)
        if authorization := _authorization(self._config):
            if not (tls or (proxy is None and is_loopback(urlsplit(self._config.url).hostname or ""))):
                raise ClusterError("credentials", "kubecap sends no credentials in the clear: use https")
            headers["Authorization"] = authorization
        form = {
            "query": question.promql,
            "time": question.time,
            "timeout": f"{math.ceil(self._config.timeout)}s",
        }
        async with self._session.post(
            f"{self._access.server}/api/v1/query",
            data=form | _WHOLE_ANSWERS,
            headers=headers,
            proxy=proxy,
            ssl=tls or True,
            server_hostname=(self._config.tls_config.server_name or None) if tls else None,
            allow_redirects=False,
        ) as response:
            _check_status(response)
            body = bytearray()
            async for chunk in response.content.iter_chunked(2**16):
                body += chunk
                if len(body) > MOST_BYTES:
                    raise LimitError(f"Prometheus's reply is over {MOST_BYTES >> 20} MiB")
            return body


def _check_status(response: aiohttp.ClientResponse) -> None:
    status = response.status
    if status == 429:
        raise _BusyError(response.headers.get("Retry-After", ""))
    if status in _AT_A_LIMIT:
        raise LimitError(f"Prometheus refused the query, as it does at a limit (HTTP {status})")
    if status in (404, 405):
        cause = f"there is no /api/v1/query under that URL (HTTP {status}); Mimir's ends in /prometheus"
        raise ClusterError("not_found", cause)
    if status != 200:
        raise from_status(status, "query it")


def _series(body: bytearray) -> list[Series]:
    try:
        reply = msgspec.json.decode(body, type=_Reply)
        series: list[Series] = [(each.metric, float(each.value[1])) for each in reply.data.result or ()]
    except (msgspec.DecodeError, ValueError, RecursionError):
        raise ClusterError("bad_response", "the answer is not that of Prometheus's API") from None
    if reply.warnings or reply.is_partial:
        raise PartError("Prometheus warned that its reply may be incomplete")
    return [each for each in series if math.isfinite(each[1])]


def _authorization(config: Prometheus) -> str:
    if basic := config.basic_auth:
        pair = f"{basic.username}:{_secret(basic.password, basic.password_file, 'password_file')}"
        return f"Basic {base64.b64encode(pair.encode()).decode()}"
    if given := config.authorization:
        secret = _secret(given.credentials, given.credentials_file, "credentials_file").strip()
        if not (secret and secret.isascii() and secret.isprintable()):
            raise ClusterError("credentials", "the credentials are empty, or are not one line of ASCII")
        return f"{given.type} {secret}"
    return ""


def _secret(inline: str | None, path: str | None, key: str) -> str:
    try:
        return read_bytes(Path(path)).decode("utf-8-sig", errors="replace").strip() if path else inline or ""
    except InputError:
        # Without the path: a secret that was meant to go inline often ends up as one.
        raise ClusterError("credentials", f"cannot read the {key}") from None
