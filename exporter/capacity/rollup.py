"""The one roll-up: group pods by any key, then measure each group. An empty result is unknown."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from exporter.capacity.estimates import NO_PEAK, PodUsage
from exporter.model.quantity import CPU, MEMORY, NOTHING, PODS, Amounts, total
from exporter.model.records import Pod

Key = TypeVar("Key")
Item = TypeVar("Item")
PodUsages = Sequence[PodUsage]

UNSCHEDULABLE_AFTER = 5 * 60


def group(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def requests(readings: PodUsages) -> Amounts:
    return total([each.resources.requests for each in readings]) or {CPU: 0, MEMORY: 0, PODS: 0}


def limits(readings: PodUsages) -> Amounts:
    return total([each.resources.limits for each in readings])


def unlimited_pods(readings: PodUsages) -> Amounts:
    return total([each.resources.unlimited for each in readings])


def daemon_requests(readings: PodUsages) -> Amounts:
    return requests([each for each in readings if each.pod.template.tied_to_node])


def usage(readings: PodUsages) -> Amounts:
    cpu = memory = 0
    known = False
    for each in readings:
        if (sample := each.sample) is not None:
            cpu += sample.cpu
            memory += sample.memory
            known = True
    return {CPU: cpu, MEMORY: memory} if known else NOTHING


def idle(readings: PodUsages) -> Amounts:
    cpu = memory = 0
    known = False
    for each in readings:
        if each.warm:
            cpu += each.idle_cpu
            memory += each.idle_memory
            known = True
    return {CPU: cpu, MEMORY: memory} if known else NOTHING


def peak(readings: PodUsages) -> Amounts:
    cpu = memory = NO_PEAK
    for each in readings:
        cpu = each.peak_cpu if each.peak_cpu > cpu else cpu
        memory = each.peak_memory if each.peak_memory > memory else memory
    return NOTHING if cpu == NO_PEAK else {CPU: cpu, MEMORY: memory}


def estimates(readings: PodUsages) -> Amounts:
    return {
        CPU: sum([each.estimate_cpu for each in readings]),
        MEMORY: sum([each.estimate_memory for each in readings]),
    }


def whole_usage(readings: PodUsages) -> Amounts:
    samples = [each.sample for each in readings if each.whole and each.sample]
    return {CPU: sum([each.cpu for each in samples]), MEMORY: sum([each.memory for each in samples])}


def pending(waiting: Sequence[Pod]) -> Amounts:
    return total([pod.template.resources.requests for pod in waiting])


def unschedulable(waiting: Sequence[Pod], now: float) -> Amounts:
    before = now - UNSCHEDULABLE_AFTER
    return pending(
        [p for p in waiting if p.unschedulable_since is not None and p.unschedulable_since < before]
    )
