"""The clusters of all entries as one list with unique names, kept current."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from exporter.config.entries import AnyEntry, Entry, KubeconfigEntry
from exporter.config.settings import Settings
from exporter.discovery.cluster import Cluster, Fixed, Found
from exporter.discovery.contexts import Contexts
from exporter.discovery.finders import default_entry, finder_for
from exporter.discovery.names import unique
from exporter.discovery.place import Place
from exporter.discovery.sharding import Shard
from exporter.errors import InputError
from exporter.tasks import spawn, woken
from exporter.timing import DEFAULT_TIMING, Timing

_CONTEXT_SPACING = 0.05
"""Seconds between the first requests to contexts, which the fleet starts at the same pace."""


class Inventory:
    def __init__(
        self,
        demo: Sequence[Cluster] = (),
        only_name: str | None = None,
        timing: Timing = DEFAULT_TIMING,
        shard: Shard | None = None,
    ) -> None:
        """`demo` stands in for all entries. `only_name` renames the one cluster that there must then be.

        The list has every shard's clusters, but of the contexts only those of `shard` are contacted.
        """
        self.clusters: list[Cluster] = []
        self._demo, self._only_name, self._timing = demo, only_name, timing
        self._places: list[Place] = []
        self._contexts = Contexts(shard or Shard(), timing)
        self._hubs_heard: set[Place] = set()
        self._interval = 0.0
        self._longest_look = timing.plugin + timing.response

    @property
    def complete(self) -> bool:
        """Every entry has had its first try."""
        return all(place.found for place in self._places)

    @property
    def problems(self) -> list[str]:
        """Every reason why clusters may be missing."""
        untried = [f"{place.kind} has not answered yet" for place in self._places if not place.found]
        return [*untried, *(problem for place in self._places for problem in self._problems_of(place))]

    @property
    def file_problems(self) -> list[str]:
        files = [place for place in self._places if isinstance(place.entry, KubeconfigEntry)]
        return [problem for place in files for problem in place.problems]

    def discoveries(self) -> dict[str, bool]:
        """Whether each entry that has been tried is well, by its kind: `karmada`, `karmada-2`."""
        seen: Counter[str] = Counter()
        ups = {}
        for place in self._places:
            seen[place.kind] += 1
            name = place.kind if seen[place.kind] == 1 else f"{place.kind}-{seen[place.kind]}"
            if place.found:
                ups[name] = not self._problems_of(place)
        return ups

    async def configure(self, settings: Settings) -> None:
        """Reads files, but asks no server. An unchanged entry keeps its clusters. On InputError, all do."""
        places = self._places_for(settings)
        new = [place for place in places if place not in self._places]
        try:
            await self._look_at(place for place in new if place.finder.is_local)
            self._check(places, new)
        except InputError:
            await asyncio.gather(*(place.close() for place in new))
            raise
        gone = [place for place in self._places if place not in places]
        self._places, self._interval = places, settings.interval
        await asyncio.gather(*(place.close() for place in gone))
        await self._contexts.update(self._places)
        self._merge()

    async def hubs(self) -> Found:
        """Those that the entries name, from their kubeconfigs alone."""
        hubs, problems = [], []
        for place in self._places:
            try:
                hubs += [hub] if (hub := await place.finder.hub()) else []
            except InputError as error:
                problems.append(str(error))
        return Found(hubs, problems)

    async def ask_hubs(self, seconds: float | None = None) -> None:
        """Once, for a command."""
        await self._look_at((place for place in self._places if not place.found), seconds)
        self._merge()

    async def ask_context(self, cluster: Cluster, seconds: float | None = None) -> bool:
        """Once, for a command. If it is Karmada's API server, its members replace it and this is true."""
        place = self._contexts.place_of(cluster)
        if place is None or not await place.look(seconds or self._longest_look):
            return False
        self._merge()
        return cluster not in self.clusters

    def follow(self, changed: Callable[[], None]) -> None:
        """After each `configure`: look now, keep looking, and log what is wrong."""
        self._log_problems()
        for place in (*self._places, *self._contexts.places):
            if place.task:
                place.look_now.set()
        self._start_following(changed)

    async def close(self) -> None:
        await asyncio.gather(*(place.close() for place in self._places))
        await asyncio.gather(*(place.close() for place in self._contexts.places))

    def _start_following(self, changed: Callable[[], None]) -> None:
        for place in self._places:
            place.task = place.task or spawn(self._follow(place, changed), f"discovery {place.kind}")
        for number, place in enumerate(each for each in self._contexts.places if not each.task):
            delay = number * _CONTEXT_SPACING % self._interval
            place.task = spawn(self._follow(place, changed, delay), "discovery of Karmada")

    async def _follow(self, place: Place, changed: Callable[[], None], delay: float = 0) -> None:
        await asyncio.sleep(delay)
        while True:
            if await place.look(self._longest_look):
                if place in self._places:
                    await self._contexts.update(self._places)
                    self._start_following(changed)
                self._merge()
                self._log_problems()
                changed()
            if place.finder.is_finished:
                return
            await woken(place.look_now, self._timing.file_poll if place.finder.is_local else self._interval)

    async def _look_at(self, places: Iterable[Place], seconds: float | None = None) -> None:
        await asyncio.gather(*(place.look(seconds or self._longest_look) for place in places))

    def _places_for(self, settings: Settings) -> list[Place]:
        if self._demo:
            return self._places or [Place(Entry(), Fixed(self._demo), "demo")]
        unused = list(self._places)

        def place_of(entry: AnyEntry) -> Place:
            for place in unused:
                if place.entry == entry:
                    unused.remove(place)
                    return place
            return Place(entry, finder_for(entry, self._timing), str(entry.__struct_config__.tag))

        return [place_of(entry) for entry in settings.clusters or [default_entry()]]

    def _check(self, places: Sequence[Place], new: Sequence[Place]) -> None:
        strict = [place for place in places if not place.finder.is_live]
        found = [(place, place.with_entry(cluster)) for place in strict for cluster in place.clusters]
        clusters, clashes = unique(found, self.clusters)
        for place in strict:
            if place in new and (problems := [*place.problems, *clashes.get(place, ())]):
                raise InputError(problems[0])
        if self._only_name and (len(clusters) > 1 or len(strict) < len(places)):
            raise InputError(
                "--cluster.name is for a single cluster; name several with `rename` in the config"
            )

    def _merge(self) -> None:
        # Which hub answers first is chance, so a hub's first list reopens the names that Secrets hold.
        heard = {place for place in self._places if place.has_succeeded and not place.finder.is_local}
        incumbents = [each for each in self.clusters if not each.created or heard <= self._hubs_heard]
        found = [
            (place, place.with_entry(cluster))
            for place in self._places
            for cluster in self._contexts.clusters_of(place)
        ]
        names = {cluster.name for _, cluster in found}
        for place in self._places:
            unreadable = map(place.with_entry, place.found.unreadable if place.found else ())
            found += [(place, each) for each in unreadable if each.name in names]
        clusters, clashes = unique(found, incumbents, self._only_name)
        for place in self._places:
            place.clashes = clashes.get(place, [])
        self.clusters, self._hubs_heard = sorted(clusters, key=lambda cluster: cluster.name), heard

    def _problems_of(self, place: Place) -> list[str]:
        return [*place.problems, *self._contexts.problems_of(place)]

    def _log_problems(self) -> None:
        for place in self._places:
            place.log_changes(self._problems_of(place))
