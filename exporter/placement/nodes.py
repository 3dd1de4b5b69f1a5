"""The filters that depend on nothing but the node and the pod."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec import Struct

from exporter.model.records import Node
from exporter.model.scheduling import NodeSelector, NodeTerm, Scheduling
from exporter.model.selectors import Requirement, Selector, Taint, Toleration, tolerates
from exporter.placement.node_sets import NodeSet, members, union
from exporter.placement.replica import ALL_NODES, EACH_NODE, Replica

ZONE = "topology.kubernetes.io/zone"
ITS_OWN = "(new node)"
"""The value, on a node that is yet to be added, of a label such as the hostname."""
CORDON = Taint("node.kubernetes.io/unschedulable", effect="NoSchedule")

_TAINT_WEIGHT = 1_000_000  # to the scheduler, such a taint outweighs every preferred affinity

Refusal = tuple[str, NodeSet]


class Topology(Struct, frozen=True):
    domain_of: list[int]
    """By node. -1 for one that lacks the label."""
    domains: list[NodeSet]
    nodes: NodeSet
    is_by_node: bool


class Nodes:
    def __init__(self, real: Sequence[Node], spares: Sequence[tuple[Node, int]] = ()) -> None:
        """`spares` are nodes that could be added, and how many of each. They are numbered after the rest."""
        self.by_number: list[Node] = []
        self._kinds: list[tuple[Node, NodeSet]] = []
        for node, count in (*((node, 1) for node in real), *spares):
            self._kinds.append((node, ((1 << count) - 1) << len(self.by_number)))
            self.by_number += [node] * count
        self.real, self.all = (1 << len(real)) - 1, (1 << len(self.by_number)) - 1
        self.spares = [nodes for _, nodes in self._kinds[len(real) :]]
        self.number_of = {node.name: number for number, node in enumerate(real)}
        self._in_state: dict[str, NodeSet] = defaultdict(int)
        self._tainted: dict[Taint, NodeSet] = defaultdict(int)
        for node, nodes in self._kinds:
            self._in_state[node.state] |= nodes
            for taint in node.taints:
                self._tainted[taint] |= nodes
        self._keys = {key for node, _ in self._kinds for key in node.labels} | {EACH_NODE, ALL_NODES}
        self._labelled: dict[str, dict[str, NodeSet]] = {}
        self._topologies: dict[str, Topology] = {}
        self._holding: dict[Requirement, NodeSet] = {}
        self._untolerated: dict[tuple[Toleration, ...], list[tuple[Taint, NodeSet]]] = {}

    def names(self, nodes: NodeSet) -> list[str]:
        return sorted(self.by_number[node].name for node in members(nodes & self.real))

    def allowed(self, replica: Replica, *more: Toleration) -> NodeSet:
        return self.all & ~union(nodes for _, nodes in self.refusals(replica, *more))

    def refusals(self, replica: Replica, *more: Toleration) -> Iterator[Refusal]:
        """Each filter with the nodes that it rules out, whatever room they have."""
        scheduling, tolerations = replica.scheduling, replica.tolerations + more
        yield "not ready", self._in_state["not_ready"]
        yield "draining", self._in_state["draining"]
        if self._in_state["cordoned"] and not tolerates(tolerations, [CORDON]):
            yield "cordoned", self._in_state["cordoned"]
        if scheduling.node_selector:
            yield "node selector", self.all ^ self.labelled(scheduling.node_selector)
        if scheduling.node_affinity is not None:
            yield "node affinity", self.all ^ self.selected(scheduling.node_affinity)
        for taint, nodes in self.untolerated(tolerations):
            if taint.effect != "PreferNoSchedule":
                yield f"taint {taint.key}", nodes
        for each in replica.confinements:
            yield each.reason, self.all ^ self.selected(each.nodes)

    def preferred(self, replica: Replica) -> list[NodeSet]:
        """By preferred node affinity and `PreferNoSchedule` taints, best first. Empty if it has neither."""
        likes = [(weight, self.matching(term)) for weight, term in replica.scheduling.preferred_nodes]
        shunned = (n for t, n in self.untolerated(replica.tolerations) if t.effect == "PreferNoSchedule")
        if tainted := union(shunned):
            likes.append((-_TAINT_WEIGHT, tainted))
        by_score = {0: self.all} if likes else {}
        for weight, liked in likes:
            before, by_score = by_score, defaultdict(int)
            for score, nodes in before.items():
                for new_score, part in ((score + weight, nodes & liked), (score, nodes & ~liked)):
                    if part:
                        by_score[new_score] |= part
        return [by_score[score] for score in sorted(by_score, reverse=True)]

    def chosen_by(self, scheduling: Scheduling) -> NodeSet:
        """By node selector and node affinity."""
        affinity = self.all if scheduling.node_affinity is None else self.selected(scheduling.node_affinity)
        return self.labelled(scheduling.node_selector) & affinity

    def tolerated(self, tolerations: tuple[Toleration, ...]) -> NodeSet:
        repelling = (n for taint, n in self.untolerated(tolerations) if taint.effect != "PreferNoSchedule")
        return self.all ^ union(repelling)

    def untolerated(self, tolerations: tuple[Toleration, ...]) -> list[tuple[Taint, NodeSet]]:
        if (found := self._untolerated.get(tolerations)) is None:
            found = [each for each in self._tainted.items() if not tolerates(tolerations, each[:1])]
            self._untolerated[tolerations] = found
        return found

    def selected(self, terms: NodeSelector) -> NodeSet:
        return union(map(self.matching, terms))

    def matching(self, term: NodeTerm) -> NodeSet:
        names = [Requirement(EACH_NODE, each.operator, each.values) for each in term.fields]
        return self.labelled((*term.labels, *names)) if term.labels or names else 0

    def labelled(self, selector: Selector) -> NodeSet:
        nodes = self.all
        for requirement in selector:
            if requirement not in self._holding:
                self._holding[requirement] = self._hold(requirement)
            nodes &= self._holding[requirement]
        return nodes

    def by_label(self, key: str) -> dict[str, NodeSet]:
        if key not in self._keys:
            return {}
        if key not in self._labelled:
            found = self._labelled[key] = {}
            for node, nodes in self._kinds:
                value = node.name if key == EACH_NODE else "" if key == ALL_NODES else node.labels.get(key)
                if value is not None:
                    found[value] = found.get(value, 0) | nodes
        return self._labelled[key]

    def topology(self, key: str) -> Topology:
        key = key if key in self._keys else ""
        if key not in self._topologies:
            values = dict(self.by_label(key))
            new = values.pop(ITS_OWN, 0)
            domains = [*values.values(), *(1 << node for node in members(new))]
            domain_of = [-1] * len(self.by_number)
            for domain, nodes in enumerate(domains):
                for node in members(nodes):
                    domain_of[node] = domain
            is_by_node = all(nodes.bit_count() == 1 for nodes in values.values())
            self._topologies[key] = Topology(domain_of, domains, union(values.values()) | new, is_by_node)
        return self._topologies[key]

    def _hold(self, requirement: Requirement) -> NodeSet:
        key, by_value = requirement.key, self.by_label(requirement.key)
        if requirement.operator in ("In", "NotIn"):
            listed = union(by_value.get(value, 0) for value in requirement.values)
            return listed if requirement.operator == "In" else self.all ^ listed
        if requirement.operator == "DoesNotExist":
            return self.all ^ union(by_value.values())
        return union(nodes for value, nodes in by_value.items() if requirement.holds({key: value}))
