"""Nodes."""

import sys

from msgspec import field

from exporter.kube.kinds import wire
from exporter.kube.kinds.wire import Quantities, Wire
from exporter.model.quantity import parse_all_nanos, round_up
from exporter.model.records import Node, NodeState
from exporter.model.selectors import Taint

_REMOVAL_TAINTS = {"karpenter.sh/disrupted", "karpenter.sh/disruption", "ToBeDeletedByClusterAutoscaler"}
_SCALE_DOWN_DISABLED = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
_DO_NOT_DISRUPT = "karpenter.sh/do-not-disrupt"


class _Annotations(Wire, frozen=True):
    hourly_price: str | None = field(name="kubecap/hourly-price", default=None)
    scale_down_disabled: str = field(name=_SCALE_DOWN_DISABLED, default="")
    do_not_disrupt: str = field(name=_DO_NOT_DISRUPT, default="")


class _Metadata(wire.Metadata, frozen=True):
    annotations: _Annotations = _Annotations()


class _Spec(Wire, frozen=True):
    unschedulable: bool = False
    taints: tuple[Taint, ...] = ()


class _Info(Wire, frozen=True):
    kubelet_version: str = ""


class _Status(Wire, frozen=True):
    capacity: Quantities = {}
    allocatable: Quantities = {}
    conditions: tuple[wire.Condition, ...] = ()
    node_info: _Info = _Info()


class Schema(wire.Object, frozen=True):
    metadata: _Metadata
    spec: _Spec = _Spec()
    status: _Status = _Status()


def read(node: Schema) -> Node:
    meta, status = node.metadata, node.status
    return Node(
        sys.intern(meta.name),
        meta.uid,
        {sys.intern(key): sys.intern(value) for key, value in meta.labels.items()},
        round_up(parse_all_nanos(status.capacity)),
        round_up(parse_all_nanos(status.allocatable or status.capacity)),
        _state(node),
        node.spec.taints,
        sys.intern(status.node_info.kubelet_version),
        meta.annotations.hourly_price,
        _kept_by(meta.annotations),
    )


def _kept_by(annotations: _Annotations) -> str:
    if annotations.scale_down_disabled == "true":
        return _SCALE_DOWN_DISABLED
    return _DO_NOT_DISRUPT if annotations.do_not_disrupt == "true" else ""


def _state(node: Schema) -> NodeState:
    if not wire.is_true(node.status.conditions, "Ready"):
        return "not_ready"
    if node.metadata.deletion_timestamp or any(taint.key in _REMOVAL_TAINTS for taint in node.spec.taints):
        return "draining"
    return "cordoned" if node.spec.unschedulable else "ready"
