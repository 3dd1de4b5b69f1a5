"""The one exception that leaves this package. Libraries' own errors can hold tokens and passwords."""

import os
import socket
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

import aiohttp
import msgspec

from exporter.kube.kinds.wire import MALFORMED
from exporter.model.health import Problem, Reason

T = TypeVar("T")


class ClusterError(Exception):
    def __init__(self, reason: Reason, cause: str, retry_after: float = 0, advice: str = "") -> None:
        self.problem = Problem(reason, cause, advice)
        self.reason = reason
        self.retry_after = retry_after
        super().__init__(str(self.problem))


def too_large(action: str, what: str) -> ClusterError:
    return ClusterError("too_large", f"cannot {action}: {what}")


@contextmanager
def reading_reply(action: str) -> Iterator[None]:
    """What is malformed in here is the server's fault."""
    try:
        yield
    except MALFORMED:
        raise ClusterError("bad_response", f"cannot {action}: the answer is not Kubernetes JSON") from None


@contextmanager
def ignoring(*reasons: Reason) -> Iterator[None]:
    try:
        yield
    except ClusterError as error:
        if error.reason not in reasons:
            raise


def decode_reply(body: bytes | msgspec.Raw, schema: type[T], action: str) -> T:
    with reading_reply(action):
        return msgspec.json.decode(body, type=schema)


def from_status(status: int, action: str, retry_after: float = 0) -> ClusterError:
    """`action` is a verb and its object, such as `list pods`."""
    reasons: dict[int, tuple[Reason, str]] = {
        400: ("bad_response", f"cannot {action}: the server refuses the request, as it does a bad selector"),
        401: ("unauthorized", "the server does not accept the credentials"),
        403: ("forbidden", f"no permission to {action}"),
        404: ("not_found", f"cannot {action}: the server has no such API"),
        407: ("unreachable", "the proxy wants other credentials"),
        410: ("expired", f"cannot {action}: the resource version has expired"),
        429: ("throttled", f"cannot {action}: too many requests"),
    }
    if status in reasons:
        reason, cause = reasons[status]
    elif status >= 500:
        reason, cause = "server_error", f"cannot {action}: the server failed"
    else:
        what = "a redirect, which kubecap never follows" if 300 <= status < 400 else "unexpected"
        reason, cause = "bad_response", f"cannot {action}: the answer is {what}"
    return ClusterError(reason, f"{cause} (HTTP {status})", retry_after)


def from_transport(error: Exception, action: str, address: str) -> ClusterError:
    reason: Reason = "unreachable"
    match error:
        case TimeoutError():
            reason, cause = "timeout", f"cannot {action}: {address} did not answer in time"
        case aiohttp.ClientConnectorCertificateError(certificate_error=ssl.SSLCertVerificationError() as why):
            reason, cause = "tls", f"the certificate of {address} is not trusted: {why.verify_message}"
        case aiohttp.ClientSSLError() | ssl.SSLError() | aiohttp.ClientError(__cause__=ssl.SSLError()):
            reason, cause = "tls", f"the TLS handshake with {address} failed"
        case aiohttp.ClientHttpProxyError(status=status):
            cause = f"the proxy refused to connect to {address} (HTTP {status})"
        case aiohttp.ClientProxyConnectionError(os_error=why):
            cause = f"cannot connect to the proxy for {address}: {_describe(why)}"
        case aiohttp.ClientConnectorError(os_error=why):
            cause = f"cannot connect to {address}: {_describe(why)}"
        case aiohttp.ClientConnectionError() | OSError():
            cause = f"cannot {action}: the connection to {address} was lost"
        case _:
            reason, cause = (
                "bad_response",
                f"cannot {action}: the answer of {address} is cut short or garbled",
            )
    return ClusterError(reason, cause)


def _describe(error: OSError) -> str:
    if isinstance(error, socket.gaierror):
        return "the name does not resolve"
    return os.strerror(error.errno).lower() if error.errno else "no connection"
