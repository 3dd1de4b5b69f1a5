"""LimitRanges."""

from msgspec import Struct

from exporter.kube.kinds import wire
from exporter.kube.kinds.wire import Quantities, Wire
from exporter.model.quantity import Amounts, parse_all_nanos
from exporter.model.resources import Requirements


class Bounds(Struct, frozen=True):
    """In exact nanos."""

    of: str
    """`Container`, `Pod` or `PersistentVolumeClaim`."""
    least: Amounts
    most: Amounts
    most_ratio: Amounts


class LimitRange(Struct, frozen=True):
    name: str
    defaults: Requirements
    """For each container."""
    bounds: tuple[Bounds, ...]


class _Item(Wire, frozen=True):
    type: str
    min: Quantities = {}
    max: Quantities = {}
    default: Quantities = {}
    default_request: Quantities = {}
    max_limit_request_ratio: Quantities = {}


class _Spec(Wire, frozen=True):
    limits: tuple[_Item, ...] = ()


class Schema(wire.Object, frozen=True):
    spec: _Spec = _Spec()


def read(limit_range: Schema) -> LimitRange:
    items, requests, limits = limit_range.spec.limits, dict[str, int](), dict[str, int]()
    for item in [each for each in items if each.type == "Container"]:
        # As the API server fills the gaps, which a manifest still has.
        limits |= parse_all_nanos(item.max | item.default)
        requests |= parse_all_nanos(item.min | item.max | item.default | item.default_request)
    bounds = tuple(
        Bounds(each.type, *map(parse_all_nanos, (each.min, each.max, each.max_limit_request_ratio)))
        for each in items
    )
    return LimitRange(limit_range.metadata.name, Requirements(requests, limits), bounds)
