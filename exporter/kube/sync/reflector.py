"""Keeps a whole, current copy of one kind of object: list, then watch.

A watch comes from the API server's cache, which can stall or outlive a restore of etcd. So before each
watch a consistent read gives the cluster's present version, and only a watch that reaches it is believed.
"""

import asyncio
import logging
import math
import random
from typing import TypeVar

from msgspec import Raw

from exporter.kube import limits
from exporter.kube.http.client import Client, Query
from exporter.kube.http.errors import ClusterError, decode_reply, from_status, too_large
from exporter.kube.kinds import wire
from exporter.kube.kinds.kind import Store
from exporter.kube.sync.events import event_batches
from exporter.kube.sync.listing import list_all
from exporter.kube.sync.memory import Allowance, OutOfRoom
from exporter.kube.sync.server import server_minor
from exporter.kube.sync.source import Source
from exporter.tasks import now

Record = TypeVar("Record")

log = logging.getLogger(__name__)

_GRACE_SECONDS = 10
"""How long past its timeoutSeconds a watch may stay open."""
_SETTLED_SECONDS = 1
"""A watch that ends empty sooner than this has failed."""
_FROZEN_SECONDS = 40
"""Each API server renews a Lease every 10 s, so no cluster's version stands still for this long."""
_LISTS_FROM_CACHE_SINCE = 31
_NOTHING_FROM_THE_CACHE = {"resourceVersion": "0", "fieldSelector": "metadata.name=-", "limit": "1"}


class Reflector(Source[Record]):
    minor = 0
    """The API server's version."""
    _version = ""
    """Where to watch from. Empty when only a new list can be trusted."""
    _checkpoint = (0, 0.0)
    """The cluster's version by the last consistent read, and when that was."""
    _moved_at = 0.0
    _frozen_at = 0
    _confirmed_at = -math.inf
    """The store is known to have every change up to this moment."""
    _watch_failed = False
    _allowance: Allowance
    """For what watches have added since the last list."""

    async def run(self, client: Client) -> None:
        self._version = ""
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._notice_silence(client))
            await super().run(client)

    async def _sync(self, client: Client) -> None:
        # A healthy watch confirms the moment at which it began, so the store is never older than one watch.
        is_overdue = now() - self._confirmed_at > 1.25 * client.timing.watch
        # The measure drifts, so over weeks even a healthy watch could spend its allowance.
        needs_list = not self._version or is_overdue or self._allowance.is_half_spent
        if needs_list or not await self._check_version(client):
            await self._relist(client)
        await self._watch(client)

    def _after_failure(self, error: ClusterError) -> float:
        # After anything but throttling, the address may lead to another cluster than before.
        if error.reason != "throttled":
            self._version = ""
        if isinstance(error, OutOfRoom):
            self.store = None
        if error.reason == "expired" and not self._backoff.failures:  # once is routine
            return self._backoff.next_delay()
        return super()._after_failure(error)

    def _time_left(self, client: Client) -> float:
        """Until a source that confirms nothing is down: two watches, and time for a list."""
        return self._confirmed_at + 2 * (client.timing.watch + _GRACE_SECONDS) + 5 - now()

    async def _notice_silence(self, client: Client) -> None:
        while True:
            await asyncio.sleep(max(self._time_left(client), 1) if self.up else _GRACE_SECONDS)
            if self.up and self._time_left(client) <= 0:
                age = now() - self._confirmed_at
                self.fail(ClusterError("timeout", f"no news of {self.request.kind.plural} for {age:.0f} s"))

    async def _relist(self, client: Client) -> None:
        self._version = ""
        cached, self.minor = await asyncio.gather(
            self._version_of(client, _NOTHING_FROM_THE_CACHE), server_minor(client)
        )
        store, version = await list_all(client, self.request)
        if not version:
            raise ClusterError("bad_response", f"cannot {self.request.action()}: the list has no version")
        if cached > _number(version):
            raise self._distrust("the API server's cache is ahead of etcd", client)
        await self._note_checkpoint(client, _number(version))
        self.store, self._version, self._confirmed_at = store, version, now()
        self._allowance = Allowance()
        log.debug("listed %d", len(store), extra=self._log_fields)
        self._note_success()
        # Where lists work and watches do not, `up` would flap if each list raised it.
        if not self._watch_failed:
            self._go_up()

    async def _check_version(self, client: Client) -> bool:
        """False if the server is behind us. Its new events would then land on our old objects."""
        present = await self._version_of(client, {"limit": 1})
        if present < _number(self._version):
            return False
        await self._note_checkpoint(client, present)
        self._confirm()
        return True

    async def _note_checkpoint(self, client: Client, version: int) -> None:
        if version != self._checkpoint[0] or not version:
            self._moved_at = now()
        self._checkpoint = version, now()
        if now() - self._moved_at >= _FROZEN_SECONDS and self.minor >= _LISTS_FROM_CACHE_SINCE:
            # Here even consistent reads come from the cache, which stands still until etcd catches up with
            # it, and then carries on with what the restore undid. Only a restart of the server mends that.
            error = self._distrust("the API server's cache stands still, as after a restore of etcd", client)
            if version != self._frozen_at:  # a restarted server may pass through that version
                self._frozen_at = version
                self.fail(error)
                await self._wait_for_restart(client)
            raise error

    def _distrust(self, cause: str, client: Client) -> ClusterError:
        self.store = None
        return ClusterError("inconsistent", f"cannot {self.request.action()}: {cause}", client.timing.watch)

    async def _wait_for_restart(self, client: Client) -> None:
        """Which shows as a watch that ends early."""
        seconds, action = math.ceil(client.timing.watch), self.request.action("watch")
        query = {"watch": "true", "timeoutSeconds": str(seconds), "fieldSelector": "metadata.name=-"}
        while True:
            started = now()
            async with client.open(self.request.path(), action, query, seconds + _GRACE_SECONDS) as response:
                async for _ in event_batches(response, action):
                    pass
            if now() - started < seconds - 0.01:
                return

    def _confirm(self) -> None:
        version, seen_at = self._checkpoint
        if version and _number(self._version) >= version:
            self._confirmed_at = max(self._confirmed_at, seen_at)

    async def _version_of(self, client: Client, query: Query) -> int:
        action = self.request.action()
        body = await client.get(self.request.path(), action, {**self.request.selectors, **query})
        return _number(decode_reply(body, wire.Page[Raw], action).metadata.resource_version)

    async def _watch(self, client: Client) -> None:
        seconds = math.ceil(client.timing.watch * random.uniform(0.75, 1))  # noqa: S311 - jitter
        started, version = now(), self._version
        self._watch_failed = True
        await self._follow_events(client, seconds)
        lasted = now() - started
        if lasted < _SETTLED_SECONDS and self._version == version:
            raise ClusterError("bad_response", f"cannot {self.request.action('watch')}: it ends at once")
        self._watch_failed = False
        if lasted < seconds / 6:
            await asyncio.sleep(self._backoff.next_delay())
        else:
            self._backoff.failures = 0

    async def _follow_events(self, client: Client, seconds: int) -> None:
        action = self.request.action("watch")
        query: dict[str, str | int] = {
            **self.request.selectors,
            "watch": "true",
            "resourceVersion": self._version,
            "allowWatchBookmarks": "true",
            "timeoutSeconds": seconds,
        }

        def go_up_if_current() -> None:
            if self._time_left(client) > 0:
                self._go_up()

        async with client.open(self.request.path(), action, query, seconds + _GRACE_SECONDS) as response:
            settled = asyncio.get_running_loop().call_later(_SETTLED_SECONDS, go_up_if_current)
            try:
                async for events in event_batches(response, action):
                    for event in events:
                        self._apply(event, self.store if self.store is not None else {}, action)
                    self._allowance.spend(sum(len(event.object) for event in events), action)
                    self._confirm()
                    if self.up:
                        self._note_success()
            finally:
                settled.cancel()

    def _apply(self, event: wire.Event, store: Store[Record], action: str) -> None:
        name: wire.Name | None = None
        if event.type in ("ADDED", "MODIFIED"):
            name = self.request.kind.put(store, event.object)
            if len(store) > limits.OBJECTS:
                raise too_large(action, f"there are over {limits.OBJECTS:,} objects")
        elif event.type in ("DELETED", "BOOKMARK"):
            name = decode_reply(event.object, wire.Object, action).metadata
            if event.type == "DELETED":
                store.pop(name.key, None)
        elif event.type == "ERROR":
            status = decode_reply(event.object, wire.Status, action)
            raise from_status(status.code, action, status.details.retry_after_seconds)
        if name is None:
            raise ClusterError("bad_response", f"cannot {action}: an event makes no sense")
        self._version = name.resource_version or self._version


def _number(version: str) -> int:
    """0 for a version that is no number. Nothing confirms such a watch, so it is listed again and again."""
    return int(version) if version.isascii() and version.isdecimal() and len(version) < 100 else 0
