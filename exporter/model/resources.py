"""A pod's effective requests and limits, as the scheduler counts them."""

import sys
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from exporter.model.quantity import (
    CPU,
    MEMORY,
    NOTHING,
    PODS,
    SAMPLED,
    Amounts,
    largest,
    round_up,
    shared,
    total,
)

Role = Literal["app", "sidecar", "init"]


class Requirements(Struct, frozen=True, gc=False):
    """Requests and limits in exact nanos."""

    requests: Amounts = {}
    limits: Amounts = {}


class Declared(Struct, frozen=True, gc=False):
    """A container before rounding. Order matters among sidecars and init containers."""

    name: str
    role: Role
    requirements: Requirements


class Container(Struct, frozen=True, gc=False):
    name: str
    role: Role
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


def pod_resources(containers: Sequence[Declared], pod_level: Requirements, overhead: Amounts) -> PodResources:
    requests = _most_at_once([(c.role, c.requirements.requests) for c in containers], pod_level.requests)
    limits = _most_at_once([(c.role, c.requirements.limits) for c in containers], pod_level.limits)
    overhead_on_limits = {resource: extra for resource, extra in overhead.items() if limits.get(resource)}
    lasting = [c.requirements.limits for c in containers if c.role != "init"]

    def has_ceiling(resource: str) -> bool:
        return bool(pod_level.limits.get(resource)) or all(each.get(resource) for each in lasting)

    return PodResources(
        requests={**_with_cpu_and_memory(total([requests, overhead])), PODS: 1},
        limits=shared(_with_cpu_and_memory(total([limits, overhead_on_limits]))),
        unlimited=shared({resource: int(not has_ceiling(resource)) for resource in SAMPLED}),
        containers=tuple(
            Container(
                sys.intern(c.name),
                c.role,
                shared(_with_cpu_and_memory(c.requirements.requests)),
                shared(round_up(c.requirements.limits)),
            )
            for c in containers
        ),
    )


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
