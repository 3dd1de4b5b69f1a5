"""Follows all the sources of one cluster."""

import asyncio
import contextlib
import time
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from exporter.kube.auth.cluster_config import ClusterConfig
from exporter.kube.http.client import Client
from exporter.kube.http.errors import ClusterError
from exporter.kube.kinds.table import Scope, snapshot_of
from exporter.kube.kinds.usage import Samples
from exporter.kube.sync.poller import Poll
from exporter.kube.sync.reflector import Reflector
from exporter.kube.sync.source import Feed
from exporter.model.health import SourceStatus, Statuses
from exporter.model.records import Snapshot, Source


class Reader:
    def __init__(self, cluster: str, scope: Scope, changed: Callable[[], None]) -> None:
        """`changed` is called when a source goes up or down."""
        self.scope = scope
        self._cluster = cluster
        self._feeds: list[Feed[Any]] = [
            (Poll if isinstance(listable, Samples) else Reflector)(cluster, source, listable, changed)
            for source, listable in scope.listables()
        ]
        self._client: Client | None = None
        self._due = {feed: asyncio.Event() for feed in self._feeds if isinstance(feed, Poll)}
        self._polled = asyncio.Condition()

    @property
    def tried(self) -> bool:
        return all(feed.tried for feed in self._feeds)

    @property
    def awaits_first_lists(self) -> bool:
        """Some are under way, and none has failed."""
        mirrors = [feed for feed in self._feeds if isinstance(feed, Reflector)]
        return not all(each.tried for each in mirrors) and not any(each.problem for each in mirrors)

    @property
    def _clock_offset(self) -> float:
        return self._client.clock_offset if self._client else 0

    async def run(self, access: ClusterConfig) -> None:
        """Until cancelled. It can then run again with other credentials, and serves its data meanwhile."""
        clock_offset = self._clock_offset
        async with Client(access, self._cluster) as self._client, asyncio.TaskGroup() as tasks:
            self._client.clock_offset = clock_offset
            for feed in self._feeds:
                name = f"{self._cluster} {feed.source}"
                if isinstance(feed, Reflector):
                    tasks.create_task(feed.run(self._client), name=name)
                elif isinstance(feed, Poll):
                    tasks.create_task(self._poll_when_due(feed, self._client), name=name)

    async def sample(self, patience: float) -> None:
        """Poll for usage. A poll that takes longer than `patience` goes on, and is not started twice."""
        for due in self._due.values():
            due.set()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(patience), self._polled:
                await self._polled.wait_for(lambda: not any(due.is_set() for due in self._due.values()))

    async def _poll_when_due(self, poll: Poll, client: Client) -> None:
        while True:
            await self._due[poll].wait()
            await poll.poll(client)
            self._due[poll].clear()
            async with self._polled:
                self._polled.notify_all()

    def fail(self, error: ClusterError) -> None:
        for feed in self._feeds:
            feed.fail(error)

    def snapshot(self, stale_after: float) -> Snapshot:
        missing = {feed.source for feed in self._feeds if not feed.serves(stale_after)}
        # Rows would change their labels a moment later.
        if any(feed.source == "namespaces" and not feed.tried for feed in self._feeds):
            missing.add("pods")
        now = time.time() + self._clock_offset
        return snapshot_of(now, [(f.source, f.store) for f in self._feeds if f.source not in missing])

    def statuses(self) -> Statuses:
        by_source: dict[Source, list[Feed[Any]]] = {}
        for feed in self._feeds:
            by_source.setdefault(feed.source, []).append(feed)
        return {source: _status(feeds) for source, feeds in by_source.items()}


def _status(feeds: Sequence[Feed[Any]]) -> SourceStatus:
    """A source that is read namespace by namespace is as well as the worst of them."""
    return SourceStatus(
        up=all(feed.up for feed in feeds),
        problem=next((feed.problem for feed in feeds if feed.problem), None),
        last_success=min(feed.last_success or 0 for feed in feeds) or None,
        errors=sum((feed.errors for feed in feeds), Counter()),
    )
