"""The set of collectors."""

import asyncio
import logging
from collections.abc import Sequence

from exporter.config.settings import Settings
from exporter.discovery.cluster import Cluster
from exporter.fleet.collector import Collector
from exporter.fleet.report import Report
from exporter.metrics.blocks import Block
from exporter.metrics.exposition import assemble
from exporter.model.duplicates import find_duplicates
from exporter.timing import Timing

log = logging.getLogger(__name__)

_START_SPACING = 0.05
"""Seconds between the first lists of clusters that join together."""


class Fleet:
    def __init__(self, timing: Timing) -> None:
        self.duplicates: dict[str, str] = {}
        self._timing = timing
        self._collectors: dict[str, Collector] = {}
        self._stopping: set[asyncio.Task[None]] = set()
        self._simulation_turn = asyncio.Lock()
        self._body: Block | None = None
        self._node_uids: dict[str, frozenset[str]] = {}

    @property
    def has_had_first_try(self) -> bool:
        return all(collector.has_had_first_try for collector in self._collectors.values())

    @property
    def stuck(self) -> list[str]:
        return [name for name, collector in self._collectors.items() if collector.is_stuck]

    def retry_skipped(self) -> None:
        for collector in self._collectors.values():
            collector.retry_skipped()

    def reports(self) -> dict[str, Report]:
        return {name: self._collectors[name].report for name in sorted(self._collectors)}

    def body(self) -> Block:
        """Every cluster's series. All scrapes share it until one of the clusters refreshes."""
        if self._body is None:
            self._body = assemble([report.rendered for report in self.reports().values()])
        return self._body

    def apply(self, clusters: Sequence[Cluster], settings: Settings, *, keep_others: bool = False) -> None:
        """`keep_others` is for a list that is not complete yet."""
        wanted = {cluster.name: cluster for cluster in clusters}
        for name, collector in list(self._collectors.items()):
            if _has_moved(collector.cluster, wanted[name]) if name in wanted else not keep_others:
                log.info("cluster removed", extra={"cluster": name})
                self._stop(name)
        joined = 0
        for name, cluster in wanted.items():
            if name in self._collectors:
                self._collectors[name].update(cluster, settings)
                continue
            log.info("cluster added from %s", cluster.origin, extra={"cluster": name})
            delay = joined * _START_SPACING % settings.interval
            self._collectors[name] = Collector(
                cluster, settings, self._timing, delay, self._changed, self._simulation_turn
            )
            joined += 1
        self._changed()

    async def close(self) -> None:
        for name in list(self._collectors):
            self._stop(name)
        if self._stopping:
            await asyncio.wait(self._stopping)

    def _stop(self, name: str) -> None:
        task = self._collectors.pop(name).task
        task.cancel()
        self._stopping.add(task)
        task.add_done_callback(self._stopping.discard)

    def _changed(self) -> None:
        self._body = None
        node_uids = {name: report.node_uids for name, report in self.reports().items()}
        if node_uids != self._node_uids:
            self._note_duplicates(find_duplicates(node_uids))
        self._node_uids = node_uids

    def _note_duplicates(self, duplicates: dict[str, str]) -> None:
        for name, first in duplicates.items() - self.duplicates.items():
            log.warning(
                "has the same nodes as %r, so sums count them twice; drop one", first, extra={"cluster": name}
            )
        self.duplicates = duplicates


def _has_moved(before: Cluster, now: Cluster) -> bool:
    """Whether the name now means another cluster. One that is refused may have no server at all."""
    return len({before.access.server, now.access.server} - {""}) > 1
