"""DRA devices as resources named `dra:DRIVER` or `dra:DRIVER/TYPE`, and GPUs behind time slices."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache

from msgspec import Struct, structs

from exporter.capacity.nodes import Totals
from exporter.kube.kinds import table
from exporter.kube.kinds.device_classes import device_filter
from exporter.kube.kinds.resource_claims import Claim
from exporter.kube.kinds.resource_slices import Device, Slice
from exporter.model.grouping import group
from exporter.model.quantity import DRA, NOTHING, PODS, Amounts, total
from exporter.model.records import Node, Pod, Template
from exporter.model.snapshot import Snapshot

GPU = "nvidia.com/gpu"

DeviceId = tuple[str, str, str]

_CLAIM_SEEN_AFTER = 600
_SLICES_A_GPU = ("nvidia.com/gpu.replicas", "cloud.google.com/gke-max-shared-clients-per-gpu")


class Devices(Struct, frozen=True):
    published: Mapping[DeviceId, Device] = {}
    uncountable: frozenset[DeviceId] = frozenset()
    """Those that overlap, or whose pool is incomplete or repeats a name."""
    allocated: frozenset[DeviceId] | None = None
    """None if unknown. An allocation can outlive its device's slice."""
    blocked: frozenset[DeviceId] | None = None
    """By a taint. None if unknown."""
    incomplete_pools: int = 0

    @property
    def free(self) -> list[Device] | None:
        """What a new claim could get, were its node to take the pod. None if unknown."""
        if self.allocated is None or self.blocked is None:
            return None
        taken = self.allocated | self.blocked | self.uncountable
        return [each for key, each in self.published.items() if key not in taken]

    def resource_of(self, key: DeviceId) -> str:
        device = self.published.get(key)
        return resource_name(key[0], device.type if device else "")


def resource_name(driver: str, device_type: str) -> str:
    return f"{DRA}{driver}/{device_type}" if device_type else f"{DRA}{driver}"


def devices_of(snapshot: Snapshot) -> Devices:
    slices = table.RESOURCE_SLICES.records(snapshot)
    if slices is None:
        return Devices()
    published: dict[DeviceId, Device] = {}
    uncountable: set[DeviceId] = set()
    incomplete = 0
    for pool in group(slices.values(), lambda each: (each.driver, each.pool)).values():
        devices, is_whole = _newest(pool)
        published |= {each.id: each for each in devices}
        uncountable |= {each.id for each in devices if each.overlaps or not is_whole}
        incomplete += not is_whole
    doubtful = {each.source for each in snapshot.unreadable} | snapshot.lost_namespaces.keys()
    claims, allocated = table.RESOURCE_CLAIMS.records(snapshot), None
    if claims is not None and table.RESOURCE_CLAIMS.source not in doubtful and not missing_claim(snapshot):
        allocated = frozenset(key for claim in claims.values() for key in claim.allocated or ())
    rules, blocked = table.DEVICE_TAINT_RULES.records(snapshot), None
    are_read = table.DEVICE_TAINT_RULES.source not in doubtful
    if rules is not None and are_read and not any(rule.is_narrower for rule in rules.values()):
        blocked = frozenset(
            k for k, d in published.items() if d.tainted or any(r.covers(d) for r in rules.values())
        )
    return Devices(published, frozenset(uncountable), allocated, blocked, incomplete)


def missing_claim(snapshot: Snapshot) -> str:
    """One that a bound pod names and that was not read, as in a file that was saved with only some."""
    claims = table.RESOURCE_CLAIMS.records(snapshot)
    if claims is None:
        return ""
    # Claims are polled and pods are watched, so a new pod's claim may be yet to come.
    due = math.inf if table.RESOURCE_CLAIMS.source in snapshot.assumed else snapshot.now - _CLAIM_SEEN_AFTER
    holders = [
        pod for pod in snapshot.pods if pod.claims and pod.node and max(pod.created, pod.started) < due
    ]
    named = {
        f"{pod.template.namespace}/{name}" for pod in holders if not pod.terminating for name in pod.claims
    }
    return min(named - claims.keys(), default="")


def _newest(pool: Sequence[Slice]) -> tuple[list[Device], bool]:
    """The devices of the pool's highest generation, and whether they are all of them, once each."""
    generation = max(each.generation for each in pool)
    slices = [each for each in pool if each.generation == generation]
    devices = [device for each in slices for device in each.devices]
    names = {device.name for device in devices}
    return devices, len(slices) == slices[0].slices_in_pool and len(names) == len(devices)


def totals_by_node(devices: Devices, pods: Sequence[Pod], snapshot: Snapshot) -> dict[str, Totals]:
    """Under no name are the devices of no one node. Each node is taken to be ready."""
    free = devices.free
    unallocated = Counter((each.node, devices.resource_of(each.id)) for each in free or ())
    # Where a slice is gone, only the pod tells the node.
    holders = {key: pod.node for pod, claim in _claims(pods, snapshot) for key in claim.allocated or ()}
    requests = Counter(
        (
            device.node if (device := devices.published.get(key)) else holders.get(key, ""),
            devices.resource_of(key),
        )
        for key in devices.allocated or ()
    )
    capacity = Counter((each.node, devices.resource_of(key)) for key, each in devices.published.items())
    unknown = {(devices.published[key].node, devices.resource_of(key)) for key in devices.uncountable}
    found = {}
    for node, keys in group(sorted({*capacity, *requests}), lambda key: key[0]).items():
        counted = {key[1]: capacity[key] for key in keys if key not in unknown}
        room = NOTHING if free is None else {r: unallocated[node, r] for r in counted}
        found[node] = Totals(
            counted,
            counted,
            requests=NOTHING if devices.allocated is None else {key[1]: requests[key] for key in keys},
            free=room,
            schedulable=room,
            schedulable_untainted=room,
            uncounted={key[1]: 1 for key in keys if key in unknown},
        )
    return found


def with_devices(totals: Totals, devices: Totals, node: Node) -> Totals:
    """Devices are room only as far as their node is."""

    def as_the_node(room: Amounts, *, is_open: bool) -> Amounts:
        return {**room, **(devices.free if is_open else dict.fromkeys(devices.free, 0))} if room else room

    has_slot = bool(totals.schedulable.get(PODS))
    return structs.replace(
        totals,
        capacity={**totals.capacity, **devices.capacity},
        allocatable={**totals.allocatable, **devices.allocatable},
        requests=totals.requests and {**totals.requests, **devices.requests},
        free=as_the_node(totals.free, is_open=node.state == "ready"),
        schedulable=as_the_node(totals.schedulable, is_open=has_slot),
        schedulable_untainted=as_the_node(
            totals.schedulable_untainted, is_open=has_slot and not node.repelling_taints
        ),
        uncounted=devices.uncounted,
    )


def charged(pods: Sequence[Pod], devices: Devices, snapshot: Snapshot) -> Sequence[Pod]:
    """The pods, with their devices among their requests. A shared device is charged to one of them."""
    if devices.allocated is None:
        return pods
    asked: dict[str, Counter[str]] = {}
    seen: set[object] = set()
    for pod, claim in _claims(pods, snapshot):
        if claim.allocated is not None:
            names = [devices.resource_of(key) for key in dict.fromkeys(claim.allocated) if key not in seen]
            seen.update(claim.allocated)
            asked.setdefault(pod.key, Counter()).update(names)
        elif not pod.node and claim not in seen:
            seen.add(claim)
            asked.setdefault(pod.key, Counter()).update(_wanted(claim, devices, snapshot))

    def with_requests(pod: Pod, more: Amounts) -> Pod:
        return structs.replace(pod, template=_asking_also(pod.template, (*more.items(),)))

    return (
        [with_requests(pod, asked[pod.key]) if pod.claims and asked.get(pod.key) else pod for pod in pods]
        if asked
        else pods
    )


@lru_cache(maxsize=4096)
def _asking_also(template: Template, more: tuple[tuple[str, int], ...]) -> Template:
    """Replicas share it, and so do refreshes."""
    resources = structs.replace(template.resources, requests={**template.resources.requests, **dict(more)})
    return structs.replace(template, resources=resources)


def _claims(pods: Sequence[Pod], snapshot: Snapshot) -> Iterator[tuple[Pod, Claim]]:
    """Bound pods first, and those by name, so that a shared claim stays with the same one."""
    claims = table.RESOURCE_CLAIMS.records(snapshot) or {}
    for pod in sorted(
        [pod for pod in pods if pod.claims] if claims else (), key=lambda p: (not p.node, p.key)
    ):
        for name in pod.claims:
            if claim := claims.get(f"{pod.template.namespace}/{name}"):
                yield pod, claim


def _wanted(claim: Claim, devices: Devices, snapshot: Snapshot) -> Amounts:
    """What an unallocated claim waits for, as far as its classes tell."""
    classes, wanted = table.DEVICE_CLASSES.records(snapshot) or {}, []
    for request in claim.requests or ():
        its_class = classes.get(request.device_class)
        if its_class and (chosen := device_filter(its_class.expressions)) and chosen.driver:
            narrower = device_filter(its_class.expressions + request.expressions) or chosen
            types = (
                {narrower.type}
                if narrower.type
                else {d.type for d in devices.published.values() if narrower.matches(d)}
            )
            wanted.append(
                {resource_name(narrower.driver, types.pop() if len(types) == 1 else ""): request.count}
            )
    return total(wanted)


def physical_gpus(node: Node) -> int:
    """With time-slicing, the device plugin offers each GPU several times."""
    offered = node.capacity.get(GPU, 0) + node.capacity.get(f"{GPU}.shared", 0)
    if not offered:
        return 0
    slices = next(filter(None, map(node.labels.get, _SLICES_A_GPU)), "")
    return -(-offered // int(slices)) if slices.isascii() and slices.isdecimal() and int(slices) else offered
