"""How many more pods of each configured shape there is room for. It runs at every refresh."""

from collections.abc import Mapping

from exporter.capacity.assessment import Assessment
from exporter.capacity.pools import Pool
from exporter.config.settings import NamedShape
from exporter.kube.kinds.selector_schema import equal_to
from exporter.model.quantity import PODS, round_up
from exporter.model.scheduling import Scheduling
from exporter.model.selectors import Toleration
from exporter.placement import devices
from exporter.placement.admission import extended_tolerations
from exporter.placement.devices import DeviceClaims
from exporter.placement.lookup import Findings, Lookup
from exporter.placement.nodes import Nodes
from exporter.placement.replica import Replica
from exporter.placement.room import copies

ByNode = Mapping[str, int | None]
"""None where the room is unknown."""


def room_for_shapes(assessment: Assessment) -> list[tuple[NamedShape, ByNode]]:
    """Call it through `assessment.once`. A shape has no labels and no namespace, so only nodes filter it."""
    if not assessment.settings.shapes:
        return []
    nodes = Nodes([info.node for info in assessment.nodes])
    claims = DeviceClaims(Lookup(assessment.snapshot), assessment)
    free_devices = devices.by_node(assessment.devices.free or ())

    def by_node(replica: Replica) -> ByNode:
        allowed, found = nodes.allowed(replica), dict[str, int | None]()
        for number, info in enumerate(assessment.nodes):
            name, room = info.node.name, info.totals.schedulable
            if not allowed >> number & 1:
                found[name] = 0
            else:
                found[name] = (
                    copies(replica.requests, {**room, **free_devices.get(name, {})})[0] if room else None
                )
        return found

    return [(shape, by_node(_replica(shape, claims))) for shape in assessment.settings.shapes]


def room_in(group: Pool | Assessment, shape: NamedShape, by_node: ByNode) -> int | None:
    """None if the group's room for something that the shape needs is unknown."""
    unknown = group.totals.allocatable.keys() - group.totals.schedulable.keys()
    counts = [count for info in group.nodes if (count := by_node[info.node.name]) is not None]
    is_known = unknown.isdisjoint([PODS, *round_up(shape.requests)]) and (counts or not group.nodes)
    return sum(counts) if is_known else None


def _replica(shape: NamedShape, claims: DeviceClaims) -> Replica:
    requests, findings = {**round_up(shape.requests), PODS: 1}, Findings()
    with_devices = claims.through_dra(requests, findings)
    added, _ = extended_tolerations(requests, claims.lookup.snapshot)
    return Replica(
        requests if findings.doubts else with_devices,
        tolerations=(*(Toleration(t.key, t.operator, t.value, t.effect) for t in shape.tolerations), *added),
        scheduling=Scheduling(equal_to(shape.node_selector)),
    )
