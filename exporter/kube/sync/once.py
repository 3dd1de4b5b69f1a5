"""Reads a cluster once, for commands."""

import asyncio
import time
from collections.abc import Sequence
from typing import Any

from exporter.kube.http.client import Client
from exporter.kube.http.errors import ClusterError, from_transport
from exporter.kube.kinds.kind import Listable, Store
from exporter.kube.kinds.table import snapshot_of
from exporter.kube.kinds.usage import Samples, fetch_samples
from exporter.kube.sync.listing import list_all
from exporter.kube.sync.source import Backoff
from exporter.model.health import Problem
from exporter.model.records import Snapshot, Source

_RETRIES = 2
_LONGEST_WAIT = 10


async def read_once(
    client: Client, listables: Sequence[tuple[Source, Listable[Any]]], seconds: float | None = None
) -> tuple[Snapshot, dict[Source, Problem]]:
    """All sources at the same time. One that fails is left out, and its problem returned."""
    results = await asyncio.gather(*(_read_in_time(client, listable, seconds) for _, listable in listables))
    outcomes = [(source, result) for (source, _), result in zip(listables, results, strict=True)]
    problems = {source: result for source, result in outcomes if isinstance(result, Problem)}
    stores = [(s, result) for s, result in outcomes if s not in problems and not isinstance(result, Problem)]
    return snapshot_of(time.time() + client.clock_offset, stores), problems


async def _read_in_time(
    client: Client, listable: Listable[Any], seconds: float | None
) -> Store[Any] | Problem:
    try:
        return await asyncio.wait_for(_read(client, listable), seconds or None)
    except TimeoutError as error:
        return from_transport(error, listable.action("list"), client.access.address).problem


async def _read(client: Client, listable: Listable[Any]) -> Store[Any] | Problem:
    backoff = Backoff()
    while True:
        try:
            if isinstance(listable, Samples):
                return await fetch_samples(client, listable)
            return (await list_all(client, listable))[0]
        except ClusterError as error:
            passes = error.reason in ("throttled", "expired") and error.retry_after <= _LONGEST_WAIT
            if not passes or backoff.failures == _RETRIES:
                return error.problem
            await asyncio.sleep(backoff.next_delay(error.retry_after))
