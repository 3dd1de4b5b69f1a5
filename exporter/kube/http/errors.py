"""The one exception that leaves this package. Libraries' own errors can hold tokens and passwords."""

import errno
import os
import socket
import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

import aiohttp
import msgspec

from exporter.kube.kinds.wire import MALFORMED, Wire
from exporter.model.health import Problem, Reason

T = TypeVar("T")


KARMADA_GROUP = "cluster.karmada.io"
KARMADA_PROXY = "karmada-aggregated-apiserver"

_IMPERSONATED = ("users", "groups", "serviceaccounts", "uids", "userextras")
_NO_PROXY = Problem(
    "forbidden",
    f"no permission to get clusters/proxy in {KARMADA_GROUP} (HTTP 403)",
    "grant that RBAC permission on Karmada's own API server",
)
_KARMADA_CANNOT_IMPERSONATE = Problem(
    "forbidden",
    "the member does not let Karmada impersonate kubecap's user or one of its groups (HTTP 403)",
    "name the user and each of its groups in a ClusterRoleBinding for clusters/proxy on Karmada's API server",
)
_CANNOT_IMPERSONATE = Problem(
    "forbidden",
    "no permission to impersonate what the kubeconfig names in `as` and `as-groups` (HTTP 403)",
    "grant the kubeconfig's own user the verb impersonate on those",
)
DENIED_ON_THE_WAY = (_NO_PROXY, _KARMADA_CANNOT_IMPERSONATE, _CANNOT_IMPERSONATE)
"""These stop every request, whatever it asks for."""


class _Subject(Wire, frozen=True):
    group: str = ""
    kind: str = ""


class _Denial(Wire, frozen=True):
    details: _Subject = _Subject()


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
    """Turns a failure to decode into a ClusterError that blames the server."""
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


def from_status(status: int, action: str, retry_after: float = 0, advice: str = "") -> ClusterError:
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
    return ClusterError(reason, f"{cause} (HTTP {status})", retry_after, advice)


def from_denial(body: bytes, action: str, *, through_karmada: bool) -> ClusterError:
    """Of a 403, whose Status says what was denied. That need not be what we asked for."""
    denied = _Subject()
    with suppress(*MALFORMED):
        denied = msgspec.json.decode(body, type=_Denial).details
    if denied.kind in _IMPERSONATED:
        problem = _KARMADA_CANNOT_IMPERSONATE if through_karmada else _CANNOT_IMPERSONATE
    elif through_karmada and (denied.group, denied.kind) == (KARMADA_GROUP, "clusters"):
        problem = _NO_PROXY
    else:
        advice = "grant that RBAC permission in the member, to the user that Karmada knows kubecap as"
        return from_status(403, action, advice=advice if through_karmada else "")
    return ClusterError(problem.reason, problem.cause, advice=problem.advice)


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
    if error.errno == errno.EMFILE:
        return "kubecap has too many open files, and needs a higher `ulimit -n`"
    return os.strerror(error.errno).lower() if error.errno else "no connection"
