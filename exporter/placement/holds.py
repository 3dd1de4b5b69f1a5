"""What keeps a node, even if its pods would fit elsewhere."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from msgspec import Struct

from exporter.capacity.pools import has_control_plane_role, is_kept_for_the_control_plane
from exporter.config.settings import KARPENTER_POOL
from exporter.config.values import Duration
from exporter.kube.kinds.disruption_budgets import Budget
from exporter.kube.kinds.table import DISRUPTION_BUDGETS
from exporter.model.grouping import group as grouped
from exporter.model.human import counted
from exporter.model.records import Node, Pod
from exporter.placement.cluster import Cluster
from exporter.placement.label_index import LabelIndex
from exporter.placement.node_sets import NodeSet
from exporter.placement.residents import comes_back


class Hold(Struct, frozen=True):
    reason: str
    is_unknown: bool = False
    """The node might be removable, had we read more."""


class Holds:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster, self._now = cluster, cluster.lookup.snapshot.now
        pods = [
            pod for residents in cluster.residents for pod, _ in residents if not pod.template.tied_to_node
        ]
        index = LabelIndex(pods, lambda pod: pod.template.namespace, lambda pod: pod.labels)
        self._budgets: dict[str, list[Budget]] = defaultdict(list)
        for budget in (DISRUPTION_BUDGETS.records(cluster.lookup.snapshot) or {}).values():
            for pod in () if budget.selector is None else index.matching(budget.namespace, budget.selector):
                self._budgets[pod.key].append(budget)
        self._unread = {name: cluster.lookup.unread(DISRUPTION_BUDGETS, name) for name in index.by_namespace}
        self._minimums = _minimums(cluster)

    def of(self, number: int) -> Hold | None:
        """What is certain comes before what is unknown."""
        cluster, node = self._cluster, self._cluster.nodes.by_number[number]
        pool, residents = cluster.pool_of[node.name], cluster.residents[number]
        if has_control_plane_role(node) or is_kept_for_the_control_plane(node):
            return Hold("it is of the control plane")
        if node.kept_by:
            return Hold(f"it is annotated {node.kept_by}")
        for pod, _ in residents:
            if not pod.terminating and (why := self._of_pod(pod, node)):
                return Hold(f"pod {pod.key} {why}")
        why = self._unknown(number, pool)
        return Hold(why, is_unknown=True) if why else None

    def _unknown(self, number: int, pool: str) -> str:
        cluster, residents = self._cluster, self._cluster.residents[number]
        if cluster.unreadable >> number & 1:
            return "it has an unreadable pod"
        for pod, group in residents:
            if comes_back(pod) and (why := self._unread[pod.template.namespace] or "".join(group.doubts[:1])):
                return f"pod {pod.key}: {why}"
        if cluster.ceilings[pool].min_nodes is None:
            return f"the minimum size of pool {pool} is unknown; set its min_nodes in `pools`"
        return ""

    def of_size(self, number: int, going: NodeSet) -> Hold | None:
        """Whether a minimum size keeps it, once the others are gone."""
        for what, nodes, least in self._minimums:
            if nodes >> number & 1 and (nodes & ~going).bit_count() <= least:
                return Hold(f"{what} has a minimum of {counted(least, 'node')}")
        return None

    def strained_budgets(self, pods: Iterable[Pod]) -> list[str]:
        """Those that let these pods go only a few at a time."""
        evicted = Counter(budget for pod in pods for budget in self._budgets.get(pod.key, ()))
        return sorted(
            f"{b.namespace}/{b.name}" for b, count in evicted.items() if count > b.disruptions_allowed
        )

    def _of_pod(self, pod: Pod, node: Node) -> str:
        template, eviction = pod.template, pod.template.eviction
        if eviction.do_not_disrupt and self._is_undisturbed(pod):
            return "is annotated karpenter.sh/do-not-disrupt"
        if template.tied_to_node:
            return ""
        if eviction.safe_to_evict == "false":
            return "is annotated safe-to-evict: false"
        if eviction.safe_to_evict != "true":
            if not template.controller:
                return "has no controller to make it again"
            if eviction.loses_data and KARPENTER_POOL not in node.labels:  # Karpenter does not mind
                return "has local storage"
        return _of_budgets(self._budgets.get(pod.key, []))

    def _is_undisturbed(self, pod: Pod) -> bool:
        """The annotation is `true`, or how long after its start the pod is protected."""
        text = pod.template.eviction.do_not_disrupt
        try:
            return text == "true" or self._now < pod.started + Duration(text)
        except ValueError:
            return False


def _of_budgets(budgets: list[Budget]) -> str:
    if len(budgets) > 1:
        names = " and ".join(sorted(each.name for each in budgets))
        return f"is under the disruption budgets {names}, so cannot be evicted"
    if budgets and budgets[0].disruptions_allowed <= 0:
        return f"is under the disruption budget {budgets[0].name}, which allows no eviction"
    return ""


def _minimums(cluster: Cluster) -> list[tuple[str, NodeSet, int]]:
    """A node that is being drained counts as gone."""
    staying = ~cluster.named(node.name for node in cluster.lookup.snapshot.nodes if node.state == "draining")
    pools = [
        (f"pool {pool}", cluster.named(names) & staying, least)
        for pool, names in grouped(cluster.pool_of, cluster.pool_of.__getitem__).items()
        if (least := cluster.ceilings[pool].min_nodes)
    ]
    return pools + [
        (f"node group {group.name}", cluster.named(names) & staying, group.min_nodes)
        for group, names in cluster.node_groups.items()
        if group.min_nodes
    ]
