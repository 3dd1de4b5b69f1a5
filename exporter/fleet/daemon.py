"""Keeps the fleet in step with the config and with discovery."""

import asyncio
import logging
from typing import Self

from exporter.config.loading import ConfigSource, Fingerprint, fingerprint
from exporter.config.settings import Settings
from exporter.discovery.inventory import Inventory
from exporter.discovery.sharding import Shard
from exporter.errors import InputError
from exporter.fleet.config_warnings import config_warnings
from exporter.fleet.fleet import Fleet
from exporter.metrics.own import OwnState
from exporter.tasks import crashed, now, spawn, woken
from exporter.timing import DEFAULT_TIMING, Timing

log = logging.getLogger(__name__)


class Daemon:
    """Use it with `async with`. Starting raises InputError if the config is bad or names no cluster."""

    def __init__(
        self, config: ConfigSource, inventory: Inventory, shard: Shard, timing: Timing = DEFAULT_TIMING
    ) -> None:
        self.timing = timing
        self.fleet = Fleet(timing)
        self.shard = shard
        self._config = config
        self._inventory = inventory
        self._loaded = self._fingerprint()
        self.settings = config.load()
        self._config_problem = ""
        self._reload_asked = asyncio.Event()

    async def __aenter__(self) -> Self:
        self._ready_at = now() + self.timing.ready_after
        await self._inventory.configure(self.settings)
        self._put_into_effect()
        self._reloader = spawn(self._reload_when_due(), "reload")
        return self

    async def __aexit__(self, *_: object) -> None:
        self._reloader.cancel()
        await asyncio.wait([self._reloader])
        await self._inventory.close()
        await self.fleet.close()

    @property
    def ready(self) -> bool:
        """Once true, always true: a cluster that joins later must not take the others out of service."""
        if self._inventory.complete and self.fleet.has_had_first_try:
            self._ready_at = 0
        return now() >= self._ready_at

    @property
    def faults(self) -> list[str]:
        """What is wrong with kubecap itself, and only a restart mends."""
        dead = [f"the task {name!r} has crashed" for name in crashed()]
        return dead + [f"the refresh of {name!r} hangs" for name in self.fleet.stuck]

    @property
    def discovery_problems(self) -> list[str]:
        return self._inventory.problems

    def own_state(self) -> OwnState:
        return OwnState(
            not (self._config_problem or self._inventory.file_problems),
            self._inventory.discoveries(),
            len(self.fleet.duplicates),
            self.shard.number,
            self.shard.total,
        )

    def ask_to_reload(self) -> None:
        self._reload_asked.set()
        self.fleet.retry_skipped()

    async def _reload_when_due(self) -> None:
        seen = self._loaded
        while True:
            asked = await woken(self._reload_asked, self.timing.file_poll)
            before, seen = seen, self._fingerprint()
            # A file that is still being written can look like a good, shorter one.
            if asked or self._loaded != seen == before:
                self._loaded = seen
                await self._reload(again=False)
            elif self._config_problem and seen == self._loaded:
                await self._reload(again=True)  # a file that the config names may have arrived since

    async def _reload(self, *, again: bool) -> None:
        try:
            settings = await asyncio.to_thread(self._load_again)
            await self._inventory.configure(settings)
        except Exception as error:
            expected = isinstance(error, InputError)
            problem = str(error) if expected else "reloading crashed"
            if not again or problem != self._config_problem:
                log.error("keeping the old config: %s", problem, exc_info=not expected)  # noqa: TRY400 - only a crash has a place
            self._config_problem = problem
            return
        self.settings, self._config_problem = settings, ""
        self._put_into_effect()
        log.info("config reloaded")

    def _load_again(self) -> Settings:
        settings = self._config.load()
        # A file that was emptied by mistake must not take the fleet with it.
        if self.settings.clusters and not settings.clusters and self._config.is_blank():
            raise InputError(f"{self._config.file} is empty; write `clusters: []` if you mean the defaults")
        return settings

    def _put_into_effect(self) -> None:
        for warning in config_warnings(self.settings):
            log.warning("%s", warning)
        self._apply_clusters()
        self._inventory.follow(self._apply_clusters)

    def _apply_clusters(self) -> None:
        ours = [cluster for cluster in self._inventory.clusters if self.shard.owns(cluster.name)]
        self.fleet.apply(ours, self.settings, keep_others=not self._inventory.complete)
        if not ours and self._inventory.complete:
            log.warning("no clusters to watch yet")

    def _fingerprint(self) -> Fingerprint:
        return fingerprint(self._config.file) if self._config.file else ()
