"""Reads a cluster once, for commands."""

import asyncio
import time
from typing import Any

from exporter.kube.http.client import Client
from exporter.kube.http.errors import ClusterError, from_transport
from exporter.kube.kinds.kind import ListRequest, Store
from exporter.kube.kinds.scope import Requests
from exporter.kube.sync.listing import list_all
from exporter.kube.sync.server import server_minor, skip_reason
from exporter.kube.sync.source import Backoff
from exporter.model.health import Problem
from exporter.model.snapshot import Outcome, Snapshot, snapshot_of

_RETRIES = 2
_LONGEST_WAIT = 10


async def read_once(
    client: Client, requests: Requests, seconds: float | None = None
) -> tuple[Snapshot, list[Problem]]:
    """All sources at the same time. Also gives what went wrong with those that are not to be skipped."""
    results = await asyncio.gather(*(_outcome(client, request, seconds) for request in requests))
    outcomes = [outcome for outcome, _ in results]
    snapshot = snapshot_of(time.time() + client.clock_offset, outcomes)
    # The version matters only while a pod is being resized.
    if any(pod.template.since_1_37 for pod in snapshot.pods):
        snapshot = snapshot_of(snapshot.now, outcomes, await server_minor(client))
    return snapshot, [outcome.problem for outcome, failed in results if failed and outcome.problem]


async def _outcome(client: Client, request: ListRequest[Any], seconds: float | None) -> tuple[Outcome, bool]:
    source, namespace = request.kind.source, request.namespace
    try:
        return Outcome(
            source, namespace, await asyncio.wait_for(_read(client, request), seconds or None)
        ), False
    except TimeoutError as timeout:
        error = from_transport(timeout, request.action(), client.access.address)
    except ClusterError as failure:
        error = failure
    skipped = await skip_reason(client, request, error)
    return Outcome(source, namespace, {} if skipped == "not_served" else None, error.problem), not skipped


async def _read(client: Client, request: ListRequest[Any]) -> Store[Any]:
    backoff = Backoff()
    while True:
        try:
            return (await list_all(client, request))[0]
        except ClusterError as error:
            passes = error.reason in ("throttled", "expired") and error.retry_after <= _LONGEST_WAIT
            if not passes or backoff.failures == _RETRIES:
                raise
            await asyncio.sleep(backoff.next_delay(error.retry_after))
