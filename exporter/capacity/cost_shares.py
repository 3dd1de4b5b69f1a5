"""Who pays for the nodes. Pods and what is unallocated add up to the nodes, exactly."""

from collections.abc import Iterable, Mapping

from msgspec import Struct

from exporter.capacity.assessment import Assessment
from exporter.capacity.cost import Costs, Tariff, tariffs
from exporter.capacity.nodes import NodeInfo
from exporter.capacity.rollup import PodUsages
from exporter.capacity.workloads import WorkloadKey
from exporter.model.quantity import CPU, MEMORY, NOTHING, total


class NodeCost(Struct, frozen=True, gc=False):
    shares: Costs
    unallocated: Costs
    cpu_price: int
    """What its pods pay for a nanocore, and likewise below."""
    memory_price: int
    device_prices: Costs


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
    nodes = assessment.once(node_costs)
    return {each.key: charge(each.pods, nodes) for each in assessment.workloads}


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


def _node_cost(tariff: Tariff, pods: PodUsages) -> NodeCost:
    cpu = memory = 0
    for each in pods:
        requests, sample = each.resources.requests, each.sample
        its_cpu, its_memory = requests[CPU], requests[MEMORY]
        cpu += sample.cpu if sample and sample.cpu > its_cpu else its_cpu
        memory += sample.memory if sample and sample.memory > its_memory else its_memory
    demand = {CPU: cpu, MEMORY: memory}
    prices, unallocated = {}, {}
    for resource, share in tariff.shares.items():
        if (amount := demand.get(resource)) is None:
            amount = sum([each.resources.requests.get(resource, 0) for each in pods])
        prices[resource] = tariff.unit_price(resource, amount)
        unallocated[resource] = share - amount * prices[resource]
    return NodeCost(tariff.shares, unallocated, prices.pop(CPU), prices.pop(MEMORY), prices)


def charge(pods: PodUsages, nodes: Mapping[str, NodeCost]) -> Charge:
    """A pod pays for the larger of its request and its usage."""
    cpu = memory = idle_cpu = idle_memory = 0
    devices: dict[str, int] = {}
    is_priced = False
    # This runs for each pod at each refresh, where a conditional costs far less than a call of `max`.
    for each in pods:
        if (node := nodes.get(each.pod.node)) is None:
            continue
        is_priced, requests, sample = True, each.resources.requests, each.sample
        its_cpu, its_memory = requests[CPU], requests[MEMORY]
        cpu += node.cpu_price * (sample.cpu if sample and sample.cpu > its_cpu else its_cpu)
        memory += node.memory_price * (sample.memory if sample and sample.memory > its_memory else its_memory)
        idle_cpu += node.cpu_price * each.idle_cpu
        idle_memory += node.memory_price * each.idle_memory
        if node.device_prices:
            for device in node.device_prices.keys() & requests.keys():
                devices[device] = devices.get(device, 0) + node.device_prices[device] * requests[device]
    if not is_priced:
        return Charge()
    return Charge({CPU: cpu, MEMORY: memory, **devices}, {CPU: idle_cpu, MEMORY: idle_memory})
