"""Keeps one cluster's simulation current, apart from its refresh and on a bounded share of CPU."""

import asyncio
import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from msgspec import Struct

from exporter.capacity.assessment import Assessment
from exporter.config.settings import Settings
from exporter.model.snapshot import Snapshot
from exporter.placement.simulation import SIMULATED_KINDS, Simulation, knows_nodes_and_pods, prepared
from exporter.placement.verdict import Effort
from exporter.tasks import now

log = logging.getLogger(__name__)

PERIOD = 600
"""Seconds between simulations of a cluster whose nodes stay the same."""
SHARE = 0.2
"""Of one core, for all clusters together."""

_LEAST_WORK = 0.02
_SOURCES = frozenset(kind.source for kind in SIMULATED_KINDS)
_worker = ThreadPoolExecutor(1, thread_name_prefix="simulate")


class _Inputs(Struct, frozen=True):
    """What cannot change without making a simulation untrue. Pods are not among them, as they never rest."""

    settings: Settings
    sources: frozenset[str]
    nodes: frozenset[tuple[str, str]]

    @classmethod
    def of(cls, snapshot: Snapshot, settings: Settings) -> "_Inputs":
        nodes = frozenset([(node.name, node.state) for node in snapshot.nodes])
        return cls(settings, (snapshot.known & _SOURCES) - snapshot.lost_namespaces.keys(), nodes)


class _Result(Struct):
    simulation: Simulation
    inputs: _Inputs
    expires: float


class _AbandonedError(Exception):
    pass


class _Pace:
    """Rests in the worker's thread, so that the clusters that wait for it rest too."""

    def __init__(self) -> None:
        self.abandoned = threading.Event()
        self.used = 0.0
        self._rested_at = 0.0

    def run(self, assessments: list[Assessment]) -> Simulation | None:
        """It takes the assessment out of the list, so that nothing keeps it past the next refresh."""
        began = self._rested_at = time.thread_time()
        try:
            simulation = prepared(assessments.pop())(Effort(rest=self._rest))
            self._rest(after=0)
        except _AbandonedError:
            return None
        self.used = time.thread_time() - began
        return simulation

    def _rest(self, after: float = _LEAST_WORK) -> None:
        if (worked := time.thread_time() - self._rested_at) >= after:
            if self.abandoned.wait(worked / SHARE - worked):
                raise _AbandonedError
            self._rested_at = time.thread_time()


class Simulations:
    def __init__(
        self, cluster: str, turn: asyncio.Lock, latest: Callable[[], Assessment], arrived: Callable[[], None]
    ) -> None:
        """The clusters share one `turn`. `arrived` is called for a result that should not wait."""
        self._cluster, self._turn, self._latest, self._arrived = cluster, turn, latest, arrived
        self._result: _Result | None = None
        self._tried: _Inputs | None = None
        self._early_at = self._due_at = 0.0
        self._is_due = asyncio.Event()

    def current(self, snapshot: Snapshot, settings: Settings) -> Simulation | None:
        """The latest, unless it can no longer be served beside this snapshot."""
        if result := self._result:
            inputs = _Inputs.of(snapshot, settings)
            if inputs != result.inputs:  # a new one is on its way, and the gauges should not blink meanwhile
                result.expires = min(result.expires, now() + settings.stale_after)
            if now() >= result.expires or not inputs.sources >= result.inputs.sources:
                self._result = self._tried = None
        return self._result.simulation if self._result else None

    def refreshed(self, assessment: Assessment) -> None:
        inputs, tried = _Inputs.of(assessment.snapshot, assessment.settings), self._tried
        due_at = self._due_at if inputs == tried else 0
        if tried and inputs != tried and (inputs.settings, inputs.sources) == (tried.settings, tried.sources):
            due_at = self._early_at
        if knows_nodes_and_pods(assessment) and now() >= due_at:
            self._is_due.set()

    async def run(self) -> None:
        """Until cancelled."""
        while True:
            await self._is_due.wait()
            async with self._turn:
                if knows_nodes_and_pods(self._latest()):
                    await self._simulate()
            self._is_due.clear()

    async def _simulate(self) -> None:
        pace, began, settings = _Pace(), now(), self._latest().settings
        self._tried = inputs = _Inputs.of(self._latest().snapshot, settings)
        self._due_at = began + PERIOD
        try:
            simulation = await asyncio.get_running_loop().run_in_executor(_worker, pace.run, [self._latest()])
        except Exception:
            log.exception("the simulation crashed, and will run again", extra={"cluster": self._cluster})
            simulation = None
        finally:
            pace.abandoned.set()
        # Nodes that come and go all day cost at most a hundredth of a core, unless the gauges would lapse.
        self._early_at = began + min(100 * pace.used, settings.stale_after / 2)
        is_news = self._result is None or self._result.inputs.sources != inputs.sources
        self._result = _Result(simulation, inputs, began + 2 * PERIOD) if simulation else None
        if is_news and simulation:
            self._arrived()
