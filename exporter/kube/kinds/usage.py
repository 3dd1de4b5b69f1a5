"""Samples from metrics.k8s.io, which has neither paging nor a watch."""

import sys
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any

from exporter.kube.kinds import wire
from exporter.kube.kinds.kind import Kind
from exporter.kube.kinds.wire import Wire
from exporter.model.quantity import parse_nanos, whole_units
from exporter.model.samples import Batch, Samples

RELAYED_BY_KUBECAP = "kubecap/relayed"
"""Annotates what the fleet metrics API serves, so that no kubecap takes it for a cluster's own sample."""

_LARGEST = 2**53
"""Far above any machine. Larger amounts are cut down to it, so that they fit in a column."""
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


def read(item: Schema) -> Schema | None:
    """Only says whether it counts. Its figures are read together with those of the others."""
    is_relayed = RELAYED_BY_KUBECAP in (item.metadata.annotations or ())
    return None if is_relayed or not (item.containers or item.usage) else item


class UsageKind(Kind[Any], frozen=True, kw_only=True, eq=False):
    """Its store is a Samples."""

    def new_store(self) -> Any:  # noqa: ANN401 - it stands in for a dict
        return Samples()

    def _keep(self, store: Any, items: Iterable[Any]) -> None:  # noqa: ANN401 - as above
        _add(store, list(filter(self.read, items)))


def _add(samples: Samples, items: Sequence[Schema]) -> None:
    """Column by column, which spares several calls for each pod at each poll."""
    if not all([item.metadata.name for item in items]):  # noqa: C419 - quicker
        raise ValueError("it has no name")
    of_each: list[Sequence[_Container]] = [item.containers or () for item in items]
    if not (all(of_each) and all([each.name for its in of_each for each in its])):  # noqa: C419 - quicker
        of_each = list(map(_named_or_total, items))
    containers = list(chain.from_iterable(of_each))
    cpu, memory = [each.usage.cpu for each in containers], [each.usage.memory for each in containers]
    samples.add(
        Batch(
            [item.metadata.key for item in items],
            list(map(_seconds, [item.timestamp or "" for item in items])),
            list(map(sys.intern, [item.window for item in items])),
            map(len, of_each),
            list(map(sys.intern, [each.name for each in containers])),
            _amounts(cpu, "n", 1, parse_nanos),
            _amounts(memory, "Ki", 1024, lambda text: whole_units(parse_nanos(text))),
        )
    )


def _named_or_total(item: Schema) -> Sequence[_Container]:
    """A node has only a total, and some adapters give a pod's as a container with no name."""
    containers = item.containers or ([_Container(item.usage)] if item.usage else [])
    return [each for each in containers if each.name] or containers[-1:]


def _amounts(
    quantities: Iterable[str | float], unit: str, scale: int, parse: Callable[[str], int]
) -> list[int]:
    """metrics-server's usual unit needs no general parser."""
    amounts = [
        int(digits) * scale
        if (digits := text.removesuffix(unit)) != text and digits.isdecimal()
        else parse(text)
        for text in map(str, quantities)
    ]
    return amounts if max(amounts, default=0) <= _LARGEST else [min(each, _LARGEST) for each in amounts]
