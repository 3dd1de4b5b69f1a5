"""The peak of each container of each workload, across its pods."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from msgspec import Struct

from exporter.capacity.figures import NO_PEAK
from exporter.capacity.workloads import WorkloadKey

if TYPE_CHECKING:
    from exporter.capacity.pod_table import PodTable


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


def container_peaks(table: "PodTable", earlier: ContainerPeaks) -> ContainerPeaks:
    layout, peaks = table.layout, {}
    # By the spec, since a sample can also name the pause container, or one for debugging.
    for number, (key, names) in enumerate(zip(layout.workloads, layout.containers, strict=True)):
        its, before = {}, earlier.get(key, {})
        for name in names:
            last = before.get(name, _NONE)
            cpu, memory = table.highest.get((number, name), (NO_PEAK, NO_PEAK))
            if max(cpu, last.cpu) != NO_PEAK:
                period = max(cpu, last.period_cpu), max(memory, last.period_memory)
                its[name] = ContainerPeak(cpu, *period, max(cpu, last.cpu), max(memory, last.memory))
        peaks[key] = its
    return peaks
