"""What is common to everything that we keep reading: its last whole data, its health and its retries."""

import logging
import random
import time
from collections import Counter
from collections.abc import Callable
from typing import Generic, TypeVar

from exporter.kube import timing
from exporter.kube.http.errors import ClusterError
from exporter.kube.kinds.kind import Listable, Store
from exporter.model.health import Problem, Reason
from exporter.model.records import Source

Record = TypeVar("Record")

log = logging.getLogger(__name__)


class Backoff:
    def __init__(self) -> None:
        self.failures = 0

    def next_delay(self, retry_after: float = 0) -> float:
        ceiling = min(timing.BACKOFF_FIRST * 2 ** min(self.failures, 30), timing.BACKOFF_LONGEST)
        self.failures += 1
        return max(ceiling * random.uniform(0.5, 1), min(retry_after, timing.RETRY_AFTER_LONGEST))  # noqa: S311 - jitter


class Feed(Generic[Record]):
    def __init__(
        self, cluster: str, source: Source, listable: Listable[Record], changed: Callable[[], None]
    ) -> None:
        """`changed` is called when the feed goes up or down."""
        self.source: Source = source
        self.listable = listable
        self.store: Store[Record] = {}
        self.up = False
        self.problem: Problem | None = None
        self.errors: Counter[Reason] = Counter()
        self.last_success: float | None = None
        self._succeeded_at = float("-inf")  # monotonic, unlike the above
        self._backoff = Backoff()
        self._changed = changed
        self._log_fields = {"cluster": cluster, "source": source}

    @property
    def tried(self) -> bool:
        return self.up or self.problem is not None

    @property
    def age(self) -> float:
        return time.monotonic() - self._succeeded_at

    def serves(self, stale_after: float) -> bool:
        return self.up or self.age < stale_after

    def _data_is_current(self) -> None:
        self.last_success, self._succeeded_at = time.time(), time.monotonic()

    def _succeed(self) -> None:
        self._data_is_current()
        self._go_up()

    def _go_up(self) -> None:
        if not self.up:
            level = logging.INFO if self.problem or self.source == "pods" else logging.DEBUG
            log.log(level, "up again" if self.problem else "up", extra=self._log_fields)
            self.up, self.problem = True, None
            self._changed()

    def fail(self, error: ClusterError) -> None:
        self.errors[error.reason] += 1
        before, self.up, self.problem = self.problem, False, error.problem
        is_news = before is None or before.reason != error.reason
        log.log(logging.WARNING if is_news else logging.DEBUG, "down: %s", error, extra=self._log_fields)
        if before is None:
            self._changed()
