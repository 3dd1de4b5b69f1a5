"""Which of the feasible nodes a pod goes to.

Among a few, the default scheduler's scores are worked out. Among many, or where preferences are at work that
we do not follow, any node will do that is nearly the emptiest.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from math import log
from random import Random
from typing import Literal

from msgspec import Struct

from exporter.placement.cluster import Cluster
from exporter.placement.group import Group
from exporter.placement.node_sets import NodeSet, members
from exporter.placement.nodes import ZONE

Order = Literal["easy first", "hard first", "shuffled", "mixed"]

_FEW_NODES = 16
_NOISE_POINTS = 1.5
# The default topology spread: its weight among the scores, and its maxSkew less one, for hosts and for zones.
_SPREAD_WEIGHT, _HOST_SKEW, _ZONE_SKEW = 2, 2, 4


class Style(Struct, frozen=True):
    """What we cannot know: the order in which pods come, and all that goes into a node's score."""

    order: Order
    leeway: int = 0
    """How far a node may trail the best and still be chosen."""
    spreads_replicas: bool = True
    """Where scores are not worked out, a node that has none of the replicas comes first."""
    follows_preferences: bool = True
    packs: bool = False
    """The fullest node is chosen. The default scheduler does not do that, but it shows what is possible."""


TIGHT = Style("hard first", spreads_replicas=False, follows_preferences=False, packs=True)


class Scorer:
    def __init__(self, cluster: Cluster, style: Style, rng: Random) -> None:
        self._cluster, self._style, self._random = cluster, style, rng.random
        self._placed: dict[str, list[int]] = {}

    def choose(self, group: Group, nodes: NodeSet, used: NodeSet) -> int:
        """`used` are the nodes that have been given such a pod."""
        style, scheduling = self._style, group.replica.scheduling
        if group.preferred and style.follows_preferences:
            nodes = next(filter(None, (tier & nodes for tier in group.preferred)))
        if scheduling.prefers_company and style.follows_preferences:
            return self._any_of(nodes & used or nodes)
        if nodes.bit_count() <= _FEW_NODES and not (
            style.packs or scheduling.has_soft_rules or group.is_sought
        ):
            return self._best(group, list(members(nodes)))
        if used and style.spreads_replicas:
            nodes = nodes & ~used or nodes
        reaching = self._cluster.room.emptiness.reaching
        if style.packs:
            return self._any_of(nodes & ~reaching[bisect_left(reaching, 1, key=lambda s: s & nodes != nodes)])
        step = bisect_left(reaching, 1, key=lambda step: not step & nodes) - 1 - style.leeway
        return self._any_of(nodes & reaching[step] if step >= 0 else nodes)

    def note(self, group: Group, node: int) -> None:
        if owner := group.replica.spread_with:
            self._placed.setdefault(owner, []).append(node)

    def _any_of(self, nodes: NodeSet) -> int:
        """The first at or after a random number."""
        start = int(self._random() * nodes.bit_length())
        rest = nodes >> start
        return start + (rest & -rest).bit_length() - 1

    def _best(self, group: Group, nodes: Sequence[int]) -> int:
        if len(nodes) == 1:
            return nodes[0]
        room, noise = self._cluster.room, 1 + self._style.leeway * _NOISE_POINTS
        scores = [
            room.score(node, group.replica.requests) + spread + noise * self._random()
            for node, spread in zip(nodes, self._default_spread(group, nodes), strict=True)
        ]
        return nodes[scores.index(max(scores))]

    def _default_spread(self, group: Group, nodes: Sequence[int]) -> list[float]:
        cluster, owner = self._cluster, group.replica.spread_with
        running = [node for node in cluster.replicas_of.get(owner, ()) if cluster.present >> node & 1]
        if not (siblings := running + self._placed.get(owner, [])):
            return [0] * len(nodes)
        zone_of = cluster.nodes.topology(ZONE).domain_of
        in_zone = Counter(map(zone_of.__getitem__, siblings))
        per_host, per_zone = log(len(nodes) + 2), log(len({zone_of[node] for node in nodes}) + 2)
        crowds = [
            round(
                siblings.count(node) * per_host
                + _HOST_SKEW
                + (in_zone[zone_of[node]] * per_zone + _ZONE_SKEW if zone_of[node] >= 0 else 0)
            )
            for node in nodes
        ]
        return [-100 * _SPREAD_WEIGHT * crowd / max(crowds) for crowd in crowds]
