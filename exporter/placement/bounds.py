"""What holds whatever nodes the scheduler picks, in whatever order."""

from collections import Counter
from collections.abc import Sequence

from exporter.placement.cluster import Cluster
from exporter.placement.domains import DomainCounts
from exporter.placement.group import Group
from exporter.placement.node_sets import Levels, NodeSet
from exporter.placement.trial import Batch

_MOST_CELLS = 32


def is_determined(group: Group) -> bool:
    """Whether the number of its pods that get placed, if no others come, is the same for every choice.

    It is so unless its first pod picks the domain for the rest, or two of its rules can block one another.
    """
    apart = {id(c.topology) for c in group.avoids if c in group.counts_in and not c.topology.is_by_node}
    spreads = [rule for rule in group.spreads if rule.counts in group.counts_in]
    return not group.goes_first and len(apart) + len(spreads) <= 1


def hopeless(cluster: Cluster, batches: Sequence[Batch]) -> list[Batch]:
    """Those that no node takes now, and that none of the others can open a node to."""
    stuck = dict.fromkeys(batch for batch in batches if not cluster.feasible(batch.group, batch.nodes))
    waiting = [batch for batch in stuck if batch.group.waits_for]
    coming = [batch for batch in batches if batch not in stuck] if waiting else []
    helping: set[DomainCounts] = set()
    while coming:
        helping.update(counts for batch in coming for counts in batch.group.counts_in)
        coming = [b for b in waiting if b in stuck and not helping.isdisjoint(b.group.waits_for)]
        for batch in coming:
            del stuck[batch]
    return list(stuck)


def all_are_placed(cluster: Cluster, batches: Sequence[Batch]) -> bool:
    """Whether each pod has more nodes to choose from than all the others could spoil for it."""
    crowd = _Crowd(cluster, batches)
    return all(batch.is_rival or crowd.leaves_room_for(batch) for batch in batches)


class _Crowd:
    def __init__(self, cluster: Cluster, batches: Sequence[Batch]) -> None:
        self._present, self._batches = cluster.present, batches
        self._pods = sum(batch.count for batch in batches)
        self._counted: Counter[DomainCounts] = Counter()
        for batch in batches:
            for counts in batch.group.counts_in:
                self._counted[counts] += batch.count
        self._largest: dict[Levels, int] = {}

    def leaves_room_for(self, batch: Batch) -> bool:
        group, nodes = batch.group, batch.nodes & self._present
        if not group.has_rules:
            return self._outlast(group, nodes, 0)
        # A cell is where one domain of each spread meets. The pod must outlast the others in every cell.
        spoilers, cells = 0, [~0]
        for counts in group.needs:
            nodes &= counts.over(0)
        for counts in group.avoids:
            nodes &= ~counts.over(0)
            if (others := self._others(group, counts)) and not counts.topology.is_by_node:
                return False
            spoilers += others
        for rule in group.spreads:
            nodes &= rule.counts.counted
            if rule.counts.topology.is_by_node:  # a node with no more than the slack always passes
                nodes &= ~rule.counts.over(rule.slack)
                spoilers += self._others(group, rule.counts)
                continue
            # The emptiest domain always passes, and that may be any of them.
            cells = [cell & domain for cell in cells for domain in rule.domains(self._present)]
            if not 0 < len(cells) <= _MOST_CELLS or not rule.has_enough_domains(self._present):
                return False
        return all(self._outlast(group, nodes & cell, spoilers) for cell in cells)

    def _others(self, group: Group, counts: DomainCounts) -> int:
        return self._counted[counts] - (counts in group.counts_in)

    def _outlast(self, group: Group, nodes: NodeSet, spoilers: int) -> bool:
        """Whether one of the nodes stays open to it. Each of the `spoilers` closes a node by a rule."""
        with_room = nodes
        for levels, amount in group.takes:
            with_room &= levels.surely(amount)
        if with_room.bit_count() >= self._pods:
            return True
        if not self._largest:
            for batch in self._batches:
                for levels, amount in batch.group.takes:
                    self._largest[levels] = max(amount, self._largest.get(levels, 0))
        # It takes `depth` pods to fill a node that has room for so many of the largest.
        depth = 1
        while (count := nodes.bit_count() - spoilers) > 0:
            depth = max(depth + 1, -(-self._pods // count))
            for levels, _ in group.takes:
                nodes &= levels.surely(depth * self._largest[levels])
            if (nodes.bit_count() - spoilers) * depth >= self._pods:
                return True
        return False
