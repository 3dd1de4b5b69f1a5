"""How many more nodes, like today's, the pods that found none would need."""

from collections import Counter
from collections.abc import Mapping
from math import inf
from random import Random
from typing import Literal

from msgspec import Struct

from exporter.model.quantity import Amounts, total
from exporter.placement.cluster import Cluster
from exporter.placement.group import Group
from exporter.placement.node_sets import NodeSet
from exporter.placement.room import copies
from exporter.placement.scoring import TIGHT, Scorer
from exporter.placement.spares import Spare
from exporter.placement.trial import Batch, Placer

Cause = Literal["growth", "room", "pinned", "unknown"]
"""Why a pod has no node: an autoscaler is yet to add it; more nodes would do; none would; or who knows."""
CAUSES: tuple[Cause, ...] = ("growth", "room", "pinned", "unknown")


class MoreNodes(Struct, frozen=True):
    pool: str
    nodes: int
    limit: Literal["allows", "too low", "unknown", "fixed"]
    """What the pool's autoscaler makes of so many. A `fixed` pool has none that we know of."""
    allowed: int | None = None
    """How many more nodes a limit allows, if it has one."""


class Growth(Struct, frozen=True):
    more: list[MoreNodes]
    causes: dict[Batch, Counter[Cause]]
    is_cut_short: bool
    """It needs even more nodes than were tried."""

    def pods(self, *causes: Cause) -> int:
        return sum(each[cause] for each in self.causes.values() for cause in causes)


def grow(cluster: Cluster, left: Mapping[Batch, int], barred: NodeSet = 0) -> Growth:
    """The cluster is left as it was. No spare among `barred` is used."""
    with cluster.attempt():
        grower = _Grower(cluster, left, barred)
        pools = cluster.ceilings
        known = {
            name: inf if each.more_nodes is None else each.more_nodes
            for name, each in pools.items()
            if each.autoscaled and (each.is_unlimited or each.more_nodes is not None)
        }
        grower.fill("growth", known)
        unknown = [name for name, each in pools.items() if each.autoscaled and name not in known]
        grower.fill("unknown", dict.fromkeys(unknown, inf))
        # What no pool could take before may only have run out of spares.
        is_cut_short = grower.is_cut_short
        grower.fill("unknown" if is_cut_short else "room", dict.fromkeys(pools, inf))  # past every limit
        grower.give_up("unknown" if is_cut_short else "room" if grower.is_cut_short else "pinned")

    def more(pool: str, count: int) -> MoreNodes:
        if pool not in known:
            return MoreNodes(pool, count, "unknown" if pool in unknown else "fixed")
        return MoreNodes(pool, count, "allows" if count <= known[pool] else "too low", pools[pool].more_nodes)

    return Growth([more(*each) for each in grower.added.items()], grower.causes, grower.is_cut_short)


class _Source:
    """The spares of one sort that are still unused."""

    def __init__(self, cluster: Cluster, spare: Spare, nodes: NodeSet) -> None:
        self.pool, self.unused = spare.pool, nodes
        residents = cluster.residents[cluster.nodes.number_of[spare.like]]
        self.daemons = [
            group for pod, group in residents if pod.template.tied_to_node and not pod.terminating
        ]
        self.offers: Amounts = {**spare.node.allocatable, **cluster.devices.get(spare.like, {})}
        taken = total([group.replica.requests for group in self.daemons])
        self.room: Amounts = {resource: n - taken.get(resource, 0) for resource, n in self.offers.items()}


class _Grower:
    def __init__(self, cluster: Cluster, left: Mapping[Batch, int], barred: NodeSet) -> None:
        self.added: Counter[str] = Counter()
        self.causes: dict[Batch, Counter[Cause]] = {batch: Counter() for batch in left}
        self.is_cut_short = False
        self._cluster, self._left = cluster, dict(left)
        scorer = Scorer(cluster, TIGHT, Random(0))  # noqa: S311 - it only breaks ties
        wanted = [
            (spare, nodes)
            for spare, nodes in zip(cluster.spares, cluster.nodes.spares, strict=True)
            if not nodes & barred and any(nodes & batch.nodes for batch in left)
        ]
        self._sources = [_Source(cluster, *each) for each in wanted]
        largest_first = sorted(left, key=lambda b: -cluster.room.weight(0, b.group.replica.requests))
        self._placers = [Placer(cluster, batch, scorer) for batch in largest_first] if wanted else []

    def fill(self, cause: Cause, limits: Mapping[str, float]) -> None:
        has_moved = any(source.pool in limits for source in self._sources)
        while has_moved:
            has_moved = False
            for placer in self._placers:
                batch = placer.batch
                while self._left[batch] and (self._reuse(placer) or self._add_node_for(placer, limits)):
                    self._left[batch] -= 1
                    self.causes[batch][cause] += 1
                    has_moved = True

    def give_up(self, cause: Cause) -> None:
        for batch, count in self._left.items():
            self.causes[batch] += Counter({cause: count})

    def _reuse(self, placer: Placer) -> bool:
        return bool(self.added) and placer.place()

    def _add_node_for(self, placer: Placer, limits: Mapping[str, float]) -> bool:
        group = placer.batch.group
        nodes = group.within_rules(placer.batch.nodes, self._cluster.present)
        sizes = {
            source: size
            for source in self._sources
            if nodes & source.unused
            and self.added[source.pool] < limits.get(source.pool, 0)
            and (size := copies(group.replica.requests, source.room)[0])
        }
        # One pool rather than several, few nodes rather than many, and each zone in turn.
        for source in sorted(sizes, key=lambda s: (not self.added[s.pool], -sizes[s], -s.unused.bit_count())):
            # The last spare stays unused, to show what one more would take.
            if source.unused.bit_count() > 1 and self._open(source, group):
                return placer.place()
        self.is_cut_short |= any(source.unused.bit_count() == 1 for source in sizes)
        return False

    def _open(self, source: _Source, group: Group) -> bool:
        cluster, bit = self._cluster, source.unused & -source.unused
        node = bit.bit_length() - 1
        with cluster.attempt() as attempt:
            cluster.present |= bit
            cluster.give(node, source.offers)
            for daemon in source.daemons:
                cluster.add(daemon, node)
            attempt.is_kept = bool(cluster.feasible(group, bit))
        if attempt.is_kept:
            source.unused ^= bit
            self.added[source.pool] += 1
        return attempt.is_kept
