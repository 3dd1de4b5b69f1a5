"""Node classes, and a dry run of the descheduler's LowNodeUtilization. Nothing is ever evicted."""

from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Literal

from msgspec import Struct, field

from exporter.capacity import rollup
from exporter.capacity.assessment import Assessment
from exporter.capacity.figures import PodUsage
from exporter.capacity.nodes import NodeInfo
from exporter.config.settings import Balance, MaxEvictions
from exporter.model.quantity import CPU, MEMORY, MILLICORE, PODS, Amounts, total
from exporter.model.records import Eviction
from exporter.model.selectors import Taint, Toleration, tolerates

NodeClass = Literal["under", "appropriate", "over"]

_ALWAYS_COUNTED = (CPU, MEMORY, PODS)
_QOS_ORDER = {"BestEffort": 0, "Burstable": 1, "Guaranteed": 2}


class Standing(Struct, frozen=True):
    info: NodeInfo
    node_class: NodeClass
    used: Amounts
    target: Amounts
    """The target threshold of each listed resource, as an amount."""

    @property
    def ceiling(self) -> Amounts:
        """What evictions go by. To the descheduler, cpu, memory and pods that are not listed are at 100%."""
        allocatable = self.info.totals.allocatable
        return {**{resource: allocatable.get(resource, 0) for resource in _ALWAYS_COUNTED}, **self.target}

    @property
    def threshold_reached(self) -> Amounts:
        return {resource: int(self.used[resource] > target) for resource, target in self.target.items()}


class Plan(Struct, frozen=True):
    by_node: Counter[str] = field(default_factory=Counter)
    by_namespace: Counter[str] = field(default_factory=Counter)


class DryRun(Struct, frozen=True):
    standings: Sequence[Standing]
    balance: Balance
    plan: Plan
    blocked: int
    """How many more evictions there would be with no limits."""

    @property
    def limits(self) -> MaxEvictions:
        return self.balance.max_evictions


def dry_run(assessment: Assessment, balance: Balance) -> DryRun | None:
    """None if a source that it needs is missing."""
    usage_sources = {"pod_usage", "node_usage"} if balance.basis == "usage" else set()
    if not assessment.snapshot.known >= {"pods", "nodes", *usage_sources}:
        return None
    standings = _classify(assessment.nodes, balance)
    under = [each for each in standings if each.node_class == "under"]
    over = sorted((each for each in standings if each.node_class == "over"), key=_fullest_first)
    budget = total([{r: most - each.used[r] for r, most in each.ceiling.items()} for each in under])
    candidates = _candidates(over, {each.info.node.taints for each in under}, balance)
    limits = balance.max_evictions
    plan = _evict(candidates, budget, limits)
    unlimited = _evict(candidates, budget, MaxEvictions()) if limits.any_set else plan
    return DryRun(standings, balance, plan, max(0, unlimited.by_node.total() - plan.by_node.total()))


def evictable(info: NodeInfo, balance: Balance) -> list[PodUsage]:
    def may_go(pod: Eviction) -> bool:
        keeps_its_storage = pod.local_storage and not balance.evict_local_storage_pods
        return pod.forced or not (
            pod.protected or keeps_its_storage or (pod.has_pvc and balance.ignore_pvc_pods)
        )

    return [each for each in info.pods if may_go(each.pod.template.eviction)]


def limit_reached(planned: int, limit: int | None) -> bool:
    return limit is not None and planned >= limit


def _classify(nodes: Sequence[NodeInfo], balance: Balance) -> list[Standing]:
    bounds = balance.bounds
    # Only Ready nodes are judged, and of those not one with an unreadable pod or no sample to go by.
    judged = [
        (info, dict.fromkeys((*_ALWAYS_COUNTED, *bounds), 0) | used)
        for info in nodes
        if info.node.state != "not_ready" and info.totals.schedulable and (used := _used(info, balance))
    ]
    if balance.use_deviation_thresholds:
        bounds = {resource: _around_mean(judged, resource, *points) for resource, points in bounds.items()}
    return [_standing(info, used, bounds) for info, used in judged]


def _used(info: NodeInfo, balance: Balance) -> dict[str, int]:
    if balance.basis == "requests":
        return dict(info.totals.requests)
    return {**info.totals.usage, PODS: len(info.pods)} if info.totals.usage else {}


def _around_mean(
    judged: Sequence[tuple[NodeInfo, Amounts]], resource: str, below: float, above: float
) -> tuple[float, float]:
    percents = [
        100 * used[resource] / allocatable
        for info, used in judged
        if (allocatable := info.totals.allocatable.get(resource))
    ]
    mean = fmean(percents or [0])
    return max(0, mean - below), min(100, mean + above)


def _standing(info: NodeInfo, used: Amounts, bounds: Mapping[str, tuple[float, float]]) -> Standing:
    def share(resource: str, percent: float) -> int:
        # In billionths of a point, so that a node exactly on a threshold is not lost to float error.
        return info.totals.allocatable.get(resource, 0) * round(percent * 10**9) // 10**11

    target = {resource: share(resource, high) for resource, (_, high) in bounds.items()}
    if info.node.state == "ready" and all(used[r] <= share(r, low) for r, (low, _) in bounds.items()):
        return Standing(info, "under", used, target)
    return Standing(info, "over" if _is_over(used, target) else "appropriate", used, target)


def _is_over(used: Amounts, target: Amounts) -> bool:
    return any(used[resource] > amount for resource, amount in target.items())


def _fullest_first(standing: Standing) -> tuple[int, str]:
    # The descheduler adds millicores, bytes, pods and each listed resource just as they are.
    used = standing.used
    raw_sum = sum(used[r] // MILLICORE if r == CPU else used[r] for r in standing.ceiling)
    return -raw_sum, standing.info.node.name


_Candidates = Sequence[tuple[Standing, Sequence[tuple[str, Amounts]]]]
"""For each node, the namespace of each pod that could go and what that would free, in order."""


def _candidates(
    over: Sequence[Standing], destinations: set[tuple[Taint, ...]], balance: Balance
) -> _Candidates:
    verdicts: dict[tuple[Toleration, ...], bool] = {}

    def can_move(usage: PodUsage) -> bool:
        tolerations = usage.pod.template.tolerations
        if tolerations not in verdicts:
            verdicts[tolerations] = any(tolerates(tolerations, taints) for taints in destinations)
        return verdicts[tolerations] and (balance.basis == "requests" or bool(usage.sampled))

    def frees(usage: PodUsage) -> Amounts:
        if balance.basis == "requests":
            return usage.resources.requests
        return {**rollup.usage([usage]), PODS: 1}

    def leaving(info: NodeInfo) -> list[tuple[str, Amounts]]:
        pods = sorted(filter(can_move, evictable(info, balance)), key=_least_important_first)
        return [(each.pod.template.namespace, frees(each)) for each in pods]

    return [(standing, leaving(standing.info)) for standing in over] if destinations else []


def _least_important_first(usage: PodUsage) -> tuple[int, int, bool, str, str]:
    template = usage.pod.template
    qos, stays = _QOS_ORDER.get(template.qos, 1), template.eviction.prefers_to_stay
    return template.priority, qos, stays, usage.pod.name, template.namespace


def _evict(candidates: _Candidates, room: Amounts, limits: MaxEvictions) -> Plan:
    plan, budget, planned = Plan(), dict(room), 0
    for standing, pods in candidates:
        name, used, ceiling = standing.info.node.name, dict(standing.used), standing.ceiling
        for namespace, freed in pods:
            if limit_reached(planned, limits.total) or min(budget.values()) <= 0:
                return plan
            if limit_reached(plan.by_node[name], limits.node) or not _is_over(used, ceiling):
                break
            if limit_reached(plan.by_namespace[namespace], limits.namespace):
                continue
            planned += 1
            plan.by_node[name] += 1
            plan.by_namespace[namespace] += 1
            for resource in budget:
                used[resource] -= freed.get(resource, 0)
                budget[resource] -= freed.get(resource, 0)
    return plan
