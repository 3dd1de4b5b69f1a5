"""Pods grouped into workloads and namespaces, with their sums."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import starmap
from operator import attrgetter

from msgspec import Struct, structs

from exporter.capacity import rollup
from exporter.capacity.figures import NOBODY, Members, PodUsages
from exporter.capacity.hpas import HpaGrowth
from exporter.config.settings import Settings
from exporter.model.grouping import group
from exporter.model.quantity import NOTHING, Amounts, shared, total
from exporter.model.records import Pod, Template
from exporter.model.snapshot import Snapshot

OwnLabels = tuple[tuple[str, str], ...]

_sizes_in = attrgetter("requests", "limits", "unlimited_pods")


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
    labels: OwnLabels = ()
    """Exported labels that are not just its namespace's. A workload whose pods differ in one is several."""


class Workload(Struct, frozen=True):
    key: WorkloadKey
    pods: Members
    unbound: Sequence[Pod]
    """Waiting or gated."""
    totals: PodTotals
    peak: Amounts


class Namespace(Struct, frozen=True):
    name: str
    workloads: Sequence[Workload]
    totals: PodTotals


def workload_key(template: Template, settings: Settings, labels: OwnLabels = ()) -> WorkloadKey:
    name = template.workload_name(settings.workload_kinds)
    return WorkloadKey(template.namespace, name, template.workload_kind, labels)


def own_labels(pod: Pod, snapshot: Snapshot, settings: Settings) -> OwnLabels:
    exported, inherited = settings.export_labels, snapshot.namespace_labels(pod.template.namespace)
    return tuple(
        (key, value)
        for key in exported.pods
        if (value := pod.labels.get(key)) and not (key in exported.namespaces and inherited.get(key) == value)
    )


def label_of(pod: Pod, key: str, snapshot: Snapshot) -> str:
    """The pod's own, or else its namespace's."""
    return pod.labels.get(key) or snapshot.namespace_labels(pod.template.namespace).get(key, "")


def workloads_of(  # noqa: PLR0913, PLR0917 - one caller
    bound: Mapping[WorkloadKey, Members],
    unbound: Sequence[Pod],
    settings: Settings,
    snapshot: Snapshot,
    scaled: Iterable[HpaGrowth],
    earlier: Sequence[Workload],
) -> list[Workload]:
    def key_of(pod: Pod) -> WorkloadKey:
        return workload_key(pod.template, settings, own_labels(pod, snapshot, settings))

    before = {each.key: each for each in earlier}
    waiting, growth = group(unbound, key_of), group(scaled, lambda each: key_of(each.newest))

    def workload(key: WorkloadKey, pods: Members) -> Workload:
        last = before.get(key)
        sizes = (
            _sizes_in(last.totals)
            if last and last.pods.templates == pods.templates
            else map(shared, _sizes(pods.templates))
        )
        requests, limits, unlimited_pods = sizes
        totals = PodTotals(requests, limits, unlimited_pods, rollup.usage(pods), rollup.idle(pods))
        if key in waiting:
            totals = with_unbound(totals, waiting[key], snapshot.now)
        if hpas := growth.get(key):
            totals = structs.replace(
                totals,
                hpa_growth=total([each.to_the_maximum for each in hpas]),
                hpa_scaling=total([each.next_replicas for each in hpas]),
            )
        return Workload(key, pods, waiting.get(key, ()), totals, rollup.peak(pods))

    return list(starmap(workload, {**dict.fromkeys(waiting, NOBODY), **bound}.items()))


def bound_pods(workloads: Iterable[Workload]) -> Members:
    """Workload by workload. Many small reads of the table would keep the GIL from the web server."""
    parts = [each.pods for each in workloads if each.pods.table]
    return parts[0].table.together(parts) if parts and parts[0].table else NOBODY


def measure(pods: PodUsages) -> PodTotals:
    return PodTotals(*_sizes(pods), rollup.usage(pods), rollup.idle(pods))


def _sizes(pods: Iterable[rollup.Sized]) -> tuple[Amounts, Amounts, Amounts]:
    return rollup.requests(pods), rollup.limits(pods), rollup.unlimited_pods(pods)


def with_unbound(totals: PodTotals, unbound: Sequence[Pod], now: float) -> PodTotals:
    waiting = [pod for pod in unbound if pod.waiting]
    return structs.replace(
        totals,
        pending=rollup.pending(waiting),
        unschedulable=rollup.unschedulable(waiting, now),
        gated=rollup.pending([pod for pod in unbound if pod.gated]),
    )


def namespaces_of(workloads: Iterable[Workload]) -> list[Namespace]:
    by_namespace = group(workloads, lambda each: each.key.namespace)
    return [Namespace(name, members, _add_up(members)) for name, members in by_namespace.items()]


def _add_up(workloads: Sequence[Workload]) -> PodTotals:
    """From workloads, which are far fewer than pods."""
    sums = PodTotals(*map(total, zip(*[structs.astuple(each.totals) for each in workloads], strict=True)))
    if not any(each.pods.figures.overdue for each in workloads):
        return sums
    # What is too much for one workload to miss may be little to its namespace, and the other way round.
    pods = bound_pods(workloads)
    return structs.replace(sums, usage=rollup.usage(pods), idle=rollup.idle(pods))
