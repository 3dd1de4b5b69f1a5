"""Pods grouped into workloads and namespaces, with their sums."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import starmap

from msgspec import Struct, structs

from exporter.capacity import rollup
from exporter.capacity.estimates import PodUsage
from exporter.capacity.hpas import HpaGrowth
from exporter.capacity.rollup import PodUsages
from exporter.config.settings import Settings
from exporter.model.grouping import group
from exporter.model.quantity import NOTHING, Amounts, total
from exporter.model.records import Pod, Template
from exporter.model.snapshot import Snapshot


class PodTotals(Struct, frozen=True):
    """Of any group of pods. What is unknown is empty."""

    requests: Amounts
    limits: Amounts
    unlimited_pods: Amounts
    usage: Amounts
    idle: Amounts
    pending: Amounts = NOTHING
    unschedulable: Amounts = NOTHING
    gated: Amounts = NOTHING
    hpa_growth: Amounts = NOTHING
    hpa_scaling: Amounts = NOTHING


class WorkloadKey(Struct, frozen=True, gc=False):
    namespace: str
    name: str
    kind: str
    labels: tuple[tuple[str, str], ...] = ()
    """Exported labels that are not just its namespace's. A workload whose pods differ in one is several."""


class Workload(Struct, frozen=True):
    key: WorkloadKey
    pods: PodUsages
    unbound: Sequence[Pod]
    """Waiting or gated."""
    totals: PodTotals
    peak: Amounts


class Namespace(Struct, frozen=True):
    name: str
    workloads: Sequence[Workload]
    totals: PodTotals


def workload_key(template: Template, settings: Settings) -> WorkloadKey:
    name = template.workload_name(settings.workload_kinds)
    return WorkloadKey(template.namespace, name, template.workload_kind)


def label_of(pod: Pod, key: str, snapshot: Snapshot) -> str:
    """The pod's own, or else its namespace's."""
    return pod.labels.get(key) or snapshot.namespace_labels(pod.template.namespace).get(key, "")


def workloads_of(
    bound: PodUsages,
    unbound: Sequence[Pod],
    settings: Settings,
    snapshot: Snapshot,
    scaled: Iterable[HpaGrowth],
) -> list[Workload]:
    exported, now = settings.export_labels, snapshot.now

    def own_labels(pod: Pod) -> tuple[tuple[str, str], ...]:
        inherited = snapshot.namespace_labels(pod.template.namespace)
        return tuple(
            (key, value)
            for key in exported.pods
            if (value := pod.labels.get(key))
            and not (key in exported.namespaces and inherited.get(key) == value)
        )

    def key_of(pod: Pod) -> WorkloadKey:
        key = workload_key(pod.template, settings)
        return structs.replace(key, labels=own_labels(pod)) if exported.pods else key

    waiting = group(unbound, key_of)
    running: dict[WorkloadKey, list[PodUsage]] = defaultdict(list, {key: [] for key in waiting})
    # The key is worked out once for pods that are alike.
    alike = group(
        bound, lambda each: (each.pod.template, own_labels(each.pod)) if exported.pods else each.pod.template
    )
    for pods in alike.values():
        running[key_of(pods[0].pod)] += pods
    growth = group(scaled, lambda each: key_of(each.newest))

    def workload(key: WorkloadKey, pods: PodUsages) -> Workload:
        totals = measure(pods, waiting.get(key, ()), now)
        if hpas := growth.get(key):
            totals = structs.replace(
                totals,
                hpa_growth=total([each.to_the_maximum for each in hpas]),
                hpa_scaling=total([each.next_replicas for each in hpas]),
            )
        return Workload(key, pods, waiting.get(key, ()), totals, rollup.peak(pods))

    return list(starmap(workload, running.items()))


def measure(pods: PodUsages, unbound: Sequence[Pod] = (), now: float = 0) -> PodTotals:
    totals = PodTotals(
        rollup.requests(pods),
        rollup.limits(pods),
        rollup.unlimited_pods(pods),
        rollup.usage(pods),
        rollup.idle(pods),
    )
    if not unbound:
        return totals
    waiting = [pod for pod in unbound if pod.waiting]
    return structs.replace(
        totals,
        pending=rollup.pending(waiting),
        unschedulable=rollup.unschedulable(waiting, now),
        gated=rollup.pending([pod for pod in unbound if pod.gated]),
    )


def namespaces_of(workloads: Iterable[Workload], bound: PodUsages) -> list[Namespace]:
    with_gaps = {each.pod.template.namespace for each in bound if each.overdue}
    return [
        Namespace(name, members, _add_up(members, has_gaps=name in with_gaps))
        for name, members in group(workloads, lambda each: each.key.namespace).items()
    ]


def _add_up(workloads: Sequence[Workload], *, has_gaps: bool) -> PodTotals:
    """From workloads, which are far fewer than pods."""
    sums = PodTotals(*map(total, zip(*[structs.astuple(each.totals) for each in workloads], strict=True)))
    if not has_gaps:
        return sums
    # What is too much for one workload to miss may be little to its namespace, and the other way round.
    pods = [pod for each in workloads for pod in each.pods]
    return structs.replace(sums, usage=rollup.usage(pods), idle=rollup.idle(pods))
