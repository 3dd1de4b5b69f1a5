"""What HorizontalPodAutoscalers would add, and what their targets make a pod need."""

from collections.abc import Iterable, Mapping, Sequence
from collections.abc import Set as AbstractSet

from msgspec import Struct

from exporter.kube.kinds.hpas import Hpa
from exporter.kube.kinds.table import HPAS
from exporter.model.grouping import group
from exporter.model.quantity import CPU, MEMORY, NOTHING, Amounts
from exporter.model.records import Pod, Template
from exporter.model.snapshot import Snapshot
from exporter.model.workload import OTHER

Target = tuple[str, str, str]
"""Namespace, kind and name."""

_LATELY_SECONDS = 600


class HpaGrowth(Struct, frozen=True):
    newest: Pod
    """Further replicas are taken to be like it."""
    to_the_maximum: Amounts
    next_replicas: Amounts
    """Empty unless the HPA is scaling up, onto nodes that count."""


def target_of(template: Template) -> Target:
    name = template.controller if template.workload == OTHER else template.workload
    return template.namespace, template.workload_kind, name


def by_target(snapshot: Snapshot) -> dict[Target, list[Hpa]]:
    hpas = (HPAS.records(snapshot) or {}).values()
    return group(hpas, lambda each: (each.namespace, each.target_kind, each.target_name))


def utilization_targets(snapshot: Snapshot, templates: Iterable[Template]) -> dict[Template, tuple[int, int]]:
    """The lowest percent for cpu and for memory, or 0. A container's target stands for its whole pod."""
    hpas = by_target(snapshot)

    def lowest(found: Sequence[Hpa], resource: str) -> int:
        return min((t.percent for each in found for t in each.targets if t.resource == resource), default=0)

    return {
        template: (lowest(found, CPU), lowest(found, MEMORY))
        for template in (templates if hpas else ())
        if (found := hpas.get(target_of(template)))
    }


def hpa_growth(
    snapshot: Snapshot, pods: Sequence[Pod], templates: Iterable[Template], excluded_nodes: AbstractSet[str]
) -> Mapping[Target, HpaGrowth]:
    """An HPA with no pods is left out: nothing says what they would request."""
    hpas = by_target(snapshot)
    targets = {each: target for each in templates if hpas and (target := target_of(each)) in hpas}
    staying = [pod for pod in pods if pod.template in targets and not pod.terminating] if targets else ()
    scaled = group(staying, lambda pod: targets[pod.template])
    return {
        target: _growth(
            max(hpas[target], key=lambda each: each.max_replicas), replicas, snapshot.now, excluded_nodes
        )
        for target, replicas in scaled.items()
    }


def _growth(hpa: Hpa, replicas: Sequence[Pod], now: float, excluded_nodes: AbstractSet[str]) -> HpaGrowth:
    newest = max(replicas, key=lambda pod: pod.created)
    allowed = max(0, hpa.max_replicas - len(replicas))
    unplaced = max(0, hpa.desired_replicas - len([pod for pod in replicas if pod.node]))
    # The status does not say which way it last scaled, but only scaling up makes pods.
    scaled_up = now - _LATELY_SECONDS < hpa.last_scaled <= newest.created
    next_replicas = unplaced or min(allowed, int(scaled_up))
    if excluded_nodes and any(pod.node in excluded_nodes for pod in replicas):
        next_replicas = 0  # Fargate or a virtual node will take them

    def requests(count: int) -> Amounts:
        return {r: amount * count for r, amount in newest.template.resources.requests.items()}

    return HpaGrowth(newest, requests(allowed), requests(next_replicas) if next_replicas else NOTHING)
