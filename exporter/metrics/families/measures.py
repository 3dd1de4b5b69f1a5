"""The measures that each level has: `kubecap_<level>_<measure>{resource}`."""

from collections.abc import Callable, Container, Iterable, Iterator
from functools import partial
from operator import attrgetter

from exporter.capacity import rollup
from exporter.capacity.container_peaks import ContainerPeak
from exporter.capacity.figures import NO_PEAK
from exporter.capacity.workloads import Workload
from exporter.metrics import text
from exporter.metrics.family import Family, Needs, values
from exporter.metrics.text import AmountsRow, Row
from exporter.metrics.view import View
from exporter.model.quantity import CPU, MEMORY, PODS, SAMPLED, nonzero, without

OF_NODES: Needs = ("nodes",)
OF_PODS: Needs = ("pods",)
OF_BOTH: Needs = ("nodes", "pods")
POD_USAGE: Needs = ("pods", "pod_usage")
NODE_USAGE: Needs = ("nodes", "node_usage")

Rows = Callable[[View], Iterable[AmountsRow]]

_MEANINGS = {
    "capacity": "What the nodes have in all, whatever their state.",
    "allocatable": "What the nodes offer to pods, whatever their state.",
    "requests": "Requests of bound, unfinished pods, as the scheduler counts them.",
    "limits": "Limits of bound, unfinished pods. A container without one adds nothing.",
    "usage": "cpu and memory in use. At cluster, pool and node level that includes the system.",
    "pod_usage": "The part of a node's usage that is its pods'.",
    "free": "What is left if every pod grows to its limit.",
    "schedulable": "What the scheduler can still hand out.",
    "schedulable_untainted": "What the scheduler can still hand out to a pod that tolerates no taint.",
    "reclaimable": "cpu and memory that lower-priority work could use, whatever is requested.",
    "idle": "cpu and memory that are requested and not needed.",
    "peak": "The highest recent sample of any one pod.",
    "container_peak": "The highest recent sample of that `container` in any one pod.",
    "container_busiest": "The current cpu sample of that `container` in its busiest pod.",
    "daemon_requests": "The part of requests that cannot move: DaemonSet and static pods.",
    "pending": "Requests of pods that wait for a node.",
    "unschedulable": "The part of pending that has been Unschedulable for over 5 minutes.",
    "gated": "Requests of pods that a scheduling gate holds back. They are not in pending.",
    "unlimited_pods": "Bound pods with no ceiling on cpu or memory, for which limits understates.",
}


def amounts(
    name: str, meaning: str, rows: Rows, needs: Needs, zeros: Container[str] | None = None
) -> Family[View]:
    """One series for each resource. A zero is left out unless its resource is among `zeros`, if given."""

    def bounded(view: View) -> Iterable[AmountsRow]:
        excess = view.excess_resources
        return ((start, without(each, excess)) for start, each in rows(view)) if excess else rows(view)

    return Family(
        f"kubecap_{name}", meaning, "resource", needs, bounded, partial(text.amount_lines, zeros=zeros)
    )


def counts(rows: Iterable[AmountsRow]) -> Iterator[Row]:
    """For numbers that are per resource, but not in its unit."""
    for start, by_resource in rows:
        for resource, count in by_resource.items():
            yield text.labels({"resource": resource}, after=start), count


def of_level(level: str, measure: str) -> Rows:
    if level == "pod":
        return lambda view: view.pods(getattr(rollup, measure), of_sizes=measure in ("requests", "limits"))
    if level == "cluster":
        return lambda view: [(view.cluster, getattr(view.assessment.totals, measure))]
    pick = attrgetter(f"totals.{measure}")
    return lambda view: [(labels, pick(each)) for labels, each in getattr(view, f"{level}s").items()]


def _at(
    levels: str, measure: str, needs: Needs, zeros: Container[str] | None = None, rows: Rows | None = None
) -> list[Family[View]]:
    return [
        amounts(f"{level}_{measure}", _MEANINGS[measure], rows or of_level(level, measure), needs, zeros)
        for level in levels.split()
    ]


def _of_unbound(measure: str, levels: str) -> list[Family[View]]:
    def cluster_wide(view: View) -> Iterator[AmountsRow]:
        """With a zero for each other resource that the cluster has."""
        if totals := view.assessment.unbound_totals:
            zeros = dict.fromkeys((CPU, MEMORY, PODS, *view.assessment.totals.allocatable), 0)
            yield view.cluster, zeros | getattr(totals, measure)

    return [*_at("cluster", measure, OF_PODS, rows=cluster_wide), *_at(levels, measure, OF_PODS, ())]


def _of_containers(measure: str) -> Rows:
    return lambda view: ((labels, getattr(each, measure)) for labels, _, each in view.containers())


def _container_usage(view: View) -> Iterator[AmountsRow]:
    for labels, pod, container in view.containers():
        for name, cpu, memory in pod.sample.containers if pod.sample else ():
            if name == container.name:
                yield labels, {CPU: cpu, MEMORY: memory}
                break


def _container_peaks(view: View) -> Iterator[AmountsRow]:
    for labels, workload, peak in _workload_containers(view):
        yield (
            labels,
            {r: amount for r, amount in ((CPU, peak.cpu), (MEMORY, peak.memory)) if r in workload.peak},
        )


def _busiest_containers(view: View) -> Iterator[AmountsRow]:
    for labels, workload, peak in _workload_containers(view):
        if peak.busiest_cpu != NO_PEAK and CPU in workload.totals.usage:
            yield labels, {CPU: peak.busiest_cpu}


def _workload_containers(view: View) -> Iterator[tuple[str, Workload, ContainerPeak]]:
    peaks = view.assessment.history.container_peaks
    for start, workload in view.workloads.items():
        for name, peak in peaks.get(workload.key, {}).items():
            yield f'{start},container="{text.escape(name)}"', workload, peak


def _cluster_unlimited_pods(view: View) -> Iterator[Row]:
    return counts([(view.cluster, {**dict.fromkeys(SAMPLED, 0), **view.assessment.totals.unlimited_pods})])


def _namespace_unlimited_pods(view: View) -> Iterator[Row]:
    return counts((labels, nonzero(each.totals.unlimited_pods)) for labels, each in view.namespaces.items())


_NODES, _PODS = "cluster pool node", "namespace workload pod"

FAMILIES = [
    *_at(_NODES, "capacity", OF_NODES),
    *_at(_NODES, "allocatable", OF_NODES),
    *_at(_NODES, "requests", OF_BOTH),
    *_at(_PODS, "requests", OF_PODS, SAMPLED),
    *_at("container", "requests", OF_PODS, SAMPLED, _of_containers("requests")),
    *_at(_NODES, "limits", OF_BOTH),
    *_at(_PODS, "limits", OF_PODS, ()),
    *_at("container", "limits", OF_PODS, (), _of_containers("limits")),
    *_at(_NODES, "usage", NODE_USAGE),
    *_at(_PODS, "usage", POD_USAGE),
    *_at("container", "usage", POD_USAGE, rows=_container_usage),
    *_at("node", "pod_usage", (*OF_NODES, *POD_USAGE)),
    *_at(_NODES, "free", OF_BOTH),
    *_at(_NODES, "schedulable", OF_BOTH),
    *_at("cluster pool", "schedulable_untainted", OF_BOTH),
    *_at(_NODES, "reclaimable", (*NODE_USAGE, *POD_USAGE)),
    *_at(_NODES, "idle", (*OF_NODES, *POD_USAGE)),
    *_at(_PODS, "idle", POD_USAGE),
    *_at("workload", "peak", POD_USAGE, rows=lambda view: [(t, w.peak) for t, w in view.workloads.items()]),
    *_at("workload", "container_peak", POD_USAGE, rows=_container_peaks),
    *_at("workload", "container_busiest", POD_USAGE, rows=_busiest_containers),
    *_at("node", "daemon_requests", OF_BOTH),
    *_of_unbound("pending", "namespace workload"),
    *_of_unbound("unschedulable", "namespace workload"),
    *_of_unbound("gated", "namespace"),
    values(
        "cluster_unlimited_pods", _MEANINGS["unlimited_pods"], _cluster_unlimited_pods, "resource", OF_BOTH
    ),
    values(
        "namespace_unlimited_pods",
        _MEANINGS["unlimited_pods"],
        _namespace_unlimited_pods,
        "resource",
        OF_PODS,
    ),
]
