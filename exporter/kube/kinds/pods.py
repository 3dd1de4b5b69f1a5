"""Cuts a pod down to its record. Replicas share one Template, which is freed with the last of them."""

import sys
from functools import lru_cache
from typing import TypeVar
from weakref import WeakValueDictionary

import msgspec
from msgspec import structs

from exporter.kube.kinds import pod_schema as schema
from exporter.kube.kinds import wire
from exporter.kube.kinds.pod_resources import resources_since_1_37, shared_resources
from exporter.kube.kinds.pod_scheduling import shared_scheduling
from exporter.model.records import Eviction, Pod, Template
from exporter.model.selectors import Labels
from exporter.model.workload import OTHER, workload_of

T = TypeVar("T")

UNFINISHED = "status.phase!=Succeeded,status.phase!=Failed"

_SYSTEM_CRITICAL_PRIORITY = 2_000_000_000
_LONGEST_NAME = 253
_LONGEST_MESSAGE = 600
_NO_CONTROLLER = schema.Owner("Pod", "")

_templates: WeakValueDictionary[tuple[object, ...], Template] = WeakValueDictionary()


@lru_cache(maxsize=4096)
def _shared(value: T) -> T:
    """For what even unlike pods have in common."""
    return value


def read(pod: schema.Pod) -> Pod | None:
    """None if the pod has finished."""
    meta, spec, status = pod.metadata, pod.spec, pod.status
    if status.phase in ("Succeeded", "Failed"):
        return None
    created = int(meta.creation_timestamp.timestamp()) if meta.creation_timestamp else 0
    containers = status.container_statuses + status.init_container_statuses
    starts = [each.state.running.started_at or "" for each in containers if each.state.running]
    template, key = _template(pod, created, containers), meta.key
    return Pod(
        key,
        meta.uid or key,
        template,
        _sharing(meta.labels, template.usual_labels),
        sys.intern(spec.node_name),
        created,
        _time(max(starts, default="") or status.start_time) or created,
        bool(spec.scheduling_gates),
        bool(meta.deletion_timestamp),
        None if spec.node_name else _unschedulable_since(status),
        _claims(pod) if template.claims_devices else (),
        _oom_killed(containers),
        _volume_claims(spec) if template.eviction.has_pvc else (),
        "" if spec.node_name else _scheduler_message(status),
    )


def _template(pod: schema.Pod, created: int, containers: tuple[schema.ContainerStatus, ...]) -> Template:
    meta, spec, status = pod.metadata, pod.spec, pod.status
    controller = _controller(meta)
    is_static = meta.annotations.mirror is not None or meta.annotations.source != "api"
    is_tied = controller.kind == "DaemonSet" or is_static
    names = (
        meta.namespace,
        controller.name,
        *workload_of(controller.kind, controller.name, meta.labels, created),
    )
    rest = (
        shared_resources(spec, status),
        _shared(_running(pod, containers)),
        is_tied,
        bool(spec.resource_claims or status.extended_resource_claim_status),
        _shared(_eviction(pod, is_static=is_static)),
        spec.priority,
        sys.intern(status.qos_class),
        _shared(spec.tolerations),
        shared_scheduling(spec, stays=is_tied and bool(spec.node_name)),
    )
    template = _templates.get(names + rest)
    if template is None:
        namespace, owner, workload, kind = map(sys.intern, names)
        labels = {sys.intern(key): _shared(text) for key, text in meta.labels.items()}
        template = Template(namespace, owner, workload, kind, labels, *rest)
        if newer := resources_since_1_37(spec, status, template.resources):
            template = structs.replace(template, since_1_37=structs.replace(template, resources=newer))
        _templates[(namespace, owner, workload, kind, *rest)] = template
    return template


def _controller(meta: schema.Metadata) -> schema.Owner:
    """The API server takes an owner's name and kind at any length, but no object has such a name."""
    for owner in meta.owner_references:
        if owner.controller:
            if len(owner.kind) > _LONGEST_NAME:
                return schema.Owner(OTHER, "")
            return owner if len(owner.name) <= _LONGEST_NAME else schema.Owner(owner.kind, "")
    return _NO_CONTROLLER


def _sharing(labels: Labels, usual: Labels) -> Labels:
    """The same labels, made of what the other replicas hold already."""
    if labels == usual:
        return usual
    return {sys.intern(key): usual[key] if usual.get(key) == text else text for key, text in labels.items()}


def _eviction(pod: schema.Pod, *, is_static: bool) -> Eviction:
    meta, spec = pod.metadata, pod.spec
    local_storage = loses_data = has_pvc = False
    for volume in spec.volumes:
        if volume.empty_dir or volume.host_path:
            local_storage = True
            in_memory = volume.empty_dir and volume.empty_dir.medium == "Memory"
            is_waived = volume.name and volume.name in meta.annotations.safe_volumes.split(",")
            loses_data |= not (in_memory or is_waived)
        elif volume.persistent_volume_claim:
            has_pvc = True
    return Eviction(
        forced=meta.annotations.evict is not None,
        protected=is_static
        or not meta.owner_references
        or "DaemonSet" in [owner.kind for owner in meta.owner_references]
        or bool(meta.deletion_timestamp)
        or spec.priority >= _SYSTEM_CRITICAL_PRIORITY,
        local_storage=local_storage,
        has_pvc=has_pvc,
        prefers_to_stay=meta.annotations.prefer_no_eviction is not None,
        safe_to_evict=meta.annotations.safe_to_evict[:_LONGEST_NAME],
        loses_data=loses_data,
        do_not_disrupt=meta.annotations.do_not_disrupt[:_LONGEST_NAME],
    )


def _running(pod: schema.Pod, containers: tuple[schema.ContainerStatus, ...]) -> frozenset[str]:
    if not containers and pod.status.phase == "Running":
        return frozenset(container.name for container in pod.spec.containers)
    return frozenset([each.name for each in containers if each.state.running])


def _unschedulable_since(status: schema.PodStatus) -> int | None:
    for condition in status.conditions:
        if condition.type == "PodScheduled" and condition.reason == "Unschedulable":
            return _time(condition.last_transition_time) or None
    return None


def _scheduler_message(status: schema.PodStatus) -> str:
    messages = [each.message for each in status.conditions if each.type == "PodScheduled"]
    return _shared(messages[0][:_LONGEST_MESSAGE]) if messages else ""


def _volume_claims(spec: schema.PodSpec) -> tuple[str, ...]:
    return tuple([claim.claim_name for each in spec.volumes if (claim := each.persistent_volume_claim)])


def _claims(pod: schema.Pod) -> tuple[str, ...]:
    status = pod.status
    claims = (
        *pod.spec.resource_claims,
        *status.resource_claim_statuses,
        status.extended_resource_claim_status,
    )
    return tuple(claim.resource_claim_name for claim in claims if claim and claim.resource_claim_name)


def _oom_killed(containers: tuple[schema.ContainerStatus, ...]) -> tuple[tuple[str, int], ...]:
    return tuple(
        [
            (each.name, _time(end.finished_at))
            for each in containers
            if (end := each.state.terminated or each.last_state.terminated) and end.reason == "OOMKilled"
        ]
    )


def _time(timestamp: str | None) -> int:
    """0 if there is none. The API server takes years that Python does not, and that must not cost the pod."""
    try:
        return wire.seconds(timestamp) if timestamp else 0
    except (ValueError, OverflowError):
        return 0


class _Binding(wire.Wire, frozen=True):
    node_name: str = ""


class _Bound(wire.Wire, frozen=True):
    spec: _Binding


def node_of(raw: msgspec.Raw) -> str:
    try:
        return msgspec.json.decode(raw, type=_Bound).spec.node_name
    except wire.MALFORMED:
        return ""
