"""Every family of a cluster. This one table feeds both /metrics and docs/metrics.md."""

from collections.abc import Callable, Container, Iterable, Iterator
from operator import attrgetter, methodcaller

from exporter.capacity import rollup
from exporter.capacity.balance import DryRun
from exporter.capacity.nodes import Totals
from exporter.metrics import rows
from exporter.metrics.family import Family, Needs, amounts, values
from exporter.metrics.text import AmountsRow, Row
from exporter.metrics.view import View
from exporter.model.health import in_sync
from exporter.model.quantity import SAMPLED

NODES: Needs = ("nodes",)
PODS: Needs = ("pods",)
BOTH: Needs = ("nodes", "pods")
POD_USAGE: Needs = ("pods", "pod_usage")
NODE_USAGE: Needs = ("nodes", "node_usage")

MEANINGS = {
    "capacity": "What the nodes have in all, whatever their state.",
    "allocatable": "What the nodes offer to pods, whatever their state.",
    "requests": "Requests of bound, unfinished pods, as the scheduler counts them.",
    "limits": "Limits of bound, unfinished pods. A container without one adds nothing.",
    "usage": "cpu and memory in use. At cluster, pool and node level that includes the system.",
    "free": "What is left if every pod grows to its limit.",
    "schedulable": "What the scheduler can still hand out.",
    "schedulable_untainted": "What the scheduler can still hand out to a pod that tolerates no taint.",
    "reclaimable": "cpu and memory that lower-priority work could use, whatever is requested.",
    "idle": "cpu and memory that are requested and not needed.",
    "peak": "The highest recent sample of any one pod: the figure to size requests by.",
    "daemon_requests": "The part of requests that cannot move: DaemonSet and static pods.",
    "pending": "Requests of pods that wait for a node.",
    "unschedulable": "The part of pending that has been Unschedulable for over 5 minutes.",
    "unlimited_pods": "Bound pods with no ceiling on cpu or memory, for which limits understates.",
}

_NODE_LEVELS: dict[str, Callable[[View], Iterable[tuple[str, Totals]]]] = {
    "cluster": lambda view: [(view.cluster, view.assessment.figures)],
    "pool": lambda view: [(text, pool.figures) for text, pool in view.pools.items()],
    "node": lambda view: [(text, host.figures) for text, host in view.nodes.items()],
}


def _measure(
    level: str,
    measure: str,
    rows_of: Callable[[View], Iterable[AmountsRow]],
    needs: Needs,
    zeros: Container[str] | None = None,
) -> Family[View]:
    return amounts(f"{level}_{measure}", MEANINGS[measure], rows_of, needs, zeros)


def _of_nodes(measure: str, needs: Needs, levels: str = "cluster pool node") -> Iterator[Family[View]]:
    def at(level: str) -> Family[View]:
        figures, pick = _NODE_LEVELS[level], attrgetter(measure)
        return _measure(level, measure, lambda view: [(t, pick(each)) for t, each in figures(view)], needs)

    return map(at, levels.split())


def _of_pods(
    measure: str, needs: Needs, levels: str = "namespace workload pod", zeros: Container[str] | None = None
) -> Iterator[Family[View]]:
    def at(level: str) -> Family[View]:
        return _measure(level, measure, methodcaller(f"{level}s", getattr(rollup, measure)), needs, zeros)

    return map(at, levels.split())


MEASURES: list[Family[View]] = [
    *_of_nodes("capacity", NODES),
    *_of_nodes("allocatable", NODES),
    *_of_nodes("requests", BOTH),
    *_of_pods("requests", PODS, zeros=SAMPLED),
    _measure(
        "container", "requests", lambda v: ((t, c.requests) for t, _, c in v.containers()), PODS, SAMPLED
    ),
    *_of_nodes("limits", BOTH),
    *_of_pods("limits", PODS, zeros=()),
    _measure("container", "limits", lambda v: ((t, c.limits) for t, _, c in v.containers()), PODS, ()),
    *_of_nodes("usage", NODE_USAGE),
    *_of_pods("usage", POD_USAGE),
    _measure("container", "usage", rows.container_usage, POD_USAGE),
    *_of_nodes("free", BOTH),
    *_of_nodes("schedulable", BOTH),
    *_of_nodes("schedulable_untainted", BOTH, "cluster pool"),
    *_of_nodes("reclaimable", (*NODE_USAGE, *POD_USAGE)),
    *_of_nodes("idle", (*NODES, *POD_USAGE)),
    *_of_pods("idle", POD_USAGE),
    *_of_pods("peak", POD_USAGE, "workload"),
    *_of_nodes("daemon_requests", BOTH, "node"),
    _measure(
        "cluster", "pending", lambda v: rows.cluster_wide(v, rollup.pending(v.assessment.waiting)), PODS
    ),
    _measure("namespace", "pending", lambda v: rows.pending(v.waiting_by_namespace), PODS, ()),
    _measure("workload", "pending", lambda v: rows.pending(v.waiting_by_workload), PODS, ()),
    _measure("cluster", "unschedulable", rows.cluster_unschedulable, PODS),
    _measure("namespace", "unschedulable", rows.namespace_unschedulable, PODS, ()),
    values(
        "cluster_unlimited_pods", MEANINGS["unlimited_pods"], rows.cluster_unlimited_pods, "resource", BOTH
    ),
    values(
        "namespace_unlimited_pods",
        MEANINGS["unlimited_pods"],
        rows.namespace_unlimited_pods,
        "resource",
        PODS,
    ),
]

_FITS = "How many more pods of a configured shape today's nodes have room for."

INFO: list[Family[View]] = [
    values(
        "node_info",
        "Always 1. `state` is the first that applies of `not_ready`, `draining`, `cordoned` and `ready`.",
        rows.node_info,
        "zone instance_type capacity_type tainted state",
        NODES,
    ),
    values(
        "pool_info", "Always 1. An autoscaled pool is healthy when full.", rows.pool_info, "autoscaled", NODES
    ),
    values("cluster_fits", _FITS, lambda v: rows.fits(v, {v.cluster: v.assessment}), "shape", BOTH),
    values("pool_fits", _FITS, lambda v: rows.fits(v, v.pools), "shape", BOTH),
]


def _balance(
    name: str, meaning: str, rows_of: Callable[[View, DryRun], Iterable[Row]], labels: str = ""
) -> Family[View]:
    return values(
        name, meaning, lambda view: rows_of(view, view.dry_run) if view.dry_run else (), labels, BOTH
    )


def _limit(level: str, key: str, planned: Callable[[View, DryRun], Iterable[Row]]) -> Family[View]:
    return _balance(
        f"{level}_eviction_limit_reached",
        f"1 as soon as planned evictions reach `max_evictions.{key}`, else 0. Absent if that is not set.",
        lambda view, run: rows.limit_reached(planned(view, run), getattr(run.limits, key)),
    )


_PLANNED = "Pods that a dry run of the descheduler's LowNodeUtilization would evict."

BALANCE: list[Family[View]] = [
    _balance(
        "node_balance", "Always 1. `class` is `under`, `appropriate` or `over`.", rows.node_balance, "class"
    ),
    _balance(
        "node_threshold_reached",
        "1 above the target threshold, else 0.",
        rows.node_threshold_reached,
        "resource",
    ),
    _balance(
        "node_evictable_pods", "Pods that the descheduler may evict by default.", rows.node_evictable_pods
    ),
    _balance("node_planned_evictions", _PLANNED, rows.node_planned),
    _balance(
        "namespace_planned_evictions",
        _PLANNED,
        lambda v, run: (r for r in rows.namespace_planned(v, run) if r[1]),
    ),
    _balance("cluster_planned_evictions", _PLANNED, rows.cluster_planned),
    _limit("node", "node", rows.node_planned),
    _limit("namespace", "namespace", rows.namespace_planned),
    _limit("cluster", "total", rows.cluster_planned),
    _balance("cluster_blocked_evictions", "Evictions that only the limits prevent.", rows.blocked_evictions),
]


def _one(name: str, meaning: str, value: Callable[[View], float], needs: Needs = ()) -> Family[View]:
    return values(name, meaning, lambda view: [(view.cluster, value(view))], needs=needs)


COVERAGE: list[Family[View]] = [
    _one(
        "cluster_unsampled_pods", "Running pods with no fresh, whole sample.", rows.unsampled_pods, POD_USAGE
    ),
    _one("cluster_unsampled_nodes", "Ready nodes with no fresh sample.", rows.unsampled_nodes, NODE_USAGE),
    _one(
        "cluster_orphaned_pods",
        "Pods bound to an unknown node. They count in their namespaces only.",
        lambda view: len(view.assessment.orphans),
        BOTH,
    ),
    _one(
        "cluster_unreadable_objects",
        "Objects that made no sense and are left out. A node with such a pod has no headroom figures.",
        lambda view: len(view.assessment.snapshot.unreadable),
        PODS,
    ),
    _one("cluster_dra_pods", "Pods that claim DRA devices, which are in no figure.", rows.dra_pods, PODS),
]

HEALTH: list[Family[View]] = [
    _one(
        "cluster_up",
        "1 while pods and, unless they are off, nodes are in sync.",
        lambda v: in_sync(v.statuses),
    ),
    values("source_up", "1 while this source is in sync.", rows.source_up, "source"),
    values(
        "source_last_success_timestamp_seconds",
        "When this source last brought a list, an event, a bookmark or samples.",
        rows.source_last_success,
        "source",
    ),
    values(
        "source_errors_total", "Failed attempts to read this source.", rows.source_errors, "source reason"
    ),
    # Last, so that it covers all the others.
    _one(
        "refresh_duration_seconds", "How long the last roll-up and rendering took.", lambda view: view.elapsed
    ),
]

FAMILIES = [*MEASURES, *INFO, *BALANCE, *COVERAGE, *HEALTH]
