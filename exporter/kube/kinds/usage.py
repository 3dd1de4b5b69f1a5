"""Samples from metrics.k8s.io, which has neither paging nor a watch."""

import sys
from functools import lru_cache
from typing import Annotated

import msgspec

from exporter.kube.kinds import wire
from exporter.kube.kinds.wire import Wire
from exporter.model.quantity import parse_nanos, whole_units
from exporter.model.records import Sample

RELAYED_BY_KUBECAP = "kubecap/relayed"
"""Annotates what the fleet metrics API serves, so that no kubecap takes it for a cluster's own sample."""

# Quicker than int(), and it checks the range.
_count = msgspec.json.Decoder(Annotated[int, msgspec.Meta(ge=0, le=2**62)]).decode
_seconds = lru_cache(maxsize=1024)(wire.seconds)


class _Usage(Wire, frozen=True):
    cpu: str | float
    memory: str | float


class _Container(Wire, frozen=True):
    usage: _Usage
    name: str = ""


class _Metadata(wire.Name, frozen=True):
    annotations: dict[str, str] | None = None


class Schema(wire.Object, frozen=True):
    """Of a node, with `usage`, or of a pod, with `containers`."""

    metadata: _Metadata
    timestamp: str | None = None
    window: str = ""
    usage: _Usage | None = None
    containers: list[_Container] | None = None


def read(item: Schema) -> Sample | None:
    """With few calls, as it runs for each pod at each poll."""
    annotations, total = item.metadata.annotations, item.usage
    if annotations and RELAYED_BY_KUBECAP in annotations:
        return None
    names, parts = [], []
    cpu = memory = 0
    for container in item.containers or ():
        if name := container.name:
            its_cpu, its_memory = _amounts(container.usage)
            cpu += its_cpu
            memory += its_memory
            names.append(name)
            parts.append((name, its_cpu, its_memory))
        else:
            total = container.usage
    if not names:
        return Sample(_seconds(item.timestamp or ""), *_amounts(total), window=item.window) if total else None
    several = tuple(parts) if len(parts) > 1 else ()
    return Sample(
        _seconds(item.timestamp or ""), cpu, memory, _shared_set(*names), several, sys.intern(item.window)
    )


@lru_cache(maxsize=4096)
def _shared_set(*names: str) -> frozenset[str]:
    return frozenset(names)


def _amounts(usage: _Usage) -> tuple[int, int]:
    """Nanocores and bytes. metrics-server's usual units need no general parser."""
    cpu, memory = str(usage.cpu), str(usage.memory)
    nanocores, kibibytes = cpu.removesuffix("n"), memory.removesuffix("Ki")
    if nanocores != cpu and kibibytes != memory:
        try:
            return _count(nanocores), _count(kibibytes) * 1024
        except msgspec.DecodeError:
            pass  # such as 1.5Ki
    return parse_nanos(cpu), whole_units(parse_nanos(memory))
