"""Drops the samples that cannot be true. A counter that wraps around reads as billions of cores."""

from msgspec import structs

from exporter.model.quantity import CPU, MEMORY, NANO, Amounts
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
    stores = {"pod_usage": snapshot.pod_samples, "node_usage": snapshot.node_samples}
    suspects = {key: store[key] for store in stores.values() for key in store.above(*_limits(smallest))}
    if not suspects:
        return snapshot, frozenset()
    node_of = {pod.key: pod.node for pod in snapshot.pods if pod.key in suspects}
    dropped = {}
    for key, sample in suspects.items():
        cpu, memory = _limits(capacities.get(node_of.get(key, key), _LARGEST_MACHINE))
        if sample.cpu > cpu or sample.memory > memory:
            dropped[key] = sample.time
    kept = {source: store.without(dropped) for source, store in stores.items() if dropped and store}
    return structs.replace(snapshot, objects={**snapshot.objects, **kept}), frozenset(dropped.items())


def _limits(capacity: Amounts) -> tuple[int, int]:
    return _TIMES_CAPACITY * capacity[CPU], _TIMES_CAPACITY * capacity[MEMORY]
