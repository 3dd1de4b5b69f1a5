"""DRA devices as resources of a node. That holds for claims of some devices of a simple class."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from exporter.capacity.assessment import Assessment
from exporter.capacity.devices import resource_name
from exporter.kube.kinds.device_classes import DeviceFilter, device_filter
from exporter.kube.kinds.kind import Kind
from exporter.kube.kinds.resource_claims import Claim, DeviceRequest
from exporter.kube.kinds.resource_slices import Device
from exporter.kube.kinds.table import (
    DEVICE_CLASSES,
    DEVICE_TAINT_RULES,
    RESOURCE_CLAIMS,
    RESOURCE_SLICES,
)
from exporter.model.quantity import DRA, NOTHING, Amounts, total, without
from exporter.placement.lookup import Findings, Lookup
from exporter.placement.replica import Confinement, by_name

DEVICE_KINDS: tuple[Kind[Any], ...] = (RESOURCE_SLICES, RESOURCE_CLAIMS, DEVICE_CLASSES, DEVICE_TAINT_RULES)


def by_node(devices: Iterable[Device]) -> Mapping[str, Amounts]:
    """Each counts under its driver and under its type, as a class may ask for either."""
    found: dict[str, Counter[str]] = defaultdict(Counter)
    for device in devices:
        found[device.node].update(_names(device.driver, device.type))
    return found


def _names(driver: str, device_type: str) -> list[str]:
    return list(dict.fromkeys([resource_name(driver, ""), resource_name(driver, device_type)]))


class DeviceClaims:
    def __init__(self, lookup: Lookup, assessment: Assessment) -> None:
        self.lookup, self._devices, self._on_nodes = lookup, assessment.devices, assessment.totals.allocatable
        self._is_known = self._devices.free is not None
        self._summaries: dict[DeviceFilter, tuple[str, set[str]]] = {}
        self._asked: dict[str, set[str]] = defaultdict(set)

    def wanted(self, claim: Claim, findings: Findings) -> Amounts:
        """What a new claim like this one takes of its pod's node."""
        if claim.requests is None:
            findings.doubts.append(f"the claim {claim.name} asks for more than some devices of a class")
        return total([self._of_request(each, findings) for each in claim.requests or ()])

    def where(self, claim: Claim, findings: Findings) -> tuple[Confinement, ...]:
        """The node to which an allocated claim ties its pods."""
        devices = [self._devices.published.get(key) for key in claim.allocated or ()]
        if names := {device.node for device in devices if device and device.node}:
            return (Confinement("allocated devices", by_name(*sorted(names))),)
        findings.doubts.append(f"the devices of the claim {claim.name} are of no one node")
        return ()

    def through_dra(self, requests: Amounts, findings: Findings) -> Amounts:
        """With devices in place of each extended resource that a DeviceClass serves."""
        if not (extended := [name for name in requests if "/" in name and not name.startswith(DRA)]):
            return requests
        its_findings = Findings()
        classes = self.lookup.all_of(DEVICE_CLASSES, "", its_findings).values()
        serving = {each.extended_resource: each.name for each in classes}
        serving |= {f"deviceclass.resource.kubernetes.io/{each.name}": each.name for each in classes}
        for name in extended:
            if name in serving and not self._on_nodes.get(name):
                devices = self._of_request(DeviceRequest(serving[name], requests[name], ()), findings)
                requests = total([without(requests, [name]), devices])
            elif name in serving:
                findings.doubts.append(f"both a device plugin and DRA serve {name}")
                requests = without(requests, [name])
            elif its_findings.doubts and not self._on_nodes.get(name):
                findings.doubts.append(f"DRA may serve {name}, and {its_findings.doubts[0]}")
                requests = without(requests, [name])
        return requests

    def overlaps(self, requests: Amounts) -> tuple[str, ...]:
        """Call it once every claim is known. A claim for any of a driver's devices may take any type."""
        return tuple(
            f"claims for any device of {driver} may take those that others need by type"
            for driver, types in self._asked.items()
            if resource_name(driver, "") in requests and "" in types and len(types) > 1
        )

    def _of_request(self, request: DeviceRequest, findings: Findings) -> Amounts:
        if not (its_class := self.lookup.named(DEVICE_CLASSES, request.device_class, findings)):
            return NOTHING
        chosen = device_filter(its_class.expressions + request.expressions)
        if not (chosen and chosen.driver):
            findings.doubts.append(f"class {its_class.name} picks devices by more than driver and type")
            return NOTHING
        if chosen not in self._summaries:
            self._summaries[chosen] = self._summary(chosen)
        doubt, types = self._summaries[chosen]
        if doubt:
            findings.doubts.append(doubt)
            return NOTHING
        device_type = chosen.type or (next(iter(types)) if len(types) == 1 else "")
        self._asked[chosen.driver].add(device_type)
        return dict.fromkeys(_names(chosen.driver, device_type), request.count)

    def _summary(self, chosen: DeviceFilter) -> tuple[str, set[str]]:
        """Why its devices cannot be counted, if so, and their types."""
        devices = [each for each in self._devices.published.values() if chosen.matches(each)]
        types = {each.type for each in devices}
        if why := next(filter(None, map(self.lookup.unread, DEVICE_KINDS)), ""):
            return why, types
        if not self._is_known:
            return f"which devices of {chosen.driver} are free is unknown", types
        if any(not each.node or each.id in self._devices.uncountable for each in devices):
            return f"the devices of {chosen.driver} overlap, are of no one node or are not all listed", types
        return "", types
