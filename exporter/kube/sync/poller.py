"""Sources that are listed again and again: kinds that change slowly, and usage."""

import asyncio
import time
from collections.abc import Callable
from typing import TypeVar, cast

from exporter.kube.http.client import Client
from exporter.kube.http.errors import ClusterError
from exporter.kube.kinds.kind import ListRequest, Store
from exporter.kube.sync.listing import list_all
from exporter.kube.sync.source import Source
from exporter.model.samples import Sample, Samples
from exporter.tasks import now, slot_of

Record = TypeVar("Record")

_CLOCK_TOLERANCE = 5
_TURN_SECONDS = 5
_NODES_THAT_TELL = 8
"""One node's sample can stand still while those of its pods are renewed."""
_LONGEST_SKIP = 75
"""metrics-server renews its samples every 60 s by default."""


class Poller(Source[Record]):
    def __init__(
        self, cluster: str, request: ListRequest[Record], changed: Callable[[], None], turn: asyncio.Semaphore
    ) -> None:
        """The pollers of a cluster share one `turn`, and so one connection."""
        super().__init__(cluster, request, changed)
        self._turn = turn

    async def _sync(self, client: Client) -> None:
        async with slot_of(self._turn, _TURN_SECONDS):
            store, _ = await list_all(client, self.request)
        # Unchanged records keep their identity, which lets the arithmetic keep what it made of them.
        self.store = self.store if store == self.store else store
        self._backoff.failures = 0
        self._note_success()
        self._go_up()
        await asyncio.sleep(client.timing.poll)


class UsagePoller(Source[Sample]):
    """It has no loop of its own: the refresh asks for each poll."""

    _not_before = 0.0
    _nodes_then: Store[Sample] | None = None
    _listed_at = 0.0

    def __init__(self, cluster: str, request: ListRequest[Sample], changed: Callable[[], None]) -> None:
        super().__init__(cluster, request, changed)
        self._ahead: dict[str, tuple[int, int]] = {}

    async def poll(self, client: Client, nodes: "UsagePoller | None" = None) -> None:
        """Does nothing while it is backing off.

        metrics-server renews all its samples at once. So while those of `nodes`, which have just been polled,
        are the same as before the last list of this source, that list still holds.
        """
        if now() < self._not_before:
            return
        of_nodes = nodes.store if nodes and nodes.up else None
        is_same = of_nodes is self._nodes_then and len(of_nodes or ()) >= _NODES_THAT_TELL
        if is_same and self.up and now() < self._listed_at + _LONGEST_SKIP:
            self._note_success()
            return
        try:
            store, _ = await list_all(client, self.request)
        except ClusterError as error:
            self._not_before = now() + self._after_failure(error)
            return
        self._ahead = date_back(cast("Samples", store), time.time() + client.clock_offset, self._ahead)
        self.store = self.store if store == self.store else store
        self._nodes_then, self._listed_at, self._backoff.failures = of_nodes, now(), 0
        self._note_success()
        self._go_up()


def date_back(
    samples: Samples, present: float, earlier: dict[str, tuple[int, int]]
) -> dict[str, tuple[int, int]]:
    """Dates each sample from the future to when it was first seen, so that it ages like any other.

    Gives the stamp and the new date of each, which is `earlier` at the next poll.
    """
    latest, ahead, times = present + _CLOCK_TOLERANCE, {}, samples.times
    for key, row in samples.row_of.items() if earlier or max(times, default=0) > latest else ():
        stamp, seen = earlier.get(key, (None, 0))
        if stamp == times[row] or times[row] > latest:
            ahead[key] = times[row], seen if stamp == times[row] else int(present)
            times[row] = ahead[key][1]
    return ahead
