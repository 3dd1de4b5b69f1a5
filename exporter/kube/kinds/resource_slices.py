"""ResourceSlices, in which DRA drivers publish their devices."""

from msgspec import Struct

from exporter.kube.kinds import wire
from exporter.kube.kinds.wire import Present, Wire
from exporter.model.selectors import Taint

BLOCKING_EFFECTS = ("NoSchedule", "NoExecute")


class Device(Struct, frozen=True, gc=False):
    driver: str
    pool: str
    name: str
    type: str
    """Its attribute `type`, if it has one."""
    node: str
    """Empty if it is of no one node."""
    overlaps: bool
    """It is a partition, or can be allocated many times, so counting such devices gives no total."""
    tainted: bool

    @property
    def id(self) -> tuple[str, str, str]:
        return self.driver, self.pool, self.name


class Slice(Struct, frozen=True):
    driver: str
    pool: str
    generation: int
    slices_in_pool: int
    node: str
    devices: tuple[Device, ...]


class _Attribute(Wire, frozen=True):
    string: str = ""


class _Device(Wire, frozen=True):
    name: str
    attributes: dict[str, _Attribute] = {}
    node_name: str = ""
    consumes_counters: tuple[Present, ...] = ()
    allow_multiple_allocations: bool = False
    taints: tuple[Taint, ...] = ()


class _Pool(Wire, frozen=True):
    name: str
    resource_slice_count: int
    generation: int = 0


class _Spec(Wire, frozen=True):
    driver: str
    pool: _Pool
    node_name: str = ""
    devices: tuple[_Device, ...] = ()


class Schema(wire.Object, frozen=True):
    spec: _Spec


def read(item: Schema) -> Slice:
    spec = item.spec

    def device(each: _Device) -> Device:
        kind = each.attributes.get("type") or each.attributes.get(f"{spec.driver}/type")
        return Device(
            spec.driver,
            spec.pool.name,
            each.name,
            kind.string if kind else "",
            each.node_name or spec.node_name,
            overlaps=bool(each.consumes_counters or each.allow_multiple_allocations),
            tainted=any(taint.effect in BLOCKING_EFFECTS for taint in each.taints),
        )

    pool = spec.pool
    devices = tuple(map(device, spec.devices))
    return Slice(spec.driver, pool.name, pool.generation, pool.resource_slice_count, spec.node_name, devices)
