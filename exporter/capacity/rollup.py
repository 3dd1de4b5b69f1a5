"""The one roll-up: group pods by any key, then measure each group. An empty result is unknown."""

from collections.abc import Sequence

from exporter.capacity.estimates import NO_PEAK, PodUsage
from exporter.model.quantity import CPU, MEMORY, NOTHING, PODS, Amounts, total, without
from exporter.model.records import Pod

PodUsages = Sequence[PodUsage]

MOST_UNKNOWN_PERCENT = 10
UNSCHEDULABLE_AFTER = 5 * 60


def requests(pods: PodUsages) -> Amounts:
    return total([each.resources.requests for each in pods]) or {CPU: 0, MEMORY: 0, PODS: 0}


def limits(pods: PodUsages) -> Amounts:
    return total([each.resources.limits for each in pods])


def unlimited_pods(pods: PodUsages) -> Amounts:
    return total([each.resources.unlimited for each in pods])


def daemon_requests(pods: PodUsages) -> Amounts:
    return requests([each for each in pods if each.pod.template.tied_to_node])


def usage(pods: PodUsages) -> Amounts:
    cpu = memory = 0
    known = False
    for each in pods:
        if (sample := each.sample) is not None:
            cpu += sample.cpu
            memory += sample.memory
            known = True
    return _where_sampled({CPU: cpu, MEMORY: memory}, pods) if known else NOTHING


def idle(pods: PodUsages) -> Amounts:
    cpu = memory = 0
    known = False
    for each in pods:
        if each.warm:
            cpu += each.idle_cpu
            memory += each.idle_memory
            known = True
    return _where_sampled({CPU: cpu, MEMORY: memory}, pods) if known else NOTHING


def peak(pods: PodUsages) -> Amounts:
    cpu = memory = NO_PEAK
    for each in pods:
        cpu = each.peak_cpu if each.peak_cpu > cpu else cpu
        memory = each.peak_memory if each.peak_memory > memory else memory
    return NOTHING if cpu == NO_PEAK else _where_sampled({CPU: cpu, MEMORY: memory}, pods, or_a_peak=True)


def _where_sampled(amounts: Amounts, pods: PodUsages, *, or_a_peak: bool = False) -> Amounts:
    """A figure is unknown if it misses too many of the pods, or too much of their requests."""
    for each in pods:
        if each.overdue:
            break
    else:
        return amounts
    due = [each for each in pods if each.overdue or each.whole]
    missed = [each for each in due if each.overdue and not (or_a_peak and each.peak_cpu != NO_PEAK)]
    unknown = too_much(requests(missed), requests(due))
    return NOTHING if PODS in unknown else without(amounts, unknown)


def too_much(missed: Amounts, whole: Amounts) -> set[str]:
    """The resources of which a sum misses more than it may."""
    return {r for r, amount in missed.items() if amount * 100 > whole[r] * MOST_UNKNOWN_PERCENT}


def unsampled(pods: PodUsages) -> int:
    """Running pods with no fresh, whole sample."""
    return len([each for each in pods if not each.whole and each.pod.template.running])


def estimates(pods: PodUsages) -> Amounts:
    return {
        CPU: sum([each.estimate_cpu for each in pods]),
        MEMORY: sum([each.estimate_memory for each in pods]),
    }


def whole_usage(pods: PodUsages) -> Amounts:
    samples = [each.sample for each in pods if each.whole and each.sample]
    return {CPU: sum([each.cpu for each in samples]), MEMORY: sum([each.memory for each in samples])}


def pending(waiting: Sequence[Pod]) -> Amounts:
    return total([pod.template.resources.requests for pod in waiting])


def unschedulable(waiting: Sequence[Pod], now: float) -> Amounts:
    before = now - UNSCHEDULABLE_AFTER
    return pending(
        [p for p in waiting if p.unschedulable_since is not None and p.unschedulable_since < before]
    )
