"""The peak of each container of each workload, across its pods."""

from collections.abc import Iterable, Mapping

from msgspec import Struct

from exporter.capacity.estimates import NO_PEAK
from exporter.capacity.rollup import PodUsages
from exporter.capacity.workloads import Workload, WorkloadKey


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


def container_peaks(workloads: Iterable[Workload], earlier: ContainerPeaks) -> ContainerPeaks:
    return {each.key: _of_workload(each.pods, earlier.get(each.key, {})) for each in workloads}


def _of_workload(pods: PodUsages, earlier: Mapping[str, ContainerPeak]) -> dict[str, ContainerPeak]:
    cpus: dict[str, int] = {}
    memories: dict[str, int] = {}
    for each in pods:
        for name, cpu, memory in each.sample.containers if each.sample else ():
            if cpu > cpus.get(name, NO_PEAK):
                cpus[name] = cpu
            if memory > memories.get(name, NO_PEAK):
                memories[name] = memory
    peaks = {}
    # By the spec, since a sample can also name the pause container, or one for debugging.
    for name in dict.fromkeys(
        c.name for resources in dict.fromkeys([e.resources for e in pods]) for c in resources.containers
    ):
        last, cpu, memory = earlier.get(name, _NONE), cpus.get(name, NO_PEAK), memories.get(name, NO_PEAK)
        if max(cpu, last.cpu) != NO_PEAK:
            peaks[name] = ContainerPeak(
                cpu,
                max(cpu, last.period_cpu),
                max(memory, last.period_memory),
                max(cpu, last.cpu),
                max(memory, last.memory),
            )
    return peaks
