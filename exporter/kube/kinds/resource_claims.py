"""ResourceClaims: the devices that pods ask of DRA, and those that they were given."""

from msgspec import Struct

from exporter.kube.kinds import wire
from exporter.kube.kinds.device_classes import Selector
from exporter.kube.kinds.wire import Present, Wire


class DeviceRequest(Struct, frozen=True):
    device_class: str
    count: int
    expressions: tuple[str, ...]
    """Its own selectors, on top of the class's."""


class Claim(Struct, frozen=True):
    namespace: str
    name: str
    requests: tuple[DeviceRequest, ...] | None
    """None if it asks for more than a number of devices of a class: alternatives, constraints and so on."""
    allocated: tuple[tuple[str, str, str], ...] | None
    """Driver, pool and name of each device that it takes. None until it is allocated."""


class _Exactly(Wire, frozen=True):
    device_class_name: str
    count: int = 1
    allocation_mode: str = "ExactCount"
    selectors: tuple[Selector, ...] = ()
    admin_access: bool = False
    tolerations: tuple[Present, ...] = ()
    capacity: Present | None = None


class _Request(Wire, frozen=True):
    exactly: _Exactly | None = None


class _Devices(Wire, frozen=True):
    requests: tuple[_Request, ...] = ()
    constraints: tuple[Present, ...] = ()


class Spec(Wire, frozen=True):
    devices: _Devices = _Devices()


class _Result(Wire, frozen=True):
    driver: str
    pool: str
    device: str
    admin_access: bool = False


class _Results(Wire, frozen=True):
    results: tuple[_Result, ...] = ()


class _Allocation(Wire, frozen=True):
    devices: _Results = _Results()


class _Status(Wire, frozen=True):
    allocation: _Allocation | None = None


class Schema(wire.Object, frozen=True):
    spec: Spec = Spec()
    status: _Status = _Status()


def read(claim: Schema) -> Claim:
    taken = None
    if allocation := claim.status.allocation:
        taken = tuple((r.driver, r.pool, r.device) for r in allocation.devices.results if not r.admin_access)
    return Claim(claim.metadata.namespace, claim.metadata.name, simple_requests(claim.spec), taken)


def simple_requests(spec: Spec) -> tuple[DeviceRequest, ...] | None:
    requests = []
    for each in (request.exactly for request in spec.devices.requests):
        if (
            not each
            or each.allocation_mode != "ExactCount"
            or each.admin_access
            or each.tolerations
            or each.capacity
        ):
            return None
        expressions = tuple(selector.cel.expression for selector in each.selectors)
        requests.append(DeviceRequest(each.device_class_name, each.count, expressions))
    return None if spec.devices.constraints else tuple(requests)
