"""Tries each permission that reading a cluster needs, at the least cost to it."""

from typing import Any

from msgspec import Raw, Struct

from exporter.kube.http.client import Client
from exporter.kube.http.errors import ClusterError, decode_reply
from exporter.kube.kinds import wire
from exporter.kube.kinds.kind import ListRequest
from exporter.kube.sync.listing import list_all
from exporter.kube.sync.server import skip_reason
from exporter.model.health import Problem, Skip


class Finding(Struct, frozen=True):
    request: ListRequest[Any]
    verb: str
    problem: Problem | None = None
    skipped: Skip | None = None
    is_empty: bool = False


async def probe(client: Client, request: ListRequest[Any]) -> list[Finding]:
    findings = []
    for verb in request.kind.verbs:
        try:
            findings.append(Finding(request, verb, is_empty=await _try(client, request, verb)))
        except ClusterError as error:
            findings.append(Finding(request, verb, error.problem, await skip_reason(client, request, error)))
            if error.reason != "forbidden" or request.optional:
                break
    return findings


async def _try(client: Client, request: ListRequest[Any], verb: str) -> bool:
    """Whether a list was empty."""
    action = request.action(verb)
    if verb == "watch":
        # With no version, a watch would begin with every object that it selects.
        fields = ",".join(filter(None, (request.selectors.get("fieldSelector"), "metadata.name=-")))
        query = {"watch": "true", "timeoutSeconds": "1", "fieldSelector": fields}
        async with client.open(request.path(), action, query, client.timing.response):
            return False
    if request.kind.follow != "watch":
        return not (await list_all(client, request))[0]
    body = await client.get(request.path(), action, request.selectors | {"limit": "1"})
    page = decode_reply(body, wire.Page[Raw], action)
    return not (page.items or page.metadata.continue_token)
