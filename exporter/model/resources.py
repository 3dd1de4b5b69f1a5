"""A pod's effective requests and limits, as the scheduler counts them."""

from collections.abc import Sequence
from functools import cache
from typing import Literal

from msgspec import Struct

from exporter.model.quantity import CPU, MEMORY, NOTHING, PODS, SAMPLED, Amounts, largest, round_up, total

Role = Literal["app", "sidecar", "init"]


class Requirements(Struct, frozen=True, gc=False):
    """Requests and limits in exact nanos."""

    requests: Amounts = {}
    limits: Amounts = {}


class Declared(Struct, frozen=True, gc=False):
    """A container before rounding. Order matters among sidecars and init containers."""

    name: str
    role: Role
    asked: Requirements


class Container(Struct, frozen=True, gc=False):
    name: str
    requests: Amounts
    limits: Amounts


class PodResources(Struct, frozen=True, eq=False, weakref=True):
    requests: Amounts
    """Always has cpu, memory and the pod's one slot."""
    limits: Amounts
    """Always has cpu and memory, where 0 is none."""
    unlimited: Amounts
    """For cpu and memory, 1 if there is no ceiling, else 0."""
    containers: tuple[Container, ...]
    """Kept only on request."""


def resized(
    spec: Requirements, actual: Requirements, allocated: Amounts, *, infeasible: bool
) -> Requirements:
    """What counts during an in-place resize: the most of old and new, unless the new can never be."""
    wanted = Requirements() if infeasible else spec
    return Requirements(
        largest(wanted.requests, actual.requests, allocated), largest(wanted.limits, actual.limits)
    )


def footprint(
    containers: Sequence[Declared], pod_level: Requirements, overhead: Amounts, *, keep_containers: bool
) -> PodResources:
    requests = _most_at_once([(c.role, c.asked.requests) for c in containers], pod_level.requests)
    limits = _most_at_once([(c.role, c.asked.limits) for c in containers], pod_level.limits)
    overhead_on_limits = {resource: extra for resource, extra in overhead.items() if limits.get(resource)}
    lasting = [c.asked.limits for c in containers if c.role != "init"]

    def has_ceiling(resource: str) -> bool:
        return bool(pod_level.limits.get(resource)) or all(each.get(resource) for each in lasting)

    return PodResources(
        requests={**_with_cpu_and_memory(total([requests, overhead])), PODS: 1},
        limits=_with_cpu_and_memory(total([limits, overhead_on_limits])),
        unlimited=_unlimited(*(not has_ceiling(resource) for resource in SAMPLED)),
        containers=tuple(
            Container(c.name, _with_cpu_and_memory(c.asked.requests), round_up(c.asked.limits))
            for c in containers
            if keep_containers
        ),
    )


@cache
def _unlimited(*flags: bool) -> Amounts:
    return dict(zip(SAMPLED, map(int, flags), strict=True))


def _most_at_once(containers: Sequence[tuple[Role, Amounts]], pod_level: Amounts) -> Amounts:
    sidecars = while_starting = NOTHING
    for role, amounts in containers:
        if role == "sidecar":
            sidecars = total([sidecars, amounts])
        elif role == "init":
            while_starting = largest(while_starting, total([sidecars, amounts]))
    while_running = total([amounts for role, amounts in containers if role != "init"])
    return {
        **largest(while_running, while_starting),
        **{name: amount for name, amount in pod_level.items() if name.startswith((*SAMPLED, "hugepages-"))},
    }


def _with_cpu_and_memory(nanos: Amounts) -> Amounts:
    return {CPU: 0, MEMORY: 0, **round_up(nanos)}
