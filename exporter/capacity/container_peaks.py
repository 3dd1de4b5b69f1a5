"""The peak of each container of each workload, across its pods."""

from collections.abc import Mapping
from itertools import chain

import numpy as np
from msgspec import Struct

from exporter.capacity.columns import Groups, exact, numbered
from exporter.capacity.figures import NO_PEAK
from exporter.capacity.pod_table import PodTable
from exporter.capacity.workloads import WorkloadKey


class ContainerPeak(Struct, frozen=True, gc=False):
    """As a pod's, a peak spans this period and the one before."""

    busiest_cpu: int
    """The highest of the current samples."""
    period_cpu: int
    period_memory: int
    cpu: int
    memory: int


ContainerPeaks = Mapping[WorkloadKey, Mapping[str, ContainerPeak]]

_NONE = ContainerPeak(*[NO_PEAK] * 5)


def in_next_period(peaks: ContainerPeaks) -> ContainerPeaks:
    return {
        key: {
            name: ContainerPeak(NO_PEAK, NO_PEAK, NO_PEAK, p.period_cpu, p.period_memory)
            for name, p in its.items()
        }
        for key, its in peaks.items()
    }


def as_seen_now(peaks: ContainerPeaks) -> ContainerPeaks:
    """For a new window, whose periods are not the old ones."""
    return {
        key: {name: ContainerPeak(NO_PEAK, p.cpu, p.memory, p.cpu, p.memory) for name, p in its.items()}
        for key, its in peaks.items()
    }


def container_peaks(table: PodTable, earlier: ContainerPeaks) -> ContainerPeaks:
    layout, highest, peaks = table.layout, _highest(table), {}
    for number, (key, templates) in enumerate(
        zip(layout.workloads, layout.by_workload.templates, strict=True)
    ):
        its, before = {}, earlier.get(key, {})
        # By the spec, since a sample can also name the pause container, or one for debugging.
        for name in dict.fromkeys(
            [c.name for each in dict.fromkeys(templates) for c in each.resources.containers]
        ):
            last, (cpu, memory) = before.get(name, _NONE), highest.get((number, name), (NO_PEAK, NO_PEAK))
            if max(cpu, last.cpu) != NO_PEAK:
                period = max(cpu, last.period_cpu), max(memory, last.period_memory)
                its[name] = ContainerPeak(cpu, *period, max(cpu, last.cpu), max(memory, last.memory))
        peaks[key] = its
    return peaks


def _highest(table: PodTable) -> dict[tuple[int, str], tuple[int, int]]:
    """Of the current samples, by the workload's number and the container's name."""
    samples, workload_of = table.samples, table.layout.workload_of
    # A sample of one container has only the pod's amounts, and one of several has their parts.
    covered, covers_of = numbered([each.covers for each in samples])
    counts = np.array([len(each or ()) for each in covered], np.intp)[covers_of]
    alone, several = np.flatnonzero(counts == 1), np.flatnonzero(counts > 1)
    of_each = [samples[row].parts for row in several.tolist()]
    parts = list(chain.from_iterable(of_each))
    names, name_of = numbered([*(min(each or [""]) for each in covered), *(part[0] for part in parts)])

    workloads = np.concatenate([workload_of[alone], np.repeat(workload_of[several], list(map(len, of_each)))])
    containers = np.concatenate([name_of[covers_of[alone]], name_of[len(covered) :]])
    amounts = np.hstack([table.used[:, alone], exact([[p[1] for p in parts], [p[2] for p in parts]])])
    groups = Groups(workloads * len(names) + containers)
    return {
        (number // len(names), names[number % len(names)]): (cpu, memory)
        for number, cpu, memory in zip(groups.numbers, *groups.maxima(amounts), strict=True)
    }
