"""What nodes and pools are."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from exporter.capacity.ceilings import ceilings
from exporter.capacity.devices import physical_gpus
from exporter.capacity.nodes import NodeInfo
from exporter.metrics.families.measures import OF_NODES
from exporter.metrics.family import Family, values
from exporter.metrics.text import Row, labels
from exporter.metrics.view import View


def _nodes(view: View) -> Iterator[Row]:
    for start, info in view.nodes.items():
        node = info.node
        facts = {
            "zone": node.zone,
            "instance_type": node.instance_type,
            "capacity_type": node.capacity_type,
            "tainted": _flag(node.repelling_taints),
            "state": node.state,
        }
        yield labels(facts, after=start), 1


def _pools(view: View) -> Iterator[Row]:
    for name, pool in view.assessment.once(ceilings).pools.items():
        facts = {"autoscaled": _flag(pool.autoscaled), "meant_full": "true" if pool.meant_full else ""}
        yield labels(facts, after=view.pool_labels(name)), 1


def _physical_gpus(level: str, groups: Callable[[View], Mapping[str, Sequence[NodeInfo]]]) -> Family[View]:
    def rows(view: View) -> Iterator[Row]:
        for start, nodes in groups(view).items():
            if count := sum(physical_gpus(each.node) for each in nodes):
                yield start, count

    meaning = "The GPUs behind `nvidia.com/gpu`. Where its capacity is more than this, it counts time slices."
    return values(f"{level}_physical_gpus", meaning, rows, needs=OF_NODES)


def _flag(value: object) -> str:
    return "true" if value else "false"


FAMILIES = [
    values(
        "node_info",
        "Always 1. `state` is the first that applies of `not_ready`, `draining`, `cordoned` and `ready`.",
        _nodes,
        "zone instance_type capacity_type tainted state",
        OF_NODES,
    ),
    values(
        "pool_info",
        "Always 1. An autoscaled pool is healthy when full.",
        _pools,
        "autoscaled meant_full",
        OF_NODES,
    ),
    _physical_gpus("cluster", lambda view: {view.cluster: view.assessment.nodes}),
    _physical_gpus("pool", lambda view: {start: pool.nodes for start, pool in view.pools.items()}),
    _physical_gpus("node", lambda view: {start: [info] for start, info in view.nodes.items()}),
]
