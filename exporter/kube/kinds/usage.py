"""Samples from metrics.k8s.io, which has neither paging nor a watch."""

import sys
from collections.abc import Iterable
from functools import lru_cache, partial
from typing import Annotated, Literal

import msgspec

from exporter.kube import timing
from exporter.kube.http.client import Client, chunks
from exporter.kube.http.errors import ClusterError
from exporter.kube.kinds import wire
from exporter.kube.kinds.kind import Listable, Store
from exporter.kube.sync.split_list import pieces
from exporter.model.quantity import parse_nanos, whole_units
from exporter.model.records import Sample

RELAYED_BY_KUBECAP = "kubecap/relayed"
"""Annotates what the fleet metrics API serves, so that no kubecap takes it for a cluster's own sample."""

_decode = msgspec.json.Decoder(wire.Metrics).decode
_decode_all = msgspec.json.Decoder(wire.MetricsPage).decode
# Quicker than int(), and it checks the range.
_count = msgspec.json.Decoder(Annotated[int, msgspec.Meta(ge=0, le=2**62)]).decode
_seconds = lru_cache(maxsize=1024)(wire.seconds)


class Samples(Listable[Sample], frozen=True, kw_only=True):
    by_container: bool = False
    api: str = "/apis/metrics.k8s.io/v1beta1"

    def put_page(self, store: Store[Sample], text: bytearray) -> None:
        """All in one go, unless some item makes no sense."""
        try:
            self._put(store, _decode_all(text).items)
        except wire.MALFORMED:
            self.put_all(store, wire.decode_page(text).items or ())

    def put_all(self, store: Store[Sample], items: Iterable[msgspec.Raw]) -> None:
        for raw in items:
            try:
                self._put(store, [_decode(raw)])
            except wire.MALFORMED:
                self._put_unreadable(store, raw)

    def _put(self, store: Store[Sample], items: Iterable[wire.Metrics]) -> None:
        # One loop with few calls in it: this runs for each pod at each poll.
        by_container = self.by_container
        for item in items:
            meta, total = item.metadata, item.usage
            names, parts = [], []
            cpu = memory = 0
            for container in item.containers or ():
                if name := container.name:
                    its_cpu, its_memory = _amounts(container.usage)
                    cpu += its_cpu
                    memory += its_memory
                    names.append(name)
                    if by_container:
                        parts.append((sys.intern(name), its_cpu, its_memory))
                else:
                    total = container.usage
            if total and not names:
                cpu, memory = _amounts(total)
            if (names or total) and not (meta.annotations and RELAYED_BY_KUBECAP in meta.annotations):
                window = sys.intern(item.window) if by_container else ""
                covers = _shared_set(*names) if names else None
                store[meta.key] = Sample(_seconds(item.timestamp), cpu, memory, covers, tuple(parts), window)


@lru_cache(maxsize=4096)
def _shared_set(*names: str) -> frozenset[str]:
    return frozenset(names)


def _amounts(usage: wire.Usage) -> tuple[int, int]:
    """Nanocores and bytes. metrics-server's usual units need no general parser."""
    cpu, memory = usage.cpu, usage.memory
    nanocores, kibibytes = cpu.removesuffix("n"), memory.removesuffix("Ki")
    if nanocores != cpu and kibibytes != memory:
        try:
            return _count(nanocores), _count(kibibytes) * 1024
        except msgspec.DecodeError:
            pass  # such as 1.5Ki
    return parse_nanos(cpu), whole_units(parse_nanos(memory))


def samples(plural: Literal["pods", "nodes"], namespace: str = "", *, by_container: bool = False) -> Samples:
    return Samples(plural=plural, namespace=namespace, by_container=by_container)


async def fetch_samples(client: Client, listable: Samples) -> Store[Sample]:
    try:
        return await _fetch(client, listable)
    except ClusterError as error:
        if error.reason != "not_found":
            raise
    return await _fetch(client, msgspec.structs.replace(listable, api="/apis/metrics.k8s.io/v1"))


async def _fetch(client: Client, listable: Samples) -> Store[Sample]:
    action = listable.action("list")
    store: Store[Sample] = {}
    async with client.open(listable.path, action, listable.selectors, timing.RESPONSE) as response:
        async for _ in pieces(chunks(response, action), partial(listable.put_page, store), action):
            pass
    return store
