"""A Snapshot, worked out. The gauges, the pages and the commands all start here."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

from msgspec import Struct, structs

from exporter.capacity.container_peaks import ContainerPeaks, as_seen_now, container_peaks, in_next_period
from exporter.capacity.devices import Devices, charged, devices_of, totals_by_node, with_devices
from exporter.capacity.figures import NOBODY, Members
from exporter.capacity.hpas import by_target, hpa_growth
from exporter.capacity.nodes import NodeInfo, Totals, add_up, allocated, bare, where_known, with_usage
from exporter.capacity.periods import end_of_period, peak_window
from exporter.capacity.pools import Pool, pool_names
from exporter.capacity.samples import SampleId, without_implausible
from exporter.capacity.workloads import (
    Namespace,
    PodTotals,
    Workload,
    measure,
    namespaces_of,
    with_unbound,
    workloads_of,
)
from exporter.config.settings import Settings
from exporter.kube.kinds.table import HPAS
from exporter.model.grouping import group
from exporter.model.quantity import NOTHING, Amounts, total
from exporter.model.records import Node, Pod
from exporter.model.snapshot import Snapshot

if TYPE_CHECKING:
    from exporter.capacity.pod_table import PodTable

T = TypeVar("T")
_Allocations = Mapping[str, tuple[tuple[object, ...], Totals]]
"""By node: the totals that do not depend on usage, after all that they do depend on."""


class History(Struct, frozen=True):
    """What one refresh hands to the next."""

    table: "PodTable | None" = None
    workloads: Sequence[Workload] = ()
    layout_inputs: tuple[object, ...] = ()
    container_peaks: ContainerPeaks = {}
    window: float = 0
    period_end: float = 0
    allocations: _Allocations = {}
    last_gated: Mapping[str, float] = {}
    """By UID, when each pod that is still unbound was last seen behind a scheduling gate."""
    dropped: frozenset[SampleId] = frozenset()
    dropped_in_all: int = 0


NO_HISTORY = History()


class Assessment(Struct, frozen=True, dict=True):
    snapshot: Snapshot
    """Without the samples that cannot be true."""
    settings: Settings
    table: "PodTable | None"
    """None if no pod is bound."""
    unbound: Sequence[Pod]
    """Waiting or gated."""
    workloads: Sequence[Workload]
    orphans: int
    """Pods on a node that is unknown."""
    nodes: Sequence[NodeInfo]
    excluded: Sequence[Node]
    pools: Sequence[Pool]
    totals: Totals
    devices: Devices
    shared_devices: Totals
    """Those of no one node, which count in `totals` only."""
    hpas_without_pods: int
    history: History

    @cached_property
    def bound(self) -> Members:
        """Every pod with a node, be that node unknown or excluded."""
        return self.table.everyone() if self.table else NOBODY

    @cached_property
    def waiting(self) -> list[Pod]:
        return [pod for pod in self.unbound if pod.waiting]

    @cached_property
    def is_warm(self) -> bool:
        """Whether anything has `idle` yet."""
        return any(each.totals.idle for each in self.workloads)

    @cached_property
    def hpa_growth(self) -> Amounts | None:
        """Of the whole cluster. None if a namespace could not be read."""
        is_whole = self.snapshot.lost_namespaces.keys().isdisjoint(("pods", HPAS.source))
        return total([each.totals.hpa_growth for each in self.namespaces]) if is_whole else None

    @cached_property
    def namespaces(self) -> list[Namespace]:
        return namespaces_of(self.workloads)

    @cached_property
    def unbound_totals(self) -> PodTotals | None:
        """Of the whole cluster. None if a namespace could not be read."""
        return (
            None
            if "pods" in self.snapshot.lost_namespaces
            else with_unbound(measure(()), self.unbound, self.snapshot.now)
        )

    def once(self, derive: Callable[["Assessment"], T]) -> T:
        """What a pure function makes of this assessment, worked out for the first who asks."""
        derived: dict[object, T] = self.__dict__.setdefault("derived", {})
        if derive not in derived:
            derived[derive] = derive(self)
        return derived[derive]

    def forget_derived(self) -> None:
        self.__dict__.pop("derived", None)

    def empty_namespaces(self, names: Sequence[str]) -> list[str]:
        """Those that were read, and have no pods."""
        if not names or "pods" not in self.snapshot.known:
            return []
        lost = self.snapshot.lost_namespaces.get("pods", frozenset())
        return sorted(set(names) - lost - {each.name for each in self.namespaces})


def assess(snapshot: Snapshot, settings: Settings, history: History = NO_HISTORY) -> Assessment:
    snapshot, dropped = without_implausible(snapshot)
    history = _brought_forward(history, snapshot.now, peak_window(settings))
    devices = devices_of(snapshot)
    pods = charged(snapshot.pods, devices, snapshot)
    bound = [pod for pod in pods if pod.node]
    layout_inputs = bound, settings, snapshot.objects.get("namespaces")
    table = _table(bound, snapshot, settings, history, is_unchanged=layout_inputs == history.layout_inputs)
    by_workload, by_node = (table.by_workload(), table.by_node()) if table else ({}, {})
    unbound, last_gated = _unbound(pods, snapshot.now, history.last_gated)
    templates = [*(table.layout.templates if table else ()), *(pod.template for pod in unbound)]
    pool_of = pool_names(snapshot.nodes, settings)
    excluded = [node for node in snapshot.nodes if node.name not in pool_of]
    scaled = hpa_growth(snapshot, pods, templates, {node.name for node in excluded})
    workloads = workloads_of(by_workload, unbound, settings, snapshot, scaled.values(), history.workloads)

    counted = [node for node in snapshot.nodes if node.name in pool_of]
    allocations = _allocations(snapshot, counted, by_node, history.allocations)
    devices_on = totals_by_node(devices, pods, snapshot)
    reclaim = settings.reclaim if snapshot.known >= {"pod_usage", "node_usage"} else None

    def node_info(node: Node) -> NodeInfo:
        its_pods, sample = by_node.get(node.name, NOBODY), snapshot.node_samples.get(node.name)
        fresh = sample if sample and snapshot.now - sample.time <= settings.stale_after else None
        totals = with_usage(allocations[node.name][1], node, fresh, its_pods, reclaim)
        if node.name in devices_on:
            totals = with_devices(totals, devices_on[node.name], node)
        return NodeInfo(node, pool_of[node.name], its_pods, totals)

    nodes = list(map(node_info, counted))
    by_pool = group(nodes, lambda info: info.pool)
    sums = {name: add_up([info.totals for info in members]) for name, members in by_pool.items()}
    shared = devices_on.get("", Totals(NOTHING, NOTHING))
    unknown = by_node.keys() - {node.name for node in snapshot.nodes} if "nodes" in snapshot.known else ()

    history = structs.replace(
        history,
        allocations=allocations,
        dropped=dropped,
        dropped_in_all=history.dropped_in_all + len(dropped - history.dropped),
    )
    if "pods" in snapshot.known:  # or else the peaks wait for the pods to come back
        peaks = container_peaks(table, history.container_peaks) if table else {}
        history = structs.replace(
            history,
            table=table,
            workloads=workloads,
            layout_inputs=layout_inputs,
            last_gated=last_gated,
            container_peaks=peaks,
        )
    return Assessment(
        snapshot,
        settings,
        table,
        unbound,
        workloads,
        orphans=sum(len(by_node[name]) for name in unknown),
        nodes=nodes,
        excluded=excluded,
        pools=[Pool(name, members, where_known(sums[name], members)) for name, members in by_pool.items()],
        totals=where_known(add_up([*sums.values(), shared]), nodes),
        devices=devices,
        shared_devices=shared,
        hpas_without_pods=len(by_target(snapshot)) - len(scaled),
        history=history,
    )


def _table(
    bound: Sequence[Pod], snapshot: Snapshot, settings: Settings, history: History, *, is_unchanged: bool
) -> "PodTable | None":
    if not bound:
        return None
    # Importing numpy takes longer than all the work of a command that reads no pods.
    from exporter.capacity import estimates, layout  # noqa: PLC0415

    earlier = history.table
    rows = earlier.layout if earlier and is_unchanged else layout.Layout(bound, snapshot, settings)
    return estimates.read_pods(rows, snapshot, settings, earlier)


def _brought_forward(history: History, now: float, window: float) -> History:
    peaks, period_end = history.container_peaks, end_of_period(now, window)
    if window != history.window:
        peaks = as_seen_now(peaks)
    elif period_end != history.period_end:
        peaks = in_next_period(peaks) if history.period_end > now - window else {}
    return structs.replace(history, container_peaks=peaks, window=window, period_end=period_end)


def _unbound(
    all_pods: Sequence[Pod], now: float, earlier: Mapping[str, float]
) -> tuple[list[Pod], dict[str, float]]:
    """A pod's condition keeps its time when a gate is lifted, so the wait for a node is counted from then."""
    pods, last_gated = [], {}
    for pod in [pod for pod in all_pods if not (pod.node or pod.terminating)]:
        if (gated := now if pod.gated else earlier.get(pod.uid)) is not None:
            last_gated[pod.uid] = gated
        since = pod.unschedulable_since
        pods.append(
            structs.replace(pod, unschedulable_since=max(since, int(gated))) if since and gated else pod
        )
    return pods, last_gated


def _allocations(
    snapshot: Snapshot, nodes: Sequence[Node], by_node: Mapping[str, Members], earlier: _Allocations
) -> _Allocations:
    """Even on a busy cluster, most nodes hold the same pods as at the last refresh."""
    with_unreadable_pods = {each.node for each in snapshot.unreadable}
    knows_pods = "pods" in snapshot.known
    allocations = {}
    for node in nodes:
        pods, all_readable = by_node.get(node.name, NOBODY).templates, node.name not in with_unreadable_pods
        inputs = (node, knows_pods, all_readable, pods)
        known = earlier.get(node.name)
        if known is None or known[0] != inputs:
            known = inputs, allocated(node, pods, all_readable=all_readable) if knows_pods else bare(node)
        allocations[node.name] = known
    return allocations
