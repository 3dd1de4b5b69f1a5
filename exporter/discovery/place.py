"""One entry of `clusters`, and what was last found there."""

import asyncio
import logging

from msgspec import structs

from exporter.config.entries import Entry
from exporter.discovery.cluster import Cluster, Finder, Found
from exporter.errors import InputError

log = logging.getLogger(__name__)


class Place:
    def __init__(self, entry: Entry, finder: Finder, kind: str) -> None:
        self.entry, self.finder, self.kind = entry, finder, kind
        self.found: Found | None = None
        self.has_succeeded = False
        self.clashes: list[str] = []
        self.look_now = asyncio.Event()
        self.task: asyncio.Task[None] | None = None
        self._logged: set[str] = set()

    @property
    def clusters(self) -> list[Cluster]:
        return list(self.found.clusters) if self.found else []

    @property
    def problems(self) -> list[str]:
        return [*(self.found.problems if self.found else ()), *self.clashes]

    async def look(self, seconds: float) -> bool:
        """Whether anything changed. After a failure, the known clusters stay."""
        before = self.found
        kept = before or Found()
        try:
            async with asyncio.timeout(seconds):
                self.found = await self.finder.find()
            self.has_succeeded = True
        except TimeoutError:
            self.found = structs.replace(
                kept, problems=[f"{self.finder.subject} took longer than {seconds:g} s"]
            )
        except InputError as error:
            self.found = structs.replace(kept, problems=[str(error)])
        except Exception:
            log.exception("discovery crashed", extra={"discovery": self.kind})
            self.found = structs.replace(kept, problems=["internal error"])
        return self.found != before

    def with_entry(self, cluster: Cluster) -> Cluster:
        """With the name, labels and namespaces that the entry gives it."""
        entry = self.entry
        return structs.replace(
            cluster,
            name=entry.rename.get(cluster.name, cluster.name),
            labels=cluster.labels | entry.labels,
            namespaces=entry.namespaces or cluster.namespaces,
            entry=entry,
        )

    def log_changes(self, problems: list[str]) -> None:
        fields = {"discovery": self.kind}
        for problem in problems:
            if problem not in self._logged:
                log.warning("keeping the clusters that are known: %s", problem, extra=fields)
        if self._logged and not problems:
            log.info("up again", extra=fields)
        self._logged = set(problems)

    async def close(self) -> None:
        if self.task:
            self.task.cancel()
            await asyncio.wait([self.task])
        await self.finder.close()
