"""Finds out which kubeconfig contexts are Karmada's own API server, and puts the members in their place.

Each context counts as an ordinary cluster until it has answered, so that nothing waits for this.
"""

import asyncio
from collections.abc import Iterable, Iterator

from msgspec import structs

from exporter.config.entries import Entry, KarmadaEntry, KubeconfigEntry
from exporter.discovery.cluster import Cluster, Fixed, Found
from exporter.discovery.karmada import KarmadaFinder, is_karmada
from exporter.discovery.place import Place
from exporter.discovery.sharding import Shard
from exporter.errors import InputError
from exporter.timing import Timing

_Key = tuple[str, str]


class _ContextFinder(KarmadaFinder):
    def __init__(self, context: Cluster, timing: Timing, *, sharded: bool) -> None:
        self.context = Fixed([context])
        self.is_karmada: bool | None = None
        self._sharded = sharded
        super().__init__(KarmadaEntry(), self.context, timing)

    async def find(self) -> Found:
        if self.is_karmada is None:
            self.is_karmada = await is_karmada(await self._connect())
        if self.is_karmada is False:
            self.is_finished = True
            await self.close()
        if not self.is_karmada:
            return Found()
        origin = self.context.clusters[0].origin
        if self._sharded:
            raise InputError(f"{origin} is Karmada's API server; with shards, list it as `from: karmada`")
        found = await super().find()
        if not (found.clusters or found.problems):
            return Found(problems=[f"{origin} is Karmada's API server, and has no members"])
        return found


class Contexts:
    def __init__(self, shard: Shard, timing: Timing) -> None:
        self._shard, self._timing = shard, timing
        self._known: dict[_Key, tuple[Place, _ContextFinder]] = {}

    @property
    def places(self) -> list[Place]:
        return [place for place, _ in self._known.values()]

    def place_of(self, context: Cluster) -> Place | None:
        known = self._known.get(_key(context))
        return known[0] if known else None

    async def update(self, entries: Iterable[Place]) -> None:
        """A context keeps what is known of it for as long as it has the same server."""
        files = [each for each in entries if isinstance(each.entry, KubeconfigEntry)]
        contexts = [file.with_entry(context) for file in files for context in file.clusters]
        before, self._known = self._known, {}
        for context in sorted(contexts, key=lambda each: each.name):
            key = _key(context)
            if self._shard.owns(context.name) and key not in self._known and not context.access.refusal:
                self._known[key] = before.pop(key) if key in before else self._new(context)
                self._known[key][1].context.clusters = [context]
        await asyncio.gather(*(place.close() for place, _ in before.values()))

    def clusters_of(self, entry: Place) -> Iterator[Cluster]:
        for cluster in entry.clusters:
            if karmada := self._karmada(cluster):
                namespace = cluster.default_namespace
                yield from (structs.replace(each, default_namespace=namespace) for each in karmada.clusters)
            else:
                yield cluster

    def problems_of(self, entry: Place) -> list[str]:
        return [
            each for karmada in map(self._karmada, entry.clusters) if karmada for each in karmada.problems
        ]

    def _karmada(self, context: Cluster) -> Place | None:
        known = self._known.get(_key(context))
        return known[0] if known and known[1].is_karmada else None

    def _new(self, context: Cluster) -> tuple[Place, _ContextFinder]:
        finder = _ContextFinder(context, self._timing, sharded=self._shard.total > 1)
        place = Place(Entry(), finder, "kubeconfig")
        place.found = Found()  # so that the answer of an ordinary cluster is no change
        return place, finder


def _key(context: Cluster) -> _Key:
    return context.origin, context.access.server
