"""PodDisruptionBudgets."""

from msgspec import Struct

from exporter.kube.kinds import wire
from exporter.kube.kinds.selector_schema import LabelSelector, selector_of
from exporter.kube.kinds.wire import Wire
from exporter.model.selectors import Selector


class Budget(Struct, frozen=True):
    namespace: str
    name: str
    selector: Selector | None
    """None matches no pod."""
    disruptions_allowed: int


class _Spec(Wire, frozen=True):
    selector: LabelSelector | None = None


class _Status(Wire, frozen=True):
    disruptions_allowed: int = 0


class Schema(wire.Object, frozen=True):
    spec: _Spec = _Spec()
    status: _Status = _Status()


def read(item: Schema) -> Budget:
    meta = item.metadata
    return Budget(meta.namespace, meta.name, selector_of(item.spec.selector), item.status.disruptions_allowed)
