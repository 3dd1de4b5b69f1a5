"""Cuts a pod down to its record. Replicas share one Template, which is freed with the last of them."""

import sys
from functools import lru_cache
from hashlib import blake2b
from typing import TypeVar
from weakref import WeakValueDictionary

import msgspec

from exporter.kube.kinds import wire
from exporter.model.quantity import parse_all_nanos
from exporter.model.records import Pod, Template
from exporter.model.resources import Declared, PodResources, Requirements, Role, footprint, resized
from exporter.model.workload import workload_of

T = TypeVar("T")

UNFINISHED = "status.phase!=Succeeded,status.phase!=Failed"

_SYSTEM_CRITICAL_PRIORITY = 2_000_000_000
_NO_VOLUME_ON_NODE = wire.Volume()
_NO_LABELS: dict[str, str] = {}
_NO_CONTROLLER = wire.Owner("Pod", "")

_decode = msgspec.json.Decoder(wire.Pod).decode
_pack = msgspec.msgpack.Encoder().encode
_footprints: WeakValueDictionary[bytes, PodResources] = WeakValueDictionary()
_templates: WeakValueDictionary[tuple[object, ...], Template] = WeakValueDictionary()


class Keep(msgspec.Struct, frozen=True):
    """What to keep of a pod, besides what is always needed."""

    labels: tuple[str, ...] | None = ()
    """None keeps them all."""
    workload_kinds: tuple[str, ...] = ()
    containers: bool = False


LEAST = Keep()


@lru_cache(maxsize=4096)
def _shared(value: T) -> T:
    """For what even unlike pods have in common."""
    return value


def read_pod(keep: Keep, raw: msgspec.Raw | bytes) -> tuple[wire.Name, Pod | None]:
    """No record if the pod has finished."""
    pod = _decode(raw)
    meta, spec = pod.metadata, pod.spec
    if pod.status.phase in ("Succeeded", "Failed"):
        return meta, None
    created = int(meta.creation_timestamp.timestamp()) if meta.creation_timestamp else 0
    waiting = not (spec.node_name or spec.scheduling_gates or meta.deletion_timestamp)
    key = meta.key
    return meta, Pod(
        key,
        meta.uid or key,
        _template(pod, created, keep),
        sys.intern(spec.node_name),
        created,
        waiting,
        _unschedulable_since(pod.status) if waiting else None,
    )


def _template(pod: wire.Pod, created: int, keep: Keep) -> Template:
    meta, spec = pod.metadata, pod.spec
    controller = _NO_CONTROLLER
    for owner in meta.owner_references:
        if owner.controller:
            controller = owner
    labels = (
        meta.labels if keep.labels is None else {k: meta.labels[k] for k in keep.labels if k in meta.labels}
    )
    annotations = meta.annotations
    tied_to_node = (
        controller.kind == "DaemonSet" or annotations.mirror is not None or annotations.source != "api"
    )
    workload, kind = workload_of(controller.kind, controller.name, meta.labels, created, keep.workload_kinds)
    rest = (
        _footprint(spec, pod.status, containers=keep.containers),
        _shared(_running(pod)),
        tied_to_node,
        bool(spec.resource_claims),
        annotations.evict is not None or (not tied_to_node and _can_be_recreated(pod)),
        spec.priority,
        sys.intern(pod.status.qos_class),
        _shared(spec.tolerations),
    )
    namespace, workload, kind = map(sys.intern, (meta.namespace, workload, kind))
    key = (namespace, workload, kind, *labels.items(), *rest)
    template = _templates.get(key)
    if template is None:
        template = _templates[key] = Template(namespace, workload, kind, labels or _NO_LABELS, *rest)
    return template


def _can_be_recreated(pod: wire.Pod) -> bool:
    """The descheduler's default test of whether a pod may be evicted."""
    meta, spec = pod.metadata, pod.spec
    return (
        bool(meta.owner_references)
        and not meta.deletion_timestamp
        and spec.priority < _SYSTEM_CRITICAL_PRIORITY
        and spec.volumes.count(_NO_VOLUME_ON_NODE) == len(spec.volumes)
    )


def _running(pod: wire.Pod) -> frozenset[str]:
    statuses = pod.status.container_statuses + pod.status.init_container_statuses
    if not statuses and pod.status.phase == "Running":
        return frozenset(container.name for container in pod.spec.containers)
    return frozenset([each.name for each in statuses if each.state.running])


def _unschedulable_since(status: wire.PodStatus) -> int | None:
    for condition in status.conditions:
        if condition.type == "PodScheduled" and condition.reason == "Unschedulable":
            return wire.seconds(condition.last_transition_time) if condition.last_transition_time else None
    return None


def _footprint(spec: wire.PodSpec, status: wire.PodStatus, *, containers: bool) -> PodResources:
    """Parse quantities only for the first pod with these resources."""
    inputs = (
        (spec.containers, spec.init_containers, spec.resources, spec.overhead),
        (
            status.container_statuses,
            status.init_container_statuses,
            status.resources,
            status.allocated_resources,
        ),
        _resize_is_infeasible(status),
        containers,
    )
    key = blake2b(_pack(inputs), digest_size=16).digest()
    known = _footprints.get(key)
    if known is None:
        known = _footprints[key] = read_resources(spec, status, keep_containers=containers)
    return known


def _resize_is_infeasible(status: wire.PodStatus) -> bool:
    for condition in status.conditions:
        if condition.type == "PodResizePending":
            return condition.reason == "Infeasible"
    return status.resize == "Infeasible"  # where Kubernetes said so before 1.33


def read_resources(
    spec: wire.PodSpec, status: wire.PodStatus, *, keep_containers: bool = False
) -> PodResources:
    infeasible = _resize_is_infeasible(status)
    statuses = {each.name: each for each in status.container_statuses + status.init_container_statuses}

    def counted(wanted: wire.Resources, actual: wire.ContainerStatus | wire.PodStatus | None) -> Requirements:
        if actual is None or actual.resources is None:
            return _asked(wanted)
        allocated = parse_all_nanos(actual.allocated_resources)
        return resized(_asked(wanted), _asked(actual.resources), allocated, infeasible=infeasible)

    def declared(container: wire.Container, role: Role) -> Declared:
        actual = None if role == "init" else statuses.get(container.name)
        return Declared(container.name, role, counted(container.resources, actual))

    containers = [
        declared(c, "sidecar" if c.restart_policy == "Always" else "init") for c in spec.init_containers
    ]
    containers += [declared(container, "app") for container in spec.containers]
    # The pod's status also names resources that its spec leaves to the containers.
    whole_pod = counted(spec.resources, status)
    pod_level = Requirements(
        {name: amount for name, amount in whole_pod.requests.items() if name in spec.resources.requests},
        {name: amount for name, amount in whole_pod.limits.items() if name in spec.resources.limits},
    )
    return footprint(containers, pod_level, parse_all_nanos(spec.overhead), keep_containers=keep_containers)


def _asked(resources: wire.Resources) -> Requirements:
    return Requirements(parse_all_nanos(resources.requests), parse_all_nanos(resources.limits))
