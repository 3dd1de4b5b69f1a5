"""Joins each bound pod to its sample, follows its peak, and estimates what it needs."""

import math
from collections.abc import Callable, Mapping

from msgspec import Struct

from exporter.config.settings import Settings
from exporter.model.quantity import CPU, MEMORY
from exporter.model.records import Pod, Sample, Snapshot
from exporter.model.resources import PodResources

NO_PEAK = -1
_WHOLE = 10_000  # percentages are applied in hundredths, so that amounts stay integers


class PodUsage(Struct, frozen=True, gc=False):
    """A bound pod, and what its samples say. Flat, since each further object is a cache miss for each pod."""

    pod: Pod
    resources: PodResources
    sample: Sample | None
    """The latest, while it is fresh."""
    whole: bool
    """The sample has every running container."""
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


def read_pods(snapshot: Snapshot, settings: Settings, history: Mapping[str, PodUsage]) -> dict[str, PodUsage]:
    """By pod key. The readings of one refresh are the `history` of the next."""
    bound = [pod for pod in snapshot.pods if pod.node]
    keys = [pod.key for pod in bound]
    # Looked up all together, so that the processor can overlap the cache misses of a large cluster.
    found = zip(bound, list(map(snapshot.pod_samples.get, keys)), list(map(history.get, keys)), strict=True)
    read = _reader(snapshot, settings)
    return dict(zip(keys, [read(pod, sample, last) for pod, sample, last in found], strict=True))


def _reader(
    snapshot: Snapshot, settings: Settings
) -> Callable[[Pod, Sample | None, PodUsage | None], PodUsage]:
    now = snapshot.now
    # A shorter window would forget each sample before the next came.
    window = max(settings.reclaim.window, 2 * settings.interval)
    period_end, forgotten_until = (now // window + 1) * window, now - window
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

        footprint = template.resources
        asked_cpu, asked_memory = footprint.requests[CPU], footprint.requests[MEMORY]
        cpu, memory = peak_cpu * scale // _WHOLE, peak_memory * scale // _WHOLE
        if not (warm and whole):
            cpu = cpu if cpu > asked_cpu else asked_cpu
            memory = memory if memory > asked_memory else asked_memory
        idle_cpu = asked_cpu - cpu if asked_cpu > cpu else 0
        idle_memory = asked_memory - memory if asked_memory > memory else 0
        return PodUsage(
            pod, footprint, sample, whole, warm, since, period_end,
            period_cpu, period_memory, peak_cpu, peak_memory, cpu, memory, idle_cpu, idle_memory,
        )  # fmt: skip

    return read


def percent_of(amount: int, percent: float) -> int:
    return amount * round(percent * 100) // _WHOLE
