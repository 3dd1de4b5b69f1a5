"""Who pays for the nodes. Pods and what is unallocated add up to the nodes, exactly."""

from collections.abc import Iterable, Mapping
from itertools import groupby
from operator import itemgetter

from msgspec import Struct

from exporter.capacity import rollup
from exporter.capacity.assessment import Assessment
from exporter.capacity.cost import Costs, Tariff, tariffs
from exporter.capacity.figures import Figures, Members, PodUsages
from exporter.capacity.nodes import NodeInfo
from exporter.capacity.workloads import WorkloadKey
from exporter.model.quantity import CPU, MEMORY, NOTHING, total


class UnitPrices(Struct, frozen=True, gc=False):
    """What a node's pods pay for a nanocore, a byte and each kind of device."""

    cpu: int
    memory: int
    devices: tuple[tuple[str, int], ...]


class NodeCost(Struct, frozen=True, gc=False):
    shares: Costs
    unallocated: Costs
    prices: UnitPrices


_Payer = tuple[UnitPrices | None, Figures, Iterable[rollup.Sized]]


class Charge(Struct, frozen=True, gc=False):
    """Of a group of pods. Empty if none is on a node with a price."""

    cost: Costs = NOTHING
    idle: Costs = NOTHING
    """Also where a pod's idle is unknown, and taken as none: show it only beside a known `idle`."""


def node_costs(assessment: Assessment) -> dict[str, NodeCost]:
    """By node, for those that have a price."""
    priced = assessment.once(tariffs)
    return {
        info.node.name: _node_cost(tariff, info.pods)
        for info in assessment.nodes
        if (tariff := priced.get(info.node.name))
    }


def workload_charges(assessment: Assessment) -> dict[WorkloadKey, Charge]:
    """The pods of a workload that pay the same prices are charged together."""
    table, nodes = assessment.table, assessment.once(node_costs)
    prices_of = {name: cost.prices for name, cost in nodes.items()}
    parts = groupby(table.by_workload_and(prices_of.get) if table else (), itemgetter(0))
    return dict.fromkeys([each.key for each in assessment.workloads], Charge()) | {
        key: _charge((prices, pods.figures, pods.templates) for _, prices, pods in its) for key, its in parts
    }


def namespace_charges(assessment: Assessment) -> dict[str, Charge]:
    workloads = assessment.once(workload_charges)
    parts = {each.name: [workloads[w.key] for w in each.workloads] for each in assessment.namespaces}
    return {
        name: Charge(total([each.cost for each in its]), total([each.idle for each in its]))
        for name, its in parts.items()
    }


def of_nodes(assessment: Assessment, nodes: Iterable[NodeInfo], *, unallocated: bool = False) -> Costs:
    costs = assessment.once(node_costs)
    priced = [costs[info.node.name] for info in nodes if info.node.name in costs]
    return total([each.unallocated if unallocated else each.shares for each in priced])


def _node_cost(tariff: Tariff, pods: Members) -> NodeCost:
    demand = {CPU: pods.figures.held_cpu, MEMORY: pods.figures.held_memory}
    prices, unallocated = {}, {}
    for resource, share in tariff.shares.items():
        if (amount := demand.get(resource)) is None:
            amount = rollup.requests(pods.templates).get(resource, 0)
        prices[resource] = tariff.unit_price(resource, amount)
        unallocated[resource] = share - amount * prices[resource]
    return NodeCost(
        tariff.shares, unallocated, UnitPrices(prices.pop(CPU), prices.pop(MEMORY), (*prices.items(),))
    )


def charge(pods: PodUsages, nodes: Mapping[str, NodeCost]) -> Charge:
    return _charge([(nodes[each.pod.node].prices, each, (each,)) for each in pods if each.pod.node in nodes])


def _charge(payers: Iterable[_Payer]) -> Charge:
    """A pod pays for the larger of its request and its usage."""
    cpu = memory = idle_cpu = idle_memory = 0
    devices: dict[str, int] = {}
    is_priced = False
    for prices, figures, sizes in payers:
        if prices is None:
            continue
        is_priced = True
        cpu += prices.cpu * figures.held_cpu
        memory += prices.memory * figures.held_memory
        idle_cpu += prices.cpu * figures.idle_cpu
        idle_memory += prices.memory * figures.idle_memory
        for device, price in prices.devices:
            if count := rollup.requests(sizes).get(device):
                devices[device] = devices.get(device, 0) + price * count
    if not is_priced:
        return Charge()
    return Charge({CPU: cpu, MEMORY: memory, **devices}, {CPU: idle_cpu, MEMORY: idle_memory})
