"""Reads one live cluster for a command."""

from collections.abc import Callable, Sequence
from typing import Any

from msgspec import Struct, structs

from exporter.cli.options import Target
from exporter.discovery.cluster import Cluster
from exporter.discovery.karmada import SOURCE_CLUSTER
from exporter.kube.http.client import Client
from exporter.kube.http.errors import DENIED_ON_THE_WAY
from exporter.kube.kinds import usage
from exporter.kube.kinds.kind import ListRequest
from exporter.kube.kinds.scope import Requests, Scope
from exporter.kube.sync.once import read_once
from exporter.model.health import Problem
from exporter.model.snapshot import Snapshot

_NOT_ANSWERED = ("unreachable", "timeout", "tls", "credentials", "unauthorized")


class ClusterRead(Struct):
    scope: Scope
    snapshot: Snapshot | None = None
    """None if nothing that the command needs may be read here."""
    problems: Sequence[Problem] = ()
    note: str = ""
    has_members_samples: bool = False

    @property
    def may_be_karmada(self) -> bool:
        """Karmada's API server has no nodes, and each of its samples is marked with a member's name."""
        snapshot = self.snapshot
        if snapshot is None or snapshot.nodes or any(each.reason in _NOT_ANSWERED for each in self.problems):
            return False
        return self.has_members_samples or not snapshot.pod_samples


async def read_cluster(
    cluster: Cluster,
    scope: Scope,
    target: Target,
    reads: Callable[[Scope], Requests],
    if_forbidden: tuple[str, ...],
) -> ClusterRead:
    read = ClusterRead(scope)
    if not reads(scope):
        return read

    async def fetch() -> Problem | None:
        requests = [_noting_members(each, read) for each in reads(read.scope)]
        read.snapshot, read.problems = await read_once(client, requests, target.timeout)
        return read.snapshot.problems.get("pods")

    async with Client(cluster.access, cluster.name, target.selection.timing) as client:
        problem = await fetch()
        denied = problem and problem.reason == "forbidden" and problem not in DENIED_ON_THE_WAY
        if denied and if_forbidden and not scope.namespaces:
            read.note = "no permission to list all pods, so its nodes have no figures"
            read.scope = structs.replace(scope, namespaces=if_forbidden)
            await fetch()
    return read


def _noting_members(request: ListRequest[Any], read: ClusterRead) -> ListRequest[Any]:
    """The same request, but a sample from a member of Karmada sets `has_members_samples`."""
    kind = request.kind

    def read_sample(item: usage.Schema) -> object:
        read.has_members_samples |= SOURCE_CLUSTER in (item.metadata.annotations or ())
        return kind.read(item)

    is_usage = kind.follow == "usage"
    return structs.replace(request, kind=structs.replace(kind, read=read_sample)) if is_usage else request
