"""VerticalPodAutoscalers."""

from msgspec import Struct

from exporter.kube.kinds import wire
from exporter.kube.kinds.wire import Wire


class Vpa(Struct, frozen=True):
    namespace: str
    name: str
    target_kind: str
    target_name: str
    update_mode: str


class _Reference(Wire, frozen=True):
    kind: str
    name: str


class _UpdatePolicy(Wire, frozen=True):
    update_mode: str = "Recreate"


class _Spec(Wire, frozen=True):
    target_ref: _Reference
    update_policy: _UpdatePolicy = _UpdatePolicy()


class Schema(wire.Object, frozen=True):
    spec: _Spec


def read(vpa: Schema) -> Vpa:
    meta, target = vpa.metadata, vpa.spec.target_ref
    return Vpa(meta.namespace, meta.name, target.kind, target.name, vpa.spec.update_policy.update_mode)
