"""The one roll-up: group pods by any key, then measure each group. An empty result is unknown."""

from collections.abc import Iterable, Sequence
from typing import Protocol

from exporter.capacity.figures import NO_PEAK, Members, PodUsages, figures_of, without_whole_samples
from exporter.model.quantity import CPU, MEMORY, NOTHING, PODS, Amounts, total, without
from exporter.model.records import Pod
from exporter.model.resources import PodResources


class Sized(Protocol):
    """A pod's Template or its PodUsage."""

    @property
    def resources(self) -> PodResources: ...


MOST_UNKNOWN_PERCENT = 10
UNSCHEDULABLE_AFTER = 5 * 60


def requests(pods: Iterable[Sized]) -> Amounts:
    return total([each.resources.requests for each in pods]) or {CPU: 0, MEMORY: 0, PODS: 0}


def limits(pods: Iterable[Sized]) -> Amounts:
    return total([each.resources.limits for each in pods])


def unlimited_pods(pods: Iterable[Sized]) -> Amounts:
    return total([each.resources.unlimited for each in pods])


def usage(pods: PodUsages) -> Amounts:
    its = figures_of(pods)
    amounts = {CPU: its.cpu, MEMORY: its.memory} if its.sampled else NOTHING
    return _where_sampled(amounts, pods) if its.overdue and amounts else amounts


def idle(pods: PodUsages) -> Amounts:
    its = figures_of(pods)
    amounts = {CPU: its.idle_cpu, MEMORY: its.idle_memory} if its.warm else NOTHING
    return _where_sampled(amounts, pods) if its.overdue and amounts else amounts


def peak(pods: PodUsages) -> Amounts:
    its = figures_of(pods)
    amounts = NOTHING if its.peak_cpu == NO_PEAK else {CPU: its.peak_cpu, MEMORY: its.peak_memory}
    return _where_sampled(amounts, pods, or_a_peak=True) if its.overdue and amounts else amounts


def _where_sampled(amounts: Amounts, pods: PodUsages, *, or_a_peak: bool = False) -> Amounts:
    """A figure is unknown if it misses too many of the pods, or too much of their requests."""
    lacking = without_whole_samples(pods)
    missed = [each for each in lacking if each.overdue and not (or_a_peak and each.peak_cpu != NO_PEAK)]
    of_all = requests(pods.templates if type(pods) is Members else pods)
    not_yet_due = requests([each for each in lacking if not each.overdue])
    unknown = too_much(requests(missed), {r: amount - not_yet_due.get(r, 0) for r, amount in of_all.items()})
    return NOTHING if PODS in unknown else without(amounts, unknown)


def too_much(missed: Amounts, whole: Amounts) -> set[str]:
    """The resources of which a sum misses more than it may."""
    return {r for r, amount in missed.items() if amount * 100 > whole[r] * MOST_UNKNOWN_PERCENT}


def pending(waiting: Sequence[Pod]) -> Amounts:
    return total([pod.template.resources.requests for pod in waiting])


def unschedulable(waiting: Sequence[Pod], now: float) -> Amounts:
    before = now - UNSCHEDULABLE_AFTER
    return pending(
        [p for p in waiting if p.unschedulable_since is not None and p.unschedulable_since < before]
    )
