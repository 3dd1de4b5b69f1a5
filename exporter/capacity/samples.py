"""Drops the samples that cannot be true. A counter that wraps around reads as billions of cores."""

from collections.abc import Mapping

from msgspec import structs

from exporter.model.quantity import CPU, MEMORY, NANO, Amounts
from exporter.model.records import Sample
from exporter.model.snapshot import Snapshot

_LARGEST_MACHINE: Amounts = {CPU: 2048 * NANO, MEMORY: 2**45}
"""Stands in for a node that is unknown."""
_TIMES_CAPACITY = 2
"""Measurement errors take a sample a little over its node's capacity."""

SampleId = tuple[str, int]


def without_implausible(snapshot: Snapshot) -> tuple[Snapshot, frozenset[SampleId]]:
    """Also gives the key and the time of each sample that it drops."""
    capacities = {node.name: {**_LARGEST_MACHINE, **node.capacity} for node in snapshot.nodes}
    sizes = [_LARGEST_MACHINE, *capacities.values()]
    smallest = {resource: min(size[resource] for size in sizes) for resource in _LARGEST_MACHINE}
    # Nearly every sample suits even the smallest node, and needs no look at its own.
    suspects = _above(snapshot.pod_samples, smallest) | _above(snapshot.node_samples, smallest)
    if not suspects:
        return snapshot, frozenset()
    node_of = {pod.key: pod.node for pod in snapshot.pods if pod.key in suspects}
    dropped = {
        key: sample.time
        for key, sample in suspects.items()
        if _above({key: sample}, capacities.get(node_of.get(key, key), _LARGEST_MACHINE))
    }
    kept = {
        source: {key: sample for key, sample in snapshot.objects[source].items() if key not in dropped}
        for source in ("pod_usage", "node_usage")
        if dropped and source in snapshot.objects
    }
    return structs.replace(snapshot, objects={**snapshot.objects, **kept}), frozenset(dropped.items())


def _above(samples: Mapping[str, Sample], capacity: Amounts) -> dict[str, Sample]:
    cpu, memory = _TIMES_CAPACITY * capacity[CPU], _TIMES_CAPACITY * capacity[MEMORY]
    return {key: sample for key, sample in samples.items() if sample.cpu > cpu or sample.memory > memory}
