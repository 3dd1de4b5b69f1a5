"""Karmada's members, each reached through the hub's cluster proxy with the hub's credentials."""

from typing import TypeVar

from msgspec import Raw, structs

from exporter.config.entries import KarmadaEntry, is_dns_label
from exporter.discovery.cluster import Cluster, Finder
from exporter.discovery.hub import HubFinder
from exporter.discovery.hub_objects import MEMBERS, Member, through_proxy
from exporter.errors import InputError
from exporter.kube.auth.cluster_config import ClusterConfig
from exporter.kube.http.client import Client
from exporter.kube.http.errors import ClusterError, decode_reply, ignoring
from exporter.kube.kinds import wire
from exporter.kube.kinds.kind import ListRequest
from exporter.model.health import Problem
from exporter.timing import Timing

T = TypeVar("T")

SOURCE_CLUSTER = "resource.karmada.io/query-from-cluster"
"""The annotation with which Karmada's metrics adapter says which member a sample is from."""

_NOT_READY = Problem("not_ready", "Karmada does not report this member as Ready")


class KarmadaFinder(HubFinder[Member]):
    noun = "member"
    if_not_served = "`context` must be Karmada's own API server, not the cluster that hosts it"

    def __init__(self, entry: KarmadaEntry, hub: Finder, timing: Timing) -> None:
        super().__init__(entry, hub, ListRequest(MEMBERS, label_selector=entry.selector), timing)

    def _cluster(self, record: Member, hub: ClusterConfig, origin: str) -> Cluster:
        # The name goes into a URL, where `..` would send the hub's credentials to another path.
        if not is_dns_label(record.name):
            raise InputError(f"{origin}: Karmada allows no such name")
        access = through_proxy(hub, record.name)
        if not record.ready:
            access = structs.replace(access, refusal=_NOT_READY)
        return Cluster(record.name, access, origin, self._copied(record.labels), is_member=True)


class _Api(wire.Wire, frozen=True):
    """An APIGroup has a name, and an APIResourceList a groupVersion."""

    name: str = ""
    group_version: str = ""


async def is_karmada(client: Client) -> bool | None:
    """Whether this is Karmada's own API server, or None if it could not be asked.

    An ordinary cluster answers one request, for which every user has the permission, with 404.
    """
    try:
        return await _serves_members(client) and not await _has_nodes(client)
    except ClusterError as error:
        return False if error.reason in ("not_found", "forbidden", "bad_response", "too_large") else None


async def _serves_members(client: Client) -> bool:
    with ignoring("server_error"):
        return (await _get(client, MEMBERS.api(), _Api)).group_version == MEMBERS.api_version
    # While the server behind an APIService is down, its group is still listed.
    return (await _get(client, f"/apis/{MEMBERS.group}", _Api)).name == MEMBERS.group


async def _has_nodes(client: Client) -> bool:
    """Karmada can share the API server of a working cluster, which is then read as that cluster."""
    with ignoring("forbidden", "not_found"):
        return bool((await _get(client, "/api/v1/nodes?limit=1", wire.Page[Raw])).items)
    return False


async def _get(client: Client, path: str, schema: type[T]) -> T:
    action = "look for Karmada's API"
    return decode_reply(await client.get(path, action, seconds=client.timing.connect), schema, action)
