"""What a cluster's figures miss."""

from collections import Counter

from exporter.capacity.assessment import Assessment
from exporter.capacity.ceilings import ceilings
from exporter.model.quantity import CPU, MEMORY, PODS, Amounts, nonzero

MOST_RESOURCES = 64


def unsampled_pods(assessment: Assessment) -> int:
    return sum([each.pods.figures.unsampled for each in assessment.workloads])


def unsampled_nodes(assessment: Assessment) -> int:
    return sum(info.node.state != "not_ready" and not info.totals.usage for info in assessment.nodes)


def dra_pods(assessment: Assessment) -> int:
    return len([pod for pod in assessment.snapshot.pods if pod.template.claims_devices])


def uncounted(assessment: Assessment) -> Amounts:
    groups, devices = assessment.once(ceilings).node_groups, assessment.devices
    return nonzero(
        {
            "stale_autoscaler_status": int(groups.state == "stale"),
            "unsupported_autoscaler_status": int(groups.state == "unsupported"),
            "unreadable_node_groups": groups.unreadable,
            "unmatched_node_groups": len(groups.unmatched),
            "incomplete_device_pools": devices.incomplete_pools,
            "overlapping_devices": sum(each.overlaps for each in devices.published.values()),
            "hpas_without_pods": assessment.hpas_without_pods,
        }
    )


def excess_resources(assessment: Assessment) -> frozenset[str]:
    """Anyone who can make a pod can make up resources. Those of most nodes, then of most namespaces, stay."""
    wanted = Counter(
        resource
        for each in assessment.namespaces
        for resource in {*each.totals.requests, *each.totals.limits, *each.totals.pending, *each.totals.gated}
    )
    names = (wanted.keys() | assessment.totals.allocatable.keys()) - {CPU, MEMORY, PODS}
    if len(names) <= MOST_RESOURCES:
        return frozenset()
    offered = Counter(resource for info in assessment.nodes for resource in info.node.capacity)
    return frozenset(sorted(names, key=lambda name: (-offered[name], -wanted[name], name))[MOST_RESOURCES:])
