"""What a node has, what is requested and what is left; and the sums of that over pools and clusters."""

from collections.abc import Sequence

from msgspec import Struct, structs

from exporter.capacity import rollup
from exporter.capacity.figures import Figures, Members
from exporter.config.settings import Reclaim
from exporter.model.quantity import (
    CPU,
    DRA,
    MEMORY,
    NOTHING,
    PODS,
    SAMPLED,
    Amounts,
    percent_of,
    total,
    whole_units,
    without,
)
from exporter.model.records import Node, Template
from exporter.model.samples import Sample


class Totals(Struct, frozen=True):
    """Of one node or a sum of nodes. What is unknown is empty."""

    capacity: Amounts
    allocatable: Amounts
    usage: Amounts = {}
    sampled_allocatable: Amounts = {}
    """What `usage` is a share of."""
    pod_usage: Amounts = {}
    """The part of `usage` that is the pods'. It is what the kubelet holds against `allocatable`."""
    requests: Amounts = {}
    limits: Amounts = {}
    unlimited_pods: Amounts = {}
    daemon_requests: Amounts = {}
    idle: Amounts = {}
    free: Amounts = {}
    schedulable: Amounts = {}
    schedulable_untainted: Amounts = {}
    reclaimable: Amounts = {}
    uncounted: Amounts = {}
    """DRA devices that have no total."""


class NodeInfo(Struct, frozen=True):
    """A node with all that counts against it."""

    node: Node
    pool: str
    pods: Members
    totals: Totals


def bare(node: Node, requested: Amounts = NOTHING) -> Totals:
    """What the node says of itself, with a zero for each resource that is only requested."""
    zeros = dict.fromkeys({**node.capacity, **node.allocatable, **requested}, 0)
    return Totals({**zeros, **node.capacity}, {**zeros, **node.allocatable})


def allocated(node: Node, pods: Sequence[Template], *, all_readable: bool) -> Totals:
    """All that does not depend on usage."""
    requested = _without_devices(rollup.requests(pods))
    own = bare(node, requested)
    allocatable = own.allocatable
    zeros = dict.fromkeys(allocatable, 0)
    requests, limits = {**zeros, **requested}, {**zeros, **rollup.limits(pods)}
    del limits[PODS]
    daemons = [each for each in pods if each.tied_to_node]
    none = free = schedulable = zeros if all_readable else NOTHING
    if all_readable and node.state == "ready":
        free = left_over(allocatable, requests, limits)
        if free[PODS]:
            schedulable = left_over(allocatable, requests)
    return structs.replace(
        own,
        requests=requests,
        limits=limits,
        unlimited_pods=rollup.unlimited_pods(pods),
        daemon_requests={**zeros, **_without_devices(rollup.requests(daemons))},
        free=free,
        schedulable=schedulable,
        schedulable_untainted=none if node.repelling_taints else schedulable,
    )


def _without_devices(requests: Amounts) -> Amounts:
    """A node's DRA devices are counted from their allocations, whichever pod is charged for them."""
    return without(requests, [resource for resource in requests if resource.startswith(DRA)])


def with_usage(
    totals: Totals, node: Node, sample: Sample | None, pods: Members, reclaim: Reclaim | None
) -> Totals:
    """`reclaim` is None if a source of usage is missing."""
    usage = {CPU: sample.cpu, MEMORY: sample.memory} if sample else NOTHING
    reclaimable = NOTHING
    # Where the other kinds of room are unknown, so is this one.
    if reclaim and totals.free:
        reclaimable = (
            _reclaimable(totals, usage, pods.figures, reclaim)
            if node.state == "ready"
            else dict.fromkeys(SAMPLED, 0)
        )
    return structs.replace(
        totals,
        usage=usage,
        sampled_allocatable=totals.allocatable if sample else NOTHING,
        pod_usage=rollup.usage(pods),
        idle=rollup.idle(pods),
        reclaimable=reclaimable,
    )


def left_over(allocatable: Amounts, requests: Amounts, limits: Amounts = NOTHING) -> dict[str, int]:
    """With limits this is `free`, and without them `schedulable`."""
    return {
        r: max(0, amount - max(requests.get(r, 0), limits.get(r, 0))) for r, amount in allocatable.items()
    }


def _reclaimable(totals: Totals, usage: Amounts, pods: Figures, reclaim: Reclaim) -> Amounts:
    estimates = {CPU: pods.estimate_cpu, MEMORY: pods.estimate_memory}
    sampled = {CPU: pods.whole_cpu, MEMORY: pods.whole_memory}
    ceiling = reclaim.max_node_utilization_percent
    percents = {CPU: ceiling.cpu, MEMORY: ceiling.memory}
    reserved = {CPU: int(reclaim.reserved.cpu), MEMORY: whole_units(reclaim.reserved.memory)}
    reclaimable = {}
    for resource, node_usage in usage.items():
        capacity, allocatable = totals.capacity.get(resource, 0), totals.allocatable.get(resource, 0)
        reserve = max(reserved[resource], capacity - percent_of(capacity, percents[resource]))
        system = max(0, node_usage - sampled[resource])
        reclaimable[resource] = max(0, min(allocatable, capacity - reserve - system) - estimates[resource])
    return reclaimable


def add_up(parts: Sequence[Totals]) -> Totals:
    columns = zip(*map(structs.astuple, parts), strict=True)
    return Totals(*map(total, columns)) if parts else Totals(NOTHING, NOTHING)


def where_known(sums: Totals, nodes: Sequence[NodeInfo]) -> Totals:
    """A sum that misses too much of the Ready nodes is unknown."""
    ready = [info.totals for info in nodes if info.node.state != "not_ready"]
    unsampled = _too_much([each for each in ready if not each.usage], ready)
    unread = _too_much([each for each in ready if not each.free], ready) | sums.uncounted.keys()
    either = _too_much([each for each in ready if not (each.usage and each.free)], ready)
    without_idle = _too_much([info.totals for info in nodes if _lacks_samples(info)], ready)
    return structs.replace(
        sums,
        capacity=without(sums.capacity, sums.uncounted),
        allocatable=without(sums.allocatable, sums.uncounted),
        idle=without(sums.idle, without_idle),
        usage=without(sums.usage, unsampled),
        free=without(sums.free, unread),
        schedulable=without(sums.schedulable, unread),
        schedulable_untainted=without(sums.schedulable_untainted, unread),
        reclaimable=without(sums.reclaimable, either),
    )


def _lacks_samples(info: NodeInfo) -> bool:
    return len(info.totals.pod_usage) < len(SAMPLED) and info.pods.figures.overdue > 0


def _too_much(unknown: Sequence[Totals], ready: Sequence[Totals]) -> set[str]:
    """The resources of which these nodes have more than a sum may miss."""
    if not unknown:
        return set()
    return rollup.too_much(*(total([each.allocatable for each in nodes]) for nodes in (unknown, ready)))
