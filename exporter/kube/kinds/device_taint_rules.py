"""DeviceTaintRules, which block devices without that showing in their slices."""

from msgspec import Struct

from exporter.kube.kinds import wire
from exporter.kube.kinds.resource_slices import BLOCKING_EFFECTS, Device
from exporter.kube.kinds.wire import Present, Wire
from exporter.model.selectors import Taint


class DeviceTaintRule(Struct, frozen=True):
    """Empty is any."""

    driver: str
    pool: str
    device: str
    is_narrower: bool
    """It also selects by class or by CEL, so it may spare some of the devices that it covers."""

    def covers(self, device: Device) -> bool:
        return all(
            own in ("", its)
            for own, its in zip((self.driver, self.pool, self.device), device.id, strict=True)
        )


class _Selector(Wire, frozen=True):
    driver: str = ""
    pool: str = ""
    device: str = ""
    device_class_name: str = ""
    selectors: tuple[Present, ...] = ()


class _Spec(Wire, frozen=True):
    taint: Taint
    device_selector: _Selector | None = None


class Schema(wire.Object, frozen=True):
    spec: _Spec


def read(rule: Schema) -> DeviceTaintRule | None:
    """None if it blocks nothing."""
    chosen = rule.spec.device_selector
    if chosen is None or rule.spec.taint.effect not in BLOCKING_EFFECTS:
        return None
    return DeviceTaintRule(
        chosen.driver, chosen.pool, chosen.device, bool(chosen.device_class_name or chosen.selectors)
    )
