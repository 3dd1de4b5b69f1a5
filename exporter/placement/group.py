"""A replica, tied to the nodes and the counts of one cluster."""

from collections.abc import Iterator, Sequence

from exporter.placement.domains import DomainCounts, SpreadRule
from exporter.placement.node_sets import Levels, NodeSet
from exporter.placement.nodes import Refusal
from exporter.placement.replica import Replica

POD_AFFINITY, SPREAD = "pod affinity", "topology spread"


class Group:
    __slots__ = (
        *("allowed", "avoids", "counts_in", "doubts", "is_sought", "needs", "possible"),
        *("preferred", "replica", "spreads", "takes"),
    )

    def __init__(self, replica: Replica) -> None:
        self.replica = replica
        self.allowed: NodeSet = 0
        """The nodes that pass its own filters, and whose room is known."""
        self.possible: NodeSet = 0
        """Those, and the nodes about which something is unknown."""
        self.preferred: Sequence[NodeSet] = ()
        """The best first. Empty if it likes all alike."""
        self.takes: Sequence[tuple[Levels, int]] = ()
        self.counts_in: list[DomainCounts] = []
        self.avoids: dict[DomainCounts, str] = {}
        """It goes to no domain where one of these counts a pod. The text names the rule."""
        self.needs: tuple[DomainCounts, ...] = ()
        """It goes only to domains where each of these counts a pod."""
        self.spreads: tuple[SpreadRule, ...] = ()
        self.is_sought = False
        """Another pod's affinity matches it, which also draws it to that pod."""
        self.doubts = replica.doubts

    @property
    def has_rules(self) -> bool:
        return bool(self.avoids or self.needs or self.spreads)

    @property
    def waits_for(self) -> list[DomainCounts]:
        """A pod that one of these counts can open a node to it."""
        return [*self.needs, *(rule.counts for rule in self.spreads)]

    @property
    def goes_first(self) -> bool:
        """No pod matches its affinity yet, but it does itself, so it may start anywhere."""
        return bool(self.needs) and all(not each.over(0) and each in self.counts_in for each in self.needs)

    def within_rules(self, nodes: NodeSet, present: NodeSet) -> NodeSet:
        for counts in self.avoids:
            nodes &= ~counts.over(0)
        if self.needs:
            nodes &= self._in_company()
        for rule in self.spreads:
            nodes &= rule.allowed(present)
        return nodes

    def refusals(self, present: NodeSet) -> Iterator[Refusal]:
        """What `within_rules` rules out, rule by rule."""
        for counts, reason in self.avoids.items():
            yield reason, counts.over(0)
        yield POD_AFFINITY, ~self._in_company()
        for rule in self.spreads:
            yield SPREAD, ~rule.allowed(present)

    def _in_company(self) -> NodeSet:
        nodes, goes_first = ~0, self.goes_first
        for counts in self.needs:
            nodes &= counts.counted if goes_first else counts.over(0)
        return nodes
