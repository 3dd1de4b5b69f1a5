"""DeviceClasses, and the one form of their CEL selectors that we follow."""

import re
from collections.abc import Iterable

from msgspec import Struct

from exporter.kube.kinds import wire
from exporter.kube.kinds.resource_slices import Device
from exporter.kube.kinds.wire import Wire

_TEXT = r"""(?:"([^"\\]*)"|'([^'\\]*)')"""
_DRIVER = re.compile(rf"\s*device\.driver\s*==\s*{_TEXT}\s*")
_TYPE = re.compile(rf"""\s*device\.attributes\[{_TEXT}](?:\.type|\[["']type["']])\s*==\s*{_TEXT}\s*""")


class DeviceFilter(Struct, frozen=True):
    """Empty is any."""

    driver: str = ""
    type: str = ""

    def matches(self, device: Device) -> bool:
        return self.driver in ("", device.driver) and self.type in ("", device.type)


class DeviceClass(Struct, frozen=True):
    name: str
    expressions: tuple[str, ...]
    extended_resource: str
    """The name, such as `nvidia.com/gpu`, by which a pod may ask for it with no claim."""


class _Cel(Wire, frozen=True):
    expression: str = ""


class Selector(Wire, frozen=True):
    cel: _Cel = _Cel()


class _Spec(Wire, frozen=True):
    selectors: tuple[Selector, ...] = ()
    extended_resource_name: str = ""


class Schema(wire.Object, frozen=True):
    spec: _Spec = _Spec()


def read(item: Schema) -> DeviceClass:
    expressions = tuple(each.cel.expression for each in item.spec.selectors)
    return DeviceClass(item.metadata.name, expressions, item.spec.extended_resource_name)


def device_filter(expressions: Iterable[str]) -> DeviceFilter | None:
    """None unless they only test `device.driver` and that driver's attribute `type` for equality."""
    drivers: set[str] = set()
    types: set[str] = set()
    for term in (term for expression in expressions for term in expression.split("&&")):
        if found := _DRIVER.fullmatch(term):
            drivers.add(found[1] or found[2] or "")
        elif found := _TYPE.fullmatch(term):
            drivers.add(found[1] or found[2] or "")
            types.add(found[3] or found[4] or "")
        else:
            return None
    if len(drivers) > 1 or len(types) > 1 or "" in drivers | types:
        return None
    return DeviceFilter("".join(drivers), "".join(types))
