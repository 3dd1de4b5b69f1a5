"""How far pools can grow, and what HPAs would add."""

from collections.abc import Iterator

from exporter.capacity.ceilings import ceilings
from exporter.kube.kinds.table import AUTOSCALER_STATUS, HPAS
from exporter.metrics.families.measures import OF_BOTH, OF_NODES, Rows, amounts, of_level
from exporter.metrics.family import Family, values
from exporter.metrics.text import AmountsRow, Row, labels
from exporter.metrics.view import View
from exporter.model.quantity import PODS, SAMPLED

_GROWTH = (
    "What autoscalers may still add for pods: whole nodes up to the nearest limit, less reservations and "
    "DaemonSets. Absent if unlimited or unknown."
)
_HPA_GROWTH = "Requests that HPAs would add on their way to `maxReplicas`."
_OF_HPAS = ("pods", HPAS.source)


def _of_pools(measure: str) -> Rows:
    def rows(view: View) -> Iterator[AmountsRow]:
        for name, ceiling in view.assessment.once(ceilings).pools.items():
            yield view.pool_labels(name), getattr(ceiling, measure)

    return rows


def _of_node_groups(measure: str, meaning: str) -> Family[View]:
    def rows(view: View) -> Iterator[Row]:
        for match in view.assessment.once(ceilings).node_groups.matches:
            yield (
                labels({"group": match.group.name, "pool": match.pool}, after=view.cluster),
                getattr(match.group, measure),
            )

    return values(f"node_group_{measure}", meaning, rows, "group pool", ("nodes", AUTOSCALER_STATUS.source))


def _cluster_hpa_growth(view: View) -> Iterator[AmountsRow]:
    if (growth := view.assessment.hpa_growth) is not None:
        yield view.cluster, {**dict.fromkeys((*SAMPLED, PODS), 0), **growth}


FAMILIES = [
    amounts(
        "pool_ceiling",
        "The pool's capacity at its autoscaler's limit. A fixed pool's is its capacity. "
        "Absent if unlimited or unknown.",
        _of_pools("capacity"),
        OF_NODES,
    ),
    amounts(
        "cluster_growth",
        _GROWTH,
        lambda view: [(view.cluster, view.assessment.once(ceilings).growth)],
        OF_BOTH,
    ),
    amounts("pool_growth", _GROWTH, _of_pools("growth"), OF_BOTH),
    _of_node_groups("min_nodes", "The least size of a node group of the cluster autoscaler."),
    _of_node_groups("max_nodes", "Its greatest size. `pool` is empty unless the match is certain."),
    _of_node_groups("target_nodes", "The size that the cloud has been asked for."),
    _of_node_groups("backoff", "1 while the autoscaler has stopped trying to grow it after a failure."),
    amounts("cluster_hpa_growth", _HPA_GROWTH, _cluster_hpa_growth, _OF_HPAS),
    amounts("namespace_hpa_growth", _HPA_GROWTH, of_level("namespace", "hpa_growth"), _OF_HPAS),
    amounts("workload_hpa_growth", _HPA_GROWTH, of_level("workload", "hpa_growth"), _OF_HPAS),
    amounts(
        "workload_hpa_scaling",
        "While an HPA scales up: requests of its replicas that have no node yet, or else of the next one.",
        of_level("workload", "hpa_scaling"),
        _OF_HPAS,
    ),
]
