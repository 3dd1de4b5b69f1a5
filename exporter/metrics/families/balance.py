"""The descheduler's dry run."""

from collections.abc import Callable, Iterable, Iterator

from exporter.capacity import balance
from exporter.capacity.balance import DryRun
from exporter.metrics.families.measures import OF_BOTH, counts
from exporter.metrics.family import Family, values
from exporter.metrics.text import Row, labels
from exporter.metrics.view import View

_Rows = Callable[[View, DryRun], Iterable[Row]]

_PLANNED = "Pods that a dry run of the descheduler's LowNodeUtilization would evict."


def _family(name: str, meaning: str, rows: _Rows, more_labels: str = "") -> Family[View]:
    return values(
        name, meaning, lambda view: rows(view, view.dry_run) if view.dry_run else (), more_labels, OF_BOTH
    )


def _limit(level: str, key: str, planned: _Rows) -> Family[View]:
    def rows(view: View, run: DryRun) -> Iterator[Row]:
        if (limit := getattr(run.limits, key)) is not None:
            yield from (
                (start, balance.limit_reached(int(count), limit)) for start, count in planned(view, run)
            )

    meaning = (
        f"1 as soon as planned evictions reach `max_evictions.{key}`, else 0. Absent if that is not set."
    )
    return _family(f"{level}_eviction_limit_reached", meaning, rows)


def _classes(view: View, run: DryRun) -> Iterator[Row]:
    return ((labels({"class": s.node_class}, after=view.node_labels(s.info)), 1) for s in run.standings)


def _threshold_reached(view: View, run: DryRun) -> Iterator[Row]:
    return counts((view.node_labels(each.info), each.threshold_reached) for each in run.standings)


def _evictable(view: View, run: DryRun) -> Iterator[Row]:
    return ((start, len(balance.evictable(info, run.balance))) for start, info in view.nodes.items())


def _by_node(view: View, run: DryRun) -> Iterator[Row]:
    return ((view.node_labels(each.info), run.plan.by_node[each.info.node.name]) for each in run.standings)


def _by_namespace(view: View, run: DryRun) -> list[Row]:
    return sorted((start, run.plan.by_namespace[each.name]) for start, each in view.namespaces.items())


def _in_all(view: View, run: DryRun) -> list[Row]:
    return [(view.cluster, run.plan.by_node.total())]


FAMILIES = [
    _family("node_balance", "Always 1. `class` is `under`, `appropriate` or `over`.", _classes, "class"),
    _family(
        "node_threshold_reached", "1 above the target threshold, else 0.", _threshold_reached, "resource"
    ),
    _family("node_evictable_pods", "Pods that the descheduler may evict by default.", _evictable),
    _family("node_planned_evictions", _PLANNED, _by_node),
    _family(
        "namespace_planned_evictions",
        _PLANNED,
        lambda view, run: [r for r in _by_namespace(view, run) if r[1]],
    ),
    _family("cluster_planned_evictions", _PLANNED, _in_all),
    _limit("node", "node", _by_node),
    _limit("namespace", "namespace", _by_namespace),
    _limit("cluster", "total", _in_all),
    _family(
        "cluster_blocked_evictions",
        "Evictions that only the limits prevent.",
        lambda view, run: [(view.cluster, run.blocked)] if run.limits.any_set else [],
    ),
]
