"""The kinds of object that we follow, and how each becomes a record."""

import sys
from functools import partial

import msgspec
from msgspec import Raw

from exporter.kube.kinds import wire
from exporter.kube.kinds.kind import Watchable
from exporter.kube.kinds.pods import LEAST, UNFINISHED, Keep, read_pod
from exporter.model.quantity import parse_all_nanos, round_up
from exporter.model.records import Namespace, Node, NodeState, Pod

_REMOVAL_TAINTS = {"karpenter.sh/disrupted", "karpenter.sh/disruption", "ToBeDeletedByClusterAutoscaler"}


def pods(namespace: str = "", keep: Keep = LEAST) -> Watchable[Pod]:
    read = partial(read_pod, keep)
    return Watchable(plural="pods", read=read, namespace=namespace, selectors={"fieldSelector": UNFINISHED})


def read_node(raw: Raw) -> tuple[wire.Name, Node]:
    node = msgspec.json.decode(raw, type=wire.Node)
    meta, status = node.metadata, node.status
    return meta, Node(
        sys.intern(meta.name),
        meta.uid,
        {sys.intern(key): sys.intern(value) for key, value in meta.labels.items()},
        round_up(parse_all_nanos(status.capacity)),
        round_up(parse_all_nanos(status.allocatable or status.capacity)),
        _state(node),
        node.spec.taints,
    )


def _state(node: wire.Node) -> NodeState:
    if not any(each.type == "Ready" and each.status == "True" for each in node.status.conditions):
        return "not_ready"
    if node.metadata.deletion_timestamp or any(taint.key in _REMOVAL_TAINTS for taint in node.spec.taints):
        return "draining"
    return "cordoned" if node.spec.unschedulable else "ready"


def read_namespace(raw: Raw) -> tuple[wire.Name, Namespace]:
    meta = msgspec.json.decode(raw, type=wire.Namespace).metadata
    return meta, Namespace(meta.name, meta.labels)


NODES = Watchable(plural="nodes", read=read_node)
NAMESPACES = Watchable(plural="namespaces", read=read_namespace)
