"""Matches the cluster autoscaler's node groups to pools. Its status gives only their names."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Literal

from msgspec import Struct

from exporter.capacity.nodes import NodeInfo
from exporter.config.settings import Settings
from exporter.config.values import matches_any
from exporter.kube.kinds.autoscaler_status import NodeGroup
from exporter.kube.kinds.table import AUTOSCALER_STATUS
from exporter.model.grouping import group
from exporter.model.snapshot import Snapshot

_FRESH_SECONDS = 180
"""At least. The status is rewritten every 10 s, and polled once a minute."""

_GKE = re.compile(r".*/instanceGroups/(?P<prefix>(?P<stem>.+)-[^-]+-)grp")
_SCALE_SET = re.compile(r"aks-(?P<pool>[a-z0-9]+)-[0-9]+-vmss")
_CLUSTER_API = re.compile(r"Machine(?:Deployment|Set|Pool)/[^/]+/(?P<name>[^/]+)")
_EKS = re.compile(r"eks-(?P<pool>.+)-[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_EKS_LABEL, _AKS_LABEL = "eks.amazonaws.com/nodegroup", "kubernetes.azure.com/agentpool"


class Match(Struct, frozen=True):
    group: NodeGroup
    pool: str = ""
    """Empty unless it is certain."""
    nodes: Sequence[NodeInfo] | None = None
    """None if only the pool is known."""


class NodeGroups(Struct, frozen=True):
    state: Literal["known", "unknown", "stale", "unsupported"]
    """It is `known` that there are none if there is no status."""
    matches: Sequence[Match] = ()
    unreadable: int = 0

    @property
    def unmatched(self) -> list[NodeGroup]:
        return [each.group for each in self.matches if not each.pool]


def node_groups(snapshot: Snapshot, settings: Settings, nodes: Sequence[NodeInfo]) -> NodeGroups:
    statuses = AUTOSCALER_STATUS.records(snapshot)
    if statuses is None or any(each.source == AUTOSCALER_STATUS.source for each in snapshot.unreadable):
        return NodeGroups("unknown")
    if not statuses:
        return NodeGroups("known")
    [status, *_] = statuses.values()
    if status.updated is None or snapshot.now - status.updated > max(settings.stale_after, _FRESH_SECONDS):
        return NodeGroups("stale")
    if status.groups is None:
        return NodeGroups("unsupported")
    matcher = _Matcher(settings, nodes)
    matches = [matcher.match(each) for each in status.groups]
    return NodeGroups("known", list(_with_empty_zones(matches)), status.unreadable_groups)


class _Matcher:
    def __init__(self, settings: Settings, nodes: Sequence[NodeInfo]) -> None:
        self._settings = settings
        self._nodes = sorted(nodes, key=lambda each: each.node.name)
        self._by_eks_group = group(nodes, lambda each: each.node.labels.get(_EKS_LABEL))
        self._pools = {each.pool for each in nodes}

    def match(self, node_group: NodeGroup) -> Match:
        name = node_group.name
        for rule in self._settings.pools:
            if matches_any(name, rule.node_groups):
                return Match(node_group, rule.name)
        nodes, pool_if_empty = self._by_convention(node_group)
        pools = {each.pool for each in nodes}
        if len(pools) == 1:
            return Match(node_group, pools.pop(), nodes)
        if not nodes and name in self._pools:
            return Match(node_group, name)
        is_empty = not (nodes or node_group.registered_nodes)
        return Match(node_group, pool_if_empty, ()) if is_empty else Match(node_group)

    def _by_convention(self, node_group: NodeGroup) -> tuple[Sequence[NodeInfo], str]:
        """Its nodes, and what its pool would be called if that can be told without them."""
        name, labels = node_group.name, self._settings.pool_labels
        if found := _EKS.fullmatch(name):
            return self._by_eks_group.get(found["pool"], ()), found["pool"] if _EKS_LABEL in labels else ""
        if found := _SCALE_SET.fullmatch(name):
            return self._named(name), found["pool"] if _AKS_LABEL in labels else ""
        if found := _GKE.fullmatch(name):
            return self._named(found["prefix"]), ""
        if found := _CLUSTER_API.fullmatch(name):
            # `md-0-` also starts the names of the nodes of `md-0-gpu`, so the count must agree.
            nodes = self._named(f"{found['name']}-")
            return nodes if len(nodes) == node_group.registered_nodes else (), ""
        return (), ""

    def _named(self, prefix: str) -> list[NodeInfo]:
        start = bisect_left(self._nodes, prefix, key=lambda each: each.node.name)
        return list(takewhile(lambda each: each.node.name.startswith(prefix), self._nodes[start:]))


def _with_empty_zones(matches: Sequence[Match]) -> Iterator[Match]:
    """GKE has a group for each zone of a pool. One with no nodes goes with the others of its name."""

    def stem(match: Match) -> str:
        return found["stem"] if (found := _GKE.fullmatch(match.group.name)) else ""

    by_stem = group(matches, stem)
    for each in matches:
        pools = {other.pool for other in by_stem[stem(each)]} - {""} if each.nodes == () else set()
        # GKE cuts long names short, and two pools may then share a stem.
        if not each.pool and len(pools) == 1 and stem(each).endswith(f"-{min(pools)}"):
            yield Match(each.group, min(pools), ())
        else:
            yield each


def may_belong(node_group: NodeGroup, pool: str, nodes_in_no_group: int) -> bool:
    """Whether a group that has no certain pool could be part of this one."""
    if found := _GKE.fullmatch(node_group.name):
        return any(pool.startswith(found["stem"][at.end() :]) for at in re.finditer("-", found["stem"]))
    return nodes_in_no_group > 0
