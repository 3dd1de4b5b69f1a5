"""The verdict on workloads that start together."""

from collections.abc import Mapping, Sequence

from msgspec import Struct, field

from exporter.kube.kinds.table import VOLUME_CLAIMS
from exporter.model.grouping import group as grouped
from exporter.model.human import counted, some_of
from exporter.model.quantity import NANO, total
from exporter.placement import words
from exporter.placement.cluster import Cluster
from exporter.placement.group import Group
from exporter.placement.growth import Growth, MoreNodes, grow
from exporter.placement.lookup import Lookup
from exporter.placement.node_sets import members
from exporter.placement.plans import Plan
from exporter.placement.quotas import Demand, Quotas, of_running_pod, of_volume_claims
from exporter.placement.trial import Batch, Trial, replay
from exporter.placement.verdict import (
    CANNOT_TELL,
    CHOICES,
    DOES_NOT_FIT,
    FITS,
    Effort,
    Outcome,
    Verdict,
    judge,
)

MOST_PODS = 150_000
"""Of one workload. No cluster is meant to hold more."""

_COMPUTE = "eks.amazonaws.com/compute-type"
# What a quota counts of a new workload, beside its pods.
_COUNTED = {
    "Deployment": ("deployments.apps", "replicasets.apps"),
    "ReplicaSet": ("replicasets.apps",),
    "StatefulSet": ("statefulsets.apps",),
    "DaemonSet": ("daemonsets.apps",),
    "Job": ("jobs.batch",),
}


class Stage(Struct):
    refusals: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    trials: int = 0
    more_nodes: list[MoreNodes] = field(default_factory=list)
    remedy: str = ""
    """What more nodes would do."""
    lacks_nodes: bool = False
    is_in_place: bool = False
    """It fits because the pods that run hand their places to the new ones."""
    sure: dict[Plan, int] = field(default_factory=dict)
    """How many of its pods are admitted and placed, however it goes."""

    @property
    def verdict(self) -> Verdict:
        return DOES_NOT_FIT if self.refusals else CANNOT_TELL if self.doubts else FITS


def judge_stage(  # noqa: PLR0913 - one caller
    cluster: Cluster,
    plans: Sequence[Plan],
    kept: Mapping[Group, int],
    rivals: Sequence[Batch],
    *,
    effort: Effort,
    allow_growth: bool,
) -> Stage:
    """The pods that they replace must be gone from the cluster, and the `kept` ones of their own be in it."""
    stage = Stage()
    for plan in plans:
        findings = plan.findings
        stage.refusals += [
            f"{_pods_of(plan)} cannot start: {why}" for why in dict.fromkeys(findings.refusals)
        ]
        stage.sure[plan] = 0 if findings.refusals or findings.doubts else plan.replicas
    doubted = grouped([(why, plan) for plan in plans for why in plan.findings.doubts], lambda each: each[0])
    for why, alike in doubted.items():
        titles = sorted({plan.workload.title or "the pod" for _, plan in alike})
        stage.doubts.append(f"{some_of(titles)}: {why}")
    for namespace, together in grouped(plans, lambda plan: plan.workload.namespace).items():
        _admit(stage, cluster.lookup, namespace, together)
    owners = {
        Batch(group, left, group.allowed): plan
        for plan in plans
        for pod, count in plan.pods
        if (left := min(count, MOST_PODS) - kept.get(group := cluster.groups[pod.replica], 0))
        and not plan.findings.refusals
    }
    outcome = judge(cluster, [*owners, *rivals], effort)
    stage.trials = outcome.trials
    for plan, batches in grouped(owners, owners.__getitem__).items():
        unplaced = sum(
            each.count if each.group.doubts else outcome.most_left.get(each, 0) for each in batches
        )
        admitted, placed = stage.sure[plan], min(plan.replicas, MOST_PODS) - unplaced
        stage.sure[plan] = (
            min(admitted, placed) if plan.is_uniform else max(0, admitted + placed - plan.replicas)
        )
        if plan.replicas > MOST_PODS:
            stage.doubts.append(
                f"{plan.workload.title or 'it'} has more than the limit of {MOST_PODS:,} pods"
            )
    _explain(stage, cluster, outcome, owners, allow_growth=allow_growth)
    return stage


def quotas_without(plans: Sequence[Plan], lookup: Lookup, namespace: str) -> Quotas:
    """With what the pods that the plans replace have taken given back."""
    quotas = Quotas(lookup, namespace)
    for pod in (pod for plan in plans for pod in plan.replaced):
        quotas.take(of_running_pod(pod), -1)
    return quotas


def _admit(stage: Stage, lookup: Lookup, namespace: str, plans: Sequence[Plan]) -> None:
    quotas = quotas_without(plans, lookup, namespace)
    keys = {f"{namespace}/{name}" for plan in plans for name in plan.workload.template.volume_claims}
    new_claims = [lookup.brought(VOLUME_CLAIMS, k) for k in keys if not lookup.stored(VOLUME_CLAIMS, k)]
    kinds = [plan.workload.kind for plan in plans if plan.is_new and plan.replicas]
    objects = [{f"count/{name}": NANO} for kind in kinds for name in _COUNTED.get(kind, ())]
    once = Demand(of_others=total([of_volume_claims(filter(None, new_claims)), *objects]))
    room, why = quotas.room(once)
    if room == 0:
        stage.refusals.append(f"the manifest's objects are refused: {why}")
    quotas.take(once, 1)
    for plan in plans:
        refused, first_why = 0, ""
        for pod, count in [each for each in plan.pods if each[1]]:
            room, why = quotas.room(pod.demand)
            admitted = count if room is None else min(count, room)
            quotas.take(pod.demand, admitted)
            refused, first_why = refused + count - admitted, first_why or (why if admitted < count else "")
            if doubts := quotas.doubts_about(pod.demand):
                stage.doubts += doubts
                stage.sure[plan] = 0
        if refused:
            stage.refusals.append(f"{_pods_of(plan, refused)} would be refused: {first_why}")
            stage.sure[plan] = min(stage.sure[plan], plan.replicas - refused)


def rivals_in(cluster: Cluster, *, frees_room: bool) -> list[Batch]:
    """Pods that wait already. One that the scheduler has refused gets no node unless room is freed."""
    waiting = [
        group
        for pod, group in cluster.unbound
        if pod.waiting and not group.doubts and (frees_room or not pod.unschedulable_since)
    ]
    alike = grouped(waiting, lambda group: group)
    return [Batch(group, len(pods), group.allowed, is_rival=True) for group, pods in alike.items()]


def _explain(
    stage: Stage, cluster: Cluster, outcome: Outcome, owners: Mapping[Batch, Plan], *, allow_growth: bool
) -> None:
    doubts = list(outcome.doubts)
    if not outcome.worst.left:
        stage.doubts += doubts
        return
    stage.lacks_nodes = True
    reasons, growth = _after(cluster, outcome.worst, owners)
    stage.more_nodes, stage.remedy = growth.more, _remedy(cluster, growth)
    if allow_growth and not growth.pods("room", "pinned", "unknown"):
        stage.doubts += [doubt for batch in owners for doubt in batch.group.doubts]
        return
    if not outcome.best.left:
        stage.remedy = stage.remedy if growth.more else ""
        stage.doubts += [f"{each}; at worst {reasons[0]}" if each == CHOICES else each for each in doubts]
        return
    reasons, growth = _after(cluster, outcome.best, owners)
    if _may_get_fargate(cluster, {owners[batch].workload.namespace for batch in outcome.best.left}):
        stage.doubts.append(f"{reasons[0]}, but Fargate may make nodes for such pods")
    elif allow_growth and not growth.pods("room", "pinned"):
        stage.doubts.append(f"{reasons[0]}, and whether the autoscalers can add enough is unknown")
    elif allow_growth and (_empty_pools(cluster) or not cluster.knows_every_pool):
        stage.doubts.append(
            f"{reasons[0]}, and an autoscaler may have nodes to add that kubecap knows nothing of"
        )
    else:
        stage.refusals += reasons


def _may_get_fargate(cluster: Cluster, namespaces: set[str]) -> bool:
    """Its profiles cannot be read, so this goes by the namespaces of the pods that it runs."""
    nodes = [
        node
        for node in members(cluster.excluded)
        if cluster.nodes.by_number[node].labels.get(_COMPUTE) == "fargate"
    ]
    served = {pod.template.namespace for node in nodes for pod, _ in cluster.residents[node]}
    return bool(nodes) and (namespaces <= served or not cluster.pool_of)


def _after(cluster: Cluster, trial: Trial, owners: Mapping[Batch, Plan]) -> tuple[list[str], Growth]:
    """Why the pods that a trial leaves find no node, and what more nodes would do for them."""
    with cluster.attempt():
        replay(cluster, trial)
        reasons = []
        for plan, batches in grouped(trial.left, owners.__getitem__).items():
            untried = max(0, plan.replicas - MOST_PODS)
            pods = _pods_of(plan, untried + sum(map(trial.left.__getitem__, batches)))
            reasons.append(f"{pods} would find no node: {words.blockers(cluster, batches[0].group)}")
        return reasons, grow(cluster, trial.left)


def _remedy(cluster: Cluster, growth: Growth) -> str:
    pinned = growth.pods("pinned")
    if not growth.more:
        remedy = "more nodes like today's would not help"
    else:
        remedy = f"it would take {words.more_nodes(growth.more, is_cut_short=growth.is_cut_short)}"
        remedy += f", and no such node would take {counted(pinned, 'other pod')}" if pinned else ""
    if (empty := _empty_pools(cluster)) and growth.pods("room", "pinned"):
        remedy += f"; nothing says what the nodes of the empty {words.some(empty, 'pool')} would take"
    return remedy


def _empty_pools(cluster: Cluster) -> list[str]:
    """Those that can grow, and have no node to go by."""
    known = {spare.pool for spare in cluster.spares}
    pools = cluster.ceilings.items()
    return sorted(
        name for name, each in pools if each.autoscaled and each.more_nodes != 0 and name not in known
    )


def _pods_of(plan: Plan, count: int | None = None) -> str:
    title, replicas = plan.workload.title, plan.replicas
    if replicas == 1:
        return title or "the pod"
    pods = f"the {replicas:,} pods" if count in (None, replicas) else f"{count:,} of {replicas:,} pods"
    return f"{pods} of {title}" if title else pods
