"""VerticalPodAutoscalers."""

from collections.abc import Mapping

from msgspec import Struct

from exporter.kube.kinds import wire
from exporter.kube.kinds.wire import Wire
from exporter.model.quantity import SAMPLED


class Vpa(Struct, frozen=True):
    namespace: str
    name: str
    target_kind: str
    target_name: str
    update_mode: str
    resources: Mapping[str, tuple[str, ...]] = {}
    """What it controls, by container. `*` is any other container."""

    def sizes(self, container: str, resource: str) -> bool:
        controlled = self.resources.get(container, self.resources.get("*", SAMPLED))
        return self.update_mode != "Off" and resource in controlled


class _Reference(Wire, frozen=True):
    kind: str
    name: str


class _UpdatePolicy(Wire, frozen=True):
    update_mode: str = "Recreate"


class _ContainerPolicy(Wire, frozen=True):
    container_name: str = ""
    mode: str = "Auto"
    controlled_resources: tuple[str, ...] = SAMPLED


class _ResourcePolicy(Wire, frozen=True):
    container_policies: tuple[_ContainerPolicy, ...] = ()


class _Spec(Wire, frozen=True):
    target_ref: _Reference
    update_policy: _UpdatePolicy = _UpdatePolicy()
    resource_policy: _ResourcePolicy = _ResourcePolicy()


class Schema(wire.Object, frozen=True):
    spec: _Spec


def read(vpa: Schema) -> Vpa:
    meta, target = vpa.metadata, vpa.spec.target_ref
    resources = {
        each.container_name: () if each.mode == "Off" else each.controlled_resources
        for each in vpa.spec.resource_policy.container_policies
    }
    mode = vpa.spec.update_policy.update_mode
    return Vpa(meta.namespace, meta.name, target.kind, target.name, mode, resources)
