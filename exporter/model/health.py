"""How the reading of a cluster is going."""

from collections.abc import Mapping
from typing import Literal

from msgspec import Struct

Reason = Literal[
    "unreachable",
    "timeout",
    "tls",
    "credentials",
    "unauthorized",
    "forbidden",
    "not_found",
    "throttled",
    "server_error",
    "bad_response",
    "too_large",
    "expired",
    "inconsistent",
    "not_ready",
    "internal",
]
Skip = Literal["not_served", "forbidden"]
"""Why an optional source is not read."""

_REMEDIES: dict[Reason, str] = {
    "unreachable": "check the server's address, the network and any proxy",
    "timeout": "check the API server's load, and the network and proxies on the way to it",
    "tls": "check the kubeconfig's certificate authority, tls-server-name and client certificate",
    "credentials": "fix this cluster's credentials",
    "unauthorized": "renew this cluster's credentials",
    "forbidden": "grant that RBAC permission to kubecap's identity",
    "not_found": "check the server's URL",
    "throttled": "kubecap waits as asked; if this lasts, check API Priority and Fairness",
    "server_error": "check the API server",
    "bad_response": "check that the URL is an API server's, and that no proxy rewrites or cuts its answers",
    "too_large": "check that the URL is an API server's",
    "expired": "kubecap lists again; if this lasts, check the API server's load",
    "inconsistent": "restart the API servers, as is needed after a restore of etcd",
    "not_ready": "check the member's status on its hub",
    "internal": "this is a bug in kubecap; please report it with the log",
}


class Problem(Struct, frozen=True):
    reason: Reason
    cause: str
    """Our own words, never a library's or a server's, so it is safe on any page."""
    advice: str = ""
    """In place of the reason's usual remedy."""

    @property
    def remedy(self) -> str:
        return self.advice or _REMEDIES[self.reason]

    def __str__(self) -> str:
        return f"{self.cause}; {self.remedy}"


class SourceStatus(Struct, frozen=True):
    up: bool = False
    problem: Problem | None = None
    last_success: float | None = None
    errors: Mapping[Reason, int] = {}
    skipped: Skip | None = None
    namespaces: Mapping[str, bool] = {}
    """Whether each is up, if the source is read namespace by namespace."""


Statuses = Mapping[str, SourceStatus]


def in_sync(statuses: Statuses) -> bool:
    """Whether a cluster counts as up: pods and, unless they are off, nodes."""
    return all(status.up for source, status in statuses.items() if source in ("pods", "nodes"))
