"""PriorityClasses."""

from msgspec import Struct

from exporter.kube.kinds import wire


class PriorityClass(Struct, frozen=True):
    name: str
    value: int
    is_default: bool = False
    preempts: bool = True


class Schema(wire.Object, frozen=True):
    value: int = 0
    global_default: bool = False
    preemption_policy: str = ""


def read(item: Schema) -> PriorityClass:
    return PriorityClass(
        item.metadata.name, item.value, item.global_default, item.preemption_policy != "Never"
    )
