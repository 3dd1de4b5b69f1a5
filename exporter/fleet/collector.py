"""Keeps one cluster's report current. Whatever goes wrong in here costs only this cluster."""

import asyncio
import logging
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from msgspec import structs

from exporter.capacity.assessment import NO_HISTORY
from exporter.config.settings import Settings
from exporter.discovery.cluster import Cluster
from exporter.fleet.report import Report, make_report
from exporter.fleet.simulations import Simulations
from exporter.kube.kinds.scope import Requests, Scope
from exporter.kube.sync.sources import Sources
from exporter.model.health import Problem, SourceStatus
from exporter.model.snapshot import Snapshot
from exporter.tasks import now, spawn, woken
from exporter.timing import Timing

log = logging.getLogger(__name__)

_LONGEST_WAIT_FOR_USAGE = 5
# Two, so that one large cluster cannot hold up the rest. More would only compete with the web server.
_workers = ThreadPoolExecutor(2, thread_name_prefix="refresh")


class Collector:
    def __init__(  # noqa: PLR0913, PLR0917 - one caller
        self,
        cluster: Cluster,
        settings: Settings,
        timing: Timing,
        delay: float,
        published: Callable[[], None],
        simulation_turn: asyncio.Lock,
    ) -> None:
        self.has_had_first_try = False
        self.is_stuck = False
        """A refresh has outlasted `stale_after`. No thread can be ended, so only a restart helps."""
        self._timing, self._published = timing, published
        self._history = NO_HISTORY
        self._changed = asyncio.Event()
        self._sources = Sources(cluster.name, timing, self._changed.set)
        self._requests: Requests = ()
        self._waits_for_lists_until = 0.0
        self._log_fields = {"cluster": cluster.name}
        self.cluster, self._scope = cluster, _scope_of(cluster, settings)
        self.report = self._report_without_figures(None)
        self._simulations = Simulations(
            cluster.name, simulation_turn, lambda: self.report.assessment, self._changed.set
        )
        self.task = spawn(self._run(delay), f"{cluster.name} refresh")

    def update(self, cluster: Cluster, settings: Settings) -> None:
        """The peaks stay, and so do the watches unless the credentials have changed."""
        if (cluster, scope := _scope_of(cluster, settings)) != (self.cluster, self._scope):
            self.cluster, self._scope = cluster, scope
            self._changed.set()

    def retry_skipped(self) -> None:
        self._sources.retry_skipped()

    async def _run(self, delay: float) -> None:
        """Poll usage, refresh, and sleep until the next poll or until a source or the config changes."""
        await asyncio.sleep(delay)
        polled_at, is_due = 0.0, True
        simulating = spawn(self._simulations.run(), f"{self.cluster.name} simulation")
        try:
            while True:
                await self._follow_config()
                interval = self._scope.settings.interval
                if is_due or now() >= polled_at + interval:
                    polled_at = now()
                    await self._sources.poll_usage(patience=min(interval / 2, _LONGEST_WAIT_FOR_USAGE))
                    await self._follow_config()
                self._changed.clear()
                # The last report serves while the first lists are under way, but not for long.
                if not (self._sources.awaits_first_lists and now() < self._waits_for_lists_until):
                    await self._refresh()
                is_due = not await woken(self._changed, polled_at + interval - now())
        finally:
            simulating.cancel()
            await self._sources.close()

    async def _follow_config(self) -> None:
        requests = self._scope.followed()
        if requests != self._requests:
            self._waits_for_lists_until = now() + min(
                self._timing.ready_after, self._scope.settings.stale_after
            )
        self._requests = requests
        await self._sources.follow(self.cluster.access, requests)

    async def _refresh(self) -> None:
        settings, tried = self._scope.settings, self._sources.tried
        try:
            snapshot = self._sources.snapshot(settings.stale_after)
            inputs = (
                snapshot,
                self._sources.statuses(),
                self._scope,
                self._history,
                self._simulations.current(snapshot, settings),
                self.report.rendered,
            )
            job = asyncio.get_running_loop().run_in_executor(_workers, make_report, self.cluster, *inputs)
            await asyncio.wait([job], timeout=settings.stale_after)
            if not job.done():
                log.error("the refresh hangs", extra=self._log_fields)
                self.is_stuck = True
                self._publish(self._report_without_figures(Problem("internal", "the refresh hangs")))
            report = await job
        except Exception:
            log.exception("the refresh crashed, and will run again", extra=self._log_fields)
            self._publish(self._report_without_figures(Problem("internal", "the refresh crashed")))
            return
        finally:
            was_stuck, self.is_stuck = self.is_stuck, False
        self._history = report.assessment.history
        self.has_had_first_try |= tried
        if not was_stuck:  # or its snapshot is too old by now
            self._log_what_is_new(report)
            self._publish(report)
            # Before each source has had its first try, a simulation would only say that it cannot tell.
            if all(request.kind.source in report.statuses for request in self._requests):
                self._simulations.refreshed(report.assessment)

    def _log_what_is_new(self, report: Report) -> None:
        new = set(report.assessment.snapshot.unreadable) - set(self.report.assessment.snapshot.unreadable)
        if names := sorted(map(str, new)):
            more = f", and {len(names) - 3} more" if len(names) > 3 else ""
            log.warning("cannot read %s%s", ", ".join(names[:3]), more, extra=self._log_fields)
        for name in sorted(set(report.empty_namespaces) - set(self.report.empty_namespaces)):
            log.warning("namespace %r has no pods; is its name right?", name, extra=self._log_fields)

    def _report_without_figures(self, problem: Problem | None) -> Report:
        known = self._sources.statuses()
        sources = [request.kind.source for request in self._scope.followed() if not request.optional]
        down = {
            source: structs.replace(
                known.get(source, SourceStatus()), up=False, problem=problem, namespaces={}
            )
            for source in sources
        }
        return make_report(self.cluster, Snapshot(time.time()), down, self._scope, NO_HISTORY)

    def _publish(self, report: Report) -> None:
        self.report = report
        self._published()


def _scope_of(cluster: Cluster, settings: Settings) -> Scope:
    return structs.replace(cluster.scope(settings), follows_peaks=True)
