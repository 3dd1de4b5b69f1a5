"""Joins each bound pod to its sample, follows its peak, and estimates what it needs."""

import math
from collections.abc import Callable, Mapping, Sequence

from msgspec import Struct, structs

from exporter.capacity.hpas import utilization_targets
from exporter.config.settings import Settings
from exporter.model.quantity import CPU, MEMORY
from exporter.model.records import Pod, Sample, Template
from exporter.model.resources import PodResources
from exporter.model.snapshot import Snapshot

NO_PEAK = -1
FIRST_SAMPLE_SECONDS = 180
"""metrics-server needs two scrapes of a new container, which can be a minute apart."""
_WHOLE = 10_000  # percentages are applied in hundredths, so that amounts stay integers


class PodUsage(Struct, frozen=True, gc=False):
    """A bound pod, and what its samples say. It is flat, as each nested object costs a cache miss."""

    pod: Pod
    resources: PodResources
    sample: Sample | None
    """The latest, while it is fresh."""
    whole: bool
    """The sample has every running container."""
    overdue: bool
    """It has no whole sample, though it has run for long enough on a node that is Ready."""
    warm: bool
    """There is a sample, and there have been for `warm_up`."""
    sampled_since: float
    period_end: float
    """Time is cut into periods of one `window`. A peak spans this period and the one before."""
    period_cpu: int
    period_memory: int
    peak_cpu: int
    peak_memory: int
    estimate_cpu: int
    estimate_memory: int
    idle_cpu: int
    idle_memory: int


def peak_window(settings: Settings) -> float:
    """A shorter window would forget each sample before the next came."""
    return max(settings.reclaim.window, 2 * settings.interval)


def with_new_window(history: Mapping[str, PodUsage], now: float, window: float) -> dict[str, PodUsage]:
    """Each peak as if it had been seen just now, since the old periods mean nothing any more."""
    end = end_of_period(now, window)
    return {
        key: structs.replace(last, period_end=end, period_cpu=last.peak_cpu, period_memory=last.peak_memory)
        for key, last in history.items()
    }


def end_of_period(now: float, window: float) -> float:
    return (now // window + 1) * window


def read_pods(
    pods: Sequence[Pod], snapshot: Snapshot, settings: Settings, history: Mapping[str, PodUsage]
) -> dict[str, PodUsage]:
    """By pod key. What one refresh gives is the `history` of the next."""
    bound = [pod for pod in pods if pod.node]
    keys = [pod.key for pod in bound]
    # Looked up all together, so that the processor can overlap the cache misses of a large cluster.
    found = zip(bound, list(map(snapshot.pod_samples.get, keys)), list(map(history.get, keys)), strict=True)
    read = _reader(snapshot, settings, utilization_targets(snapshot, bound))
    return dict(zip(keys, [read(pod, sample, last) for pod, sample, last in found], strict=True))


def _reader(  # noqa: C901 - one flat loop, for speed
    snapshot: Snapshot, settings: Settings, targets: Mapping[Template, tuple[int, int]]
) -> Callable[[Pod, Sample | None, PodUsage | None], PodUsage]:
    now = snapshot.now
    window = peak_window(settings)
    period_end, forgotten_until = end_of_period(now, window), now - window
    due_since = now - FIRST_SAMPLE_SECONDS
    silent_nodes = {node.name for node in snapshot.nodes if node.state == "not_ready"}
    # With the source gone, no earlier sample may stand in.
    fresh_since = now - settings.stale_after if "pod_usage" in snapshot.known else math.inf
    warm_since = now - settings.reclaim.warm_up
    scale = _WHOLE + round(settings.reclaim.margin_percent * 100)

    # This runs for each pod at each refresh, where a conditional costs far less than a call of `max`.
    def read(pod: Pod, sample: Sample | None, last: PodUsage | None) -> PodUsage:
        template = pod.template
        # Names are reused, so either may be of a pod that is gone. No pod is sampled in its first second.
        if last and last.pod is not pod and last.pod.uid != pod.uid:
            last = None
        if not sample or sample.time <= pod.created:
            sample = last.sample if last and template.running else None

        period_cpu = period_memory = peak_cpu = peak_memory = NO_PEAK
        if last and last.period_end == period_end:
            period_cpu, period_memory = last.period_cpu, last.period_memory
            peak_cpu, peak_memory = last.peak_cpu, last.peak_memory
        elif last and last.period_end > forgotten_until:
            peak_cpu, peak_memory = last.period_cpu, last.period_memory
        since = last.sampled_since if last and peak_cpu != NO_PEAK else now

        if sample and sample.time >= fresh_since:
            whole, warm = sample.covers is None or template.running <= sample.covers, since <= warm_since
            if sample.cpu > period_cpu:
                period_cpu = sample.cpu
                peak_cpu = period_cpu if period_cpu > peak_cpu else peak_cpu
            if sample.memory > period_memory:
                period_memory = sample.memory
                peak_memory = period_memory if period_memory > peak_memory else peak_memory
        else:
            sample, whole, warm = None, False, False

        overdue = (
            not whole and bool(template.running) and pod.started < due_since and pod.node not in silent_nodes
        )
        resources = template.resources
        requested_cpu, requested_memory = resources.requests[CPU], resources.requests[MEMORY]
        cpu, memory = peak_cpu * scale // _WHOLE, peak_memory * scale // _WHOLE
        if not (warm and whole):
            cpu = cpu if cpu > requested_cpu else requested_cpu
            memory = memory if memory > requested_memory else requested_memory
        needs_cpu, needs_memory = cpu, memory
        if percents := targets.get(template):
            needs_cpu = _under_target(cpu, peak_cpu, percents[0])
            needs_memory = _under_target(memory, peak_memory, percents[1])
        idle_cpu = requested_cpu - needs_cpu if requested_cpu > needs_cpu else 0
        idle_memory = requested_memory - needs_memory if requested_memory > needs_memory else 0
        return PodUsage(
            pod, resources, sample, whole, overdue, warm, since, period_end,
            period_cpu, period_memory, peak_cpu, peak_memory, cpu, memory, idle_cpu, idle_memory,
        )  # fmt: skip

    return read


def _under_target(estimate: int, peak: int, percent: int) -> int:
    """With a request any smaller, an HPA would add replicas."""
    return max(estimate, -(-peak * 100 // percent)) if percent else estimate


def percent_of(amount: int, percent: float) -> int:
    return amount * round(percent * 100) // _WHOLE
