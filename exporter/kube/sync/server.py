"""What an API server says of itself: its version, and the kinds that it serves."""

from typing import Any

from exporter.kube.http.client import Client
from exporter.kube.http.errors import ClusterError, decode_reply, ignoring
from exporter.kube.kinds.kind import Kind, ListRequest
from exporter.kube.kinds.wire import Wire
from exporter.model.health import Skip
from exporter.model.snapshot import minor_version


class _Version(Wire, frozen=True):
    git_version: str = ""


class _Resource(Wire, frozen=True):
    name: str = ""


class _Resources(Wire, frozen=True):
    resources: tuple[_Resource, ...] | None = None


async def server_minor(client: Client) -> int:
    """Such as 34, or 0 if the server does not say."""
    try:
        body = await client.get("/version", "get the version")
        return minor_version(decode_reply(body, _Version, "get the version").git_version)
    except ClusterError:
        return 0


async def skip_reason(client: Client, request: ListRequest[Any], error: ClusterError) -> Skip | None:
    """Why the failed request is to be skipped, or None if it is an error like any other."""
    if not request.optional or error.reason not in ("forbidden", "not_found"):
        return None
    # RBAC answers 403 before routing answers 404, and a proxy may answer 404 to what it does not pass on.
    return "forbidden" if await _may_be_served(client, request.kind) else "not_served"


async def _may_be_served(client: Client, kind: Kind[Any]) -> bool:
    action = f"discover {kind.resource}"
    try:
        for version in kind.versions if kind.group else ():
            with ignoring("not_found"):
                found = decode_reply(await client.get(kind.api(version), action), _Resources, action)
                if any(each.name == kind.plural for each in found.resources or ()):
                    return True
    except ClusterError:
        return True
    return not kind.group
