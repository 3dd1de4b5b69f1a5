"""How many more pods of one shape the scheduler could place on today's nodes."""

from collections.abc import Iterable

from msgspec import Struct

from exporter.capacity.assessment import Assessment
from exporter.capacity.nodes import NodeInfo
from exporter.capacity.pools import Pool
from exporter.config.settings import NamedShape
from exporter.model.quantity import PODS, round_up
from exporter.model.records import Node
from exporter.model.selectors import Toleration, matches, tolerates
from exporter.model.shape import Shape, Term


class Fit(Struct, frozen=True):
    count: int
    runs_out: str = ""
    """The resource that runs out first, on a node that would take the pod."""
    refusal: str = ""
    """Why the node takes none, whatever room it has."""


def configured_shape(named: NamedShape) -> Shape:
    tolerations = tuple(Toleration(t.key, t.operator, t.value, t.effect) for t in named.tolerations)
    return Shape(round_up(named.requests), named.node_selector, tolerations=tolerations)


def fit(shape: Shape, info: NodeInfo) -> Fit | None:
    """None if the node's headroom is unknown."""
    if refusal := _refusal(shape, info.node):
        return Fit(0, refusal=refusal)
    room = info.totals.schedulable
    if not room:
        return None
    # Slots come first: a node without any shows no room for anything else either.
    needs = {PODS: 1} | {name: amount for name, amount in shape.requests.items() if amount and name != PODS}
    counts = {resource: room.get(resource, 0) // amount for resource, amount in needs.items()}
    scarcest = min(counts, key=counts.__getitem__)
    if shape.one_per_node and counts[scarcest] > 1:
        return Fit(1, runs_out="one per node")
    return Fit(counts[scarcest], runs_out=scarcest)


def count_fits(shape: Shape, nodes: Iterable[NodeInfo]) -> int | None:
    """None if there are nodes and the headroom of none is known."""
    fits = [fit(shape, info) for info in nodes]
    return sum(each.count for each in fits if each) if any(fits) or not fits else None


def shape_fits(shape: Shape, group: Pool | Assessment) -> int | None:
    """None if the group's room for something that the shape needs is unknown."""
    unknown = group.totals.allocatable.keys() - group.totals.schedulable.keys()
    return count_fits(shape, group.nodes) if unknown.isdisjoint([PODS, *shape.requests]) else None


def _refusal(shape: Shape, node: Node) -> str:
    if node.state != "ready":
        return node.state.replace("_", " ")
    if not shape.node_selector.items() <= node.labels.items():
        return "node selector"
    if shape.affinity is not None and not any(_satisfies(node, term) for term in shape.affinity):
        return "node affinity"
    for taint in node.repelling_taints:
        if not tolerates(shape.tolerations, [taint]):
            return f"taint {taint.key}"
    return ""


def _satisfies(node: Node, term: Term) -> bool:
    # To the scheduler an empty term matches no node.
    return bool(term.labels or term.fields) and (
        matches(term.labels, node.labels) and matches(term.fields, {"metadata.name": node.name})
    )
