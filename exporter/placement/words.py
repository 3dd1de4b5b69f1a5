"""Reasons as people read them."""

from collections import Counter
from collections.abc import Sequence

from exporter.model.human import counted, some_of
from exporter.model.quantity import DRA, PODS, Amounts, without
from exporter.placement.cluster import Cluster
from exporter.placement.group import Group
from exporter.placement.growth import MoreNodes


def some(names: Sequence[str], noun: str = "node") -> str:
    return f"{noun}{'s' * (len(names) > 1)} {some_of(sorted(names))}"


def blockers(cluster: Cluster, group: Group) -> str:
    """Why no node takes the pod as the cluster is now, such as `too little cpu (3 nodes), cordoned (1)`."""
    nodes: Counter[str] = Counter()
    for reason, refusing in reversed(cluster.refusals(group)):  # those that came closest first
        lack = "no free pod slot" if reason == PODS else f"too little {reason}"
        nodes[lack if reason in group.replica.requests else reason] += refusing.bit_count()
    parts = (
        f"{reason} ({f'{count:,}' if index else counted(count, 'node')})"
        for index, (reason, count) in enumerate(nodes.items())
    )
    return ", ".join(parts) or "no node is left"


def requests_of(group: Group) -> Amounts:
    """Without its slot, and with each device once."""
    requests = group.replica.requests
    drivers = [
        resource.partition("/")[0] for resource in requests if resource.startswith(DRA) and "/" in resource
    ]
    return without(requests, [PODS, *drivers])


def more_nodes(wanted: Sequence[MoreNodes], *, is_cut_short: bool = False) -> str:
    """Such as `about 3 more nodes in pool web (its limit allows only 2)`."""

    def of_pool(each: MoreNodes) -> str:
        limit = {
            "allows": "within its limit" if each.allowed else "it has no limit",
            "too low": f"its limit allows only {each.allowed:,}" if each.allowed else "it is at its limit",
            "unknown": "its limit is unknown",
            "fixed": "not known to be autoscaled",
        }[each.limit]
        return f"{counted(each.nodes, 'more node')} in pool {each.pool} ({limit})"

    return f"{'over' if is_cut_short else 'about'} {', '.join(map(of_pool, wanted))}"
