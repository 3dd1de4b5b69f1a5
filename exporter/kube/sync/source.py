"""What is common to everything that we keep reading: its last whole data, its health and its retries."""

import asyncio
import logging
import random
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar

from exporter.kube.http.client import Client
from exporter.kube.http.errors import ClusterError
from exporter.kube.kinds.kind import ListRequest, Store
from exporter.kube.sync.server import skip_reason
from exporter.model.health import Problem, Reason, Skip
from exporter.model.snapshot import Outcome
from exporter.tasks import now, woken

Record = TypeVar("Record")

log = logging.getLogger(__name__)

_FIRST_DELAY, _LONGEST_DELAY, _LONGEST_RETRY_AFTER = 0.8, 30, 300
_OF_THE_WHOLE_CLUSTER: set[Reason] = {
    "unreachable",
    "timeout",
    "tls",
    "credentials",
    "unauthorized",
    "not_ready",
}


class Backoff:
    def __init__(self) -> None:
        self.failures = 0

    def next_delay(self, retry_after: float = 0) -> float:
        ceiling = min(_FIRST_DELAY * 2.0 ** min(self.failures, 30), _LONGEST_DELAY)
        self.failures += 1
        return max(ceiling * random.uniform(0.5, 1), min(retry_after, _LONGEST_RETRY_AFTER))  # noqa: S311 - jitter


class Source(Generic[Record]):
    def __init__(self, cluster: str, request: ListRequest[Record], changed: Callable[[], None]) -> None:
        """`changed` is called when the source goes up or down, or is skipped."""
        self.request = request
        self.store: Store[Record] | None = None
        self.up = False
        self.problem: Problem | None = None
        self.skipped: Skip | None = None
        self.errors: Counter[Reason] = Counter()
        self.last_success: float | None = None
        self.try_again = asyncio.Event()
        """Ends the wait of a source that is skipped."""
        self._succeeded_at = float("-inf")  # monotonic, unlike the above
        self._backoff = Backoff()
        self._changed = changed
        self._log_fields = {"cluster": cluster, "source": request.kind.source}

    @property
    def tried(self) -> bool:
        return self.up or self.problem is not None

    def outcome(self, stale_after: float) -> Outcome:
        """A source that is down serves its last data until `stale_after`."""
        store = self.store if self.up or now() - self._succeeded_at < stale_after else None
        if self.skipped:
            store = {} if self.skipped == "not_served" else None
        return Outcome(self.request.kind.source, self.request.namespace, store, self.problem)

    async def run(self, client: Client) -> None:
        """Until cancelled."""
        while True:
            try:
                await self._sync(client)
            except ClusterError as error:
                if reason := await skip_reason(client, self.request, error):
                    self._skip(reason, error)
                    await woken(self.try_again, client.timing.skipped)
                else:
                    await asyncio.sleep(self._after_failure(error))

    async def surviving(self, work: Callable[[Client], Awaitable[None]], client: Client) -> None:
        """A bug that one cluster's data sets off costs only that source, and only while it lasts."""
        while True:
            try:
                return await work(client)
            except Exception:
                log.exception("crashed, and will start again", extra=self._log_fields)
                self.fail(ClusterError("internal", f"reading {self.request.kind.resource} crashed"))
                await asyncio.sleep(_LONGEST_DELAY)

    async def _sync(self, client: Client) -> None:
        """Brings the store up to date, and returns when that is due again."""
        raise NotImplementedError

    def _after_failure(self, error: ClusterError) -> float:
        """Notes the failure, and gives how long to wait."""
        self.fail(error)
        return self._backoff.next_delay(error.retry_after)

    def _note_success(self) -> None:
        self.last_success, self._succeeded_at = time.time(), now()

    def _go_up(self) -> None:
        if not self.up:
            is_news = self.request.kind.source == "pods" or (
                self.problem and not self._is_quiet(self.problem)
            )
            message = "up again" if self.problem else "up"
            log.log(logging.INFO if is_news else logging.DEBUG, message, extra=self._log_fields)
            self.up, self.problem, self.skipped = True, None, None
            self._changed()

    def fail(self, error: ClusterError) -> None:
        if self.skipped and error.reason in _OF_THE_WHOLE_CLUSTER:
            return
        self.skipped = None  # an API that answers with an error may well have objects
        self.errors[error.reason] += 1
        before, self.up, self.problem = self.problem, False, error.problem
        is_news = before is None or before.reason != error.reason
        level = logging.WARNING if is_news and not self._is_quiet(error.problem) else logging.DEBUG
        log.log(level, "down: %s", error, extra=self._log_fields)
        if is_news:
            self._changed()

    def _skip(self, reason: Skip, error: ClusterError) -> None:
        if reason != self.skipped:
            log.debug("skipped: %s", error.problem.cause, extra=self._log_fields)
            self.store, self.up, self.problem, self.skipped = None, False, error.problem, reason
            self._changed()

    def _is_quiet(self, problem: Problem) -> bool:
        """When a whole cluster fails, its required sources say so, and a dozen more lines would not help."""
        return self.request.optional and problem.reason in _OF_THE_WHOLE_CLUSTER
