"""Joins each bound pod to its sample, follows its peak, and estimates what it needs.

Each array has an item for each pod. Those of amounts have two lines, for cpu and for memory.
"""

import math
from itertools import repeat

import numpy as np

from exporter.capacity.columns import Column, exact, taken
from exporter.capacity.figures import NO_PEAK
from exporter.capacity.hpas import utilization_targets
from exporter.capacity.layout import Layout
from exporter.capacity.periods import end_of_period, peak_window
from exporter.capacity.pod_table import PodTable
from exporter.capacity.sampled_containers import SampledContainers
from exporter.config.settings import Settings
from exporter.model.quantity import SAMPLED, percent_of
from exporter.model.samples import Samples
from exporter.model.snapshot import Snapshot

FIRST_SAMPLE_SECONDS = 180
"""metrics-server needs two scrapes of a new container, which can be a minute apart."""

_NEVER = -(2**62)


def read_pods(layout: Layout, snapshot: Snapshot, settings: Settings, earlier: PodTable | None) -> PodTable:
    now, window, reclaim = snapshot.now, peak_window(settings), settings.reclaim
    before = layout.rows_in(earlier.layout) if earlier else np.full(len(layout.pods), -1)
    samples, sample_of = _samples(layout, snapshot, settings, earlier, before)
    containers, sampled = SampledContainers(layout, samples, sample_of), sample_of >= 0
    used = exact([taken(samples.cpu, sample_of, 0), taken(samples.memory, sample_of, 0)])
    whole = sampled & containers.cover_their_pods()
    unsampled = ~whole & (layout.running > 0)

    period, peak, since = _remembered(earlier, before, now, window)
    news = np.where(sampled, used, NO_PEAK)
    period, peak = np.maximum(period, news), np.maximum(peak, news)
    warm = sampled & (since <= now - reclaim.warm_up)

    requested = exact([[each.resources.requests[r] for each in layout.templates] for r in SAMPLED])
    requested = requested[:, layout.template_of]
    estimate = percent_of(peak, 100 + reclaim.margin_percent)
    estimate = np.where(warm & whole, estimate, np.maximum(estimate, requested))
    idle = np.maximum(requested - np.maximum(estimate, _under_targets(peak, layout, snapshot)), 0)

    overdue = _overdue(unsampled, layout, snapshot)
    amounts = (used, used * whole, estimate, idle, np.maximum(used, requested), peak)
    figures = np.vstack([sampled, whole, unsampled, overdue, warm, *amounts])
    period_end = end_of_period(now, window)
    return PodTable(
        layout, samples, sample_of, figures, containers.highest(), since, window, period_end, period
    )


def _samples(
    layout: Layout, snapshot: Snapshot, settings: Settings, earlier: PodTable | None, before: Column
) -> tuple[Samples, Column]:
    """The samples, with earlier ones for pods that this poll missed, and each pod's row in them or -1."""
    # With the source gone, no earlier sample may stand in.
    fresh_since = snapshot.now - settings.stale_after if "pod_usage" in snapshot.known else math.inf
    samples = snapshot.pod_samples
    rows = np.fromiter(map(samples.row_of.get, layout.keys, repeat(-1)), np.intp)
    times = taken(samples.times, rows, _NEVER)
    # Names are reused, so a sample may be of a pod that is gone. No pod is sampled in its first second.
    is_its_own = times > layout.created
    rows[~is_its_own | (times < fresh_since)] = -1
    if earlier:
        last = taken(earlier.samples.times, taken(earlier.sample_of, before, -1), _NEVER)
        missed = np.flatnonzero(~is_its_own & (layout.running > 0) & (last >= fresh_since)).tolist()
        samples = samples.copy() if missed else samples
        for pod in missed:
            rows[pod] = len(samples.times)
            samples.put(layout.keys[pod], earlier.samples[earlier.layout.keys[before[pod]]])
    return samples, rows


def _remembered(
    earlier: PodTable | None, before: Column, now: float, window: float
) -> tuple[Column, Column, Column]:
    """Each pod's peak in this period, its peak in this and the last, and since when it has been sampled."""
    none = np.full((len(SAMPLED), len(before)), NO_PEAK)
    if earlier is None or earlier.period_end <= now - earlier.window:
        return none, none, np.full(len(before), now)
    period, peak = (
        np.where(before >= 0, each[:, before], NO_PEAK) for each in (earlier.period_peaks, earlier.peaks)
    )
    if earlier.window != window:  # the old periods mean nothing any more
        period = peak
    elif earlier.period_end != end_of_period(now, window):
        period, peak = none, period
    return period, peak, np.where(peak[0] != NO_PEAK, earlier.sampled_since[before], now)


def _under_targets(peak: Column, layout: Layout, snapshot: Snapshot) -> Column:
    """With a request any smaller, an HPA would add replicas. 0 where none has a target."""
    targets = utilization_targets(snapshot, layout.templates)
    percents = exact([[targets.get(each, (0, 0))[line] for each in layout.templates] for line in (0, 1)])
    percents = percents[:, layout.template_of]
    return np.where(percents > 0, -(-peak * 100 // np.maximum(percents, 1)), 0)


def _overdue(unsampled: Column, layout: Layout, snapshot: Snapshot) -> Column:
    silent = {node.name for node in snapshot.nodes if node.state == "not_ready"}
    due_since, overdue = snapshot.now - FIRST_SAMPLE_SECONDS, unsampled.copy()
    pods = [layout.pods[row] for row in np.flatnonzero(unsampled).tolist()]
    overdue[unsampled] = [pod.started < due_since and pod.node not in silent for pod in pods]
    return overdue
