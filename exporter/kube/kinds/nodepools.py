"""Karpenter's NodePools."""

from msgspec import Struct

from exporter.kube.kinds import wire
from exporter.kube.kinds.wire import Quantities, Wire
from exporter.model.quantity import Amounts, parse_amounts

NODES = "nodes"
"""The one key of `limits` that is no resource of a node."""


class NodePool(Struct, frozen=True):
    name: str
    limits: Amounts
    """On the sum of its nodes' capacity. What has none is unlimited."""
    used: Amounts
    """That sum as Karpenter has it, with nodes that are yet to register and without those being deleted."""
    is_static: bool


class _Spec(Wire, frozen=True):
    limits: Quantities = {}
    replicas: int | None = None


class _Status(Wire, frozen=True):
    resources: Quantities = {}


class Schema(wire.Object, frozen=True):
    spec: _Spec = _Spec()
    status: _Status = _Status()


def read(pool: Schema) -> NodePool:
    limits, used = parse_amounts(pool.spec.limits), parse_amounts(pool.status.resources)
    return NodePool(pool.metadata.name, limits, used, is_static=pool.spec.replicas is not None)
