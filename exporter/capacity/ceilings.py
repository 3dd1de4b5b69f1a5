"""How far each pool can grow. New nodes are taken to be like the pool's present ones."""

from collections.abc import Mapping, Sequence

from msgspec import Struct, structs

from exporter.capacity.assessment import Assessment
from exporter.capacity.node_groups import Match, NodeGroups, may_belong, node_groups
from exporter.capacity.nodes import NodeInfo, left_over
from exporter.capacity.pools import is_kept_for_the_control_plane
from exporter.config.settings import KARPENTER_POOL
from exporter.config.values import matches_any
from exporter.kube.kinds.nodepools import NODES, NodePool
from exporter.kube.kinds.table import NODEPOOLS
from exporter.model.grouping import group
from exporter.model.quantity import CPU, MEMORY, NOTHING, Amounts, largest, total, without


class Ceiling(Struct, frozen=True):
    autoscaled: bool
    meant_full: bool = False
    min_nodes: int | None = None
    """None if unknown."""
    more_nodes: int | None = None
    """How many the limit still allows. None if unlimited or unknown."""
    is_unlimited: bool = False
    capacity: Amounts = NOTHING
    """At the limit. Without what is unlimited or unknown."""
    growth: Amounts = NOTHING
    """What those further nodes would offer to pods, DaemonSets aside."""


class Ceilings(Struct, frozen=True):
    pools: Mapping[str, Ceiling]
    """Those with no nodes too."""
    growth: Amounts
    """Of the cluster. Empty if any pool's is unlimited or unknown."""
    node_groups: NodeGroups
    is_whole: bool
    """No autoscaler can have nodes to add that are in none of `pools`."""


def ceilings(assessment: Assessment) -> Ceilings:
    """Call it through `assessment.once`."""
    snapshot, settings = assessment.snapshot, assessment.settings
    groups = node_groups(snapshot, settings, assessment.nodes)
    members: dict[str, Sequence[NodeInfo]] = {pool.name: pool.nodes for pool in assessment.pools}
    karpenters = _karpenters_pools(assessment)
    by_pool = group([each for each in groups.matches if each.pool], lambda each: each.pool)
    pools = {}
    for name in dict.fromkeys([*members, *karpenters, *by_pool]):
        nodes = members.get(name, ())
        rules = [rule for rule in settings.pools if matches_any(name, [rule.name])]
        max_nodes = next((rule.max_nodes for rule in rules if rule.max_nodes is not None), None)
        min_nodes = next((rule.min_nodes for rule in rules if rule.min_nodes is not None), None)
        is_listed = matches_any(name, settings.autoscaled_pools)
        if max_nodes is not None:
            ceiling = _under({NODES: max_nodes}, nodes, nodes)
        elif name in karpenters:
            ceiling = _of_karpenter(karpenters[name], nodes)
        elif any(KARPENTER_POOL in each.node.labels for each in nodes):
            ceiling = Ceiling(is_listed or all(KARPENTER_POOL in each.node.labels for each in nodes))
        elif is_listed and name not in by_pool:
            ceiling = Ceiling(autoscaled=True)
        else:
            ceiling = _of_node_groups(name, nodes, by_pool.get(name, ()), groups)
        is_control_plane = bool(nodes) and all(is_kept_for_the_control_plane(each.node) for each in nodes)
        uncounted = {resource for each in nodes for resource in each.totals.uncounted}
        pools[name] = structs.replace(
            ceiling,
            capacity=without(ceiling.capacity, uncounted),
            growth=without(ceiling.growth, uncounted),
            meant_full=bool(
                next((r.meant_full for r in rules if r.meant_full is not None), is_control_plane)
            ),
            min_nodes=ceiling.min_nodes if min_nodes is None else min_nodes,
        )
    # A pool that only the config knows of may be scaled to zero.
    stated = {rule.name for rule in settings.pools if rule.max_nodes and not rule.is_glob}
    misses_groups = groups.state != "known" or groups.unmatched or groups.unreadable
    misses_some = misses_groups or _misses_nodepools(assessment) or stated - pools.keys()
    all_known = not misses_some and all(each.growth for each in pools.values())
    growth = without(total([each.growth for each in pools.values()]), assessment.totals.uncounted)
    return Ceilings(
        pools,
        growth if all_known else NOTHING,
        groups,
        not misses_some,
    )


def _misses_nodepools(assessment: Assessment) -> bool:
    """Whether there may be one that no pool stands for."""
    nodepools = NODEPOOLS.records(assessment.snapshot)
    is_unreadable = any(each.source == NODEPOOLS.source for each in assessment.snapshot.unreadable)
    return nodepools is None or is_unreadable or len(_karpenters_pools(assessment)) < len(nodepools)


def _karpenters_pools(assessment: Assessment) -> dict[str, NodePool]:
    """The pools that are exactly one NodePool, which with other `pool_labels` need not be so."""
    by_label = group(assessment.nodes, lambda each: each.node.labels.get(KARPENTER_POOL))
    sizes = {pool.name: len(pool.nodes) for pool in assessment.pools}
    found = {}
    for name, nodepool in (NODEPOOLS.records(assessment.snapshot) or {}).items():
        if nodes := by_label.get(name):
            if {each.pool for each in nodes} == {nodes[0].pool} and sizes[nodes[0].pool] == len(nodes):
                found[nodes[0].pool] = nodepool
        elif KARPENTER_POOL in assessment.settings.pool_labels and name not in sizes:
            found[name] = nodepool
    return found


def _of_karpenter(nodepool: NodePool, nodes: Sequence[NodeInfo]) -> Ceiling:
    if nodepool.is_static:
        return structs.replace(_fixed(nodes), min_nodes=len(nodes))
    staying = [each for each in nodes if each.node.state != "draining"]
    return structs.replace(_under(nodepool.limits, staying, nodes, nodepool.used), min_nodes=0)


def _of_node_groups(
    name: str, nodes: Sequence[NodeInfo], matches: Sequence[Match], groups: NodeGroups
) -> Ceiling:
    autoscaled = any(each.group.min_nodes < each.group.max_nodes for each in matches)
    if any(each.nodes is None for each in matches):
        rest: Sequence[NodeInfo] = ()
        parts = [_under({NODES: sum(each.group.max_nodes for each in matches)}, nodes, nodes)]
    else:
        grouped = {info.node.name for each in matches for info in each.nodes or ()}
        rest = [each for each in nodes if each.node.name not in grouped]
        parts = [_under({NODES: m.group.max_nodes}, m.nodes or (), m.nodes or nodes) for m in matches]
    is_in_doubt = groups.unreadable or any(may_belong(each, name, len(rest)) for each in groups.unmatched)
    if groups.state != "known" or is_in_doubt:
        return Ceiling(autoscaled)
    parts += [_fixed(rest)] if rest else []
    is_known = all(each.growth for each in parts)
    return Ceiling(
        autoscaled,
        min_nodes=sum(each.group.min_nodes for each in matches),
        more_nodes=sum(each.more_nodes or 0 for each in parts),
        capacity=total([each.capacity for each in parts]) if is_known else NOTHING,
        growth=total([each.growth for each in parts]) if is_known else NOTHING,
    )


def _fixed(nodes: Sequence[NodeInfo]) -> Ceiling:
    capacity = total([each.totals.capacity for each in nodes])
    return Ceiling(autoscaled=False, more_nodes=0, capacity=capacity, growth=_zeros(capacity))


def _zeros(amounts: Amounts) -> Amounts:
    return dict.fromkeys((CPU, MEMORY, *amounts), 0)


def _under(
    limits: Amounts, present: Sequence[NodeInfo], like: Sequence[NodeInfo], used: Amounts = NOTHING
) -> Ceiling:
    """`limits` are on the sum of capacity, and on `nodes`. A node is added only if it fits under them all."""
    now = {**total([each.totals.capacity for each in present]), NODES: len(present)}
    room = {r: limit - largest(used, now).get(r, 0) for r, limit in limits.items()}
    capacity = {r: limit for r, limit in limits.items() if r != NODES}
    # A node that is still starting lacks its devices and its DaemonSets.
    like = [each for each in like if each.node.state != "not_ready"] or like
    if not like:
        is_stopped = any(room.get(r, 1) <= 0 for r in (CPU, MEMORY, NODES))
        more = 0 if is_stopped else room[NODES] if room.keys() == {NODES} else None
        growth = _zeros(capacity) if is_stopped else NOTHING
        return Ceiling(
            autoscaled=True, more_nodes=more, is_unlimited=not limits, capacity=capacity, growth=growth
        )
    sorts = group(like, lambda each: each.node.instance_type or tuple(each.totals.capacity.items()))
    sizes = [_size(like), *sorted(map(_size, sorts.values()), key=lambda size: size[0].get(CPU, 0))]
    if NODES in limits:
        at_limit = {
            r: amount * limits[NODES] // len(like)
            for r, amount in total([e.totals.capacity for e in like]).items()
        }
        capacity = capacity | {r: min(amount, capacity.get(r, amount)) for r, amount in at_limit.items()}
    is_over = any(left < 0 for left in room.values())
    if not is_over and not all(any(map(takes.get, limits)) for takes, _ in sizes):
        return Ceiling(autoscaled=True, is_unlimited=True, capacity=capacity)
    more, growth = 0, _zeros(sizes[0][1])
    # Average nodes while they fit, and then each sort, the smallest first.
    for takes, offers in () if is_over else sizes:
        count = min(left // takes[r] for r, left in room.items() if takes.get(r))
        room = {r: left - count * takes.get(r, 0) for r, left in room.items()}
        more, growth = more + count, total([growth, {r: count * amount for r, amount in offers.items()}])
    return Ceiling(autoscaled=True, more_nodes=more, capacity=capacity, growth=growth)


def _size(nodes: Sequence[NodeInfo]) -> tuple[Amounts, Amounts]:
    """What one more like the average of these takes of the limits, and what it offers to pods."""
    capacity, allocatable, daemons = (
        total([getattr(each.totals, measure) for each in nodes])
        for measure in ("capacity", "allocatable", "daemon_requests")
    )
    takes = {r: -(-amount // len(nodes)) for r, amount in capacity.items()}
    return {**takes, NODES: 1}, {r: n // len(nodes) for r, n in left_over(allocatable, daemons).items()}
