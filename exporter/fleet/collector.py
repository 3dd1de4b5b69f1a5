"""Keeps one cluster's report current. Whatever goes wrong in here costs only this cluster."""

import asyncio
import logging
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor

from msgspec import structs

from exporter.capacity.assessment import NO_HISTORY
from exporter.config.settings import Settings
from exporter.discovery.cluster import Cluster
from exporter.fleet.report import Report, make_report
from exporter.kube import timing
from exporter.kube.http.errors import ClusterError
from exporter.kube.kinds.table import Scope
from exporter.kube.sync.sources import Reader
from exporter.model.health import Problem, Statuses
from exporter.model.records import Snapshot

log = logging.getLogger(__name__)

# Two, so that one large cluster cannot hold up the rest. More would only compete with the web server.
_workers = ThreadPoolExecutor(2, thread_name_prefix="refresh")


class Collector:
    def __init__(
        self, cluster: Cluster, settings: Settings, scope: Scope, delay: float, published: Callable[[], None]
    ) -> None:
        self.cluster = cluster
        self.has_had_first_try = False
        self._settings = settings
        self._published = published
        self._starts_at = time.monotonic() + delay
        self._history = NO_HISTORY
        self._refresh_due = asyncio.Event()
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._use_reader(scope)
        self.report = self._report_without_figures(self._reader.statuses())
        self._start("read", self._read)
        self._start("tick", self._tick)
        self._start("refresh", self._refresh)

    def update(self, cluster: Cluster, settings: Settings, scope: Scope) -> None:
        """Keeps the peaks always, and the watches unless the credentials or the scope have changed."""
        cluster_before, settings_before = self.cluster, self._settings
        self.cluster, self._settings = cluster, settings
        rescoped = scope != self._reader.scope
        if rescoped:
            self._use_reader(scope)
        if rescoped or cluster.access != cluster_before.access:
            self._start("read", self._read)
        if rescoped or settings.interval != settings_before.interval:
            self._start("tick", self._tick)
        if (cluster, settings) != (cluster_before, settings_before):
            self._refresh_due.set()

    def stop(self) -> list[asyncio.Task[None]]:
        for task in self._tasks.values():
            task.cancel()
        return list(self._tasks.values())

    def _use_reader(self, scope: Scope) -> None:
        self._reader = Reader(self.cluster.name, scope, self._source_changed)
        # The last report serves while the new reader lists, but not for long.
        wait = min(timing.READY_AFTER, self._settings.stale_after)
        self._wait_for_lists_until: float = max(self._starts_at, time.monotonic()) + wait

    def _start(self, job: str, work: Callable[[], Coroutine[None, None, None]]) -> None:
        if running := self._tasks.get(job):
            running.cancel()
        self._tasks[job] = asyncio.create_task(self._supervise(job, work), name=f"{self.cluster.name} {job}")

    async def _supervise(self, job: str, work: Callable[[], Coroutine[None, None, None]]) -> None:
        await asyncio.sleep(self._starts_at - time.monotonic())
        while True:
            try:
                await work()
            except Exception:
                log.exception("%s crashed, and will start again", job, extra={"cluster": self.cluster.name})
                problem = Problem("internal", f"the {job} task crashed")
                if job == "read":
                    self._reader.fail(ClusterError(problem.reason, problem.cause))
                else:
                    self._withdraw_figures(problem)
                await asyncio.sleep(min(timing.BACKOFF_LONGEST, self._settings.interval))

    async def _read(self) -> None:
        await self._reader.run(self.cluster.access)

    async def _tick(self) -> None:
        while True:
            interval = self._settings.interval
            next_tick = time.monotonic() + interval
            await self._reader.sample(patience=interval / 2)
            self._refresh_due.set()
            await asyncio.sleep(next_tick - time.monotonic())

    def _source_changed(self) -> None:
        if self._reader.tried or self.has_had_first_try:
            self._refresh_due.set()

    async def _refresh(self) -> None:
        while True:
            await self._refresh_due.wait()
            self._refresh_due.clear()
            reader, settings = self._reader, self._settings
            if reader.awaits_first_lists and time.monotonic() < self._wait_for_lists_until:
                continue
            tried = reader.tried
            inputs = (
                self.cluster,
                reader.snapshot(settings.stale_after),
                reader.statuses(),
                settings,
                self._history,
            )
            report = await asyncio.get_running_loop().run_in_executor(_workers, make_report, *inputs)
            self._history = report.assessment.history
            self.has_had_first_try |= tried
            self._name_unreadable(report)
            self._publish(report)

    def _name_unreadable(self, report: Report) -> None:
        new = set(report.assessment.snapshot.unreadable) - set(self.report.assessment.snapshot.unreadable)
        if names := sorted(each.name for each in new):
            more = f", and {len(names) - 3} more" if len(names) > 3 else ""
            log.warning("cannot read %s%s", ", ".join(names[:3]), more, extra={"cluster": self.cluster.name})

    def _withdraw_figures(self, problem: Problem) -> None:
        statuses = self._reader.statuses()
        down = {
            source: structs.replace(status, up=False, problem=problem) for source, status in statuses.items()
        }
        self._publish(self._report_without_figures(down))

    def _report_without_figures(self, statuses: Statuses) -> Report:
        return make_report(
            self.cluster, Snapshot(time.time(), frozenset()), statuses, self._settings, NO_HISTORY
        )

    def _publish(self, report: Report) -> None:
        self.report = report
        self._published()
