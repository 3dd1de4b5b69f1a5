"""Keeps the latest samples of pods or of nodes."""

import time

from exporter.kube.http.client import Client
from exporter.kube.http.errors import ClusterError
from exporter.kube.kinds.usage import Samples, fetch_samples
from exporter.kube.sync.source import Feed
from exporter.model.records import Sample


class Poll(Feed[Sample]):
    listable: Samples
    _not_before = 0.0

    async def poll(self, client: Client) -> None:
        """Does nothing while it is backing off."""
        if time.monotonic() < self._not_before:
            return
        try:
            self.store = await fetch_samples(client, self.listable)
        except ClusterError as error:
            self._not_before = time.monotonic() + self._backoff.next_delay(error.retry_after)
            self.fail(error)
        else:
            self._backoff.failures = 0
            self._succeed()
