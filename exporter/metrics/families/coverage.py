"""What the figures miss."""

from collections.abc import Callable

from exporter.capacity import coverage
from exporter.capacity.assessment import Assessment
from exporter.metrics.families.measures import NODE_USAGE, OF_BOTH, OF_PODS, POD_USAGE
from exporter.metrics.family import Family, Needs, values
from exporter.metrics.text import labels
from exporter.metrics.view import View


def count(name: str, meaning: str, value: Callable[[Assessment], float], needs: Needs) -> Family[View]:
    return values(
        f"cluster_{name}", meaning, lambda view: [(view.cluster, value(view.assessment))], needs=needs
    )


FAMILIES = [
    count("unsampled_pods", "Running pods with no fresh, whole sample.", coverage.unsampled_pods, POD_USAGE),
    count("unsampled_nodes", "Ready nodes with no fresh sample.", coverage.unsampled_nodes, NODE_USAGE),
    count(
        "dropped_samples_total",
        "Samples that were dropped for being over twice their node's capacity.",
        lambda assessment: assessment.history.dropped_in_all,
        POD_USAGE,
    ),
    count(
        "orphaned_pods",
        "Pods bound to an unknown node. They count in their namespaces only.",
        lambda assessment: assessment.orphans,
        OF_BOTH,
    ),
    count(
        "unreadable_objects",
        "Objects that made no sense and are left out. A node with such a pod has no headroom figures.",
        lambda assessment: len(assessment.snapshot.unreadable),
        OF_PODS,
    ),
    count(
        "dropped_resources",
        f"Names of resources that have no series, as the cluster has over {coverage.MOST_RESOURCES} others.",
        lambda assessment: len(coverage.excess_resources(assessment)),
        OF_PODS,
    ),
    count("dra_pods", "Pods that claim DRA devices.", coverage.dra_pods, OF_PODS),
    values(
        "cluster_uncounted",
        "What ceilings, devices or HPA growth leave out. Absent for a `reason` with none.",
        lambda view: [
            (labels({"reason": why}, after=view.cluster), n)
            for why, n in coverage.uncounted(view.assessment).items()
        ],
        "reason",
        OF_PODS,
    ),
]
