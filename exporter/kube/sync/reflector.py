"""Keeps a whole, current copy of one kind of object: list, then watch."""

import asyncio
import logging
import math
import random
import time
from typing import TypeVar

from exporter.kube import timing
from exporter.kube.http.client import Client, Query
from exporter.kube.http.errors import ClusterError, from_status
from exporter.kube.kinds import wire
from exporter.kube.kinds.kind import Watchable
from exporter.kube.sync.events import event_batches
from exporter.kube.sync.listing import list_all
from exporter.kube.sync.source import Feed

Record = TypeVar("Record")

log = logging.getLogger(__name__)


class Reflector(Feed[Record]):
    listable: Watchable[Record]
    _version = ""
    """Where to watch from. Empty when only a new list can be trusted."""
    _watch_failed = False
    _heard = False
    """Whether the current watch has brought an event or a bookmark."""
    _next_silent_relist = 0.0
    _same_server_until = 0.0
    """While watches follow a list with no break, the address cannot have come to mean another cluster."""

    async def run(self, client: Client) -> None:
        self._version = ""
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._notice_silence(), name=f"{client.cluster} {self.source} silence")
            while True:
                try:
                    await self._follow(client)
                except ClusterError as error:
                    # After anything but throttling, the address may lead to another cluster than before.
                    self._same_server_until = 0
                    if error.reason != "throttled":
                        self._version = ""
                    # One expired version is routine.
                    if error.reason != "expired" or self._backoff.failures:
                        self.fail(error)
                    await asyncio.sleep(self._backoff.next_delay(error.retry_after))

    async def _notice_silence(self) -> None:
        while True:
            await asyncio.sleep(timing.SILENCE - self.age if self.up else timing.SILENCE)
            if self.up and self.age >= timing.SILENCE:
                self.fail(ClusterError("timeout", f"no news of {self.listable.plural} for {self.age:.0f} s"))

    async def _follow(self, client: Client) -> None:
        if not self._version or await self._is_rewound(client):
            await self._relist(client)
        await self._watch_for_a_while(client)
        if not self._heard:
            await self._explain_silence(client)

    async def _watch_for_a_while(self, client: Client) -> None:
        # Even if a proxy drops bookmarks, this watch ends in time for a list to confirm what we have.
        seconds = random.uniform(timing.WATCH_SHORTEST, timing.WATCH_LONGEST)  # noqa: S311 - jitter
        if self.up:
            seconds = max(min(seconds, timing.WATCH_LONGEST - self.age), 2 * timing.WATCH_SETTLED)
        started = time.monotonic()
        self._watch_failed = True
        await self._watch(client, math.ceil(seconds))
        lasted = time.monotonic() - started
        if not self._heard and lasted < timing.WATCH_SETTLED:
            raise ClusterError("bad_response", f"cannot {self.listable.action('watch')}: it ends at once")
        self._watch_failed = False
        if lasted < timing.WATCH_SETTLED:
            await asyncio.sleep(timing.BACKOFF_FIRST)
        if lasted < seconds:  # it was cut, and the next connection may reach another server
            self._same_server_until = 0

    async def _explain_silence(self, client: Client) -> None:
        """Either nothing has changed, or the watch cannot be trusted and a new list is due."""
        if time.monotonic() < self._same_server_until and await self._is_merely_quiet(client):
            self._succeed()
        elif time.monotonic() >= self._next_silent_relist:
            self._next_silent_relist = time.monotonic() + timing.SILENT_RELIST_SPACING
            self._version = ""

    async def _relist(self, client: Client) -> None:
        self._version = ""
        store, version = await list_all(client, self.listable)
        if not version:
            raise ClusterError(
                "bad_response", f"cannot {self.listable.action('list')}: the list has no version"
            )
        self.store, self._version = store, version
        log.debug("listed %d", len(store), extra=self._log_fields)
        self._same_server_until = time.monotonic() + timing.QUIET_RELIST
        self._data_is_current()
        # Where lists work and watches do not, `up` would flap if each list raised it.
        if not self._watch_failed:
            self._go_up()

    async def _is_rewound(self, client: Client) -> bool:
        """Whether the server is behind us. If it were, its new events would land on our old objects."""
        return await self._version_of(client, {"limit": 1}) < _rank(self._version)

    async def _is_merely_quiet(self, client: Client) -> bool:
        """Whether the server has seen no change since our version. On older etcd it is then silent."""
        nothing_from_the_cache = {"resourceVersion": "0", "fieldSelector": "metadata.name=-", "limit": "1"}
        theirs = await self._version_of(client, nothing_from_the_cache)
        return theirs != _rank("") and theirs <= _rank(self._version)

    async def _version_of(self, client: Client, query: Query) -> tuple[int, str]:
        action = self.listable.action("list")
        body = await client.get(self.listable.path, action, query)
        return _rank(wire.decode_reply(body, wire.Page, action).metadata.resource_version)

    async def _watch(self, client: Client, seconds: int) -> None:
        action = self.listable.action("watch")
        query: dict[str, str | int] = {
            **self.listable.selectors,
            "watch": "true",
            "resourceVersion": self._version,
            "allowWatchBookmarks": "true",
            "timeoutSeconds": seconds,
        }
        self._heard = False
        async with client.open(self.listable.path, action, query, seconds + timing.WATCH_GRACE) as response:
            settled = asyncio.get_running_loop().call_later(timing.WATCH_SETTLED, self._settle)
            try:
                async for events in event_batches(response, action):
                    for event in events:
                        self._apply(event, action)
                        self._heard = True
                        self._succeed()
            finally:
                settled.cancel()

    def _settle(self) -> None:
        self._backoff.failures = 0
        if self.age < timing.SILENCE:
            self._go_up()

    def _apply(self, event: wire.Event, action: str) -> None:
        name: wire.Name | None = None
        if event.type in ("ADDED", "MODIFIED"):
            name = self.listable.put(self.store, event.object)
        elif event.type in ("DELETED", "BOOKMARK"):
            name = wire.decode_reply(event.object, wire.Named, action).metadata
            if event.type == "DELETED":
                self.store.pop(name.key, None)
        elif event.type == "ERROR":
            status = wire.decode_reply(event.object, wire.Status, action)
            raise from_status(status.code, action, status.details.retry_after_seconds)
        if name is None:
            raise ClusterError("bad_response", f"cannot {action}: an event makes no sense")
        self._version = name.resource_version or self._version


def _rank(version: str) -> tuple[int, str]:
    """Versions are numbers of any length."""
    return len(version), version
