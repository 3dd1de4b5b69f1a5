"""The simulations behind the gauges, done together."""

from collections.abc import Callable
from typing import Any

from msgspec import Struct

from exporter.capacity.assessment import Assessment
from exporter.capacity.cost import tariffs
from exporter.kube.kinds import table
from exporter.kube.kinds.kind import Kind
from exporter.placement.cluster import Cluster
from exporter.placement.consolidation import Consolidation, consolidate
from exporter.placement.devices import DEVICE_KINDS, DeviceClaims
from exporter.placement.lookup import Lookup
from exporter.placement.outage import Loss, Losses, losses
from exporter.placement.verdict import Effort

MOVING_KINDS: tuple[Kind[Any], ...] = (
    table.NODES,
    table.PODS,
    table.NAMESPACES,
    table.VOLUME_CLAIMS,
    table.VOLUMES,
    *DEVICE_KINDS,
    table.NODEPOOLS,
    table.AUTOSCALER_STATUS,
)
"""What it takes to find a pod another node."""
SIMULATED_KINDS = (*MOVING_KINDS, table.DISRUPTION_BUDGETS)


class Simulation(Struct, frozen=True):
    at: float
    """The time of its snapshot, on the cluster's clock."""
    losses: dict[Loss, Losses]
    """Without `zone` if no node has one."""
    consolidation: Consolidation


def simulate(assessment: Assessment) -> Simulation | None:
    """None unless nodes and pods are known."""
    return prepared(assessment)(Effort()) if knows_nodes_and_pods(assessment) else None


def prepared(assessment: Assessment) -> Callable[[Effort], Simulation]:
    """The slow part, which keeps neither the assessment nor its samples in memory."""
    snapshot, prices = assessment.snapshot, node_prices(assessment)
    lookup = Lookup(snapshot.without({table.POD_USAGE.source, table.NODE_USAGE.source}, {}))
    cluster, at = Cluster(assessment, DeviceClaims(lookup, assessment)), snapshot.now

    def run(effort: Effort) -> Simulation:
        each_loss: tuple[Loss, ...] = ("node", "zone")
        found = {loss: each for loss in each_loss if (each := losses(cluster, loss, effort))}
        return Simulation(at, found, consolidate(cluster, prices, effort))

    return run


def knows_nodes_and_pods(assessment: Assessment) -> bool:
    snapshot = assessment.snapshot
    return snapshot.known >= {"nodes", "pods"} and "pods" not in snapshot.lost_namespaces


def node_prices(assessment: Assessment) -> dict[str, int]:
    return {name: tariff.price for name, tariff in assessment.once(tariffs).items()}
