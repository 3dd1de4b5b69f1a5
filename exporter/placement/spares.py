"""The nodes that could be added: for each sort that a pool has today, some more like it."""

from collections.abc import Sequence

from msgspec import Struct, structs

from exporter.capacity.nodes import NodeInfo
from exporter.capacity.pools import is_kept_for_the_control_plane
from exporter.model.grouping import group
from exporter.model.quantity import CPU, nonzero
from exporter.model.records import Node
from exporter.placement.nodes import ITS_OWN

_HOSTNAME = "kubernetes.io/hostname"
_SPARES_OF_A_SMALL_CLUSTER = 1000
_PASSING_TAINTS = ("node.kubernetes.io/", "DeletionCandidateOfClusterAutoscaler")


class Spare(Struct, frozen=True, eq=False):
    pool: str
    node: Node
    count: int
    like: str
    """The node whose DaemonSet pods and devices it would have too."""


def spares_of(nodes: Sequence[NodeInfo]) -> list[Spare]:
    # A node that is still starting lacks its devices and its DaemonSets.
    usable = [
        each
        for each in nodes
        if each.node.state in ("ready", "cordoned") and not is_kept_for_the_control_plane(each.node)
    ]
    sorts = group([(each, _anonymous(each.node)) for each in usable], lambda pair: _sort_of(*pair)).values()
    least = _SPARES_OF_A_SMALL_CLUSTER // max(1, len(sorts))
    return [
        Spare(info.pool, node, max(least, len(rest) + 1) + 1, info.node.name) for (info, node), *rest in sorts
    ]


def _anonymous(node: Node) -> Node:
    own = (node.name, node.labels.get(_HOSTNAME))
    return structs.replace(
        node,
        name=ITS_OWN,
        labels={key: ITS_OWN if value in own else value for key, value in node.labels.items()},
        state="ready",
        taints=tuple(taint for taint in node.taints if not taint.key.startswith(_PASSING_TAINTS)),
    )


def _sort_of(info: NodeInfo, node: Node) -> object:
    """Memory is left out, as it differs a little even between machines of one type."""
    resources = frozenset(nonzero(info.totals.allocatable))
    return info.pool, frozenset(node.labels.items()), node.taints, node.allocatable.get(CPU), resources
