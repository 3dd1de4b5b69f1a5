"""How many pods of some sort each domain of a topology has. Every rule between pods rests on this."""

from bisect import bisect_left

from msgspec import Struct

from exporter.placement.node_sets import NodeSet
from exporter.placement.nodes import Topology


class DomainCounts:
    __slots__ = ("_counts", "_over", "counted", "topology")

    def __init__(self, topology: Topology, counted: NodeSet) -> None:
        """Only pods on the `counted` nodes count."""
        self.topology, self.counted = topology, counted & topology.nodes
        self._counts: dict[int, int] = {}
        self._over: list[NodeSet] = []  # at each index, the nodes whose domain has more pods than that

    def over(self, count: int) -> NodeSet:
        return self._over[count] if count < len(self._over) else 0

    def least(self, nodes: NodeSet) -> int:
        """The fewest pods in the domain of any of these."""
        return bisect_left(self._over, 1, key=lambda over: over & nodes != nodes)

    def add(self, node: int) -> None:
        if self.counted >> node & 1:
            domain = self.topology.domain_of[node]
            count = self._counts.get(domain, 0)
            self._counts[domain] = count + 1
            if count < len(self._over):
                self._over[count] |= self.topology.domains[domain]
            else:
                self._over.append(self.topology.domains[domain])

    def remove(self, node: int) -> None:
        if self.counted >> node & 1:
            domain = self.topology.domain_of[node]
            self._counts[domain] = count = self._counts[domain] - 1
            self._over[count] ^= self.topology.domains[domain]

    def save(self) -> tuple[dict[int, int], list[NodeSet]]:
        return self._counts.copy(), self._over.copy()

    def restore(self, saved: tuple[dict[int, int], list[NodeSet]]) -> None:
        self._counts, self._over = saved


class SpreadRule(Struct, frozen=True, eq=False):
    counts: DomainCounts
    slack: int
    """How many more pods than the emptiest a domain may have, and still take this one."""
    min_domains: int

    def domains(self, present: NodeSet) -> list[NodeSet]:
        eligible = self.counts.counted & present
        return [nodes for domain in self.counts.topology.domains if (nodes := domain & eligible)]

    def has_enough_domains(self, present: NodeSet) -> bool:
        if self.min_domains <= 1 or self.counts.topology.is_by_node:
            return (self.counts.counted & present).bit_count() >= self.min_domains
        return len(self.domains(present)) >= self.min_domains

    def allowed(self, present: NodeSet) -> NodeSet:
        counts = self.counts
        has_floor = self.min_domains == 1 or self.has_enough_domains(present)
        least = counts.least(counts.counted & present) if has_floor else 0
        return counts.counted & ~counts.over(least + self.slack)
