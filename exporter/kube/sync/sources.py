"""Follows all the sources of one cluster."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable, Coroutine, Sequence
from functools import partial
from typing import Any

from exporter.kube.auth.cluster_config import ClusterConfig
from exporter.kube.http.client import Client
from exporter.kube.kinds.kind import ListRequest
from exporter.kube.kinds.scope import Requests
from exporter.kube.kinds.table import NODE_USAGE
from exporter.kube.sync.poller import Poller, UsagePoller
from exporter.kube.sync.reflector import Reflector
from exporter.kube.sync.source import Source
from exporter.model.health import SourceStatus, Statuses
from exporter.model.snapshot import Snapshot, snapshot_of
from exporter.tasks import spawn
from exporter.timing import Timing

_WAIT_FOR_NODE_USAGE = 1


class Sources:
    def __init__(self, cluster: str, timing: Timing, changed: Callable[[], None]) -> None:
        """`changed` is called when a source goes up or down."""
        self._cluster, self._timing, self._changed = cluster, timing, changed
        self._client: Client | None = None
        self._sources: dict[ListRequest[Any], Source[Any]] = {}
        self._tasks: dict[Source[Any], asyncio.Task[None]] = {}
        self._poll_turn = asyncio.Semaphore()

    async def follow(self, access: ClusterConfig, requests: Requests) -> None:
        """Sources that stay keep their data, and their watches too unless `access` has changed."""
        before, client = self._sources, self._client
        reconnects = client is None or client.access != access
        await self._stop([each for key, each in before.items() if reconnects or key not in requests])
        if client is None or reconnects:
            self._client = Client(access, self._cluster, self._timing)
            if client:
                self._client.clock_offset = client.clock_offset
                await client.close()
        self._sources = {request: before.get(request) or self._new_source(request) for request in requests}
        for source in self._sources.values():
            if source not in self._tasks and not isinstance(source, UsagePoller):
                self._start(source, source.run)

    async def close(self) -> None:
        await self._stop(list(self._tasks))
        if self._client:
            await self._client.close()

    async def poll_usage(self, patience: float) -> None:
        """A poll that takes longer than `patience` goes on, and is not started twice."""
        pollers = [each for each in self._sources.values() if isinstance(each, UsagePoller)]
        of_nodes = [each for each in pollers if each.request.kind is NODE_USAGE]
        waited = min(patience / 2, _WAIT_FOR_NODE_USAGE)
        is_current = of_nodes and await self._poll(of_nodes, None, waited)
        of_pods = [each for each in pollers if each not in of_nodes]
        await self._poll(of_pods, of_nodes[0] if is_current else None, patience - waited * (not is_current))

    async def _poll(self, pollers: Sequence[UsagePoller], nodes: UsagePoller | None, patience: float) -> bool:
        """Whether all are done."""
        for poller in pollers:
            if poller not in self._tasks or self._tasks[poller].done():
                self._start(poller, partial(poller.poll, nodes=nodes))
        _, pending = await asyncio.wait([self._tasks[poller] for poller in pollers], timeout=patience)
        return not pending

    def retry_skipped(self) -> None:
        for source in self._sources.values():
            if source.skipped:
                source.try_again.set()

    @property
    def tried(self) -> bool:
        """No figure waits for an optional source."""
        return all(each.tried for each in self._sources.values() if not each.request.optional)

    @property
    def awaits_first_lists(self) -> bool:
        """Some are under way, and none has failed."""
        needed = [each for each in self._reflectors() if not each.request.optional]
        return not all(each.tried for each in needed) and not any(each.problem for each in needed)

    def snapshot(self, stale_after: float) -> Snapshot:
        offset = self._client.clock_offset if self._client else 0
        outcomes = [each.outcome(stale_after) for each in self._sources.values()]
        return snapshot_of(time.time() + offset, outcomes, max(each.minor for each in self._reflectors()))

    def statuses(self) -> Statuses:
        by_name: dict[str, list[Source[Any]]] = {}
        for request, source in self._sources.items():
            if source.tried or not request.optional:
                by_name.setdefault(request.kind.source, []).append(source)
        return {name: _status(sources) for name, sources in by_name.items()}

    def _reflectors(self) -> list[Reflector[Any]]:
        return [each for each in self._sources.values() if isinstance(each, Reflector)]

    def _new_source(self, request: ListRequest[Any]) -> Source[Any]:
        if request.kind.follow == "poll":
            return Poller(self._cluster, request, self._changed, self._poll_turn)
        follower = Reflector if request.kind.follow == "watch" else UsagePoller
        return follower(self._cluster, request, self._changed)

    def _start(self, source: Source[Any], work: Callable[[Client], Coroutine[None, None, None]]) -> None:
        if self._client:
            name = f"{self._cluster} {source.request.kind.source}"
            self._tasks[source] = spawn(source.surviving(work, self._client), name)

    async def _stop(self, sources: Sequence[Source[Any]]) -> None:
        tasks = [self._tasks.pop(source) for source in sources if source in self._tasks]
        for task in tasks:
            task.cancel()
        if tasks:
            await asyncio.wait(tasks)


def _status(sources: Sequence[Source[Any]]) -> SourceStatus:
    """A source that is read namespace by namespace is as well as the worst that is not skipped."""
    read = [each for each in sources if not each.skipped]
    if not read:
        return SourceStatus(problem=sources[0].problem, skipped=sources[0].skipped)
    return SourceStatus(
        up=all(each.up for each in read),
        problem=next((each.problem for each in read if each.problem), None),
        last_success=min(each.last_success or 0 for each in read) or None,
        errors=sum((each.errors for each in read), Counter()),
        namespaces={each.request.namespace: each.up for each in read if each.request.namespace},
    )
