"""Which nodes count, and which pool each is in."""

from collections.abc import Sequence

from msgspec import Struct

from exporter.capacity.nodes import NodeInfo, Totals
from exporter.config.settings import Settings
from exporter.model.records import Node
from exporter.model.selectors import matches, parse_selector

NO_POOL = "none"
CONTROL_PLANE = "control-plane"

_CONTROL_PLANE_ROLES = {"node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master"}
_HARDWARE_LABELS = ("nvidia.com/gpu.product", "node.kubernetes.io/instance-type")


class Pool(Struct, frozen=True):
    name: str
    nodes: Sequence[NodeInfo]
    totals: Totals


def pool_names(nodes: Sequence[Node], settings: Settings) -> dict[str, str]:
    """By node. Excluded nodes have none."""
    excluded = parse_selector(settings.exclude_nodes)
    workers: dict[str, str] = {}
    control_plane = []
    for node in nodes:
        if _is_made_for_one_pod(node) or (excluded and matches(excluded, node.labels)):
            continue
        if is_kept_for_the_control_plane(node):
            control_plane.append(node)
        else:
            workers[node.name] = _first_label(node, settings.pool_labels) or NO_POOL
    # Room that no ordinary pod can have must not hide that the workers are full.
    naming = [label for label in settings.pool_labels if label not in _HARDWARE_LABELS]
    taken = {"", *workers.values()}
    own = {node.name: _first_label(node, naming) for node in control_plane}
    return workers | {node: CONTROL_PLANE if pool in taken else pool for node, pool in own.items()}


def _first_label(node: Node, keys: Sequence[str]) -> str:
    return next(filter(None, map(node.labels.get, keys)), "")


def _is_made_for_one_pod(node: Node) -> bool:
    """It comes and goes with its pod, so it is always full and what it has left is no room."""
    return node.labels.get("eks.amazonaws.com/compute-type") == "fargate"


def is_kept_for_the_control_plane(node: Node) -> bool:
    if not node.taints:
        return False
    # The taints that the node controller sets come and go, and the pool must not change with them.
    keys = {taint.key for taint in node.repelling_taints if not taint.key.startswith("node.kubernetes.io/")}
    return bool(keys & _CONTROL_PLANE_ROLES or (keys and has_control_plane_role(node)))


def has_control_plane_role(node: Node) -> bool:
    return not _CONTROL_PLANE_ROLES.isdisjoint(node.labels)
