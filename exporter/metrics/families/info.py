"""What nodes and pools are."""

from collections.abc import Iterator

from exporter.metrics.families.measures import OF_NODES
from exporter.metrics.family import values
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
    for start, pool in view.pools.items():
        yield labels({"autoscaled": _flag(pool.autoscaled)}, after=start), 1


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
    values("pool_info", "Always 1. An autoscaled pool is healthy when full.", _pools, "autoscaled", OF_NODES),
]
