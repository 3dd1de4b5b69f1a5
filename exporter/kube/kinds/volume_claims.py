"""PersistentVolumeClaims."""

import sys

from msgspec import Struct

from exporter.kube.kinds import wire
from exporter.kube.kinds.wire import Quantities, Wire
from exporter.model.quantity import parse_nanos


class VolumeClaim(Struct, frozen=True, gc=False):
    volume: str
    """Empty while it has none."""
    storage: int
    """In exact nanos."""
    storage_class: str | None
    """None leaves it to the cluster's default."""
    for_one_pod: bool
    """It is `ReadWriteOncePod`."""


class _Resources(Wire, frozen=True):
    requests: Quantities = {}


class Spec(Wire, frozen=True):
    volume_name: str = ""
    storage_class_name: str | None = None
    access_modes: tuple[str, ...] = ()
    resources: _Resources = _Resources()


class Schema(wire.Object, frozen=True):
    spec: Spec = Spec()


def read(claim: Schema) -> VolumeClaim:
    return of_spec(claim.spec)


def of_spec(spec: Spec) -> VolumeClaim:
    return VolumeClaim(
        spec.volume_name,
        parse_nanos(str(spec.resources.requests.get("storage", 0))),
        spec.storage_class_name and sys.intern(spec.storage_class_name),
        for_one_pod="ReadWriteOncePod" in spec.access_modes,
    )
