"""A pod's requests and limits, from its spec and, during a resize, its status."""

from collections.abc import Callable
from hashlib import blake2b
from weakref import WeakValueDictionary

import msgspec
from msgspec import structs

from exporter.kube.kinds.pod_schema import Container, ContainerStatus, PodSpec, PodStatus, Resources
from exporter.model.quantity import largest, parse_all_nanos, without
from exporter.model.resources import Declared, PodResources, Requirements, Role, pod_resources

_Choice = Callable[[Requirements, Requirements, Requirements], Requirements]
"""Chooses among what the spec wants, what is in effect, and what the kubelet has allocated."""

_pack = msgspec.msgpack.Encoder().encode
_known: WeakValueDictionary[bytes, PodResources] = WeakValueDictionary()


def shared_resources(spec: PodSpec, status: PodStatus) -> PodResources:
    """Quantities are parsed only for the first pod with these resources."""
    statuses = status.container_statuses + status.init_container_statuses
    inputs = (
        (spec.containers, spec.init_containers, spec.resources, spec.overhead),
        [(each.name, each.resources, each.allocated_resources) for each in statuses],
        (status.resources, status.allocated_resources, _is_infeasible(status), _served_by_dra(status)),
    )
    key = blake2b(_pack(inputs), digest_size=16).digest()
    known = _known.get(key)
    if known is None:
        known = _known[key] = read_resources(spec, status)
    return known


def read_resources(spec: PodSpec, status: PodStatus) -> PodResources:
    """During a resize each container counts at the most of old and new, unless the new can never be."""
    feasible = not _is_infeasible(status)

    def most(wanted: Requirements, actual: Requirements, allocated: Requirements) -> Requirements:
        each = (wanted, actual, allocated) if feasible else (actual, allocated)
        return Requirements(largest(*(e.requests for e in each)), largest(*(e.limits for e in each)))

    return _resources(spec, status, most)


def resources_since_1_37(spec: PodSpec, status: PodStatus, before: PodResources) -> PodResources | None:
    """The most of the pod's sums, in place of the sum of each container's most. None if that is the same."""
    statuses = status.container_statuses + status.init_container_statuses
    if len(statuses) < 2 or not any(each.resources for each in statuses):
        return None
    choices: list[_Choice] = [lambda _, actual, __: actual, lambda _, __, allocated: allocated]
    if not _is_infeasible(status):
        choices.append(lambda wanted, _, __: wanted)
    sums = [_resources(spec, status, choose) for choose in choices]
    requests, limits = largest(*(s.requests for s in sums)), largest(*(s.limits for s in sums))
    differs = (requests, limits) != (before.requests, before.limits)
    return structs.replace(before, requests=requests, limits=limits) if differs else None


def _resources(spec: PodSpec, status: PodStatus, choose: _Choice) -> PodResources:
    statuses = {each.name: each for each in status.container_statuses + status.init_container_statuses}
    by_dra = _served_by_dra(status)

    def parsed(resources: Resources, *, in_status: bool = False) -> Requirements:
        # The API server does not validate the quantities of a status.
        requests = parse_all_nanos(resources.requests, negative_is_zero=in_status)
        limits = parse_all_nanos(resources.limits, negative_is_zero=in_status)
        return Requirements(without(requests, by_dra), without(limits, by_dra))

    def counted(wanted: Resources, reported: ContainerStatus | PodStatus | None) -> Requirements:
        if reported is None or (actual := reported.resources) is None:
            return parsed(wanted)
        allocated = Resources(reported.allocated_resources or actual.requests, actual.limits)
        if wanted == actual == allocated:
            return parsed(wanted)
        return choose(parsed(wanted), parsed(actual, in_status=True), parsed(allocated, in_status=True))

    def declared(container: Container, role: Role) -> Declared:
        reported = None if role == "init" else statuses.get(container.name)
        return Declared(container.name, role, counted(container.resources, reported))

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
    return pod_resources(containers, pod_level, parse_all_nanos(spec.overhead))


def _is_infeasible(status: PodStatus) -> bool:
    for condition in status.conditions:
        if condition.type == "PodResizePending":
            return condition.reason == "Infeasible"
    return status.resize == "Infeasible"  # where Kubernetes said so before 1.33


def _served_by_dra(status: PodStatus) -> list[str]:
    """These extended resources take nothing of the node's allocatable. Their devices count instead."""
    claim = status.extended_resource_claim_status
    return [each.resource_name for each in claim.request_mappings] if claim else []
