"""The clusters of all entries as one list with unique names, kept current."""

import asyncio
import logging
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from msgspec import structs

from exporter.config.entries import AnyEntry, Entry, KubeconfigEntry
from exporter.config.settings import Settings
from exporter.discovery.cluster import Cluster, Finder, Fixed, Found
from exporter.discovery.finders import default_entry, finder_for
from exporter.errors import InputError
from exporter.kube.auth.cluster_config import ClusterConfig
from exporter.tasks import spawn, woken
from exporter.timing import DEFAULT_TIMING, Timing

log = logging.getLogger(__name__)


class _Place:
    """An entry, and what was last found there."""

    def __init__(self, entry: Entry, finder: Finder, kind: str) -> None:
        self.entry, self.finder, self.kind = entry, finder, kind
        self.found: Found | None = None
        self.clashes: list[str] = []
        self.logged: set[str] = set()
        self.look_now = asyncio.Event()
        self.task: asyncio.Task[None] | None = None

    @property
    def problems(self) -> list[str]:
        return [*(self.found.problems if self.found else ()), *self.clashes]

    async def look(self) -> bool:
        """Whether anything changed."""
        before = self.found
        try:
            found = await self.finder.find()
            self.found = Found([self._adopt(cluster) for cluster in found.clusters], found.problems)
        except Exception as error:
            expected = isinstance(error, InputError)
            if not expected:
                log.exception("discovery crashed", extra={"discovery": self.kind})
            self.found = Found(
                before.clusters if before else (), [str(error) if expected else "internal error"]
            )
        return self.found != before

    def _adopt(self, cluster: Cluster) -> Cluster:
        entry = self.entry
        return structs.replace(
            cluster,
            name=entry.rename.get(cluster.name, cluster.name),
            labels=cluster.labels | entry.labels,
            namespaces=entry.namespaces or cluster.namespaces,
            entry=entry,
        )

    async def close(self) -> None:
        if self.task:
            self.task.cancel()
            await asyncio.wait([self.task])
        await self.finder.close()


class Inventory:
    def __init__(
        self, demo: Sequence[Cluster] = (), only_name: str | None = None, timing: Timing = DEFAULT_TIMING
    ) -> None:
        """`demo` stands in for all entries. `only_name` renames the one cluster that there must then be."""
        self.clusters: list[Cluster] = []
        self._demo = demo
        self._timing = timing
        self._only_name = only_name
        self._places: list[_Place] = []
        self._interval = 0.0

    @property
    def complete(self) -> bool:
        """Every entry has had its first try."""
        return all(place.found for place in self._places)

    @property
    def problems(self) -> list[str]:
        """Every reason why clusters may be missing."""
        untried = [f"{place.kind} has not answered yet" for place in self._places if not place.found]
        return [*untried, *(problem for place in self._places for problem in place.problems)]

    @property
    def file_problems(self) -> list[str]:
        return [
            each
            for place in self._places
            if isinstance(place.entry, KubeconfigEntry)
            for each in place.problems
        ]

    def discoveries(self) -> dict[str, bool]:
        """Whether each entry that has been tried is well, by its kind: `karmada`, `karmada-2`."""
        seen: Counter[str] = Counter()
        ups = {}
        for place in self._places:
            seen[place.kind] += 1
            name = place.kind if seen[place.kind] == 1 else f"{place.kind}-{seen[place.kind]}"
            if place.found:
                ups[name] = not place.problems
        return ups

    async def configure(self, settings: Settings) -> None:
        """Entries that stay keep what they know. On InputError nothing has changed."""
        places = self._places_for(settings)
        new = [place for place in places if place not in self._places]
        try:
            await asyncio.gather(*(place.look() for place in new if place.finder.is_local))
            self._check(places, new)
        except InputError:
            await asyncio.gather(*(place.close() for place in new))
            raise
        gone = [place for place in self._places if place not in places]
        self._places, self._interval = places, settings.interval
        await asyncio.gather(*(place.close() for place in gone))
        self._merge()

    async def ask_hubs(self) -> None:
        """Once, for a command."""
        await asyncio.gather(*(place.look() for place in self._places if not place.found))
        self._merge()

    def follow(self, changed: Callable[[], None]) -> None:
        """After each `configure`: look now, keep looking, and log what is wrong."""
        self._log_problems()
        for place in self._places:
            if place.task:
                place.look_now.set()
            else:
                place.task = spawn(self._follow(place, changed), f"discovery {place.kind}")

    async def close(self) -> None:
        await asyncio.gather(*(place.close() for place in self._places))

    async def _follow(self, place: _Place, changed: Callable[[], None]) -> None:
        while True:
            if await place.look():
                self._merge()
                self._log_problems()
                changed()
            await woken(place.look_now, self._timing.file_poll if place.finder.is_local else self._interval)

    def _places_for(self, settings: Settings) -> list[_Place]:
        if self._demo:
            return self._places or [_Place(Entry(), Fixed(self._demo), "demo")]
        unused = list(self._places)

        def place_of(entry: AnyEntry) -> _Place:
            for place in unused:
                if place.entry == entry:
                    unused.remove(place)
                    return place
            return _Place(entry, finder_for(entry), str(entry.__struct_config__.tag))

        return [place_of(entry) for entry in settings.clusters or [default_entry()]]

    def _check(self, places: Sequence[_Place], new: Sequence[_Place]) -> None:
        strict = [place for place in places if not place.finder.is_live]
        clusters, clashes = _unique(strict, self.clusters)
        for place in strict:
            if place in new and (problems := [*place.problems, *clashes.get(place, ())]):
                raise InputError(problems[0])
        if self._only_name and (len(clusters) > 1 or len(strict) < len(places)):
            raise InputError(
                "--cluster.name is for a single cluster; name several with `rename` in the config"
            )

    def _merge(self) -> None:
        clusters, clashes = _unique(self._places, self.clusters, self._only_name)
        for place in self._places:
            place.clashes = clashes.get(place, [])
        self.clusters = sorted(clusters, key=lambda cluster: cluster.name)

    def _log_problems(self) -> None:
        for place in self._places:
            fields = {"discovery": place.kind}
            for problem in place.problems:
                if problem not in place.logged:
                    log.warning("keeping the clusters that are known: %s", problem, extra=fields)
            if place.logged and not place.problems:
                log.info("up again", extra=fields)
            place.logged = set(place.problems)


def _unique(
    places: Sequence[_Place], before: Sequence[Cluster], only_name: str | None = None
) -> tuple[list[Cluster], dict[_Place, list[str]]]:
    """One cluster for each name. Where two clash, the one that was here first stays."""
    incumbents = {(cluster.name, cluster.origin) for cluster in before}
    candidates = [
        (place, structs.replace(cluster, name=only_name) if only_name else cluster)
        for place, cluster in _ways_in(places)
    ]
    candidates.sort(key=lambda each: (each[1].name, each[1].origin) not in incumbents)
    by_name: dict[str, Cluster] = {}
    clashes: dict[_Place, list[str]] = {}
    for place, cluster in candidates:
        if (other := by_name.setdefault(cluster.name, cluster)) is not cluster:
            advice = (
                "tell them apart with `rename` or `name_from` in the config"
                if isinstance(place.entry, KubeconfigEntry)
                else "give one another name, or an entry of its own with `rename`"
            )
            clashes.setdefault(place, []).append(
                f"two clusters are named {cluster.name!r}: {other.origin}, and {cluster.origin}; {advice}"
            )
    return list(by_name.values()), clashes


def _ways_in(places: Sequence[_Place]) -> Iterator[tuple[_Place, Cluster]]:
    """Each under its first name in the config's order, whichever came first, so that all shards agree."""
    seen: dict[str, list[tuple[ClusterConfig, tuple[str, ...]]]] = {}
    for place in sorted(places, key=lambda each: each.finder.is_live):
        for cluster in place.found.clusters if place.found else ():
            # The server alone does not tell: Teleport serves many clusters at one URL.
            way, server = (cluster.access, cluster.namespaces), cluster.access.server
            if not server or way not in seen.setdefault(server, []):
                seen.setdefault(server, []).append(way)
                yield place, cluster
