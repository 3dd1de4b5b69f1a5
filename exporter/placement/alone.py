"""How many pods of one sort there is room for, if no others come."""

from collections import Counter
from collections.abc import Mapping, Sequence

from msgspec import Struct, structs

from exporter.model.grouping import group as grouped
from exporter.placement.bounds import is_determined
from exporter.placement.cluster import Cluster
from exporter.placement.group import Group
from exporter.placement.node_sets import members, set_of
from exporter.placement.room import copies

UNREADABLE = "unreadable pod"


class Tally(Struct, frozen=True, omit_defaults=True):
    """Of a cluster, a pool or a node."""

    name: str
    fits: int | None
    """None if the room of none of its nodes is known."""
    node_count: int
    nodes_with_room: int
    runs_out: dict[str, int]
    """For each resource or rule, on how many nodes it is the first to."""
    ruled_out: dict[str, int]
    autoscaled: bool = False
    pools: Sequence["Tally"] = ()
    nodes: Sequence["Tally"] = ()


class _Fit(Struct, frozen=True, gc=False):
    count: int
    runs_out: str = ""
    refusal: str = ""


def room_alone(cluster: Cluster, group: Group, most: int, *, by_node: bool) -> tuple[Tally, bool]:
    """Also whether the count is exact. Where the pods' own rules limit them, it stops at `most`."""
    levels = {resource: cluster.room.free[resource].amounts for resource in group.replica.requests}
    slots = {
        node: copies(group.replica.requests, {resource: left[node] for resource, left in levels.items()})
        for node in members(group.allowed & cluster.present)
    }
    with cluster.attempt():
        placed = _fill(cluster, group, {node: count for node, (count, _) in slots.items() if count}, most)
        refusals = cluster.refusals(group)
    why = {node: reason for reason, nodes in refusals for node in members(nodes)}
    fits = {}
    for node in members(cluster.present & ~cluster.excluded):
        (room, scarcest), count = slots.get(node, (-1, "")), placed.get(node, 0)
        reason = scarcest if count == room else why.get(node, "")
        is_ruled_out = not count and room
        fits[cluster.nodes.by_number[node].name] = (
            _Fit(0, refusal=reason) if is_ruled_out else _Fit(count, reason)
        )
    is_exact = is_determined(group) and (not group.has_rules or sum(placed.values()) != most)
    return _tree(cluster, fits, by_node=by_node), is_exact


def _fill(cluster: Cluster, group: Group, slots: Mapping[int, int], most: int) -> Mapping[int, int]:
    own = [counts for counts in (*group.avoids, *group.waits_for) if counts in group.counts_in]
    with_room = set_of(slots)
    if not own:
        return {node: slots[node] for node in members(group.within_rules(with_room, cluster.present))}
    own = list(dict.fromkeys(own))
    cluster.save(*own)
    placed, node = dict.fromkeys(slots, 0), 0
    for _ in range(most):
        if not (nodes := group.within_rules(with_room, cluster.present)):
            break
        node = (nodes & ((1 << node) - 1) or nodes).bit_length() - 1  # each in turn
        for counts in own:
            counts.add(node)
        placed[node] += 1
        if placed[node] == slots[node]:
            with_room ^= 1 << node
    return placed


def _tree(cluster: Cluster, fits: Mapping[str, _Fit], *, by_node: bool) -> Tally:
    pools = [
        structs.replace(
            _tally(pool, [fits[name] for name in names]),
            autoscaled=cluster.ceilings[pool].autoscaled,
            nodes=[_tally(name, [fits[name]]) for name in names] if by_node else (),
        )
        for pool, names in sorted(grouped(sorted(fits), cluster.pool_of.__getitem__).items())
    ]
    return structs.replace(_tally("", list(fits.values())), pools=pools)


def _tally(name: str, fits: Sequence[_Fit]) -> Tally:
    is_known = not fits or any(each.refusal != UNREADABLE for each in fits)
    return Tally(
        name,
        sum(each.count for each in fits) if is_known else None,
        len(fits),
        sum(1 for each in fits if each.count),
        _by_frequency([each.runs_out for each in fits]),
        _by_frequency([each.refusal for each in fits]),
    )


def _by_frequency(reasons: Sequence[str]) -> dict[str, int]:
    return dict(sorted(Counter(filter(None, reasons)).items(), key=lambda each: (-each[1], each[0])))
